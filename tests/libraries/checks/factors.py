"""cuSOLVER's factorisations and the solutions that come from them."""

from ctypes import byref, c_double, c_float, c_int, c_size_t
from itertools import product

import numpy as np
from cusolver import (
    INVALID_VALUE,
    LEFT,
    RIGHT,
    TYPES,
    UNSET,
    Solver,
    adjoint,
    assert_lu,
    assert_near,
    assert_orthonormal,
    assert_qr,
    awkward,
    definite,
    integers,
    library,
    name_of,
    regular,
    result,
    room,
    triangle,
    typed,
)
from gpu import RELEASE, Buffer, Library, cu, new_stream
from operands import LOWER, UPPER, H, N, T, band, choose, half, matrix, operated, random, vector

SHAPES = [(1, 1), (7, 7), (9, 4), (3, 8), (70, 67), (0, 3), (3, 0)]
ORDERS = [1, 6, 70, 0]
FILLS = [LOWER, UPPER]
MATRIX_TYPE_NOT_SUPPORTED = 8
# The precisions that gesv and gels may work in.
LOWEST = {"S": "SHBX", "D": "DSHBX", "C": "CKEY", "Z": "ZCKEY"}


def getrf(solver, a, pivots, wide, info=0):
    shape, kind = a.values.shape, a.kind
    if wide:
        memory = solver.workspaces("Xgetrf", solver.params, *shape, *typed(a), kind.code)
        solver(
            "Xgetrf", solver.params, *shape, *typed(a), pivots, kind.code, *memory, solver.infos, info=info
        )
    else:
        work, _ = solver.workspace(f"{kind.letter}getrf", *shape, *a)
        solver(f"{kind.letter}getrf", *shape, *a, work, pivots, solver.infos, info=info)


def lu(letter):
    solver, kind = Solver(), TYPES[letter]
    for shape, wide in product(SHAPES, (False, True)):
        a, pivots = matrix(kind, kind.draw(*shape)), integers(min(shape), np.int64 if wide else np.int32)
        getrf(solver, a, pivots, wide)
        assert pivots.read()[-1] == UNSET
        assert_lu(kind, result(a), pivots.read()[:-1], a.values)
        # A small corner would make pivoting choose another row.
        values = kind.draw(*shape) / 8 + 4 * np.eye(*shape)
        values[:1, :1], values[1:2, :1] = 1, 3
        getrf(solver, a := matrix(kind, values), None, wide)
        assert_lu(kind, result(a), None, values)
    for pivots in (integers(5), None):
        values = np.triu(kind.draw(5, 5) + 2)
        values[3, 3] = 0
        getrf(solver, matrix(kind, values), pivots, False, info=4)
    # A subnormal pivot is exchanged and divides like any other.
    tiny = np.finfo(kind.dtype).smallest_normal / 64
    getrf(solver, a := matrix(kind, np.array([[tiny, 1], [4 * tiny, 2]])), pivots := integers(2), False)
    assert result(a).tolist() == [[4 * tiny, 2], [0.25, 0.5]] and pivots.read()[0] == 2


def lu_of_a_permutation(letter):
    """Each column has one possible pivot. rocSOLVER's 32-bit getrf misses the second."""
    order = [21, 53, *(row for row in range(70) if row not in (21, 53))]
    a, pivots = matrix(TYPES[letter], np.eye(70)[:, order]), integers(70)
    getrf(Solver(), a, pivots, False)
    assert_lu(a.kind, result(a), pivots.read()[:-1], a.values)


