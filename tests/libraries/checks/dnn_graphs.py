"""cuDNN's backend interface, in the order of calls that cudnn-frontend makes."""

import itertools
import math
from ctypes import byref, c_int64, c_void_p

import numpy as np
from dnn import (
    BAD_PARAM,
    DATA_TYPES,
    TYPES,
    Blended,
    Space,
    Tensor,
    blank,
    drawn,
    gradient,
    handle,
    layout,
    library,
    sizes,
    wide,
)
from dnn_references import (
    REDUCERS,
    Window,
    convolved,
    elu,
    normalised,
    pooled,
    rectified,
    sigmoid,
    statistics,
)
from gpu import Buffer
from operands import S, choose, random

HANDLE, DATA_TYPE, BOOLEAN, INT64, DOUBLE, POINTER, DESCRIPTOR, FRACTION = 0, 1, 2, 3, 5, 6, 15, 26
ELEMENTS = {HANDLE: np.uint64, BOOLEAN: np.bool_, INT64: np.int64, DOUBLE: np.float64, POINTER: np.uint64}
ELEMENTS[FRACTION] = np.int64
BOOLEAN_DATA = 11
identifiers = itertools.count(1 << 60)


def create(kind):
    descriptor = c_void_p()
    library.BackendCreateDescriptor(kind, byref(descriptor))
    return descriptor


def finalised(kind, attributes, expect=0):
    """An attribute is (type, values), or a descriptor, a float or whole numbers alone."""
    descriptor = create(kind)
    for name, given in attributes.items():
        usual = DESCRIPTOR if isinstance(given, c_void_p) else DOUBLE if isinstance(given, float) else INT64
        element_type, values = given if isinstance(given, tuple) else (usual, given)
        values = values.value if isinstance(values, c_void_p) else values
        array = np.array(
            values, np.uint64 if element_type == DESCRIPTOR else ELEMENTS.get(element_type, np.int32)
        )
        count = len(array) if element_type == FRACTION else array.size
        library.BackendSetAttribute(descriptor, name, element_type, count, array)
    library.BackendFinalize(descriptor, expect=expect)
    return descriptor


def ask(descriptor, name, element_type=INT64, values=None):
    count, values = c_int64(), np.zeros(1, np.int64) if values is None else values
    library.BackendGetAttribute(descriptor, name, element_type, len(values), byref(count), values)
    return values[: count.value]


class Graph:
    def __init__(self, kind):
        self.precision, self.operations, self.data = (DATA_TYPE, DATA_TYPES[wide(kind)]), [], {}
        self.kind, self.descriptors = kind, []

    def describe(self, data_type, shape, strides, data=None, **flags):
        identifier = next(identifiers)
        attributes = {
            900: 16,
            901: (DATA_TYPE, data_type),
            902: list(shape),
            903: list(strides),
            906: identifier,
        }
        attributes |= {907: (BOOLEAN, data is None), 908: (BOOLEAN, flags.get("by_value", False))}
        if data is not None:
            self.data[identifier] = data
        self.descriptors.append(finalised(17, attributes))
        return self.descriptors[-1]

    def tensor(self, tensor):
        return self.describe(DATA_TYPES[tensor.kind], tensor.shape, tensor.strides, tensor)

    def virtual(self, shape, data_type=None):
        strides = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
        return self.describe(data_type or self.precision[1], shape, strides)

    def scalar(self, value, rank):
        return self.describe(
            self.precision[1], [1] * rank, [1] * rank, wide(self.kind).encode([value]), by_value=True
        )

    def add(self, kind, attributes):
        described = {
            name: self.tensor(each) if isinstance(each, Tensor) else each for name, each in attributes.items()
        }
        self.operations.append(finalised(kind, described))

    def pointwise(self, mode, result, *inputs, settings=None, factors=None):
        names = [756, 751, 757] if 200 <= mode < 300 else [753, 751, 752, 758]
        how = finalised(0, {0: (14, mode), 1: self.precision} | (settings or {}))
        self.add(13, {750: how} | dict(zip(names, (result, *inputs), strict=False)) | (factors or {}))
        return result

    def convolution(self, window, flips=False):
        arrays = {102: window.dilations, 103: window.strides, 104: window.after, 105: window.before}
        return finalised(1, {100: self.precision, 101: (7, int(not flips)), 106: len(window.sizes)} | arrays)

    def finish(self, expect=0):
        # Their order means nothing.
        operations = [operation.value for operation in reversed(self.operations)]
        return finalised(15, {800: (HANDLE, handle()), 801: (DESCRIPTOR, operations)}, expect)

    def configurations(self):
        graph = self.finish()
        heuristics = finalised(4, {201: graph, 200: (8, 0)})
        found = ask(heuristics, 202, DESCRIPTOR, np.array([create(3).value for _ in range(3)], np.uint64))
        # A plan outlives all that it was made from.
        for descriptor in (graph, heuristics, *self.operations, *self.descriptors):
            library.BackendDestroyDescriptor(descriptor)
        return found

    def run(self, expect=0):
        configuration = c_void_p(int(self.configurations()[0]))
        engine = ask(configuration, 300, DESCRIPTOR, np.array([create(2).value], np.uint64))[0]
        assert ask(engine, 1301)[0] >= 0
        plan = finalised(5, {400: (HANDLE, handle()), 401: configuration})
        library.BackendDestroyDescriptor(configuration)
        space = Space(ask(plan, 402)[0])
        addresses = [
            each.address if isinstance(each, Buffer) else each.ctypes.data for each in self.data.values()
        ]
        pack = finalised(
            16, {1000: list(self.data), 1001: (POINTER, addresses), 1003: (POINTER, space.address)}
        )
        library.BackendExecute(handle(), plan, pack, expect=expect)
        space.check()


