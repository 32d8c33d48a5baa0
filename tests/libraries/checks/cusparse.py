"""A cuSPARSE handle, and seeded sparse and dense operands. Markers follow every array that a call writes."""

from ctypes import byref, c_int64, c_size_t

import numpy as np
from gpu import RELEASE, Buffer, Library, new_stream
from operands import BF16, F16, I8, I32, C, D, S, Stored, Type, Z, choose, random

HOST, DEVICE = range(2)
COLUMN_ORDER, ROW_ORDER = 1, 2
NOT_INITIALIZED, INVALID_VALUE, MATRIX_TYPE_NOT_SUPPORTED, ZERO_PIVOT = 1, 3, 8, 9
NOT_SUPPORTED, INSUFFICIENT_RESOURCES = 10, 11
INDEX_TYPES = {np.int32: 2, np.int64: 3}
# CUDA 13 still has cuSPARSE 12.
IS_11 = RELEASE == 11
library = Library(f"libcusparse.so.{min(RELEASE, 12)}", "cusparse")


class NarrowComplex(Type):
    """A pair of 16-bit floats, stored as one word."""

    @property
    def part(self):
        return {"c16": F16, "cbf16": BF16}[self.letter]

    def encode(self, values):
        values = np.asarray(values, complex)
        return self.part.encode(np.stack([values.real, values.imag], -1)).view(np.uint32)[..., 0]

    def decode(self, stored):
        return self.part.decode(stored[..., None].view(self.part.dtype)).view(complex)[..., 0]


KINDS = {"S": S, "D": D, "C": C, "Z": Z, "f16": F16, "bf16": BF16, "i8": I8, "i32": I32}
KINDS["c16"] = NarrowComplex("c16", 6, np.complex64, F16.tolerance)
KINDS["cbf16"] = NarrowComplex("cbf16", 15, np.complex64, BF16.tolerance)


class Handle:
    """It has a stream of its own, which does not wait for the default one."""

    def __init__(self):
        self._as_parameter_ = library.new("Create")
        self.stream, self.mode, self.alive = new_stream(), HOST, []
        self("SetStream", self.stream)

    def vary(self, mode=None):
        self.mode = choose(HOST, DEVICE) if mode is None else mode
        self("SetPointerMode", self.mode)

    def scalar(self, kind, value):
        return self.by_mode(kind.encode(np.atleast_1d(value)))

    def by_mode(self, array):
        self.alive = [*self.alive[-8:], Buffer(array) if self.mode == DEVICE else array]
        return self.alive[-1]

    def __call__(self, name, *arguments, expect=0):
        library.call(name, self, *arguments, expect=expect)

    def workspace(self, name, *arguments, kind=c_size_t):
        size = kind()
        self(name, *arguments, byref(size))
        return Workspace(size.value)

    def run(self, name, *arguments, query="_bufferSize"):
        """For a function that takes its buffer where another tells the size."""
        workspace = self.workspace(name + query, *arguments)
        self(name, *arguments, workspace)
        workspace.check()


def value_of(scalar):
    return (scalar.read() if isinstance(scalar, Buffer) else scalar)[0]


def factor(kind):
    return choose(0, 1, kind.draw(1)[0], kind.draw(1)[0])


class Workspace(Buffer):
    def __init__(self, size):
        self.size = size
        super().__init__(np.full(size + 64, 0xA5, np.uint8))

    def check(self):
        assert (self.read()[self.size :] == 0xA5).all()


class Indices(Buffer):
    MARKERS = (-77, -77)

    def __init__(self, values, dtype=np.int32):
        super().__init__(np.append(values, self.MARKERS).astype(dtype))

    @classmethod
    def blank(cls, count, dtype=np.int32):
        return cls(np.full(count, -77), dtype)

    def expect(self, values):
        np.testing.assert_array_equal(self.read(), np.append(values, self.MARKERS))


def array(kind, values):
    values = np.asarray(values)
    return Stored(kind, values, np.arange(values.size).reshape(values.shape))


def blank(kind, *shape):
    return np.full(shape, kind.marker)


def draw_mask(m, n, density=None):
    mask = random.random((m, n)) < (density or choose(0.15, 0.4, 1))
    if m > 2:
        mask[random.integers(m)] = False
    return mask


def offsets_of(rows, m):
    return np.searchsorted(rows, np.arange(m + 1))


