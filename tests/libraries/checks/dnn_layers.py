"""The layers of cuDNN's legacy interface, other than convolutions and sequences."""

from ctypes import c_double, c_float

import numpy as np
from dnn import (
    DATA_TYPES,
    PROPAGATE_NAN,
    TYPES,
    Blended,
    Space,
    Tensor,
    blank,
    described,
    drawn,
    factor,
    gradient,
    handle,
    ints,
    layout,
    library,
    size_from,
    sizes,
    wide,
)
from dnn_references import REDUCERS, Window, elu, normalised, pooled, rectified, sigmoid, softmax, statistics
from gpu import Buffer
from operands import choose, random


def some_ones(shape):
    return [choose(1, size) for size in shape]


def sums_and_products(name):
    kind = TYPES[name]
    functions = [np.add, np.multiply, np.minimum, np.maximum, lambda a, _: np.sqrt(a), lambda a, _: 1 - a]
    for operation, function in enumerate(functions):
        shape = sizes(choose(4, 5), 5)
        a, b = Tensor(kind, np.abs(kind.draw(*shape)), layout()), drawn(kind, some_ones(shape), layout())
        c, how = drawn(kind, shape, layout()), described("OpTensor", operation, DATA_TYPES[wide(kind)], 0)
        library.OpTensor(handle(), how, factor(kind, 2), *a, factor(kind, -1), *b, factor(kind, 0.5), *c)
        c.expect(function(2 * a.values, -b.values) + c.values / 2)
        for call, source in (("AddTensor", b), ("TransformTensor", a)):
            result = Blended(kind, shape, layout())
            library.call(call, handle(), result.alpha, *source, result.beta, *result)
            result.expect(np.broadcast_to(source.values, shape))
    library.SetTensor(handle(), *c, kind.encode([1.5]))
    library.ScaleTensor(handle(), *c, factor(kind, -3))
    c.expect(np.full(c.shape, -4.5), 0)
    c, how = blank(kind, shape), described("OpTensor", 0, DATA_TYPES[wide(kind)], 0)
    library.OpTensor(handle(), how, factor(kind, 2), *a, factor(kind, 0), *c, factor(kind, 0), *c)
    c.expect(2 * a.values)


def reductions(name):
    kind = TYPES[name]
    for reducer, function in enumerate(REDUCERS):
        shapes = [sizes(4, 6), sizes(5, 4), (2, 3, 90, 70), (20, 33, 9, 11)][: 2 if reducer in (1, 8) else 4]
        for shape in shapes:
            values = kind.draw(*shape) * (random.random(shape) > 0.1)
            a, c = (
                Tensor(kind, values, layout()),
                Blended(kind, [*some_ones(shape[:2]), *[1] * (len(shape) - 2)]),
            )
            how = described("ReduceTensor", reducer, DATA_TYPES[wide(kind)], 0, 0, 0)
            space = Space(size_from("GetReductionWorkspaceSize", handle(), how, a.descriptor, c.descriptor))
            library.ReduceTensor(handle(), how, None, 0, *space, c.alpha, *a, c.beta, *c)
            axes = tuple(axis for axis, size in enumerate(c.shape) if size == 1)
            c.expect(function(values, axes, keepdims=True))
            space.check()


def places_of_extremes(name):
    kind = TYPES[name]
    values = random.integers(-40, 40, (3, 700, 2, 1)).astype(float)
    values[1, 5, 0] = np.nan
    for reducer, nan_option, find in (
        (2, 0, np.nanargmin),
        (3, 0, np.nanargmax),
        (3, PROPAGATE_NAN, np.argmax),
    ):
        a, c, indices = Tensor(kind, values, layout()), Blended(kind, (3, 1, 2, 1)), Buffer(ints([-1] * 7))
        how = described("ReduceTensor", reducer, DATA_TYPES[wide(kind)], nan_option, 1, 0)
        size = size_from("GetReductionIndicesSize", handle(), how, a.descriptor, c.descriptor)
        library.ReduceTensor(handle(), how, indices, size, None, 0, c.alpha, *a, c.beta, *c)
        expected = find(values, 1, keepdims=True)
        assert list(indices.read()) == [*expected.flat, -1]
        c.expect(np.take_along_axis(values, expected, 1))


