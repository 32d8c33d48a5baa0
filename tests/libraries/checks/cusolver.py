"""A cuSOLVER handle, and operands whose results can be read back and multiplied out."""

from ctypes import byref, c_int, c_size_t

import numpy as np
from gpu import RELEASE, Buffer, Library
from operands import C, D, S, Z, assert_close, half, matrix, vector

TYPES = {kind.letter: kind for kind in (S, D, C, Z)}
NOT_INITIALIZED, INVALID_VALUE, NOT_SUPPORTED = 1, 3, 9
LEFT, RIGHT = range(2)
NO_VECTORS, VECTORS = range(2)
UNSET = 77
library = Library(f"libcusolver.so.{12 if RELEASE > 12 else 11}", "cusolverDn")


class Solver:
    def __init__(self):
        self._as_parameter_ = library.new("Create")
        self.params = library.new("CreateParams")
        self.infos, self.alive = Buffer(np.full(8, UNSET, np.int32)), []

    def __call__(self, name, *arguments, info=0, expect=0):
        """`info` is a number, a list for a batch, or None for any. What was written there is returned."""
        self.infos.write(self.infos.initial)
        library.call(name, self, *arguments, expect=expect)
        found = [int(each) for each in self.infos.read() if each != UNSET]
        assert info is None or found == np.ravel(info).tolist(), f"info is {found}, not {info}"
        return found

    def workspace(self, name, *arguments, tail=()):
        length = c_int(-1)
        library.call(f"{name}_bufferSize", self, *arguments, byref(length), *tail)
        self.alive = [*self.alive[-8:], Buffer(np.zeros(length.value, complex))]
        return self.alive[-1], length.value

    def workspaces(self, name, *arguments, tail=()):
        """On the device and on the host, for the 64-bit forms."""
        device, host = c_size_t(), c_size_t()
        library.call(f"{name}_bufferSize", self, *arguments, byref(device), byref(host), *tail)
        memory = Buffer(np.zeros(device.value, np.uint8)), np.zeros(host.value, np.uint8)
        self.alive = [*self.alive[-8:], memory]
        return memory[0], device.value, memory[1], host.value

    def sized(self, name, *arguments, query=None, tail=(), **expected):
        """For a function that takes its workspace and then `info`. `query` is for its bufferSize."""
        ask = self.workspaces if name[0] == "X" else self.workspace
        memory = ask(name, *(query or arguments), tail=tail)
        return self(name, *arguments, *memory, self.infos, *tail, **expected)


def name_of(kind, name):
    """Complex types have unitary and Hermitian matrices where real ones have orthogonal and symmetric."""
    return kind.letter + ({"or": "un", "sy": "he"}[name[:2]] + name[2:] if kind.is_complex else name)


def typed(stored):
    return stored.kind.code, *stored


def adjoint(values):
    return np.swapaxes(values.conj(), -1, -2)


def definite(kind, *shape):
    values = kind.draw(*shape, shape[-1])
    return kind.decode(kind.encode(values @ adjoint(values) + shape[-1] * np.eye(shape[-1])))


def regular(kind, *shape):
    """Well conditioned, and in need of pivoting."""
    n = shape[-1]
    return kind.decode(kind.encode(kind.draw(*shape, n) + 3 * n**0.5 * np.roll(np.eye(n), 1, 0)))


def awkward(kind, n):
    """Hermitian matrices, each with a scale: squares leave the type's range, or the rank is low."""
    values, edge = definite(kind, n) - n * np.eye(n), 2.0 ** (np.finfo(kind.dtype).maxexp * 3 // 4)
    blocks = np.kron(np.eye(2), np.ones((n // 2, n // 2)))
    yield from ((values, scale) for scale in (edge, 1 / edge, 2.0**-20))
    yield from ((low, 1) for low in (np.ones((n, n)), blocks, np.zeros((n, n)), np.eye(n)))


def triangle(kind, values, fill):
    return matrix(kind, values, half(values.shape[-1], fill))


def packed_batch(kind, values, keep=True):
    """Each matrix starts where the last column of the one before ends."""
    while (stored := matrix(kind, values, keep)).stride != stored.step * values.shape[-1]:
        pass
    return stored


def room(kind, *shape):
    """For a result: a vector, a matrix or a batch of matrices."""
    values = np.full(shape, 5.0)
    if len(shape) > 1:
        return matrix(kind, values)
    stored = vector(kind, values, 1)
    stored.step = None
    return stored


def integers(count, dtype=np.int32):
    return Buffer(np.full(count + 1, UNSET, dtype))


def result(stored):
    """What it now holds, with zeros for what is not stored. Nothing around it may have been written."""
    memory, places = stored.kind.decode(stored.read()), stored.places
    assert np.isnan(np.delete(memory, places[places >= 0])).all(), "something else was written"
    return np.where(places >= 0, memory[places], 0)


def assert_near(kind, found, expected):
    assert_close(found, expected, 5 * kind.tolerance)


def assert_orthonormal(kind, columns):
    assert_near(kind, adjoint(columns) @ columns, np.eye(columns.shape[-1]))


def assert_lu(kind, factors, pivots, values):
    """With pivots, no multiplier may be larger than partial pivoting allows."""
    (m, n), k, permuted = values.shape, min(values.shape), values.copy()
    for row, pivot in enumerate([] if pivots is None else pivots):
        permuted[[row, pivot - 1]] = permuted[[pivot - 1, row]]
    lower = np.tril(factors, -1)[:, :k]
    assert pivots is None or np.abs(lower).max(initial=0) <= (1.4143 if kind.is_complex else 1.0001)
    assert_near(kind, (lower + np.eye(m, k)) @ np.triu(factors)[:k, :n], permuted)


def product_of_reflections(factors, tau):
    m = len(factors)
    q = np.eye(m, dtype=factors.dtype)
    for k, scale in enumerate(tau):
        v = np.concatenate([np.zeros(k), [1], factors[k + 1 :, k]])
        q = q - scale * np.outer(q @ v, v.conj())
    return q


def assert_qr(kind, factors, tau, values):
    q = product_of_reflections(factors, tau)
    assert_orthonormal(kind, q)
    assert_near(kind, q @ np.triu(factors), values)
    return q