def lu_of_a_wide_range(letter):
    """A column's small element is a pivot, however large the one above it is."""
    kind, pivots = TYPES[letter], integers(2)
    large = 2.0 ** (np.finfo(kind.dtype).maxexp * 3 // 4)
    getrf(Solver(), a := matrix(kind, np.array([[1, large], [0, 1 / large]])), pivots, False)
    np.testing.assert_array_equal(result(a), a.values)
    for scale in (large, 1 / large, 2.0 ** (np.finfo(kind.dtype).maxexp - 5)):
        values, pivots = regular(kind, 7), integers(7)
        getrf(Solver(), a := matrix(kind, scale * values), pivots, False)
        assert_lu(kind, np.tril(result(a), -1) + np.triu(result(a)) / scale, pivots.read()[:-1], values)


def lu_solve(letter):
    solver, kind = Solver(), TYPES[letter]
    for n, wide, operation in product(ORDERS, (False, True), (N, T, H)):
        pivots = choose(integers(n, np.int64 if wide else np.int32), None)
        a = matrix(kind, regular(kind, n) if pivots else definite(kind, n) + np.triu(kind.draw(n, n)))
        b = matrix(kind, kind.draw(n, columns := choose(1, 4, 4, 0)))
        getrf(solver, a, pivots, wide)
        if wide:
            solver("Xgetrs", solver.params, operation, n, columns, *typed(a), pivots, *typed(b), solver.infos)
        else:
            solver(f"{letter}getrs", operation, n, columns, *a, pivots, *b, solver.infos)
        assert_near(kind, operated(operation, a.values) @ result(b), b.values)


def cholesky(letter):
    solver, kind = Solver(), TYPES[letter]
    for n, fill, wide in product(ORDERS, FILLS, (False, True)):
        a, b = triangle(kind, definite(kind, n), fill), matrix(kind, kind.draw(n, 3))
        if wide:
            solver.sized("Xpotrf", solver.params, fill, n, *typed(a), kind.code)
            solver("Xpotrs", solver.params, fill, n, 3, *typed(a), *typed(b), solver.infos)
        else:
            solver.sized(f"{letter}potrf", fill, n, *a)
            solver(f"{letter}potrs", fill, n, 3, *a, *b, solver.infos)
        a.expect(operated(N if fill == LOWER else H, np.linalg.cholesky(a.values)))
        b.expect(np.linalg.solve(a.values, b.values))
        solver.sized(f"{letter}potri", fill, n, *a)
        a.expect(np.linalg.inv(a.values))
    for wrong in (-1, np.nan):
        values = definite(kind, 5)
        values[2, 2] = wrong
        solver.sized(f"{letter}potrf", LOWER, 5, *triangle(kind, values, LOWER), info=3)


def cholesky_batched(letter):
    solver, kind = Solver(), TYPES[letter]
    for (count, n), fill in product([(3, 5), (1, 40), (0, 4), (2, 0)], FILLS):
        a, b = triangle(kind, definite(kind, count, n), fill), matrix(kind, kind.draw(count, n, 1))
        factors = Buffer(a.pointers().read()[::-1])
        solver(f"{letter}potrfBatched", fill, n, factors, a.step, solver.infos, count, info=[0] * count)
        a.expect(operated(N if fill == LOWER else H, np.linalg.cholesky(a.values)))
        solver(
            f"{letter}potrsBatched",
            fill,
            n,
            1,
            a.pointers(),
            a.step,
            b.pointers(),
            b.step,
            solver.infos,
            count,
        )
        b.expect(np.linalg.solve(a.values, b.values))
    values = definite(kind, 3, 4)
    values[1, 2, 2] = -1
    a = triangle(kind, values, LOWER)
    solver(f"{letter}potrfBatched", LOWER, 4, a.pointers(), a.step, solver.infos, 3, info=[0, 3, 0])


def triangular_inverse(letter):
    solver, kind = Solver(), TYPES[letter]
    for n, fill, unit in product(ORDERS, FILLS, (0, 1)):
        values = half(n, fill) * kind.draw(n, n) / max(n, 1) + 2 * np.eye(n)
        a = triangle(kind, values.copy(), fill)
        if unit:
            np.fill_diagonal(values, 1)
        solver.sized("Xtrtri", fill, unit, n, *typed(a))
        a.expect(np.linalg.inv(values) + unit * (a.values - values))
    solver.sized("Xtrtri", UPPER, 0, 3, *typed(matrix(kind, np.diag([1.0, 0, 1]))), info=2)


def ldl(letter):
    solver, kind = Solver(), TYPES[letter]
    for n, fill, pivoting in product([2, 6, 70, 0], FILLS, (True, False)):
        # A large antidiagonal calls for blocks of 2 by 2.
        values = kind.draw(n, n)
        values = values + values.T + 5 * n * np.eye(n)[:: -1 if pivoting else 1]
        a, b = triangle(kind, values, fill), matrix(kind, kind.draw(n, 2))
        pivots = integers(n) if pivoting else None
        solver.sized(f"{letter}sytrf", fill, n, *a, pivots, query=(n, *a))
        wide = pivots and Buffer(pivots.read().astype(np.int64))
        solver.sized("Xsytrs", fill, n, 2, *typed(a), wide, *typed(b))
        assert_near(kind, values @ result(b), b.values)
        if pivoting:
            assert pivots.read()[-1] == UNSET and (not n or pivots.read().min() < 0)
            solver.sized(f"{letter}sytri", fill, n, *a, pivots)
            a.expect(np.linalg.inv(values))
        else:
            diagonal = np.diag(np.diag(result(a)))
            unit = result(a) - diagonal + np.eye(n)
            assert_near(kind, unit @ diagonal @ unit.T, values)


def qr(letter):
    solver, kind = Solver(), TYPES[letter]
    for (m, n), wide in product(SHAPES, (False, True)):
        a, tau = matrix(kind, kind.draw(m, n)), room(kind, k := min(m, n))
        if wide:
            solver.sized("Xgeqrf", solver.params, m, n, *typed(a), *typed(tau), kind.code)
        else:
            solver.sized(f"{letter}geqrf", m, n, *a, tau, query=(m, n, *a))
        q = assert_qr(kind, result(a), result(tau), a.values)
        for side, operation in product((LEFT, RIGHT), (N, H if kind.is_complex else T)):
            c = matrix(kind, kind.draw(*((m, 3) if side == LEFT else (3, m))))
            solver.sized(name_of(kind, "ormqr"), side, operation, *c.values.shape, k, *a, tau, *c)
            factor = operated(operation, q)
            assert_near(kind, result(c), factor @ c.values if side == LEFT else c.values @ factor)
        for columns in (k, m):
            formed = matrix(kind, np.hstack([result(a)[:, :k], kind.draw(m, columns - k)]))
            solver.sized(name_of(kind, "orgqr"), m, columns, k, *formed, tau)
            assert_near(kind, result(formed), q[:, :columns])


def shared_reflections(letter):
    """Two streams read them at once, after a gate has held both back."""
    kind, n, gate = TYPES[letter], 12, Buffer(np.zeros(1, np.int32))
    a, tau, solvers = matrix(kind, kind.draw(n, n)), room(kind, n), [Solver(), Solver()]
    solvers[0].sized(f"{letter}geqrf", n, n, *a, tau, query=(n, n, *a))
    factors, q = result(a), assert_qr(kind, result(a), result(tau), a.values)
    calls = []
    for solver in solvers:
        library.SetStream(solver, stream := new_stream())
        c, formed = matrix(kind, np.eye(n)), matrix(kind, factors)
        uses = {"ormqr": (c, LEFT, N, n, n, n, *a, tau, *c), "orgqr": (formed, n, n, n, *formed, tau)}
        for name, (output, *arguments) in uses.items():
            work = solver.workspace(name_of(kind, name), *arguments)
            calls.append((stream, name_of(kind, name), (solver, *arguments, *work, solver.infos), output))
    # The first round loads the kernels, which may wait for the device.
    for is_gated in (False, True):
        for *_, output in calls:
            output.write(output.initial)
        for stream, name, arguments, _ in calls:
            if is_gated:
                cu.StreamWaitValue32_v2(stream, gate, 1, 0)
            library.call(name, *arguments)
        cu.StreamWriteValue32_v2(new_stream(), gate, int(is_gated), 0)
        for *_, output in calls:
            assert_near(kind, result(output), q)
    np.testing.assert_array_equal(result(a), factors)


def awkward_qr(letter):
    solver, kind = Solver(), TYPES[letter]
    for values, scale in awkward(kind, n := 12):
        a, tau = matrix(kind, values * scale), room(kind, n)
        solver.sized(f"{letter}geqrf", n, n, *a, tau, query=(n, n, *a))
        assert_qr(kind, np.tril(result(a), -1) + np.triu(result(a)) / scale, result(tau), values)


def refined(solver, name, *arguments):
    size, iterations = c_size_t(), c_int(-99)
    library.call(f"{name}_bufferSize", solver, *arguments, None, byref(size))
    solver(name, *arguments, Buffer(np.zeros(size.value, np.uint8)), size, byref(iterations), solver.infos)
    assert iterations.value >= 0


def whole_solutions(letter):
    solver, kind = Solver(), TYPES[letter]
    for lowest in LOWEST[letter]:
        n, columns = choose(1, 5, 40), choose(1, 3)
        a, b, x = matrix(kind, regular(kind, n)), matrix(kind, kind.draw(n, columns)), room(kind, n, columns)
        refined(solver, f"{letter}{lowest}gesv", n, columns, *a, integers(n), *b, *x)
        x.expect(np.linalg.solve(a.values, b.values))
        a.expect(a.values, 0), b.expect(b.values, 0)
        m = n + choose(0, 7)
        a, b = matrix(kind, np.vstack([a.values, kind.draw(m - n, n)])), matrix(kind, kind.draw(m, columns))
        refined(solver, f"{letter}{lowest}gels", m, n, columns, *a, *b, *x)
        x.expect(np.linalg.lstsq(a.values, b.values)[0])
        a.expect(a.values, 0), b.expect(b.values, 0)


def bidiagonal(letter):
    solver, kind = Solver(), TYPES[letter]
    for m, n in [(1, 1), (6, 6), (45, 40), (3, 0), (0, 0)]:
        a, tauq, taup = matrix(kind, kind.draw(m, n)), room(kind, n), room(kind, n)
        d, e = room(kind.real, n), room(kind.real, max(n - 1, 0))
        solver.sized(f"{letter}gebrd", m, n, *a, d, e, tauq, taup, query=(m, n))
        q, p = matrix(kind, result(a)), matrix(kind, result(a)[:n])
        solver.sized(name_of(kind, "orgbr"), LEFT, m, n, n, *q, tauq)
        solver.sized(name_of(kind, "orgbr"), RIGHT, n, n, m, *p, taup)
        assert_orthonormal(kind, result(q)), assert_orthonormal(kind, result(p))
        middle = np.diag(result(d)) + np.diag(result(e), 1)[:n, :n]
        assert_near(kind, result(q) @ middle @ result(p), a.values)


def tridiagonal(letter):
    solver, kind = Solver(), TYPES[letter]
    for n, fill in product(ORDERS, FILLS):
        a, tau = triangle(kind, definite(kind, n), fill), room(kind, max(n - 1, 0))
        d, e = room(kind.real, n), room(kind.real, max(n - 1, 0))
        solver.sized(name_of(kind, "sytrd"), fill, n, *a, d, e, tau)
        formed = matrix(kind, result(a))
        solver.sized(name_of(kind, "orgtr"), fill, n, *formed, tau)
        q, beside = result(formed), np.diag(result(e), 1)[:n, :n]
        assert_orthonormal(kind, q)
        assert_near(kind, q @ (np.diag(result(d)) + beside + beside.T) @ adjoint(q), a.values)
        for side, operation in product((LEFT, RIGHT), (N, H if kind.is_complex else T)):
            c = matrix(kind, kind.draw(*((n, 2) if side == LEFT else (2, n))))
            solver.sized(name_of(kind, "ormtr"), side, fill, operation, *c.values.shape, *a, tau, *c)
            factor = operated(operation, q)
            assert_near(kind, result(c), factor @ c.values if side == LEFT else c.values @ factor)


def sparse_systems(letter):
    kind, sparse = TYPES[letter], Library(f"libcusparse.so.{min(RELEASE, 12)}", "cusparse")
    solver = Library(f"libcusolver.so.{12 if RELEASE > 12 else 11}", "cusolverSp")
    handle, descriptor = solver.new("Create"), sparse.new("CreateMatDescr")
    solver.SetStream(handle, new_stream())

    def solve(values, reorder, tolerance=0, shift=0, expect=0):
        sparse.SetMatIndexBase(descriptor, base := choose(0, 1))
        n, (rows, columns), singularity = len(values), np.nonzero(values), c_int(UNSET)
        starts = np.searchsorted(rows, np.arange(n + 1))
        indices = [Buffer(np.int32(each + base)) for each in (starts, columns + shift)]
        b, x = vector(kind, kind.draw(n), 1), room(kind, n)
        a = n, len(rows), descriptor, Buffer(kind.encode(values[rows, columns])), *indices
        settings = (c_float if letter in "SC" else c_double)(tolerance), reorder
        solver.call(f"{letter}csrlsvqr", handle, *a, b, *settings, x, byref(singularity), expect=expect)
        if singularity.value == -1:
            assert_near(kind, result(x), np.linalg.solve(values, b.values))
        return singularity.value

    for n, below, above in [(1, 0, 0), (7, 6, 6), (150, 1, 2), (130, 40, 0), (200, 5, 37), (64, 0, 0)]:
        values = kind.draw(n, n) * band(n, n, below, above) * (random.random((n, n)) < 0.7) + 16 * np.eye(n)
        # With pairs of rows exchanged, the diagonal is small or empty.
        values, order = values[np.minimum(np.arange(n) ^ 1, n - 1)], random.permutation(n)
        for ordered, reorder in product([values, values[order][:, order]], (0, 1)):
            assert solve(ordered, reorder) == -1
    assert solve(np.diag([1, 1, 0.25, 0, 1]), 0) == 3 and solve(np.diag([1, 1, 0.25, 0, 1]), 0, 0.5) == 2
    solve(np.eye(3), 1, shift=1, expect=INVALID_VALUE)
    sparse.SetMatType(descriptor, 1)
    solve(np.eye(3), 1, expect=MATRIX_TYPE_NOT_SUPPORTED)
    solver.Destroy(handle)


CHECKS = dict.fromkeys(
    [
        lu,
        lu_of_a_permutation,
        lu_of_a_wide_range,
        lu_solve,
        cholesky,
        cholesky_batched,
        triangular_inverse,
        ldl,
        qr,
        shared_reflections,
        awkward_qr,
        whole_solutions,
        bidiagonal,
        tridiagonal,
        sparse_systems,
    ],
    TYPES,
)
