"""PyTorch's layers that use cuDNN, with default settings, against the same on the CPU in double precision."""

import copy
import sys

import torch
from torch import nn
from torch.nn import functional

torch.set_num_threads(1)
torch.manual_seed(1)


def compare(module, *inputs, dtype=torch.float32, tolerance=1e-4):
    """The result, and the gradient of every input and parameter."""

    def results(device, dtype):
        moved = copy.deepcopy(module).to(device, dtype) if isinstance(module, nn.Module) else module
        given = [each.to(dtype).to(device).requires_grad_() for each in inputs]
        result = moved(*given)
        result = result[0] if isinstance(result, tuple) else result
        result.backward(torch.linspace(-1, 1, result.numel()).reshape(result.shape).to(dtype).to(device))
        parameters = moved.parameters() if isinstance(moved, nn.Module) else []
        return [each.cpu().double() for each in (result, *(each.grad for each in (*given, *parameters)))]

    for found, expected in zip(results("cuda", dtype), results("cpu", torch.float64), strict=True):
        torch.testing.assert_close(
            found, expected, rtol=0, atol=tolerance * max(1, expected.abs().max().item())
        )


def train(model, inputs, labels):
    def losses(device):
        trained = copy.deepcopy(model).to(device)
        optimiser = torch.optim.SGD(trained.parameters(), lr=0.2, foreach=False)
        for _ in range(5):
            optimiser.zero_grad()
            loss = functional.cross_entropy(trained(inputs.to(device)), labels.to(device))
            loss.backward()
            optimiser.step()
            yield loss.item()
        yield functional.cross_entropy(trained.eval()(inputs.to(device)), labels.to(device)).item()

    found, expected = list(losses("cuda")), list(losses("cpu"))
    torch.testing.assert_close(found, expected, rtol=1e-4, atol=1e-5)
    assert found[4] < found[0]


def convolutions():
    images = torch.randn(8, 3, 8, 8)
    block = nn.Conv2d(3, 8, 3, padding=1), nn.BatchNorm2d(8), nn.ReLU(), nn.Conv2d(8, 4, 3, stride=2)
    train(nn.Sequential(*block, nn.Flatten(), nn.Linear(36, 2)), images, (images.mean((1, 2, 3)) > 0).long())
    compare(nn.Conv1d(4, 6, 3, dilation=2, groups=2, bias=False), torch.randn(2, 4, 9))
    compare(nn.Conv3d(2, 3, 2, bias=False), torch.randn(2, 2, 4, 3, 5))
    compare(nn.ConvTranspose2d(4, 3, 3, 2, 1, output_padding=1, bias=False), torch.randn(2, 4, 3, 5))
    channels_last = torch.randn(2, 8, 6, 6).contiguous(memory_format=torch.channels_last)
    compare(nn.Conv2d(8, 16, 3, bias=False), channels_last, dtype=torch.float16, tolerance=4e-3)
    torch.backends.cudnn.benchmark = True
    compare(nn.Conv2d(3, 5, 2, bias=False), images)
    w, z, bias = torch.randn(4, 3, 3, 3), torch.randn(8, 4, 6, 6), torch.randn(4)
    fused = torch.cudnn_convolution_add_relu(
        images.cuda(), w.cuda(), z.cuda(), 2, bias.cuda(), [1, 1], [0, 0], [1, 1], 1
    )
    torch.testing.assert_close(
        fused.cpu(), (functional.conv2d(images, w, bias) + 2 * z).relu(), rtol=1e-4, atol=1e-4
    )


class Classifier(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm, self.linear = nn.LSTM(3, 8, 2, batch_first=True), nn.Linear(8, 2)

    def forward(self, sequences):
        return self.linear(self.lstm(sequences)[1][0][-1])


class Packed(nn.Module):
    def __init__(self, network):
        super().__init__()
        self.network = network

    def forward(self, rows):
        return self.network(nn.utils.rnn.PackedSequence(rows, torch.tensor([3, 2, 2, 1])))[0].data


def sequences():
    inputs = torch.randn(8, 5, 3)
    train(Classifier(), inputs, (inputs.sum((1, 2)) > 0).long())
    compare(nn.LSTM(3, 6, 2, bidirectional=True, proj_size=4), inputs)
    compare(nn.RNN(3, 4, bias=False), inputs)
    compare(Packed(nn.GRU(3, 5, 2, bidirectional=True)), torch.randn(8, 3))
    labels = torch.tensor([1, 2, 2, 3, 1], dtype=torch.int32)
    compare(
        lambda x: functional.ctc_loss(x.log_softmax(2), labels, [6, 6], [3, 2], reduction="none"),
        torch.randn(6, 2, 4),
    )


def sampling():
    compare(
        lambda x, grid: functional.grid_sample(x, grid, align_corners=True),
        torch.randn(2, 3, 4, 5),
        torch.randn(2, 3, 3, 2),
    )


globals()[sys.argv[1]]()