def convolutions(name):
    kind = TYPES[name]
    for axes in (1, 2, 3):
        paddings = ([size - 1 for size in sizes(axes, 3)] for _ in range(2))
        window, order, flips = (
            Window(sizes(axes, 3), sizes(axes, 2), *paddings, sizes(axes, 2)),
            layout(),
            axes == 2,
        )
        x, w = drawn(kind, (2, 6, *[5] * axes), order), drawn(kind, (8, 3, *window.sizes), order)
        dy = drawn(kind, (2, 8, *window.outputs(x.shape)), order)
        y, dx, dw = results = [Blended(kind, each.shape, order) for each in (dy, x, w)]
        operations = (10, 700, y, (w, x, y)), (12, 706, dx, (w, dx, dy)), (11, 712, dw, (dw, x, dy))
        for operation, first, result, tensors in operations:
            graph = Graph(kind)
            values = *map(float, result.factors), graph.convolution(window, flips), *tensors
            graph.add(operation, dict(enumerate(values, first)))
            graph.run()
        for result, values in zip(
            results, convolved(window, x.values, w.values, dy.values, flips), strict=True
        ):
            result.expect(values)


def fused(name):
    """A scaled input, a convolution, a residual, a bias and ReLU, with a sum of the result beside it."""
    kind, window, shape = TYPES[name], Window([3, 3], [1, 1], [1, 1], [1, 1], [1, 1]), (2, 4, 5, 3)
    x, z, w, bias = (drawn(kind, each, "last") for each in (shape, shape, (4, 4, 3, 3), (1, 4, 1, 1)))
    y, sums, graph = blank(kind, shape, "last"), blank(wide(kind), bias.shape), Graph(kind)
    scaled, product = graph.pointwise(1, graph.virtual(shape), x, graph.scalar(0.5, 4)), graph.virtual(shape)
    graph.add(10, {700: 1.0, 701: 0.0, 702: graph.convolution(window), 703: w, 704: scaled, 705: product})
    added = graph.pointwise(0, graph.virtual(shape), product, z, factors={754: 1.0, 755: -2.0})
    biased = graph.pointwise(0, graph.virtual(shape), added, bias)
    graph.pointwise(100, y, biased)
    graph.add(22, {1610: biased, 1611: sums, 1612: finalised(21, {1600: (18, 0), 1601: graph.precision})})
    graph.run()
    expected = convolved(window, x.values / 2, w.values, z.values, False)[0] - 2 * z.values + bias.values
    y.expect(rectified(expected))
    sums.expect(expected.sum((0, 2, 3), keepdims=True))


