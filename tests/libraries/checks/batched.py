"""cuBLAS's LU, inverse, QR and least squares of batches."""

from ctypes import byref, c_int

import numpy as np
from cublas import INVALID_VALUE, NOT_SUPPORTED, Handle
from cusolver import (
    TYPES,
    UNSET,
    assert_lu,
    assert_near,
    assert_qr,
    definite,
    integers,
    regular,
    result,
    room,
)
from gpu import Buffer
from operands import H, N, T, matrix, operated, vector

# How many matrices, and their order.
SQUARES = [(3, 5), (2, 1), (1, 35), (0, 4), (2, 0)]


def pointed(stored):
    return stored.pointers(), stored.step


def assert_infos(infos, *expected):
    assert infos.read().tolist() == [*expected, UNSET]


def lu(letter):
    blas, kind = Handle(), TYPES[letter]
    for count, n in SQUARES:
        a, pivots, infos = matrix(kind, kind.draw(count, n, n)), integers(count * n), integers(count)
        blas(f"{letter}getrfBatched", n, *pointed(a), pivots, infos, count)
        assert_infos(infos, *[0] * count)
        assert pivots.read()[-1] == UNSET
        for member in zip(result(a), pivots.read()[:-1].reshape(count, n), a.values, strict=True):
            assert_lu(kind, *member)
    a = matrix(kind, definite(kind, 2, 6) * np.arange(1, 7)[:, None] ** 3)
    blas(f"{letter}getrfBatched", 6, *pointed(a), None, None, 2)
    for factors, values in zip(result(a), a.values, strict=True):
        assert_lu(kind, factors, None, values)


def solve_and_invert(letter):
    blas, kind, info = Handle(), TYPES[letter], c_int(UNSET)
    for count, n in SQUARES:
        a, pivots = matrix(kind, regular(kind, count, n)), integers(count * n)
        inverse, infos = room(kind, count, n, n), integers(count)
        if n <= 32:
            blas(f"{letter}matinvBatched", n, *pointed(a), *pointed(inverse), infos, count)
            inverse.expect(np.linalg.inv(a.values)), a.expect(a.values, 0)
            assert_infos(infos, *[0] * count)
        blas(f"{letter}getrfBatched", n, *pointed(a), pivots, infos, count)
        for operation, columns in [(N, 3), (T, 1), (H, 2), (N, 0)]:
            b = matrix(kind, kind.draw(count, n, columns))
            blas(
                f"{letter}getrsBatched",
                operation,
                n,
                columns,
                *pointed(a),
                pivots,
                *pointed(b),
                byref(info),
                count,
            )
            b.expect(np.linalg.solve(operated(operation, a.values), b.values))
            assert info.value == 0
        inverse, infos = room(kind, count, n, n), integers(count)
        blas(f"{letter}getriBatched", n, *pointed(a), pivots, *pointed(inverse), infos, count)
        inverse.expect(np.linalg.inv(a.values))
        assert_infos(infos, *[0] * count)


def bad_pivots(letter):
    """Only the members with a pivot outside the matrix lose their results."""
    blas, kind = Handle(), TYPES[letter]
    a, pivots = matrix(kind, np.stack([2 * np.eye(3)] * 3)), Buffer(np.int32([1, 0, 3, 1, 2, 3, 1, 2, 4]))
    kept = np.array([np.nan, 1, np.nan])[:, None, None]
    for operation in (N, T):
        b = matrix(kind, kind.draw(3, 3, 2))
        blas(f"{letter}getrsBatched", operation, 3, 2, *pointed(a), pivots, *pointed(b), byref(c_int()), 3)
        b.expect(kept * b.values / 2)
    inverse = room(kind, 3, 3, 3)
    blas(f"{letter}getriBatched", 3, *pointed(a), pivots, *pointed(inverse), integers(3), 3)
    inverse.expect(kept * np.eye(3) / 2)


def qr(letter):
    blas, kind, info = Handle(), TYPES[letter], c_int(UNSET)
    for count, m, n in [(3, 6, 4), (2, 3, 7), (1, 1, 1), (1, 37, 9), (0, 2, 2), (2, 0, 3)]:
        # The squares of the largest overflow.
        scales = np.array([1, 2.0**100, 2.0**-100])[:count, None, None]
        values = kind.draw(count, m, n)
        a, tau = matrix(kind, values * scales), vector(kind, np.zeros((count, min(m, n))), 1)
        blas(f"{letter}geqrfBatched", m, n, *pointed(a), tau.pointers(), byref(info), count)
        assert info.value == 0
        factors = np.tril(result(a), -1) + np.triu(result(a)) / scales
        for member in zip(factors, result(tau), values, strict=True):
            assert_qr(kind, *member)
            assert not m or not np.diagonal(member[0]).imag.any()


