"""Convolutions and both of their gradients, through cuDNN's legacy interface."""

from ctypes import byref, c_double, c_int

import numpy as np
from dnn import (
    BAD_PARAM,
    DATA_TYPES,
    TYPES,
    Blended,
    Space,
    blank,
    described,
    drawn,
    factor,
    handle,
    ints,
    layout,
    library,
    size_from,
    sizes,
    wide,
)
from dnn_references import Window, convolved
from gpu import captured, new_stream
from operands import S, choose

ALGORITHM = 1


def seeded_window(axes):
    padding = [size - 1 for size in sizes(axes, 3)]
    return Window(sizes(axes, 3), sizes(axes, 3), padding, padding, sizes(axes, 2))


def plain_window(size, stride=1):
    return Window([size] * 2, [stride] * 2, [size // 2] * 2, [size // 2] * 2, [1, 1])


def convolution(kind, window, groups=1, flips=False):
    arrays = map(ints, (window.before, window.strides, window.dilations))
    arguments = len(window.sizes), *arrays, int(not flips), DATA_TYPES[wide(kind)]
    descriptor = described("Convolution", *arguments, setter="SetConvolutionNdDescriptor")
    library.SetConvolutionGroupCount(descriptor, groups)
    return descriptor


def check(kind, window, shape, filters, groups=1, flips=False, order=None):
    order = order or layout()
    filter_order = "last" if order == "last" else "first"
    x, w = drawn(kind, shape, order), drawn(kind, (filters, shape[1] // groups, *window.sizes), filter_order)
    dy = drawn(kind, (shape[0], filters, *window.outputs(shape)), order)
    y, dx, dw = (
        Blended(kind, dy.shape, order),
        Blended(kind, x.shape, order),
        Blended(kind, w.shape, filter_order),
    )
    how, found = convolution(kind, window, groups, flips), ints([0] * len(shape))
    library.GetConvolutionNdForwardOutputDim(how, x.descriptor, w.as_filter, len(shape), found)
    assert tuple(found) == dy.shape
    calls = {
        "Forward": (x.descriptor, x, w.as_filter, w, y.descriptor, y),
        "BackwardData": (w.as_filter, w, dy.descriptor, dy, dx.descriptor, dx),
        "BackwardFilter": (x.descriptor, x, dy.descriptor, dy, dw.as_filter, dw),
    }
    expected = convolved(window, x.values, w.values, dy.values, flips)
    for (name, (*inputs, descriptor, result)), values in zip(calls.items(), expected, strict=True):
        problem = handle(), *inputs[::2], how, descriptor
        space = Space(size_from(f"GetConvolution{name}WorkspaceSize", *problem, ALGORITHM))
        arguments = result.alpha, *inputs, how, ALGORITHM, *space, result.beta, descriptor, result
        library.call(f"Convolution{name}", handle(), *arguments)
        result.expect(values)
        space.check()


def seeded(name):
    for _ in range(24):
        window, groups = seeded_window(choose(1, 2, 2, 3)), choose(1, 1, 2, 3)
        channels, filters = choose(1, 3, 8, 9), choose(1, 2, 3, 8)
        shape = choose(1, 2), groups * channels, *(4 + size for size in sizes(len(window.sizes), 4))
        check(TYPES[name], window, shape, groups * filters, groups, choose(False, True))


def large_tiles(name):
    for order in ("first", "last"):
        check(TYPES[name], plain_window(3), (2, 40, 6, 7), 72, order=order)
    check(TYPES[name], plain_window(1, 2), (1, 35, 13, 16), 34)


def lines(name):
    """Channels, filters and batches that are worth packing: whole, padded, in groups, and for large tiles."""
    kind = TYPES[name]
    for order in ("first", "last"):
        check(kind, plain_window(3, 2), (17, 64, 6, 5), 40, flips=True, order=order)
    check(kind, seeded_window(3), (2, 128, 5, 6, 5), 128, groups=2, order=layout())
    check(kind, plain_window(1), (16, 100, 17, 17), 99)


def deep(name):
    """Few results with many terms each, as a filter's gradient has."""
    check(TYPES[name], plain_window(3), (3, 3, 24, 25), 4, flips=True)
    check(TYPES[name], plain_window(3, 2), (2, 4, 50, 47), 4, groups=4)
    check(TYPES[name], plain_window(3), (1, 130, 3, 2), 131)


def bias_and_activation(name):
    kind, window = TYPES[name], plain_window(3)
    for mode, z_factor in ((1, 0.5), (5, 0)):
        x, w, bias = drawn(kind, (2, 3, 5, 4)), drawn(kind, (4, 3, 3, 3)), drawn(kind, (1, 4, 1, 1))
        z, y = (drawn if z_factor else blank)(kind, (2, 4, 5, 4)), blank(kind, (2, 4, 5, 4))
        inputs = factor(kind, 2), *x, w.as_filter, w, convolution(kind, window), ALGORITHM, None, 0
        activation = described("Activation", mode, 0, c_double(0))
        library.ConvolutionBiasActivationForward(
            handle(), *inputs, factor(kind, z_factor), *z, *bias, activation, *y
        )
        sums = 2 * convolved(window, x.values, w.values, np.zeros(y.shape), False)[0] + bias.values
        y.expect(np.maximum(sums + z_factor * z.values, 0) if z_factor else sums)
    dy, bias_gradient = drawn(kind, (3, 5, 30, 31), layout()), Blended(kind, (1, 5, 1, 1))
    library.ConvolutionBackwardBias(handle(), bias_gradient.alpha, *dy, bias_gradient.beta, *bias_gradient)
    bias_gradient.expect(dy.values.sum((0, 2, 3), keepdims=True))


def in_a_graph(_):
    window, own, stream = plain_window(3), library.new("Create"), new_stream()
    x, dy, dw = blank(S, (2, 3, 24, 24)), drawn(S, (2, 4, 24, 24)), blank(S, (4, 3, 3, 3))
    library.SetStream(own, stream)
    with captured(stream) as launch:
        arguments = *x, *dy, convolution(S, window), ALGORITHM, None, 0, factor(S, 0), dw.as_filter, dw
        library.ConvolutionBackwardFilter(own, factor(S, 1), *arguments)
    for _ in range(2):
        values = S.draw(*x.shape)
        x.write(S.encode(x.laid_out(values)))
        launch()
        dw.expect(convolved(window, values, np.zeros(dw.shape), dy.values, False)[2])


def recommendations(_):
    x, w, y = blank(S, (1, 2, 4, 4)), blank(S, (3, 2, 3, 3)), blank(S, (1, 3, 4, 4))
    count, results = c_int(), np.full((8, 12), -1, np.int32)
    problem = x.descriptor, w.as_filter, convolution(S, plain_window(3)), y.descriptor
    library.GetConvolutionForwardAlgorithm_v7(handle(), *problem, 8, byref(count), results)
    algorithm, status = results[0, :2]
    assert count.value >= 1 and 0 <= algorithm < 8 and status == 0
    assert (results[count.value :] == -1).all()


def mistakes(name):
    shapes = {"x": (1, 2, 4, 4), "w": (3, 2, 3, 3), "y": (1, 3, 4, 4)}
    shapes |= {"channels": {"x": (1, 4, 4, 4)}, "size": {"y": (1, 3, 4, 5)}, "batch": {"y": (2, 3, 4, 4)}}[
        name
    ]
    x, w, y = (drawn(S, shape) for shape in shapes.values())
    arguments = *x, w.as_filter, w, convolution(S, plain_window(3)), ALGORITHM, None, 0, factor(S, 0), *y
    library.ConvolutionForward(handle(), factor(S, 1), *arguments, expect=BAD_PARAM)
    y.expect(y.values, 0)


CHECKS = {
    **dict.fromkeys([seeded, large_tiles, lines, deep, bias_and_activation], TYPES),
    in_a_graph: ["f32"],
    recommendations: ["f32"],
    mistakes: ["channels", "size", "batch"],
}