def without_a_residual(name):
    """PyTorch and XLA then give the result's own memory as the residual, with a factor of zero."""
    kind, window, shape = TYPES[name], Window([1, 1], [1, 1], [0, 0], [0, 0], [1, 1]), (2, 4, 5, 3)
    x, w, y, graph = drawn(kind, shape), drawn(kind, (4, 4, 1, 1)), blank(kind, shape), Graph(kind)
    product = graph.virtual(shape)
    graph.add(10, {700: 1.0, 701: 0.0, 702: graph.convolution(window), 703: w, 704: x, 705: product})
    graph.pointwise(100, y, graph.pointwise(0, graph.virtual(shape), product, y, factors={755: 0.0}))
    graph.run()
    y.expect(rectified(convolved(window, x.values, w.values, x.values, False)[0]))


def erf(x):
    real = np.vectorize(math.erf)(x.real)
    return real + 2j * x.imag * np.exp(-(x.real**2)) / math.sqrt(math.pi) if np.iscomplexobj(x) else real


SETTINGS = {3: -1.0, 4: 2.0, 5: 0.25, 6: 0.5, 7: 1.5, 8: 0.75}
ACTIVATIONS = {
    100: lambda x: rectified(x, 0.25, -1, 2),
    101: np.tanh,
    102: sigmoid,
    103: lambda x: elu(x, 0.5),
    104: lambda x: x * (1 + erf(x / math.sqrt(2))) / 2,
    105: lambda x: np.log(1 + np.exp(1.5 * x)) / 1.5,
    106: lambda x: x * sigmoid(0.75 * x),
    107: lambda x: x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))) / 2,
}
OF_ONE = {
    10: np.abs,
    11: np.ceil,
    12: np.cos,
    13: np.exp,
    14: np.floor,
    16: np.negative,
    18: np.sin,
    19: np.tan,
    20: erf,
    21: np.copy,
    402: np.logical_not,
}
OF_POSITIVE = {4: np.sqrt, 15: np.log, 17: lambda x: x**-0.5, 22: np.reciprocal}
OF_TWO = {
    0: np.add,
    1: np.multiply,
    2: np.minimum,
    3: np.maximum,
    5: lambda x, b: x + b * b,
    6: np.divide,
    7: np.fmod,
    9: np.subtract,
    23: np.arctan2,
}
TESTS = dict(enumerate([np.equal, np.not_equal, np.greater, np.greater_equal, np.less, np.less_equal], 300))
TESTS |= {400: np.logical_and, 401: np.logical_or}


def check_pointwise(kind, mode, expected, *inputs, settings=SETTINGS):
    graph, y = Graph(kind), blank(kind, expected.shape, layout())
    graph.pointwise(mode, y, *(Tensor(kind, values, layout()) for values in inputs), settings=settings)
    graph.run()
    y.expect(expected)
    return y


def pointwise(name):
    kind, shape = TYPES[name], (2, 3, 4)
    x, b = 4 * kind.draw(*shape), kind.draw(2, 1, 4)
    for mode, function in (ACTIVATIONS | OF_ONE).items():
        check_pointwise(kind, mode, function(x), x)
    for mode, function in ACTIVATIONS.items():
        dy = kind.draw(*shape)
        check_pointwise(kind, mode + 100, gradient(function, x, dy), x, dy)
    for mode, function in OF_POSITIVE.items():
        check_pointwise(kind, mode, function(np.abs(x)), np.abs(x))
    for mode, function in OF_TWO.items():
        check_pointwise(kind, mode, function(x, b), x, b)
    for mode, function in TESTS.items():
        check_pointwise(kind, mode, function(np.round(x / 3), np.round(b)), np.round(x / 3), np.round(b))
    check_pointwise(kind, 8, np.abs(x) ** b, np.abs(x), b)
    check_pointwise(kind, 501, np.indices(shape)[1], x, settings={9: 1})
    check_pointwise(kind, 601, np.where(np.round(b), x, -x), x, -x, np.round(b) * np.ones(shape))


