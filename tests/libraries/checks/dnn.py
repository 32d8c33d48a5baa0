"""cuDNN's handle and descriptors, and tensors in any layout. Whatever a call must not touch holds NaN."""

import functools
from ctypes import byref, c_double, c_float, c_size_t

import numpy as np
from gpu import RELEASE, Buffer, Library
from operands import BF16, F16, D, S, Stored, choose, random

IS_OLD = RELEASE == 11
library = Library("libcudnn.so.8" if IS_OLD else "libcudnn.so.9", "cudnn")
BAD_PARAM, NOT_SUPPORTED = (3, 9) if IS_OLD else (2000, 3000)
NCHW, NHWC = range(2)
PROPAGATE_NAN = 1
TYPES = {"f32": S, "f64": D, "f16": F16, "bf16": BF16}
DATA_TYPES = {S: 0, D: 1, F16: 2, BF16: 9}


@functools.cache
def handle():
    return library.new("Create")


def wide(kind):
    return D if kind is D else S


def factor(kind, value):
    return byref(c_double(value) if kind is D else c_float(value))


def ints(values):
    return np.array(values, np.int32)


def described(name, *settings, setter=None):
    descriptor = library.new(f"Create{name}Descriptor")
    library.call(setter or f"Set{name}Descriptor", descriptor, *settings)
    return descriptor


def size_from(name, *arguments):
    size = c_size_t()
    library.call(name, *arguments, byref(size))
    return size.value


class Space(Buffer):
    """A workspace or a reserve, which starts as NaN. Nothing may be written beyond it."""

    def __init__(self, size):
        self.size = size
        super().__init__(np.full(size + 64, 255, np.uint8))

    def __iter__(self):
        return iter([self, self.size])

    def check(self):
        assert (self.read()[self.size :] == 255).all()


class Tensor(Stored):
    """Iterating gives the descriptor and the data. A layout of "gaps" leaves some between rows."""

    def __init__(self, kind, values, layout="first"):
        self.shape, rank = values.shape, values.ndim
        order = [0, *range(2, rank), 1] if layout == "last" else list(range(rank))
        self.strides, step = [0] * rank, 1
        for axis in reversed(order):
            self.strides[axis] = step
            step = step * values.shape[axis] + (layout == "gaps" and choose(0, 1, 3))
        super().__init__(kind, values, np.tensordot(self.strides, np.indices(values.shape), 1))
        self.layout = layout

    @functools.cached_property
    def descriptor(self):
        arguments = DATA_TYPES[self.kind], len(self.shape), ints(self.shape), ints(self.strides)
        return described("Tensor", *arguments, setter="SetTensorNdDescriptor")

    @functools.cached_property
    def as_filter(self):
        arguments = DATA_TYPES[self.kind], int(self.layout == "last"), len(self.shape), ints(self.shape)
        return described("Filter", *arguments, setter="SetFilterNdDescriptor")

    def __iter__(self):
        return iter([self.descriptor, self])

    def contents(self):
        return self.kind.decode(self.read())[self.places]


def drawn(kind, shape, layout="first"):
    return Tensor(kind, kind.draw(*shape), layout)


def blank(kind, shape, layout="first"):
    return Tensor(kind, np.full(shape, np.nan), layout)


class Blended(Tensor):
    """A result with a seeded alpha and beta. With a beta of zero it starts as NaN, which must not be read."""

    def __init__(self, kind, shape, layout="first"):
        self.factors = choose((1, 0), (-0.5, 0), (2, 0.25))
        self.alpha, self.beta = (factor(kind, value) for value in self.factors)
        super().__init__(kind, kind.draw(*shape) if self.factors[1] else np.full(shape, np.nan), layout)

    def expect(self, values, tolerance=None):
        alpha, beta = self.factors
        super().expect(alpha * values + (beta * self.values if beta else 0), tolerance)


def gradient(function, x, dy):
    """Of the sum of function(x) times dy. A complex step has no cancellation, so it is exact to rounding."""
    result, step = np.zeros(x.shape), 1e-30
    for place in np.ndindex(x.shape):
        moved = x.astype(complex)
        moved[place] += step * 1j
        result[place] = (function(moved) * dy).sum().imag / step
    return result


def layout():
    return choose("first", "last", "gaps")


def sizes(count, most):
    return [int(size) for size in random.integers(1, most + 1, count)]