def check_layer(kind, name, settings, function, x, reads_x=True):
    """The forward pass, and the backward one from its result."""
    expected = function(x.values)
    y, dy, dx = (
        Blended(kind, expected.shape, x.layout),
        drawn(kind, expected.shape, x.layout),
        Blended(kind, x.shape),
    )
    library.call(f"{name}Forward", handle(), *settings, y.alpha, *x, y.beta, *y)
    y.expect(expected)
    inputs = *Tensor(kind, expected, x.layout), *dy, *(x if reads_x else ())
    library.call(f"{name}Backward", handle(), *settings, dx.alpha, *inputs, dx.beta, *dx)
    dx.expect(gradient(function, x.values, dy.values), 3 * kind.tolerance)


def activations(name):
    kind = TYPES[name]
    functions = {
        0: sigmoid,
        1: rectified,
        2: np.tanh,
        3: lambda x: rectified(x, upper=0.6),
        4: lambda x: elu(x, 0.6),
    }
    for mode, function in (functions | {6: lambda x: x * sigmoid(x)}).items():
        how = described("Activation", mode, PROPAGATE_NAN, c_double(0.6))
        check_layer(kind, "Activation", [how], function, Tensor(kind, 4 * kind.draw(2, 3, 2, 3), layout()))


def softmaxes(name):
    kind = TYPES[name]
    for mode, axes in enumerate([(1, 2, 3), 1]):
        functions = {
            1: lambda x, axes=axes: softmax(x, axes),
            2: lambda x, axes=axes: np.log(softmax(x, axes)),
        }
        for algorithm, function in functions.items():
            x = Tensor(kind, kind.decode(kind.encode(kind.draw(2, 5, 2, 3) + 100)), layout())
            check_layer(kind, "Softmax", [algorithm, mode], function, x, reads_x=False)


def pools(name):
    kind = TYPES[name]
    for number, mode in [*enumerate(["max", "mean with padding", "mean", "max"])] * 2:
        axes = choose(2, 3)
        padding = [choose(0, 1) for _ in range(axes)]
        window = Window([1 + size for size in sizes(axes, 2)], sizes(axes, 3), padding, padding, [1] * axes)
        arguments = number, 0, axes, *map(ints, (window.sizes, padding, window.strides))
        how = described("Pooling", *arguments, setter="SetPoolingNdDescriptor")
        x = drawn(kind, (choose(1, 2), 2, *(2 + size for size in sizes(axes, 2))), layout())
        check_layer(kind, "Pooling", [how], lambda x, mode=mode, window=window: pooled(window, mode, x), x)


def pools_that_overhang(name):
    """Programs that pad only the far side ask for a larger result, even of an image within one window."""
    window = Window([3, 2], [2, 2], [0, 0], [1, 1], [1, 1])
    for number, mode in enumerate(["max", "mean with padding", "mean"]):
        arguments = number, 0, 2, *map(ints, (window.sizes, window.before, window.strides))
        how = described("Pooling", *arguments, setter="SetPoolingNdDescriptor")
        for shape in ((2, 2, 4, 3), (2, 2, 2, 1)):
            x = drawn(TYPES[name], shape, layout())
            check_layer(TYPES[name], "Pooling", [how], lambda x, mode=mode: pooled(window, mode, x), x)