class Sparse:
    """`values`, or a batch, where `mask` holds. In BSR the mask tells the blocks.

    Each member of a batch may have its own mask, if all have as many entries.
    """

    def __init__(self, kind, values, mask, form="Csr", index=None, base=None, order=None):
        self.kind, self.form, self.mask = kind, form, mask
        self.index = index or choose(*INDEX_TYPES)
        self.base = choose(0, 1) if base is None else base
        self.order = order or choose(ROW_ORDER, COLUMN_ORDER)
        *self.batch, self.m, self.n = values.shape
        self.block = (self.m // mask.shape[-2], self.n // mask.shape[-1]) if form == "Bsr" else (1, 1)
        masks = np.broadcast_to(mask, (*(self.batch or [1]), *mask.shape[-2:]))
        self.is_stored = np.kron(masks, np.ones(self.block, bool)).reshape(values.shape)
        self.dense = np.where(self.is_stored, values, 0)
        patterns = [np.nonzero(each.T if form == "Csc" else each) for each in masks]
        self.nnz = len(patterns[0][0])
        self.lines = masks.shape[2 if form == "Csc" else 1]
        outer = [rows if form == "Coo" else offsets_of(rows, self.lines) for rows, _ in patterns]
        self.outer = Indices(np.concatenate(outer) + self.base, self.index)
        self.inner = Indices(np.concatenate([columns for _, columns in patterns]) + self.base, self.index)
        self.values = array(kind, self.entries_of(values))
        # Release 11 has BSR only in the older functions.
        if not (IS_11 and form == "Bsr"):
            self.describe()

    def entries_of(self, values):
        members = int(np.prod(self.batch))
        height, width = self.block
        blocks = values.reshape(members, self.m // height, height, self.n // width, width)
        blocks = blocks.transpose(0, 1, 3, *((2, 4) if self.order == ROW_ORDER else (4, 2)))
        masks = np.broadcast_to(self.mask, blocks.shape[:3])
        return (blocks.swapaxes(1, 2)[masks.swapaxes(1, 2)] if self.form == "Csc" else blocks[masks]).ravel()

    def describe(self, offset_type=None):
        index = INDEX_TYPES[self.index]
        types = [index] if self.form == "Coo" else [offset_type or index, index]
        is_bsr = self.form == "Bsr"
        sizes = [*self.mask.shape[-2:], self.nnz, *(self.block if is_bsr else ())]
        ending = [self.base, self.kind.code, *([self.order] if is_bsr else [])]
        name = ("Create" if IS_11 else choose("Create", "CreateConst")) + self.form
        self._as_parameter_ = library.new(name, *sizes, self.outer, self.inner, self.values, *types, *ending)
        if self.batch:
            strides = {"Coo": [self.nnz], "Csr": [self.lines + 1, self.nnz]}
            strides["Bsr"] = [*strides["Csr"], self.nnz * np.prod(self.block)]
            library.call(f"{self.form}SetStridedBatch", self, *self.batch, *strides[self.form])

    def expect(self, values, tolerance=None):
        self.values.expect(self.entries_of(values), tolerance)

    def old_descriptor(self):
        descriptor = library.new("CreateMatDescr")
        library.SetMatIndexBase(descriptor, self.base)
        return descriptor

    @property
    def direction(self):
        return int(self.order == COLUMN_ORDER)

    @property
    def arrays(self):
        return self.values, self.outer, self.inner


def draw_sparse(kind, m, n, form="Csr", batch=(), density=None, block=None, **options):
    """In BSR, `m` and `n` count blocks."""
    height, width = block or ((choose(2, 3),) * 2 if form == "Bsr" else (1, 1))
    mask = draw_mask(m, n, density)
    if batch:
        mask = np.stack([np.roll(mask, member, (0, 1)) for member in range(*batch)])
    return Sparse(kind, kind.draw(*batch, m * height, n * width), mask, form, **options)


class Result:
    """A sparse matrix for a call to fill in, which is compared with a `Sparse` of the same layout."""

    def __init__(self, expected):
        self.expected, self.inner, self.values = expected, None, None
        self.outer = Indices.blank(len(expected.outer.initial) - 2, expected.index)
        types = [INDEX_TYPES[expected.index]] * (1 if expected.form == "Coo" else 2)
        outer = None if expected.form == "Coo" else self.outer
        arguments = expected.m, expected.n, 0, outer, None, None, *types, expected.base, expected.kind.code
        self._as_parameter_ = library.new(f"Create{expected.form}", *arguments)

    def allocate(self, values=None):
        expected = self.expected
        self.inner = Indices.blank(expected.nnz, expected.index)
        self.values = array(expected.kind, blank(expected.kind, expected.nnz) if values is None else values)
        library.call(f"{expected.form}SetPointers", self, self.outer, self.inner, self.values)
        return self

    def check_size(self):
        sizes = c_int64(), c_int64(), c_int64()
        library.SpMatGetSize(self, *map(byref, sizes))
        assert [size.value for size in sizes] == [self.expected.m, self.expected.n, self.expected.nnz]

    def check(self, tolerance=None):
        self.outer.expect(self.expected.outer.initial[:-2])
        self.inner.expect(self.expected.inner.initial[:-2])
        self.values.expect(self.expected.values.values, tolerance)


class Dense:
    """A vector, a matrix in either order with padding, or a batch of matrices."""

    def __init__(self, kind, values, order=None):
        self.values = values
        if values.ndim == 1:
            self.memory = array(kind, values)
            self._as_parameter_ = library.new("CreateDnVec", len(values), self.memory, kind.code)
            return
        *batch, m, n = values.shape
        self.order = order or choose(ROW_ORDER, COLUMN_ORDER)
        *member, i, j = np.indices(values.shape)
        inner, outer, along, across = (m, n, i, j) if self.order == COLUMN_ORDER else (n, m, j, i)
        self.leading = max(inner, 1) + choose(0, 3)
        stride = self.leading * outer + choose(0, 5)
        self.memory = Stored(
            kind, values, along + across * self.leading + (member[0] * stride if batch else 0)
        )
        self._as_parameter_ = library.new(
            "CreateDnMat", m, n, self.leading, self.memory, kind.code, self.order
        )
        if batch:
            library.DnMatSetStridedBatch(self, *batch, stride)

    def expect(self, values, tolerance=None):
        self.memory.expect(values, tolerance)

    def __iter__(self):
        """The older functions' arguments."""
        return iter([self.memory, self.leading])