def elementary_functions(name):
    """Each value to a few units in its last place, over the type's whole range."""
    kind = TYPES[name]
    limits = np.finfo(kind.dtype)
    positive = np.append(
        np.geomspace(limits.tiny, limits.max / 2, 999), [0, np.inf, np.nan, 1, 1.001, limits.tiny / 8]
    )
    exponents = np.append(
        np.linspace(np.log(limits.tiny) + 1, np.log(limits.max) - 1, 999), [-np.inf, 800, np.nan]
    )
    around_zero = np.append(np.geomspace(1e-20, 30, 500), -np.geomspace(1e-3, 8, 500))
    angles = np.concatenate([positive, -positive, around_zero, np.arange(99) * np.pi / 2])
    special = [0, -0.0, 1, -1, 0.5, -2.5, 2, 3, -3, np.inf, -np.inf, np.nan]
    pairs = np.array(list(itertools.product(special, repeat=2))).T
    wide_pairs = np.hstack([pairs, [positive[::8], -random.permutation(positive[::8])], kind.draw(2, 500)])
    for mode, function, ulps, *inputs in (
        (13, np.exp, 4, exponents),
        (15, np.log, 4, positive),
        (101, np.tanh, 4, around_zero),
        (20, erf, 32, around_zero),
        (12, np.cos, 4, angles),
        (18, np.sin, 4, angles),
        (19, np.tan, 8, angles),
        (7, np.fmod, 0, *wide_pairs),
        (23, np.arctan2, 4, *wide_pairs),
        (8, np.power, 8, *np.hstack([pairs, [positive, kind.draw(len(positive))]])),
    ):
        tensors = [Tensor(kind, kind.decode(kind.encode(values)).reshape(1, 1, -1)) for values in inputs]
        graph, y = Graph(kind), blank(kind, tensors[0].shape)
        graph.pointwise(mode, y, *tensors)
        graph.run()
        with np.errstate(all="ignore"):
            expected = kind.decode(kind.encode(function(*(tensor.values for tensor in tensors))))
        least = ulps * float(limits.smallest_subnormal)
        np.testing.assert_allclose(y.contents(), expected, rtol=ulps * limits.eps, atol=least)


def masks(name):
    kind, shape = TYPES[name], (2, 3, 4)
    graph, x, b, y = Graph(kind), drawn(kind, shape), drawn(kind, shape), blank(kind, shape)
    graph.pointwise(601, y, x, b, graph.pointwise(302, graph.virtual(shape, BOOLEAN_DATA), x, b))
    graph.run()
    y.expect(np.maximum(x.values, b.values))


def products(name):
    kind = TYPES[name]
    for a_batch, b_batch in (((), ()), ((3,), (1,)), ((2, 1), (2, 3))):
        m, n, k = sizes(3, 20)
        a, b = drawn(kind, (*a_batch, m, k), choose("first", "gaps")), drawn(kind, (*b_batch, k, n), layout())
        graph, c = Graph(kind), blank(kind, (a.values @ b.values).shape)
        product = graph.virtual(c.shape)
        graph.add(19, {1520: a, 1521: b, 1522: product, 1523: finalised(18, {1500: graph.precision})})
        graph.pointwise(100, c, product)
        graph.run()
        c.expect(rectified(a.values @ b.values))


def reductions(name):
    kind = TYPES[name]
    for reducer, function in enumerate(REDUCERS):
        graph, x, y = Graph(kind), drawn(kind, (3, 4, 5), layout()), blank(wide(kind), (1, 4, 1))
        graph.add(22, {1610: x, 1611: y, 1612: finalised(21, {1600: (18, reducer), 1601: graph.precision})})
        graph.run()
        y.expect(function(x.values, (0, 2), keepdims=True))


