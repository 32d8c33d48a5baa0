"""cuBLAS's operations on matrices, against NumPy."""

import itertools

import numpy as np
from cublas import NOT_SUPPORTED, Handle, factor
from gpu import RELEASE, Buffer
from operands import (
    BF16,
    F16,
    I8,
    I32,
    LOWER,
    UPPER,
    C,
    D,
    H,
    N,
    S,
    T,
    Z,
    choose,
    half,
    matrix,
    operated,
    vector,
)

TYPES = {kind.letter: kind for kind in (S, D, C, Z)}
SHAPES = [(1, 1, 1), (5, 1, 70), (1, 40, 9), (31, 33, 17), (70, 65, 35), (0, 3, 2), (3, 0, 2), (4, 5, 0)]
LEFT, RIGHT = range(2)
# The compute type, and those of the operands, the result and the scalars.
MIXED = {
    "f16": (64, F16, F16, F16),
    "f16-in-f32": (68, F16, F16, S),
    "f16-to-f32": (68, F16, S, S),
    "bf16": (68, BF16, BF16, S),
    "bf16-to-f32": (68, BF16, S, S),
    "i8": (72, I8, I32, I32),
    "i8-to-f32": (68, I8, S, S),
    "f32": (68, S, S, S),
    "c64": (70, Z, Z, Z),
}


class Product:
    """With a beta of zero, c holds the marker, which must not be read."""

    def __init__(self, blas, kind, result, scale, shape, batch=(), operations=None):
        m, n, k = shape
        operations = operations or (choose(N, T, H), choose(N, T, H))
        self.alpha, self.beta = factor(scale), factor(scale)
        a, b, c = kind.draw(*batch, m, k), kind.draw(*batch, k, n), result.draw(*batch, m, n)
        multiple = 4 if kind is I8 else 1
        self.a = matrix(kind, operated(operations[0], a), multiple=multiple)
        self.b = matrix(kind, operated(operations[1], b), multiple=multiple)
        self.c = matrix(result, c if self.beta else np.full_like(c, result.marker))
        self.expected = self.alpha * a @ b + self.beta * c
        self.head = [*operations, m, n, k, blas.scalar(scale, self.alpha)]
        self.second = blas.scalar(scale, self.beta)

    def arguments(self, describe):
        return [*self.head, *describe(self.a), *describe(self.b), self.second, *describe(self.c)]


def gemm(letter):
    blas, kind = Handle(), TYPES.get(letter, F16)
    every_operation = [((9, 34, 18), pair) for pair in itertools.product((N, T, H), repeat=2)]
    for shape, operations in [*itertools.product(SHAPES, [None]), *every_operation]:
        blas.vary()
        p = Product(blas, kind, kind, kind, shape, operations=operations)
        blas("Hgemm" if kind is F16 else f"{letter}gemm_v2", *p.arguments(list))
        p.c.expect(p.expected)
    for shape, batches in [((6, 7, 20), 3), ((35, 1, 4), 2), ((2, 2, 2), 0)]:
        blas.vary()
        p = Product(blas, kind, kind, kind, shape, [batches])
        blas(f"{letter}gemmStridedBatched", *p.arguments(lambda x: [*x, x.stride]), batches)
        p.c.expect(p.expected)
        p = Product(blas, kind, kind, kind, shape, [batches])
        arguments = p.arguments(lambda x: [x.pointers(), x.step])
        blas(f"{letter}gemmBatched", *arguments, batches)
        p.c.expect(p.expected)


def gemm_ex(name):
    blas, (compute, *types) = Handle(), MIXED[name]
    for shape in [(4, 1, 24), (12, 36, 20), (68, 40, 72), (4, 4, 0)]:
        # NVIDIA's integer kernels take only this pair.
        operations = (T, N) if types[0] is I8 else None
        blas.vary()
        p = Product(blas, *types, shape, operations=operations)
        blas("GemmEx", *p.arguments(lambda x: [x, x.kind.code, x.step]), compute, -1)
        p.c.expect(p.expected)
        p = Product(blas, *types, shape, [2], operations)
        if choose(False, True):
            arguments = p.arguments(lambda x: [x, x.kind.code, x.step, x.stride])
            blas("GemmStridedBatchedEx", *arguments, 2, compute, 99)
        else:
            arguments = p.arguments(lambda x: [x.pointers(), x.kind.code, x.step])
            blas("GemmBatchedEx", *arguments, 2, compute, 99)
        p.c.expect(p.expected)
    p = Product(blas, D, S, S, (4, 4, 4))
    blas("GemmEx", *p.arguments(lambda x: [x, x.kind.code, x.step]), compute, -1, expect=NOT_SUPPORTED)


