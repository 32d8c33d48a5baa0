"""cuSPARSE's triangular and tridiagonal solves, and its incomplete factorisations."""

from ctypes import byref, c_int

import numpy as np
from cusparse import (
    COLUMN_ORDER,
    IS_11,
    KINDS,
    NOT_SUPPORTED,
    ZERO_PIVOT,
    Dense,
    Handle,
    Indices,
    Sparse,
    array,
    blank,
    draw_mask,
    library,
    value_of,
)
from gpu import captured
from operands import LOWER, UPPER, D, H, N, Stored, T, choose, half, operated, random

NO_LEVEL = 0


def draw_system(kind, m, form="Csr", block=1, mask=None, **options):
    """Both triangles are stored, and each is well conditioned."""
    mask = (draw_mask(m, m) if mask is None else mask) | np.eye(m, dtype=bool)
    weights = np.maximum(mask.sum(0)[None, :], mask.sum(1)[:, None]) * block
    values = kind.draw(m * block, m * block) / np.kron(weights, np.ones((block, block)))
    return Sparse(kind, kind.decode(kind.encode(values + 2 * np.eye(m * block))), mask, form, **options)


def triangle_of(values, fill, is_unit):
    triangle = values * half(len(values), fill)
    return np.where(np.eye(len(values)) * is_unit, 1, triangle)


def draw_options(kind):
    return choose(N, T, H if kind.is_complex else N), choose(LOWER, UPPER), choose(0, 0, 1)


def set_triangle(a, fill, is_unit):
    for attribute, value in enumerate((fill, is_unit)):
        library.SpMatSetAttribute(a, attribute, byref(c_int(value)), 4)


class Solver:
    """SpSV if `n` is None, and otherwise SpSM, after the analysis."""

    def __init__(self, handle, a, n, options=None):
        self.handle, self.name, kind = handle, "SpSV" if n is None else "SpSM", a.kind
        self.op, self.fill, self.is_unit = options or draw_options(kind)
        set_triangle(a, self.fill, self.is_unit)
        self.alpha, op_b = kind.draw(1)[0], N if n is None else choose(N, T)
        self.right = kind.draw(a.m) if n is None else kind.draw(a.m, n)
        b = Dense(kind, operated(op_b, self.right))
        self.x = b if op_b == N and choose(0, 0, 1) else Dense(kind, blank(kind, *self.right.shape))
        self.descriptor = library.new(f"{self.name}_createDescr")
        handle.vary()
        operations = [self.op] if n is None else [self.op, op_b]
        self.b = b
        self.arguments = (
            *operations,
            handle.scalar(kind, self.alpha),
            a,
            b,
            self.x,
            kind.code,
            0,
            self.descriptor,
        )
        self.workspace = handle.workspace(f"{self.name}_bufferSize", *self.arguments)
        handle(f"{self.name}_analysis", *self.arguments, self.workspace)

    def solve(self):
        self.handle(f"{self.name}_solve", *self.arguments)

    def check(self, values):
        matrix = operated(self.op, triangle_of(values, self.fill, self.is_unit))
        self.x.expect(np.linalg.solve(matrix, self.alpha * self.right))
        self.workspace.check()
        self.b.memory.write(self.b.memory.initial)


def triangular(letter):
    handle, kind = Handle(), KINDS[letter]
    for form in ["Csr", "Coo"]:
        for m, n in [(1, None), (9, None), (24, None), (0, None), (7, 1), (6, 5), (5, 40), (4, 0)]:
            a = draw_system(kind, m, form)
            solver = Solver(handle, a, n)
            solver.solve()
            solver.check(a.dense)
            library.call(f"{solver.name}_destroyDescr", solver.descriptor)


def wide_levels(letter):
    """A chain, then a level of many blocks that depends on it, then a row that depends on all."""
    handle, kind, m = Handle(), KINDS[letter], 1100
    mask = np.zeros((m, m), bool)
    mask[np.arange(1, m), np.minimum(np.arange(m - 1), 3)] = mask[-1] = True
    for op in (N, T):
        a = draw_system(kind, m, mask=mask)
        solver = Solver(handle, a, None if op == N else 2, (op, LOWER, 0))
        solver.solve()
        solver.check(a.dense)


def long_chain(letter):
    """Each row needs the one before, so the solution is the running sum."""
    handle, kind, m = Handle(), KINDS[letter], 4200
    arrays = Indices(np.r_[0, np.arange(m)]), Indices(np.arange(m - 1)), array(kind, -np.ones(m - 1))
    a, x = library.new("CreateCsr", m, m, m - 1, *arrays, 2, 2, 0, kind.code), Dense(kind, kind.draw(m))
    set_triangle(a, LOWER, 1)
    arguments = N, handle.scalar(kind, 1), a, x, x, kind.code, 0, library.new("SpSV_createDescr")
    workspace = handle.workspace("SpSV_bufferSize", *arguments)
    handle("SpSV_analysis", *arguments, workspace)
    handle("SpSV_solve", *arguments)
    x.expect(np.cumsum(x.values))


