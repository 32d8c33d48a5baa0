"""cuBLAS's operations on a matrix and vectors, against NumPy."""

import itertools

import numpy as np
from cublas import Handle, factor, library
from level3 import TYPES, symmetric, symmetries, triangular
from operands import (
    BF16,
    F16,
    LOWER,
    UPPER,
    H,
    N,
    S,
    T,
    band,
    banded,
    choose,
    half,
    matrix,
    operated,
    packed,
    vector,
)

BANDS = 2
BATCHED = {"HSH": (F16, F16), "HSS": (F16, S), "TST": (BF16, BF16), "TSS": (BF16, S)}


def apply(blas, name, head, a, values, kind):
    """y = alpha values x + beta y. An empty matrix leaves y alone."""
    alpha, beta = factor(kind), factor(kind)
    x, y = vector(kind, kind.draw(values.shape[1])), vector(kind, kind.draw(len(values)))
    blas(name, *head, blas.scalar(kind, alpha), *a, *x, blas.scalar(kind, beta), *y)
    y.expect(alpha * values @ x.values + beta * y.values if values.size else y.values)


def gemv(letter):
    blas, kind = Handle(), TYPES[letter]
    for operation, shape in itertools.product(
        (N, T, H), [(1, 1), (70, 9), (5, 90), (131, 133), (0, 3), (3, 0)]
    ):
        blas.vary()
        a = matrix(kind, kind.draw(*shape))
        apply(blas, f"{letter}gemv_v2", [operation, *shape], a, operated(operation, a.values), kind)
        bands = choose(0, 1, 4), choose(0, 3)
        a = banded(kind, kind.draw(*shape) * band(*shape, *bands), *bands)
        apply(blas, f"{letter}gbmv_v2", [operation, *shape, *bands], a, operated(operation, a.values), kind)


def batched_gemv(prefix):
    blas, (kind, result) = Handle(), BATCHED.get(prefix) or (TYPES[prefix],) * 2
    scale = S if prefix in BATCHED else kind
    for name, operation in [("gemvStridedBatched", N), ("gemvBatched", T)]:
        blas.vary()
        values, alpha, beta = kind.draw(3, 10, 37), factor(scale), factor(scale)
        a = matrix(kind, operated(operation, values))
        x, y = vector(kind, kind.draw(3, 37), 2), vector(result, result.draw(3, 10), 1)
        given = [
            [*each, each.stride] if operation == N else [each.pointers(), each.step] for each in (a, x, y)
        ]
        scalars = blas.scalar(scale, alpha), blas.scalar(scale, beta)
        blas(
            prefix + name,
            operation,
            *a.values.shape[1:],
            scalars[0],
            *given[0],
            *given[1],
            scalars[1],
            *given[2],
            3,
        )
        y.expect(alpha * np.einsum("bij,bj->bi", values, x.values) + beta * y.values)


def store_half(kind, values, storage, fill, keep):
    if storage == "b":
        return banded(kind, values, *((0, BANDS) if fill == UPPER else (BANDS, 0)), keep)
    return packed(kind, values, fill, keep) if storage == "p" else matrix(kind, values, keep)


def triangles(letter):
    blas, kind = Handle(), TYPES[letter]
    for storage, fill, operation in itertools.product("rbp", (LOWER, UPPER), (N, choose(T, H))):
        blas.vary()
        n, unit, bands = choose(0, 1, 7, 40, 70), choose(0, 1), [BANDS] * (storage == "b")
        values, keep = triangular(kind, n, fill, unit, (), *bands)
        a, values = store_half(kind, values, storage, fill, keep), operated(operation, values)
        for name, applied in {"mv": values, "sv": np.linalg.inv(values)}.items():
            x = vector(kind, kind.draw(n))
            blas(f"{letter}t{storage}{name}_v2", fill, operation, unit, n, *bands, *a, *x)
            x.expect(applied @ x.values)


def symmetric_forms(kind):
    """The start of the routines' names, the storage, and what mirrors the matrix."""
    full = [(name, "r", flip) for name, flip in symmetries(kind)]
    name, _, flip = full[-1]
    return [*full, (name[0] + "b", "b", flip), (name[0] + "p", "p", flip)]


def symv(letter):
    blas, kind = Handle(), TYPES[letter]
    for (name, storage, flip), fill in itertools.product(symmetric_forms(kind), (LOWER, UPPER)):
        blas.vary()
        n, bands = choose(1, 9, 45), [BANDS] * (storage == "b")
        values = symmetric(kind, n, flip) * band(n, n, *(bands or [n]) * 2)
        # The imaginary parts of a Hermitian diagonal must not be read.
        a = store_half(kind, values + (1j * np.eye(n) if flip == H else 0), storage, fill, half(n, fill))
        apply(blas, f"{letter}{name}mv_v2", [fill, n, *bands], a, values, kind)


def rank_updates(letter):
    blas, kind = Handle(), TYPES[letter]
    for ending, flip in ({"u": T, "c": H} if kind.is_complex else {"": T}).items():
        for m, n in [(0, 2), (37, 11)]:
            blas.vary()
            x, y, a = vector(kind, kind.draw(m)), vector(kind, kind.draw(n)), matrix(kind, kind.draw(m, n))
            alpha = factor(kind)
            blas(f"{letter}ger{ending}_v2", m, n, blas.scalar(kind, alpha), *x, *y, *a)
            a.expect(a.values + alpha * x.values[:, None] @ operated(flip, y.values[:, None]))
    forms = [form for form in symmetric_forms(kind) if form[1] != "b"]
    for (name, storage, flip), fill, rank in itertools.product(forms, (LOWER, UPPER), ("", "2")):
        blas.vary()
        n, scale = choose(1, 19), kind.real if flip == H and not rank else kind
        alpha, x = factor(scale), vector(kind, kind.draw(n))
        y = vector(kind, kind.draw(n)) if rank else x
        a = store_half(kind, symmetric(kind, n, flip), storage, fill, half(n, fill))
        blas(f"{letter}{name}r{rank}_v2", fill, n, blas.scalar(scale, alpha), *x, *(y if rank else []), *a)
        update = alpha * x.values[:, None] @ operated(flip, y.values[:, None])
        a.expect(a.values + update + (operated(flip, update) if rank else 0))


def packing(letter):
    blas, kind = Handle(), TYPES[letter]
    for fill in (LOWER, UPPER):
        values = kind.draw(9, 9)
        compact, full = packed(kind, 0 * values, fill), matrix(kind, 0 * values, half(9, fill))
        library.call(f"{letter}trttp", blas, fill, 9, *matrix(kind, values), compact)
        library.call(f"{letter}tpttr", blas, fill, 9, compact, *full)
        compact.expect(values, 0), full.expect(values, 0)


CHECKS = {
    **dict.fromkeys([gemv, triangles, symv, rank_updates, packing], TYPES),
    batched_gemv: [*TYPES, *BATCHED],
}