def large_tiles(name):
    """A batch long enough for the largest tile, with whole and ragged edges in every direction."""
    blas, (compute, *types) = Handle(), MIXED[name]
    for shape, operations in [
        ((128, 128, 192), (T, N)),
        ((100, 124, 136), (N, T)),
        ((101, 99, 77), (N, N)),
        ((99, 102, 64), (T, T)),
    ]:
        blas.vary()
        p = Product(blas, *types, shape, [37], operations)
        arguments = p.arguments(lambda x: [x, x.kind.code, x.step, x.stride])
        blas("GemmStridedBatchedEx", *arguments, 37, compute, -1)
        p.c.expect(p.expected)


def long_batch(_):
    """More members than a grid has blocks along y."""
    blas, batches = Handle(), 65537
    p = Product(blas, S, S, S, (2, 2, 1), [batches])
    blas("SgemmStridedBatched", *p.arguments(lambda x: [*x, x.stride]), batches)
    p.c.expect(p.expected)


def absent_factors(letter):
    """With no depth, or with an alpha of zero, not even the arrays of pointers are read."""
    blas, kind = Handle(), TYPES[letter]
    for n, (k, alpha) in itertools.product((1, 5), [(0, 2), (3, 0)]):
        c = matrix(kind, kind.draw(2, 6, n))
        factors = blas.scalar(kind, alpha), None, 6, None, 3, blas.scalar(kind, 2)
        blas(f"{letter}gemmBatched", N, N, 6, n, k, *factors, c.pointers(), c.step, 2)
        c.expect(2 * c.values)


def grouped_gemm(letter):
    blas, kind, sizes = Handle(), TYPES[letter], [2, 1, 3]
    for blas.ending, integer in [("", np.int32), ("_64", np.int64)]:
        shapes = [(5, 6, 7), (9, 2, 3), (3, 3, 20)]
        groups = [
            Product(blas, kind, kind, kind, shape, [size]) for shape, size in zip(shapes, sizes, strict=True)
        ]
        columns = list(zip(*(p.head[:5] for p in groups), strict=True))
        a, b, c = (
            [Buffer(np.concatenate([x.pointers().initial for x in side])), integer([x.step for x in side])]
            for side in zip(*((p.a, p.b, p.c) for p in groups), strict=True)
        )
        alphas, betas = kind.encode([p.alpha for p in groups]), kind.encode([p.beta for p in groups])
        head = [*map(np.int32, columns[:2]), *map(integer, columns[2:])]
        blas(f"{letter}gemmGroupedBatched", *head, alphas, *a, *b, betas, *c, 3, integer(sizes))
        for p in groups:
            p.c.expect(p.expected)


def triangular(kind, n, fill, unit, batch=(), bands=None):
    """A well-conditioned triangle, and which of its elements are stored."""
    values = kind.draw(*batch, n, n) * half(n, fill, bands) / 4
    values[..., range(n), range(n)] = 1 if unit else kind.decode(kind.encode(kind.draw(*batch, n) + 3))
    return values, half(n, fill, bands) & ~(np.eye(n, dtype=bool) & bool(unit))


def trsm(letter):
    blas, kind = Handle(), TYPES[letter]
    for side, fill, operation in itertools.product((LEFT, RIGHT), (LOWER, UPPER), (N, T, H)):
        blas.vary()
        order, other, unit, batch = choose(0, 5, 37, 37, 70), choose(1, 3, 3), choose(0, 1), choose((), (2,))
        shape = (order, other) if side == LEFT else (other, order)
        values, stored = triangular(kind, order, fill, unit, batch)
        a, b, alpha = matrix(kind, values, stored), matrix(kind, kind.draw(*batch, *shape)), factor(kind)
        head = [side, fill, operation, unit, *shape, blas.scalar(kind, alpha)]
        if batch:
            pointers = a.pointers(), b.pointers()
            blas(f"{letter}trsmBatched", *head, pointers[0], a.step, pointers[1], b.step, *batch)
        else:
            blas(f"{letter}trsm_v2", *head, *a, *b)
        inverse = np.linalg.inv(operated(operation, values))
        b.expect(alpha * (inverse @ b.values if side == LEFT else b.values @ inverse))