def least_squares(letter):
    blas, kind, info = Handle(), TYPES[letter], c_int(UNSET)
    for count, m, n, columns in [(3, 7, 4, 2), (2, 3, 3, 1), (1, 40, 34, 3), (0, 2, 2, 1), (2, 3, 2, 0)]:
        a = matrix(kind, np.concatenate([regular(kind, count, n), kind.draw(count, m - n, n)], axis=1))
        c, infos = matrix(kind, kind.draw(count, m, columns)), integers(count)
        blas(f"{letter}gelsBatched", N, m, n, columns, *pointed(a), *pointed(c), byref(info), infos, count)
        assert_near(kind, result(c)[:, :n], np.linalg.pinv(a.values) @ c.values)
        assert_infos(infos, *[info.value] * count)
        assert info.value == 0


def singular(letter):
    blas, kind = Handle(), TYPES[letter]
    values = np.triu(kind.draw(3, 4, 4) + 2)
    values[1, 2, 2], values[2, :, 0] = 0, np.nan
    a, b, c, pivots = matrix(kind, values), matrix(kind, values), room(kind, 3, 4, 4), integers(12)
    for name, arguments in {
        "matinv": (4, *pointed(a), *pointed(c)),
        "getrf": (4, *pointed(a), pivots),
        "getri": (4, *pointed(a), pivots, *pointed(c)),
        "gels": (N, 4, 4, 4, *pointed(b), *pointed(c), byref(c_int())),
    }.items():
        blas(f"{letter}{name}Batched", *arguments, infos := integers(3), 3)
        assert infos.read()[:2].tolist() == [0, 3]
    assert set(pivots.read()[:-1]) <= {1, 2, 3, 4}


def extremes(letter):
    """Columns that are subnormal, or whose length only just fits."""
    blas, kind = Handle(), TYPES[letter]
    limits, unit = np.finfo(kind.dtype), 1 + 1j if kind.is_complex else 1
    tiny = 4 * float(limits.smallest_subnormal)
    a = matrix(kind, np.array([[[tiny * unit, 1], [4 * tiny * unit, 2]]]))
    blas(f"{letter}getrfBatched", 2, *pointed(a), integers(2), integers(1), 1)
    assert_near(kind, result(a)[0, 1], [0.25, 0.5])
    column = np.array([[3], [2], [1]]) * unit
    scales = np.array([tiny, float(limits.max) / 4 / abs(unit)])[:, None, None]
    a, tau = matrix(kind, column * scales), vector(kind, np.zeros((2, 1)), 1)
    blas(f"{letter}geqrfBatched", 3, 1, *pointed(a), tau.pointers(), byref(c_int()), 2)
    for factors, scalar in zip(result(a), result(tau), strict=True):
        factors[0] = -np.linalg.norm(column)
        assert_qr(kind, factors, scalar, column)


def mistakes(_):
    blas, a, info = Handle(), matrix(TYPES["S"], np.ones((2, 4, 4))), c_int()
    pointers, infos = a.pointers(), integers(8)
    blas("SgetrfBatched", 4, pointers, 3, infos, infos, 2, expect=INVALID_VALUE)
    blas("SmatinvBatched", 33, pointers, 33, pointers, 33, infos, 2, expect=INVALID_VALUE)
    blas("SgetrsBatched", N, 4, 1, pointers, 4, infos, pointers, 3, byref(info), 2, expect=INVALID_VALUE)
    assert info.value == -8
    blas("SgeqrfBatched", 4, -1, pointers, 4, pointers, byref(info), 2, expect=INVALID_VALUE)
    assert info.value == -2
    for operation, m in [(T, 4), (N, 3)]:
        blas(
            "SgelsBatched",
            operation,
            m,
            4,
            1,
            pointers,
            4,
            pointers,
            4,
            byref(info),
            None,
            2,
            expect=NOT_SUPPORTED,
        )
    a.expect(a.values, 0)


CHECKS = {
    **dict.fromkeys([lu, solve_and_invert, bad_pivots, qr, least_squares, singular, extremes], TYPES),
    mistakes: [""],
}