def pools(name):
    kind, window = TYPES[name], Window([3, 2], [2, 1], [1, 0], [2, 1], [1, 1])
    modes = {"max": (3, 1), "max with zeros": (3, 0), "mean with padding": (2, 0), "mean": (4, 0)}
    for mode, (number, padding) in modes.items():
        x, dy = drawn(kind, (2, 3, 5, 4), "last"), drawn(kind, (2, 3, 3, 4), "last")
        graph, y, dx = Graph(kind), blank(kind, dy.shape, "last"), blank(kind, x.shape, "last")
        arrays = {1703: window.after, 1704: window.before, 1705: window.strides, 1706: window.sizes}
        how = finalised(
            24, {1700: (21, number), 1701: graph.precision, 1702: 2, 1708: (22, padding)} | arrays
        )
        graph.add(25, {1710: x, 1711: y, 1716: how})
        graph.add(26, {1720: dx, 1721: dy, 1725: how, 1726: x})
        graph.run()
        y.expect(pooled(window, mode, x.values))
        dx.expect(gradient(lambda x, mode=mode: pooled(window, mode, x), x.values, dy.values))


def pools_with_indices(name):
    """The gradient then needs no x. Values are rounded, so that the first of equals must be chosen."""
    kind, window = TYPES[name], Window([3, 2], [2, 1], [1, 0], [1, 1], [1, 1])
    arrays = {1703: window.after, 1704: window.before, 1705: window.strides, 1706: window.sizes}
    for data_type, dtype in {3: np.int8, 4: np.int32, 10: np.int64}.items():
        x, dy = Tensor(kind, np.round(2 * kind.draw(2, 3, 5, 4)), "last"), drawn(kind, (2, 3, 3, 4), "last")
        graph, y, dx = Graph(kind), blank(kind, dy.shape, "last"), blank(kind, x.shape, "last")
        indices = Buffer(np.full(dy.shape, -1, dtype))
        strides = [stride // indices.initial.itemsize for stride in indices.initial.strides]
        described = graph.describe(data_type, dy.shape, strides, indices)
        how = finalised(24, {1700: (21, 3), 1701: graph.precision, 1702: 2, 1708: (22, 1)} | arrays)
        graph.add(25, {1710: x, 1711: y, 1712: described, 1716: how})
        graph.add(26, {1720: dx, 1721: dy, 1722: described, 1725: how})
        graph.run()
        windows = [window.padded(x.values, -np.inf)[part] for _, part in window.taps(x.shape)]
        np.testing.assert_array_equal(indices.read(), np.argmax(windows, 0))
        y.expect(np.max(windows, 0))
        dx.expect(gradient(lambda x: pooled(window, "max", x), x.values, dy.values))


def doubling(graph, mode, axes):
    fractions = {1703: [1, 1], 1704: [1, 2], 1705: [1, 2], 1706: [2, 1]}
    arrays = {name: (FRACTION, [fraction] * axes) for name, fraction in fractions.items()}
    return finalised(24, {1700: (21, mode), 1701: graph.precision, 1702: axes, 1708: (22, 2)} | arrays)


def doubled(x):
    for axis in range(2, x.ndim):
        places = np.arange(x.shape[axis])
        x = np.apply_along_axis(
            lambda line, at=places: np.interp(np.arange(2 * len(at)) / 2, at, line), axis, x
        )
    return x


def bilinear(name):
    kind = TYPES[name]
    for shape in (2, 3, 4, 3), (1, 2, 2, 1, 3):
        x, graph = drawn(kind, shape, layout()), Graph(kind)
        dy, how = drawn(kind, doubled(x.values).shape), doubling(graph, 1, len(shape) - 2)
        y, dx = blank(kind, dy.shape, layout()), blank(kind, shape)
        graph.add(25, {1710: x, 1711: y, 1716: how})
        graph.add(26, {1720: dx, 1721: dy, 1725: how})
        graph.run()
        y.expect(doubled(x.values))
        dx.expect(gradient(doubled, x.values, dy.values))


def check_normalisation(kind, mode, axes, scale_shape):
    shape, centred = (3, 4, 2, 2), mode != 4
    x, dy = drawn(kind, shape, layout()), drawn(kind, shape)
    scale, bias = drawn(wide(kind), scale_shape), drawn(wide(kind), scale_shape)
    expected_mean, variance, expected_inverse = statistics(x.values, axes, 0.125, centred)
    mean, inverse = blank(wide(kind), variance.shape), blank(wide(kind), variance.shape)
    y, inferred, dx = (blank(kind, shape) for _ in range(3))
    gradients, graph = [blank(wide(kind), scale_shape) for _ in range(2)], Graph(kind)
    common = {2000: (27, mode), 2002: x, 2005: scale, 2006: bias, 2007: graph.scalar(0.125, 4)}
    saved = {2004: graph.tensor(inverse)} | ({2003: graph.tensor(mean)} if centred else {})
    graph.add(29, common | saved | {2001: (28, 1), 2013: y})
    graph.add(29, common | (saved if mode == 2 else {}) | {2001: (28, 0), 2013: inferred})
    backward = {
        2100: (27, mode),
        2101: x,
        2104: dy,
        2105: scale,
        2107: gradients[0],
        2108: gradients[1],
        2109: dx,
    }
    graph.add(30, backward | {name + 99: each for name, each in saved.items()})
    graph.run()

    def layer(x=x.values, scale=scale.values, bias=bias.values):
        return normalised(x, scale, bias, axes, 0.125, centred)

    y.expect(layer())
    inferred.expect(layer())
    inverse.expect(expected_inverse)
    mean.expect(expected_mean if centred else mean.values)
    dx.expect(gradient(layer, x.values, dy.values))
    gradients[0].expect(gradient(lambda scale: layer(scale=scale), scale.values, dy.values))
    gradients[1].expect(gradient(lambda bias: layer(bias=bias), bias.values, dy.values))


def normalisations(name):
    by_layer, by_channel = ((1, 2, 3), (1, 4, 2, 2)), (1, 4, 1, 1)
    for mode, shapes in {
        0: by_layer,
        1: ((2, 3), by_channel),
        2: ((0, 2, 3), by_channel),
        4: by_layer,
    }.items():
        check_normalisation(TYPES[name], mode, *shapes)


def without_an_engine(name):
    graph, x, y = Graph(S), drawn(S, (2, 3, 4)), blank(S, (2, 3, 4))
    if name == "operation":
        graph.add(28, {1901: x})
    elif name == "attribute":
        graph.add(
            19,
            {
                1520: x,
                1521: drawn(S, (2, 4, 4)),
                1522: y,
                1523: finalised(18, {1500: graph.precision}),
                1525: x,
            },
        )
    elif name == "nearest":
        graph.add(
            25, {1710: drawn(S, (1, 2, 2, 2)), 1711: blank(S, (1, 2, 4, 4)), 1716: doubling(graph, 0, 2)}
        )
    elif name == "bits":
        graph.pointwise(302, graph.describe(BOOLEAN_DATA, x.shape, x.strides, y), x, drawn(S, x.shape))
    else:
        graph.pointwise(21, graph.describe(12, x.shape, x.strides, y), x)
    assert len(graph.configurations()) == 0


def mistakes(name):
    graph, x, y = Graph(S), drawn(S, (2, 3, 4)), blank(S, (2, 3, 4))
    if name == "attribute":
        finalised(17, {901: (DATA_TYPE, 0), 902: [1], 906: 1}, BAD_PARAM)
    elif name == "shape":
        graph.pointwise(0, y, x, drawn(S, (2, 2, 4)))
        graph.finish(BAD_PARAM)
    elif name == "source":
        graph.pointwise(0, y, x, graph.virtual(x.shape))
        graph.finish(BAD_PARAM)
    else:
        graph.pointwise(21, y, x)
        graph.data.popitem()
        graph.run(BAD_PARAM)


CHECKS = {
    **dict.fromkeys(
        [
            convolutions,
            fused,
            without_a_residual,
            pointwise,
            masks,
            products,
            reductions,
            pools,
            pools_with_indices,
            bilinear,
            normalisations,
        ],
        TYPES,
    ),
    elementary_functions: ["f32", "f64"],
    without_an_engine: ["operation", "attribute", "nearest", "bits", "type"],
    mistakes: ["attribute", "shape", "source", "data"],
}