def beyond_the_manual(letter):
    """NVIDIA's library may refuse these formats, and may answer a captured analysis otherwise."""
    handle, kind = Handle(), KINDS[letter]
    for form, block in [("Csc", 1), ("Bsr", 3)] * 3:
        a = draw_system(kind, 5, form, block)
        solver = Solver(handle, a, choose(None, 2))
        solver.solve()
        solver.check(a.dense)
    with captured(handle.stream):
        handle(f"{solver.name}_analysis", *solver.arguments, solver.workspace, expect=NOT_SUPPORTED)


def updates_and_graphs(letter):
    handle, kind = Handle(), KINDS[letter]
    for n in (None, 3):
        a = draw_system(kind, 8)
        solver = Solver(handle, a, n, (choose(N, T), choose(LOWER, UPPER), 0))
        with captured(handle.stream) as launch:
            solver.solve()
        launch()
        solver.check(a.dense)
        if not IS_11:
            other, diagonal = draw_system(kind, 8, mask=a.mask), array(kind, kind.draw(8) + 4)
            handle(f"{solver.name}_updateMatrix", solver.descriptor, other.values, 0)
            solver.solve()
            solver.check(other.dense)
            handle(f"{solver.name}_updateMatrix", solver.descriptor, diagonal, 1)
            solver.solve()
            solver.check(np.where(np.eye(8), np.diag(diagonal.values), other.dense))


def assert_pivot(handle, name, info, expected):
    position = handle.by_mode(np.array([99], np.int32))
    handle(f"X{name}_zeroPivot", info, position, expect=0 if expected < 0 else ZERO_PIVOT)
    assert value_of(position) == expected


def solve_older(handle, name, a, options, pivots=(-1, -1)):
    """`pivots` are those that the analysis and then the solve must report."""
    kind, (op, fill, is_unit), is_matrix = a.kind, options, name == "bsrsm2"
    descriptor, info = a.old_descriptor(), library.new(f"Create{name.title()}Info")
    library.SetMatFillMode(descriptor, fill), library.SetMatDiagType(descriptor, is_unit)
    op_x, alpha = choose(N, T) if is_matrix else N, kind.draw(1)[0]
    right = kind.draw(a.m, 3) if is_matrix else kind.draw(a.m)
    b, x = (Dense(kind, operated(op_x, each), COLUMN_ORDER) for each in (right, blank(kind, *right.shape)))
    head = {
        "bsrsm2": (a.direction, op, op_x, a.lines, 3),
        "bsrsv2": (a.direction, op, a.lines),
        "csrsv2": (op, a.m),
    }
    sizes = *head[name], a.nnz
    matrix = descriptor, *a.arrays, *(a.block[:1] if name != "csrsv2" else ()), info
    handle.vary()
    function = kind.letter + name
    workspace = handle.workspace(f"{function}_bufferSize", *sizes, *matrix, kind=c_int)
    handle(f"{function}_analysis", *sizes, *matrix, NO_LEVEL, workspace)
    assert_pivot(handle, name, info, pivots[0])
    sides = (*b, *x) if is_matrix else (b.memory, x.memory)
    handle(f"{function}_solve", *sizes, handle.scalar(kind, alpha), *matrix, *sides, NO_LEVEL, workspace)
    assert_pivot(handle, name, info, pivots[1])
    if pivots[1] < 0:
        solution = np.linalg.solve(operated(op, triangle_of(a.dense, fill, is_unit)), alpha * right)
        x.expect(operated(op_x, solution))
    library.call(f"Destroy{name.title()}Info", info)


def older_triangular(letter):
    handle, kind = Handle(), KINDS[letter]
    for name, form, block in [("bsrsv2", "Bsr", 3), ("bsrsm2", "Bsr", 2)] + [("csrsv2", "Csr", 1)] * IS_11:
        for m in (1, 4, 5, 6):
            solve_older(handle, name, draw_system(kind, m, form, block, index=np.int32), draw_options(kind))
        a = draw_system(kind, 4, form, block, index=np.int32)
        values, mask = a.dense.copy(), a.mask.copy()
        values[2 * block - 1, 2 * block - 1], mask[2, 2] = 0, False
        a = Sparse(kind, values, mask, form, np.int32)
        solve_older(handle, name, a, (N, LOWER, 0), (2 + a.base, 1 + a.base))
        solve_older(handle, name, a, (N, LOWER, 1))


