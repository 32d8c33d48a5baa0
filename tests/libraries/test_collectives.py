"""NCCL, against NumPy and under PyTorch."""

from pathlib import Path

import pytest

from support import pythons
from support.library_checks import assert_passes
from support.redwarp import run_program

HERE = Path(__file__).parent


def devices(count):
    return "soft:" + ",".join(["gfx1100"] * count)


def run_checks(checks, kernels="", device_count=2, **options):
    requests = [f"collectives.{each}" for each in checks.split()] if checks else ["collectives"]
    return assert_passes(" ".join(requests), kernels, "combine_", gpu=devices(device_count), **options)


def test_two_ranks_reduce_and_mistakes_are_explained():
    run = run_checks(
        "shapes:AllReduce mistakes another_machine an_abort_ends_the_wait nothing_is_left", "i64"
    )
    assert "redwarp: ncclBcast was given an invalid value: it expects a root or peer among" in run.stderr
    assert "redwarp: NCCL does not support ranks on several machines" in run.stderr


@pytest.mark.slow
def test_three_ranks_of_one_process_agree_with_numpy():
    run_checks("shapes operations:bfloat16 messages stream_order in_a_graph split", "i64 f32", device_count=3)


@pytest.mark.slow
def test_ranks_of_two_processes_agree_with_numpy_and_notice_a_death():
    run = run_checks("processes a_peer_dies ranks_disagree bad_meetings", "f32")
    assert "redwarp: NCCL's rank 0 was waiting for rank 1, which has failed or ended\n" in run.stderr


@pytest.mark.workload
def test_every_type_and_operation_agrees_with_numpy():
    run_checks(None, "i64 f32 f64", device_count=3)


@pytest.mark.workload
def test_one_thread_drives_two_devices_when_launches_block():
    run_checks("shapes:AllReduce stream_order", "i64", env={"CUDA_LAUNCH_BLOCKING": 1})


@pytest.mark.workload
def test_torch_distributed_agrees_with_the_cpu(tmp_path):
    command = [pythons.with_torch(), HERE / "with_torch_distributed.py", tmp_path / "meeting"]
    run = run_program(*command, gpu=devices(2), env={"NCCL_SOCKET_IFNAME": "lo"}, timeout=3600, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    assert (run.report["refused"], run.report["unsupported"]) == ([], [])
    assert run.report["launches_by_kernel"]["redwarp_combine_f32"] >= 16


def test_a_failed_group_and_a_forked_child_do_not_wait():
    run = run_checks("a_failed_group_waits_for_nobody a_forked_child_lets_go")
    assert "it expects a communicator that exists and that this process made\n" in run.stderr