def local_response(name):
    for size in (1, 4, 5):

        def damped(x, size=size):
            squares = np.pad(x * x, [(0, 0), ((size - 1) // 2, size // 2), (0, 0), (0, 0)])
            return x * (1.5 + 3 / size * sum(squares[:, i : i + x.shape[1]] for i in range(size))) ** -0.75

        how = described("LRN", size, *map(c_double, (3, 0.75, 1.5)))
        check_layer(
            TYPES[name], "LRNCrossChannel", [how, 0], damped, drawn(TYPES[name], (2, 6, 2, 3), layout())
        )


def batch_norm(name):
    kind, epsilon = TYPES[name], 0.01
    for mode, shape in ((0, (5, 2, 2, 3)), (1, (2, 3, 4, 5)), (2, (2, 3, 2, 3, 2))):
        axes = (0,) if mode == 0 else (0, *range(2, len(shape)))
        x = Tensor(kind, kind.decode(kind.encode(kind.draw(*shape) + 8)), layout())
        mean, variance, inverse = statistics(x.values, axes, epsilon)
        scale, bias, running_mean, running_variance = (drawn(wide(kind), mean.shape) for _ in range(4))
        saved = [blank(wide(kind), mean.shape) for _ in range(2)]
        y, inferred, dx = (Blended(kind, shape, x.layout) for _ in range(3))
        parameters = described("Tensor", x.descriptor, mode, setter="DeriveBNTensorDescriptor"), scale
        running = c_double(0.25), running_mean, running_variance
        arguments = y.alpha, y.beta, *x, *y, *parameters, bias, *running, c_double(epsilon), *saved
        library.BatchNormalizationForwardTraining(handle(), mode, *arguments)
        expected, count = (
            normalised(x.values, scale.values, bias.values, axes, epsilon),
            x.values.size / mean.size,
        )
        y.expect(expected)
        saved[0].expect(mean)
        saved[1].expect(inverse)
        running_mean.expect(0.75 * running_mean.values + mean / 4)
        running_variance.expect(0.75 * running_variance.values + variance * count / (count - 1) / 4)

        known = Tensor(wide(kind), mean), Tensor(wide(kind), variance), c_double(epsilon)
        arguments = inferred.alpha, inferred.beta, *x, *inferred, *parameters, bias, *known
        library.BatchNormalizationForwardInference(handle(), mode, *arguments)
        inferred.expect(expected)

        dy, gradients = drawn(kind, shape, x.layout), [drawn(wide(kind), mean.shape) for _ in range(2)]
        factors = dx.alpha, dx.beta, factor(kind, 1), factor(kind, 1)
        arguments = *factors, *x, *dy, *dx, *parameters, *gradients, c_double(epsilon)
        library.BatchNormalizationBackward(handle(), mode, *arguments, *(saved if mode else [None, None]))
        dx.expect(
            gradient(
                lambda x, s=scale, axes=axes: normalised(x, s.values, 0, axes, epsilon), x.values, dy.values
            )
        )
        for found, terms in zip(gradients, (dy.values * (x.values - mean) * inverse, dy.values), strict=True):
            found.expect(found.values + terms.sum(axes, keepdims=True))


def batch_norm_add_and_relu(name):
    kind, shape, axes, epsilon = TYPES[name], (2, 4, 3, 3), (0, 2, 3), c_double(0.01)
    x, z, dy = (drawn(kind, shape, "last") for _ in range(3))
    y, dz, dx = (blank(kind, shape, "last") for _ in range(3))
    scale, bias, *results = (drawn(wide(kind), (1, 4, 1, 1)) for _ in range(4))
    relu, how, factors = (
        described("Activation", 1, 0, c_double(0)),
        (handle(), 2, 2),
        (factor(kind, 1), factor(kind, 0)),
    )
    descriptors = x.descriptor, z.descriptor, y.descriptor, scale.descriptor, relu
    space = Space(size_from("GetBatchNormalizationForwardTrainingExWorkspaceSize", *how, *descriptors))
    rest = epsilon, None, None, relu, *space, None, 0
    library.BatchNormalizationForwardTrainingEx(
        *how, *factors, *x, *z, *y, *scale, bias, c_double(1), None, None, *rest
    )

    def layer(x, z):
        return rectified(normalised(x, scale.values, bias.values, axes, epsilon.value) + z)

    y.expect(layer(x.values, z.values))
    library.BatchNormalizationBackwardEx(
        *how, *factors * 2, *x, *y, *dy, *dz, *dx, *scale, bias, *results, *rest
    )
    dx.expect(gradient(lambda x: layer(x, z.values), x.values, dy.values))
    dz.expect(gradient(lambda z: layer(x.values, z), z.values, dy.values))
    space.check()


def dropout(name):
    kind, shape = TYPES[name], (4, 10, 10, 10)
    states = Space(size_from("DropoutGetStatesSize", handle()))
    x, dy = Tensor(kind, np.full(shape, 3.0)), drawn(kind, shape)
    reserve = Space(size_from("DropoutGetReserveSpaceSize", x.descriptor))

    def kept(how):
        y, dx = blank(kind, shape), blank(kind, shape)
        library.DropoutForward(handle(), how, *x, *y, *reserve)
        library.DropoutBackward(handle(), how, *dy, *dx, *reserve)
        mask = y.contents() != 0
        y.expect(4 * mask)
        dx.expect(dy.values * mask / 0.75)
        return mask

    def seeded(seed, setter=None):
        return described("Dropout", handle(), c_float(0.25), *states, seed, setter=setter)

    first, second = kept(seeded(7)), kept(seeded(7, "RestoreDropoutDescriptor"))
    # Five deviations of 4,000 independent draws.
    assert abs(first.mean() - 0.75) < 0.035 and abs((first & second).mean() - 0.75**2) < 0.04
    assert (kept(seeded(7)) == first).all() and (kept(seeded(8)) != first).any()
    reserve.check()


def sampled(x, grid):
    """Each pixel counts by how near it is, along each axis."""

    def weights(places, size):
        distance = (places[..., None] + 1) * (size - 1) / 2 - np.arange(size)
        distance = distance * np.sign(distance.real)
        return np.where(distance.real < 1, 1 - distance, 0)

    return np.einsum(
        "nchw,nijh,nijw->ncij", x, weights(grid[..., 1], x.shape[2]), weights(grid[..., 0], x.shape[3])
    )


def spatial_transformer(name):
    kind, shape = TYPES[name], (2, 3, 4, 5)
    how = described(
        "SpatialTransformer", 0, DATA_TYPES[kind], 4, ints(shape), setter="SetSpatialTransformerNdDescriptor"
    )
    base = np.stack([*np.meshgrid(np.linspace(-1, 1, 5), np.linspace(-1, 1, 4)), np.ones((4, 5))], -1)
    theta, grid, theta_gradient = drawn(kind, (2, 2, 3)), blank(kind, (2, 4, 5, 2)), blank(kind, (2, 2, 3))
    library.SpatialTfGridGeneratorForward(handle(), how, theta, grid)
    grid.expect(np.einsum("nij,hwj->nhwi", theta.values, base))
    places = grid.contents()
    library.SpatialTfGridGeneratorBackward(handle(), how, grid, theta_gradient)
    theta_gradient.expect(np.einsum("nhwi,hwj->nij", places, base))

    x, dy = drawn(kind, (2, 3, 3, 4), layout()), drawn(kind, shape, layout())
    grid = Tensor(kind, kind.decode(kind.encode(1.9 * kind.draw(*grid.shape) + 0.004)))
    y, dx, grid_gradient = Blended(kind, shape, layout()), Blended(kind, x.shape), Blended(kind, grid.shape)
    library.SpatialTfSamplerForward(handle(), how, y.alpha, *x, grid, y.beta, *y)
    y.expect(sampled(x.values, grid.values))
    arguments = dx.alpha, *x, dx.beta, *dx, grid_gradient.alpha, *dy, grid, grid_gradient.beta, grid_gradient
    library.SpatialTfSamplerBackward(handle(), how, *arguments)
    dx.expect(gradient(lambda x: sampled(x, grid.values), x.values, dy.values))
    grid_gradient.expect(gradient(lambda grid: sampled(x.values, grid), grid.values, dy.values))


CHECKS = dict.fromkeys(
    [
        *(
            sums_and_products,
            reductions,
            places_of_extremes,
            activations,
            softmaxes,
            pools,
            pools_that_overhang,
        ),
        *(local_response, batch_norm, batch_norm_add_and_relu, dropout, spatial_transformer),
    ],
    TYPES,
)