def factorise(handle, name, a, pivot=-1, boost=None):
    info, function = library.new(f"Create{name.title()}Info"), a.kind.letter + name
    arguments = a.m, a.nnz, a.old_descriptor(), *a.arrays, info
    handle.vary()
    if boost:
        handle(f"{function}_numericBoost", info, 1, handle.scalar(D, 1e-3), handle.scalar(a.kind, boost))
    workspace = handle.workspace(f"{function}_bufferSize", *arguments, kind=c_int)
    handle(f"{function}_analysis", *arguments, NO_LEVEL, workspace)
    assert_pivot(handle, name, info, -1)
    handle(function, *arguments, NO_LEVEL, workspace)
    assert_pivot(handle, name, info, pivot)
    library.call(f"Destroy{name.title()}Info", info)
    result = np.zeros_like(a.dense)
    result[a.mask] = a.kind.decode(a.values.read())[: a.nnz]
    return result


def incomplete_factors(letter):
    """By definition, the product of the factors agrees with the matrix wherever that has entries."""
    handle, kind = Handle(), KINDS[letter]
    for m in (1, 7, 16):
        a = draw_system(kind, m, index=np.int32)
        both = factorise(handle, "csrilu02", a)
        product = (np.tril(both, -1) + np.eye(m)) @ np.triu(both)
        np.testing.assert_allclose(product[a.mask], a.dense[a.mask], atol=kind.tolerance)
        a = Sparse(
            kind, kind.decode(kind.encode(a.dense + a.dense.conj().T)), a.mask | a.mask.T, index=np.int32
        )
        result = factorise(handle, "csric02", a)
        product = np.tril(result) @ np.tril(result).conj().T
        np.testing.assert_allclose(product[a.mask], a.dense[a.mask], atol=kind.tolerance)
        np.testing.assert_array_equal(np.triu(result, 1), np.triu(a.dense, 1))

    def singular():
        return Sparse(kind, kind.decode(np.ones((2, 2))), np.ones((2, 2), bool), index=np.int32, base=1)

    factorise(handle, "csrilu02", singular(), pivot=2)
    factorise(handle, "csric02", singular(), pivot=2)
    assert factorise(handle, "csrilu02", singular(), boost=0.25)[1, 1] == 0.25


def tridiagonal(letter):
    handle, kind = Handle(), KINDS[letter]
    for m, count in [(3, 1), (12, 5), (4, 270)]:
        lower, middle, upper = (kind.draw(m, count) for _ in range(3))
        lower[0] = upper[-1] = 0
        middle, right = kind.decode(kind.encode(middle + 4)), kind.draw(m, count)

        def solution(middle, is_shared, lower=lower, upper=upper, right=right):
            matrices = [
                np.diag(a[1:], -1) + np.diag(b) + np.diag(c[:-1], 1)
                for a, b, c in zip(lower.T, middle.T, upper.T, strict=True)
            ]
            return np.linalg.solve(np.array(matrices[:1] if is_shared else matrices), right.T[..., None])[
                ..., 0
            ].T

        b = Dense(kind, right, COLUMN_ORDER)
        diagonals = [array(kind, each[:, 0]) for each in (lower, middle, upper)]
        handle.run(f"{letter}gtsv2_nopivot", m, count, *diagonals, *b, query="_bufferSizeExt")
        b.expect(solution(middle, True))

        stride = m + choose(0, 2)
        places = np.arange(m)[:, None] + np.arange(count) * stride
        arrays = [Stored(kind, each, places) for each in (lower, middle, upper, right)]
        handle.run(f"{letter}gtsv2StridedBatch", m, *arrays, count, stride, query="_bufferSizeExt")
        arrays[-1].expect(solution(middle, False))

        arrays = [array(kind, each) for each in (lower, middle, upper, right)]
        handle.run(
            f"{letter}gtsvInterleavedBatch", random.integers(3), m, *arrays, count, query="_bufferSizeExt"
        )
        arrays[-1].expect(solution(middle, False))

    # No row can be eliminated without an exchange.
    m = 8
    lower, middle, upper = np.r_[0, np.ones(m - 1)], np.resize([0, 0.125], m), np.r_[np.ones(m - 1), 0]
    b, diagonals = (
        Dense(kind, kind.draw(m, 2), COLUMN_ORDER),
        [array(kind, each) for each in (lower, middle, upper)],
    )
    handle.run(f"{letter}gtsv2", m, 2, *diagonals, *b, query="_bufferSizeExt")
    b.expect(np.linalg.solve(np.diag(lower[1:], -1) + np.diag(middle) + np.diag(upper[:-1], 1), b.values))


CHECKS = {
    triangular: "SDCZ",
    wide_levels: "D",
    long_chain: "D",
    beyond_the_manual: [] if IS_11 else "SZ",
    updates_and_graphs: "SZ",
    older_triangular: "SDCZ",
    incomplete_factors: "SDCZ",
    tridiagonal: "SDCZ",
}
