"""Two ranks of `torch.distributed` on NCCL, compared with the CPU. They meet at the argument's file."""

import copy
import sys

import torch
import torch.distributed as dist
import torch.multiprocessing

RANKS = 2


def assert_equal(found, expected):
    torch.testing.assert_close(found.cpu(), expected)


def collectives(rank):
    inputs = torch.randn(RANKS, RANKS, 5)
    mine = inputs[rank]

    def given():
        return mine.cuda()

    for operation, expected in (
        (dist.ReduceOp.SUM, inputs.sum(0)),
        (dist.ReduceOp.AVG, inputs.mean(0)),
        (dist.ReduceOp.MAX, inputs.amax(0)),
        (dist._make_nccl_premul_sum(3.0), 3 * inputs.sum(0)),
    ):
        dist.all_reduce(result := given(), operation)
        assert_equal(result, expected)
    dist.broadcast(result := given(), 1)
    assert_equal(result, inputs[1])
    dist.reduce(result := given(), 0)
    assert_equal(result, mine if rank else inputs.sum(0))
    dist.all_gather_into_tensor(result := torch.empty_like(inputs, device="cuda"), given())
    assert_equal(result, inputs)
    dist.reduce_scatter_tensor(result := torch.empty(5, device="cuda"), given())
    assert_equal(result, inputs.sum(0)[rank])
    dist.all_to_all_single(result := given(), given())
    assert_equal(result, inputs[:, rank])
    (dist.recv if rank else dist.send)(result := given(), 1 - rank)
    assert_equal(result, inputs[0])
    second_alone = dist.new_group([1])
    if rank:
        dist.all_reduce(result := given(), group=second_alone)
        assert_equal(result, mine)
    dist.barrier()


def training(rank):
    on_cpu, batches = torch.nn.Linear(6, 3, bias=False), torch.randn(2, RANKS, 4, 6)
    model = torch.nn.parallel.DistributedDataParallel(copy.deepcopy(on_cpu).cuda(), device_ids=[rank])
    slopes = torch.randn(4, 3)
    # The second step runs on buckets that were rebuilt after the first.
    for batch in batches:
        model.zero_grad(), on_cpu.zero_grad()
        model(batch[rank].cuda()).backward(slopes.cuda())
        on_cpu(batch).mean(0).backward(slopes)
        assert_equal(model.module.weight.grad, on_cpu.weight.grad)


def main(rank, meeting):
    torch.manual_seed(15)
    torch.cuda.set_device(rank)
    device = torch.device("cuda", rank)
    dist.init_process_group("nccl", f"file://{meeting}", rank=rank, world_size=RANKS, device_id=device)
    collectives(rank)
    training(rank)
    dist.destroy_process_group()


if __name__ == "__main__":
    torch.multiprocessing.start_processes(main, (sys.argv[1],), RANKS, start_method="fork")
