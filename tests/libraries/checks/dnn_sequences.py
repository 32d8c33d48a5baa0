"""cuDNN's recurrent networks, and its loss of connectionist temporal classification."""

import itertools
from ctypes import byref, c_float, c_int, c_size_t, c_void_p
from dataclasses import dataclass

import numpy as np
from dnn import (
    BAD_PARAM,
    DATA_TYPES,
    TYPES,
    Space,
    Tensor,
    blank,
    described,
    drawn,
    gradient,
    handle,
    ints,
    library,
    size_from,
    wide,
)
from dnn_references import rectified, sigmoid, softmax
from gpu import Buffer
from operands import D, S, Stored, assert_close, random

RELU, TANH, LSTM, GRU = range(4)
BY_TIME, PACKED, BY_SEQUENCE = range(3)
INFERENCE, TRAINING = range(2)
GATES = {RELU: 1, TANH: 1, LSTM: 4, GRU: 3}
PADDING = 7.0


@dataclass
class Network:
    kind: object
    cell: int
    biases: int = 2
    directions: int = 1
    layers: int = 1
    projected: int = 3
    layout: int = BY_TIME
    lengths: tuple = (3, 2, 1)
    dropout: object = None
    inputs, hidden = 2, 3

    def __post_init__(self):
        modes = 0, self.cell, self.biases, self.directions - 1, 0
        types = DATA_TYPES[self.kind], DATA_TYPES[wide(self.kind)], 0
        counts = self.inputs, self.hidden, self.projected, self.layers
        padded = int(self.layout != PACKED)
        self.how = described(
            "RNN", *modes, *types, *counts, self.dropout, padded, setter="SetRNNDescriptor_v8"
        )
        self.size = size_from("GetRNNWeightSpaceSize", handle(), self.how)
        self.weights = drawn(self.kind, [self.size // np.dtype(self.kind.dtype).itemsize])
        parts = 2 * GATES[self.cell] + (self.projected < self.hidden)
        self.places = [
            [self.find(i, part) for part in range(parts)] for i in range(self.layers * self.directions)
        ]

    def find(self, pseudo_layer, part):
        """The indices of a matrix and of its bias, among the weights."""
        answers = [(library.new("CreateTensorDescriptor"), c_void_p()) for _ in range(2)]
        pointers = (each for descriptor, address in answers for each in (descriptor, byref(address)))
        library.GetRNNWeightParams(handle(), self.how, pseudo_layer, self.size, self.weights, part, *pointers)
        found = []
        for descriptor, address in answers:
            shape, rank = ints([0] * 3), c_int()
            library.GetTensorNdDescriptor(descriptor, 3, byref(c_int()), byref(rank), shape, ints([0] * 3))
            first = ((address.value or 0) - self.weights.address) // self.weights.initial.itemsize
            found.append(first + np.arange(shape.prod()).reshape(shape[1:]) if rank.value else None)
        return found

    def step(self, weights, places, x, h, c):
        def linear(part, vector):
            matrix, bias = places[part]
            return weights[matrix] @ vector + (0 if bias is None else weights[bias[:, 0]])

        gates = GATES[self.cell]
        given, carried = [linear(g, x) for g in range(gates)], [linear(gates + g, h) for g in range(gates)]
        sums = np.add(given, carried)
        if self.cell == LSTM:
            c = sigmoid(sums[1]) * c + sigmoid(sums[0]) * np.tanh(sums[2])
            h = sigmoid(sums[3]) * np.tanh(c)
            return linear(8, h) if self.projected < self.hidden else h, c
        if self.cell == GRU:
            update = sigmoid(sums[1])
            return (1 - update) * np.tanh(given[2] + sigmoid(sums[0]) * carried[2]) + update * h, c
        return (np.tanh if self.cell == TANH else rectified)(sums[0]), c

    def expected(self, weights, x, hx, cx):
        """y, hy and cy."""
        hy, cy = hx.astype(complex), cx.astype(complex)
        for layer in range(self.layers):
            y = np.zeros((*x.shape[:2], self.directions, self.projected), complex)
            for direction, (b, length) in itertools.product(range(self.directions), enumerate(self.lengths)):
                i = layer * self.directions + direction
                for t in range(length)[:: -1 if direction else 1]:
                    hy[i, b], cy[i, b] = self.step(weights, self.places[i], x[t, b], hy[i, b], cy[i, b])
                    y[t, b, direction] = hy[i, b]
            x = y.reshape(*x.shape[:2], -1)
        return x, hy, cy

    def sequences(self, values):
        """Their descriptor and their data, from values by time and sequence. Padding is left out."""
        times, batch, width = values.shape
        exists = np.arange(times)[:, None] < self.lengths
        by_sequence = np.arange(times * batch).reshape(batch, times).T
        rows = [
            np.arange(exists.size).reshape(exists.shape),
            exists.cumsum().reshape(exists.shape) - 1,
            by_sequence,
        ]
        places = rows[self.layout][..., None] * width + np.arange(width)
        stored = Stored(self.kind, values, np.where(exists[..., None] | (self.layout != PACKED), places, -1))
        stored.exists = exists[..., None]
        arguments = self.layout, times, batch, width, ints(self.lengths), self.kind.encode([PADDING])
        return described("RNNData", DATA_TYPES[self.kind], *arguments), stored

    def spaces(self, mode, x_descriptor):
        found = c_size_t(), c_size_t()
        library.GetRNNTempSpaceSizes(handle(), self.how, mode, x_descriptor, *map(byref, found))
        return [Space(size.value) for size in found]


def check(network):
    kind, tolerance = network.kind, 5 * network.kind.tolerance
    batch, lengths, pseudo_layers = len(network.lengths), Buffer(ints(network.lengths)), len(network.places)
    shapes = [(pseudo_layers, batch, width) for width in (network.projected, network.hidden)]
    x_shape, y_shape = (
        (3, batch, width) for width in (network.inputs, network.directions * network.projected)
    )
    (x_described, x), (y_described, dy) = (
        network.sequences(kind.draw(*shape)) for shape in (x_shape, y_shape)
    )
    hx, cx, dhy, dcy = (drawn(kind, shape) for shape in shapes * 2)
    inputs, count = [network.weights.values, x.values, hx.values, cx.values], 3 if network.cell == LSTM else 2
    expected = network.expected(*inputs)
    for mode in (INFERENCE, TRAINING):
        y, (hy, cy) = network.sequences(np.full(y_shape, np.nan))[1], (blank(kind, shape) for shape in shapes)
        workspace, reserve = network.spaces(mode, x_described)
        memory = workspace.size, workspace, reserve.size, reserve
        arguments = x_described, x, y_described, y, *hx, hy, *cx, cy, network.size, network.weights, *memory
        library.RNNForward(handle(), network.how, mode, lengths, *arguments)
        y.expect(np.where(y.exists, expected[0].real, PADDING), tolerance)
        for found, values in zip([hy, cy], expected[1:count], strict=False):
            found.expect(values.real, tolerance)

    def expected_gradient(place):
        def loss(value):
            results = network.expected(*inputs[:place], value, *inputs[place + 1 :])[:count]
            return sum(
                (result * given.values).sum() for result, given in zip(results, (dy, dhy, dcy), strict=False)
            )

        return gradient(loss, inputs[place], 1)

    dx, (dhx, dcx) = network.sequences(np.full(x_shape, np.nan))[1], (blank(kind, shape) for shape in shapes)
    arguments = (
        y_described,
        y,
        dy,
        x_described,
        dx,
        *hx,
        dhy,
        dhx,
        *cx,
        dcy,
        dcx,
        network.size,
        network.weights,
    )
    library.RNNBackwardData_v8(handle(), network.how, lengths, *arguments, *memory)
    dx.expect(np.where(dx.exists, expected_gradient(1), PADDING), tolerance)
    for place, found in enumerate([dhx, dcx][: count - 1], 2):
        found.expect(expected_gradient(place), tolerance)
    dw = drawn(kind, network.weights.shape)
    arguments = x_described, x, *hx, y_described, y, network.size, dw
    library.RNNBackwardWeights_v8(handle(), network.how, 0, lengths, *arguments, *memory)
    dw.expect(dw.values + expected_gradient(0), tolerance)
    workspace.check()
    reserve.check()


def cells(name):
    kind = TYPES[name]
    check(Network(kind, RELU, biases=0, lengths=(3,)))
    check(Network(kind, TANH, biases=1, directions=2, layout=BY_SEQUENCE, lengths=(1, 3, 2)))
    check(Network(kind, GRU, layout=PACKED))
    check(Network(kind, LSTM, biases=3, lengths=(2, 3)))


def stacks(name):
    check(Network(TYPES[name], GRU, directions=2, layers=2, lengths=(2, 3)))
    check(Network(TYPES[name], LSTM, directions=2, layers=2, projected=2, layout=PACKED, lengths=(3, 1)))


def dropout_between_layers(_):
    """With one seed the mask repeats, so the network's own differences give the gradient."""
    states = Space(size_from("DropoutGetStatesSize", handle()))
    dropout = described("Dropout", handle(), c_float(0.5), *states, 1)
    network = Network(D, TANH, layers=3, lengths=(3, 3), dropout=dropout)
    values, direction, (y_described, dy) = (
        D.draw(3, 2, 2),
        D.draw(3, 2, 2),
        network.sequences(D.draw(3, 2, 3)),
    )
    x_described, dx = network.sequences(values)
    workspace, reserve = network.spaces(TRAINING, x_described)
    rest = *[None] * 6, network.size, network.weights, workspace.size, workspace, reserve.size, reserve

    def forward(values, mode=TRAINING):
        library.SetDropoutDescriptor(dropout, handle(), c_float(0.5), *states, 1)
        y, x = network.sequences(np.zeros((3, 2, 3)))[1], network.sequences(values)[1]
        library.RNNForward(handle(), network.how, mode, None, x_described, x, y_described, y, *rest)
        return y.read()[y.places]

    whole = network.expected(network.weights.values, values, *np.zeros((2, 3, 2, 3)))[0].real
    assert_close(forward(values, INFERENCE), whole, D.tolerance)
    slope = (forward(values + 1e-6 * direction) - forward(values - 1e-6 * direction)) / 2e-6
    assert not np.allclose(forward(values), whole)
    library.RNNBackwardData_v8(
        handle(), network.how, None, y_described, dy, dy, x_described, dx, None, None, *rest
    )
    assert_close((dx.read()[dx.places] * direction).sum(), (slope * dy.values).sum(), 1e-7)


def short_reserve(_):
    network = Network(S, LSTM)
    (x_described, x), (y_described, y) = (
        network.sequences(S.draw(3, 3, 2)),
        network.sequences(S.draw(3, 3, 3)),
    )
    workspace, reserve = network.spaces(TRAINING, x_described)
    arguments = (
        x_described,
        x,
        y_described,
        y,
        *[None] * 6,
        network.size,
        network.weights,
        workspace.size,
        workspace,
    )
    library.RNNForward(
        handle(), network.how, TRAINING, None, *arguments, reserve.size - 1, reserve, expect=BAD_PARAM
    )


def cost_by_every_path(activations, label):
    chances, total = softmax(activations, 1), 0
    for path in itertools.product(range(chances.shape[1]), repeat=len(chances)):
        if [letter for letter, _ in itertools.groupby(path) if letter] == label:
            total += chances[range(len(path)), path].prod()
    return -np.log(total)


def classification(where):
    labels, lengths = [[1, 2, 1], [2, 2], [], [1], [1, 1, 1]], [5, 4, 3, 1, 4]
    values = S.decode(S.encode(3 * random.standard_normal((5, len(labels), 3))))
    expected_costs, expected_gradients = np.zeros(4), np.zeros(values.shape)
    # The last label needs five steps, so it has no gradient.
    for b, (label, length) in enumerate(zip(labels[:4], lengths, strict=False)):
        expected_costs[b] = cost_by_every_path(values[:length, b], label)
        expected_gradients[:length, b] = gradient(
            lambda x, label=label: cost_by_every_path(x, label), values[:length, b], 1
        )
    arrays = [ints(each) for each in ([*itertools.chain(*labels)], [*map(len, labels)], lengths)]
    for takes_activations in (0, 1):
        x, dx = Tensor(S, values if takes_activations else softmax(values, 2)), blank(S, values.shape)
        how, costs = (
            described("CTCLoss", 0, takes_activations, 0, 3, setter="SetCTCLossDescriptor_v8"),
            blank(S, [5]),
        )
        if where == "host":
            space = Space(
                size_from("GetCTCLossWorkspaceSize", handle(), x.descriptor, dx.descriptor, *arrays, 0, how)
            )
            library.CTCLoss(handle(), *x, *arrays, costs, *dx, 0, how, *space)
        else:
            space = Space(
                size_from("GetCTCLossWorkspaceSize_v8", handle(), 0, how, x.descriptor, dx.descriptor)
            )
            on_device = [Buffer(array) for array in arrays]
            library.CTCLoss_v8(handle(), 0, how, *x, *on_device, costs, *dx, space.size, space)
        assert_close(costs.contents()[:4], expected_costs, S.tolerance)
        dx.expect(expected_gradients)
        space.check()


def labels_without_a_path(_):
    """When asked to, it skips the gradient of a label that is too long, but not of one that has no chance."""
    x, dx, costs = Tensor(S, np.tile([0.5, 0.5, 0], (2, 2, 1))), blank(S, (2, 2, 3)), blank(S, [2])
    how = described("CTCLoss", 0, 0, 1, 2, setter="SetCTCLossDescriptor_v8")
    arrays = ints([1, 1, 2]), ints([2, 1]), ints([2, 2])
    space = Space(
        size_from("GetCTCLossWorkspaceSize", handle(), x.descriptor, dx.descriptor, *arrays, 0, how)
    )
    library.CTCLoss(handle(), *x, *arrays, costs, *dx, 0, how, *space)
    assert costs.contents()[1] == np.inf
    dx.expect(np.broadcast_to([[np.nan], [0]], dx.shape))


CHECKS = {
    **dict.fromkeys([cells, stacks], TYPES),
    dropout_between_layers: ["f64"],
    short_reserve: ["f32"],
    classification: ["host", "device"],
    labels_without_a_path: ["f32"],
}