def trmm(letter):
    blas, kind = Handle(), TYPES[letter]
    for side, fill, operation in itertools.product((LEFT, RIGHT), (LOWER, UPPER), (N, H)):
        blas.vary()
        shape, unit, alpha = choose((35, 4), (3, 34), (0, 2), (6, 1)), choose(0, 1), factor(kind)
        values, stored = triangular(kind, shape[side], fill, unit)
        a, b = matrix(kind, values, stored), matrix(kind, kind.draw(*shape))
        c = choose(b, matrix(kind, kind.draw(*shape)))
        blas(f"{letter}trmm_v2", side, fill, operation, unit, *shape, blas.scalar(kind, alpha), *a, *b, *c)
        values = operated(operation, values)
        c.expect(alpha * (values @ b.values if side == LEFT else b.values @ values))


def symmetries(kind):
    return [("sy", T), ("he", H)] if kind.is_complex else [("sy", T)]


def symmetric(kind, n, flip):
    values = kind.draw(n, n)
    return kind.decode(kind.encode(values + operated(flip, values)))


def symm(letter):
    blas, kind = Handle(), TYPES[letter]
    for (name, flip), side, fill in itertools.product(symmetries(kind), (LEFT, RIGHT), (LOWER, UPPER)):
        blas.vary()
        shape, alpha, beta = choose((35, 4), (3, 34), (6, 1)), factor(kind), factor(kind)
        a = matrix(kind, symmetric(kind, shape[side], flip), half(shape[side], fill))
        b, c = matrix(kind, kind.draw(*shape)), matrix(kind, kind.draw(*shape))
        scalars = blas.scalar(kind, alpha), blas.scalar(kind, beta)
        blas(f"{letter}{name}mm_v2", side, fill, *shape, scalars[0], *a, *b, scalars[1], *c)
        c.expect(alpha * (a.values @ b.values if side == LEFT else b.values @ a.values) + beta * c.values)


def syrk(letter):
    blas, kind = Handle(), TYPES[letter]
    cases = itertools.product(symmetries(kind), ("rk_v2", "rkx", "r2k_v2"), (LOWER, UPPER))
    for (name, flip), routine, fill in cases:
        blas.vary()
        (n, k), operation = choose((35, 4), (3, 20), (1, 5), (4, 0)), choose(N, flip)
        real = kind.real if flip == H else kind
        scale = real if routine == "rk_v2" else kind
        alpha, beta, x = factor(scale), factor(real), kind.draw(n, k)
        y = {"rk_v2": x, "rkx": 2 * x, "r2k_v2": kind.draw(n, k)}[routine]
        if routine == "rkx" and flip == H:
            alpha = alpha.real  # The result has to be Hermitian.
        operands = [*matrix(kind, operated(operation, x))]
        operands += [] if routine == "rk_v2" else matrix(kind, operated(operation, y))
        c = matrix(kind, symmetric(kind, n, flip), half(n, fill))
        scalars = blas.scalar(scale, alpha), blas.scalar(real, beta)
        blas(f"{letter}{name}{routine}", fill, operation, n, k, scalars[0], *operands, scalars[1], *c)
        update = alpha * x @ operated(flip, y)
        c.expect(update + (operated(flip, update) if routine == "r2k_v2" else 0) + beta * c.values)


def geam_and_dgmm(letter):
    blas, kind = Handle(), TYPES[letter]
    for shape in [(3, 100), (300, 2), (0, 4), (17, 19)]:
        blas.vary()
        operations, alpha, beta = (choose(N, T, H), choose(N, T, H)), factor(kind), factor(kind)
        x, y, c = kind.draw(*shape), kind.draw(*shape), matrix(kind, kind.draw(*shape))
        a, b = matrix(kind, operated(operations[0], x)), matrix(kind, operated(operations[1], y))
        scalars = blas.scalar(kind, alpha), blas.scalar(kind, beta)
        blas(f"{letter}geam", *operations, *shape, scalars[0], *a, scalars[1], *b, *c)
        c.expect(alpha * x + beta * y)
        for side in (LEFT, RIGHT):
            a, diagonal = matrix(kind, x), vector(kind, kind.draw(shape[side]))
            blas(f"{letter}dgmm", side, *shape, *a, *diagonal, *c)
            c.expect(x * (diagonal.values[:, None] if side == LEFT else diagonal.values))


CHECKS = {
    gemm: [*TYPES, "H"],
    gemm_ex: MIXED,
    large_tiles: ["f32", "f16", "f16-to-f32", "bf16", "i8"],
    long_batch: ["long"],
    grouped_gemm: ["S", "D"] if RELEASE > 11 else [],
    **dict.fromkeys([absent_factors, trsm, trmm, symm, syrk, geam_and_dgmm], TYPES),
}
