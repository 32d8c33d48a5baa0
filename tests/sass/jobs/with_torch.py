"""PyTorch's own kernels, which it ships only as machine code, compared with its CPU results."""

import copy

import torch

torch.set_num_threads(1)
torch.manual_seed(1)


def check(compute, *inputs):
    on_gpu = compute(*(tensor.cuda() for tensor in inputs))
    assert on_gpu.is_cuda
    torch.testing.assert_close(on_gpu.cpu(), compute(*inputs), rtol=1e-4, atol=1e-4)


a, b = torch.randn(2, 48, 64)
check(lambda a, b: a + 2 * b, a, b)
check(lambda a, b: a[:, ::2] * b[:, 1::2], a, b)
check(lambda a: a.sum(), a)
check(lambda a: a.mean(0), a)
check(lambda a: a.argmax(1), a)
check(lambda a, b: a @ b.T, a, b)
check(torch.special.erfcx, a)
check(torch.special.erfcx, a.double())

points = torch.randn(32, 8)
labels = (points[:, 0] * points[:, 1] > 0).long()
model = torch.nn.Sequential(torch.nn.Linear(8, 16), torch.nn.ReLU(), torch.nn.Linear(16, 2))


def train(points, labels):
    trained = copy.deepcopy(model).to(points.device)
    optimiser = torch.optim.SGD(trained.parameters(), lr=0.3)
    losses = []
    for _ in range(5):
        optimiser.zero_grad()
        loss = torch.nn.functional.cross_entropy(trained(points), labels)
        loss.backward()
        optimiser.step()
        losses.append(loss.detach().reshape(1))
    assert losses[-1] < losses[0]
    return torch.cat([*losses, *(weights.detach().flatten() for weights in trained.parameters())])


check(train, points, labels)
