"""cuSOLVER's singular values and eigenvalues. Vectors are not unique, so their equations are checked."""

from ctypes import byref, c_double, c_float, c_int, c_int64
from itertools import product

import numpy as np
from cusolver import (
    NO_VECTORS,
    NOT_SUPPORTED,
    TYPES,
    VECTORS,
    Solver,
    adjoint,
    assert_near,
    assert_orthonormal,
    awkward,
    definite,
    library,
    name_of,
    packed_batch,
    result,
    room,
    triangle,
    typed,
)
from operands import LOWER, UPPER, C, Z, choose, half, matrix, vector

TALL = [(1, 1), (6, 6), (9, 4), (45, 30), (3, 0)]
SHAPES = [*TALL, (4, 9), (0, 3)]
MODES, FILLS = [NO_VECTORS, VECTORS], [LOWER, UPPER]
ALL, INDICES, VALUES = range(1001, 1004)


def assert_svd(kind, values, s, u=None, v=None):
    """There may be fewer values than the rank, and more vectors than values."""
    k = len(s)
    assert_near(kind, s, np.linalg.svd(values, compute_uv=False)[:k])
    for vectors, operator in ((u, adjoint(values)), (v, values)):
        if vectors is not None:
            assert_orthonormal(kind, vectors)
            assert_near(kind, adjoint(operator) @ operator @ vectors[:, :k], vectors[:, :k] * s**2)
    if u is not None and v is not None:
        assert_near(kind, values @ v[:, :k], u[:, :k] * s)


def gesvd(letter):
    solver, kind = Solver(), TYPES[letter]
    for (m, n), jobu, jobvt in product(TALL, "ASON", "ASON"):
        if jobu == jobvt == "O":
            continue
        a, s = matrix(kind, kind.draw(m, n)), room(kind.real, n)
        u, vt, jobs = room(kind, m, m if jobu == "A" else n), room(kind, n, n), (ord(jobu), ord(jobvt))
        if choose(False, True):
            solver.sized(
                "Xgesvd", solver.params, *jobs, m, n, *typed(a), *typed(s), *typed(u), *typed(vt), kind.code
            )
        else:
            memory = solver.workspace(f"{letter}gesvd", m, n)
            solver(f"{letter}gesvd", *jobs, m, n, *a, s, *u, *vt, *memory, None, solver.infos)
        left = {"O": result(a), "N": None}.get(jobu, result(u))
        right = {"O": adjoint(result(a)[:n]), "N": None}.get(jobvt, adjoint(result(vt)))
        assert_svd(kind, a.values, result(s), left, right)
        for job, unused in ((jobu, u), (jobvt, vt)):
            if job in "ON":
                unused.expect(unused.values, 0)


def assert_converged(solver, family, params, kind, values):
    residual, sweeps = c_double(-1), c_int(-1)
    library.call(f"X{family}GetResidual", solver, params, byref(residual))
    library.call(f"X{family}GetSweeps", solver, params, byref(sweeps))
    assert 0 <= residual.value <= kind.tolerance * np.linalg.norm(values) and 0 <= sweeps.value <= 50


def jacobi_settings(family):
    params = library.new(f"Create{family.title()}Info")
    library.call(f"X{family}SetTolerance", params, c_double(0))
    library.call(f"X{family}SetMaxSweeps", params, 50)
    library.call(f"X{family}SetSortEig", params, 1)
    return params


def gesvdj_and_gesvdp(letter):
    solver, kind, params = Solver(), TYPES[letter], jacobi_settings("gesvdj")
    for (m, n), jobz, economy, polar in product(SHAPES, MODES, (0, 1), (False, True)):
        a, s = matrix(kind, kind.draw(m, n)), room(kind.real, k := min(m, n))
        u, v = room(kind, m, k if economy else m), room(kind, n, k if economy else n)
        if polar:
            arguments = (
                solver.params,
                jobz,
                economy,
                m,
                n,
                *typed(a),
                *typed(s),
                *typed(u),
                *typed(v),
                kind.code,
            )
            perturbation = c_double(-1)
            solver(
                "Xgesvdp",
                *arguments,
                *solver.workspaces("Xgesvdp", *arguments),
                solver.infos,
                byref(perturbation),
            )
            assert 0 <= perturbation.value < kind.tolerance
        else:
            solver.sized(f"{letter}gesvdj", jobz, economy, m, n, *a, s, *u, *v, tail=[params])
            assert_converged(solver, "gesvdj", params, kind, a.values)
        assert_svd(kind, a.values, result(s), *([result(u), result(v)] if jobz else []))
    library.DestroyGesvdjInfo(params)


def gesvdj_batched(letter):
    solver, kind, params = Solver(), TYPES[letter], jacobi_settings("gesvdj")
    for (count, m, n), jobz in product([(3, 5, 4), (2, 3, 32), (1, 1, 1), (0, 2, 2)], MODES):
        a, s = packed_batch(kind, kind.draw(count, m, n)), room(kind.real, count * min(m, n))
        u, v = (packed_batch(kind, np.zeros((count, order, order))) for order in (m, n))
        solver.sized(
            f"{letter}gesvdjBatched", jobz, m, n, *a, s, *u, *v, tail=[params, count], info=[0] * count
        )
        for i, found in enumerate(result(s).reshape(count, min(m, n))):
            assert_svd(kind, a.values[i], found, *([result(u)[i], result(v)[i]] if jobz else []))
    library.XgesvdjGetSweeps(solver, params, byref(c_int()), expect=NOT_SUPPORTED)


def largest_singular_values(letter):
    solver, kind = Solver(), TYPES[letter]
    for (count, m, n, rank), jobz in product(
        [(3, 9, 4, 4), (2, 40, 6, 2), (1, 5, 5, 1), (4, 7, 3, 3)], MODES
    ):
        a, s = matrix(kind, kind.draw(count, m, n)), vector(kind.real, np.zeros((count, rank)), 1)
        u, v, residuals = room(kind, count, m, rank), room(kind, count, n, rank), np.full(count + 1, -1.0)
        arguments = jobz, rank, m, n, *a, a.stride, s, s.stride, *u, u.stride, *v, v.stride
        memory = solver.workspace(name := f"{letter}gesvdaStridedBatched", *arguments, tail=[count])
        solver(name, *arguments, *memory, solver.infos, residuals, count, info=[0] * count)
        for i in range(count):
            assert_svd(kind, a.values[i], result(s)[i], *([result(u)[i], result(v)[i]] if jobz else []))
        assert residuals[-1] == -1 and all(0 <= each < 20 * kind.tolerance for each in residuals[:-1])
        a.expect(a.values, 0)
    for (m, n), job in product([(20, 12), (12, 20)], "SN"):
        # Of this rank, a randomised algorithm is exact too.
        a, s = matrix(kind, kind.draw(m, 3) @ kind.draw(3, n)), room(kind.real, 3)
        u, v = room(kind, m, 3), room(kind, n, 3)
        operands = *typed(a), *typed(s), *typed(u), *typed(v), kind.code
        solver.sized("Xgesvdr", solver.params, ord(job), ord(job), m, n, 3, 4, 2, *operands)
        assert_svd(kind, a.values, result(s), *([result(u), result(v)] if job == "S" else []))


def hermitian(kind, *shape):
    values = kind.draw(*shape, shape[-1])
    return values + adjoint(values)


def with_room_for_vectors(kind, values, fill):
    """The other triangle must not be read."""
    return packed_batch(kind, np.where(half(values.shape[-1], fill), values, np.nan))


def assert_eigen(kind, values, w, vectors, jobz, chosen=slice(None)):
    expected = np.linalg.eigvalsh(values)[chosen]
    assert_near(kind, w[: len(expected)], expected)
    if jobz:
        assert_orthonormal(kind, vectors := vectors[:, : len(expected)])
        assert_near(kind, values @ vectors, vectors * expected)


def symmetric(letter):
    solver, kind, params = Solver(), TYPES[letter], jacobi_settings("syevj")
    for n, fill, jobz, name in product([1, 7, 40, 0], FILLS, MODES, ["syevd", "syevj", "Xsyevd"]):
        a, w = with_room_for_vectors(kind, values := hermitian(kind, n), fill), room(kind.real, n)
        if name == "Xsyevd":
            solver.sized(name, solver.params, jobz, fill, n, *typed(a), *typed(w), kind.code)
        else:
            solver.sized(name_of(kind, name), jobz, fill, n, *a, w, tail=[params] * (name == "syevj"))
        if name == "syevj":
            assert_converged(solver, "syevj", params, kind, values)
        assert_eigen(kind, values, result(w), result(a), jobz)
    library.DestroySyevjInfo(params)


def symmetric_batched(letter):
    solver, kind, params = Solver(), TYPES[letter], jacobi_settings("syevj")
    for (count, n), fill, jobz, wide in product([(3, 5), (2, 33), (0, 2)], FILLS, MODES, (False, True)):
        a, w = (
            with_room_for_vectors(kind, values := hermitian(kind, count, n), fill),
            room(kind.real, count * n),
        )
        if wide:
            arguments = solver.params, jobz, fill, n, *typed(a), *typed(w), kind.code
            solver.sized("XsyevBatched", *arguments, tail=[count], info=[0] * count)
        else:
            name = name_of(kind, "syevjBatched")
            solver.sized(name, jobz, fill, n, *a, w, tail=[params, count], info=[0] * count)
        for i, found in enumerate(result(w).reshape(count, n)):
            assert_eigen(kind, values[i], found, result(a)[i], jobz)


def selection_of(kind, selection, spectrum):
    """The bounds and the indices that choose the third to the fifth, and the slice that is meant."""
    real = c_float if kind.real.letter == "S" else c_double
    bounds = real(spectrum[1:3].mean()), real(spectrum[4:6].mean())
    return bounds, (3, 5), slice(None) if selection == ALL else slice(2, 5)


def symmetric_selected(letter):
    solver, kind, n = Solver(), TYPES[letter], 8
    for selection, fill, jobz, wide in product([ALL, INDICES, VALUES], FILLS, MODES, (False, True)):
        a, w = with_room_for_vectors(kind, values := hermitian(kind, n), fill), room(kind.real, n)
        bounds, indices, chosen = selection_of(kind, selection, np.linalg.eigvalsh(values))
        count, start = (c_int64 if wide else c_int)(-1), (jobz, selection, fill, n)
        if wide:
            wanted = *map(byref, bounds), *indices, byref(count)
            solver.sized("Xsyevdx", solver.params, *start, *typed(a), *wanted, *typed(w), kind.code)
        else:
            solver.sized(name_of(kind, "syevdx"), *start, *a, *bounds, *indices, byref(count), w)
        assert count.value == len(range(n)[chosen])
        assert_eigen(kind, values, result(w), result(a), jobz, chosen)


def generalised(letter):
    solver, kind, params, n = Solver(), TYPES[letter], jacobi_settings("syevj"), 7
    forms = [("sygvd", ALL), ("sygvj", ALL), ("sygvdx", INDICES), ("sygvdx", VALUES)]
    for itype, fill, jobz, (name, selection) in product((1, 2, 3), FILLS, MODES, forms):
        a, w = with_room_for_vectors(kind, values := hermitian(kind, n), fill), room(kind.real, n)
        b = triangle(kind, definite(kind, n), fill)
        operator = [np.linalg.solve(b.values, values), values @ b.values, b.values @ values][itype - 1]
        spectrum = np.sort(np.linalg.eigvals(operator).real)
        bounds, indices, chosen = selection_of(kind, selection, spectrum)
        if name == "sygvdx":
            wanted = *bounds, *indices, byref(count := c_int())
            solver.sized(name_of(kind, name), itype, jobz, selection, fill, n, *a, *b, *wanted, w)
            assert count.value == 3
        else:
            solver.sized(
                name_of(kind, name), itype, jobz, fill, n, *a, *b, w, tail=[params] * (name == "sygvj")
            )
        expected = spectrum[chosen]
        assert_near(kind, result(w)[: len(expected)], expected)
        b.expect(np.linalg.cholesky(b.values) if fill == LOWER else adjoint(np.linalg.cholesky(b.values)))
        if jobz:
            x, metric = result(a)[:, : len(expected)], np.linalg.inv(b.values) if itype == 3 else b.values
            assert_near(kind, operator @ x, x * expected)
            assert_near(kind, adjoint(x) @ metric @ x, np.eye(len(expected)))
    for name, tail, info in [("sygvd", [], 3 + 2), ("sygvj", [params], 2)]:
        a, b = matrix(kind, np.eye(3)), matrix(kind, np.diag([1.0, -1, 1]))
        solver.sized(
            name_of(kind, name), 1, VECTORS, LOWER, 3, *a, *b, room(kind.real, 3), tail=tail, info=info
        )


def general(letter):
    solver, kind = Solver(), TYPES[letter]
    for n, jobz, of_w in product([1, 6, 25, 0], MODES, dict.fromkeys([kind, C if letter in "SC" else Z])):
        a, v = matrix(kind, kind.draw(n, n)), room(kind, n, n)
        w = room(of_w, n if of_w.is_complex else 2 * n)
        operands = *typed(a), *typed(w), kind.code, None, 1, *typed(v), kind.code
        solver.sized("Xgeev", solver.params, NO_VECTORS, jobz, n, *operands)
        found, vectors = result(w), result(v).astype(complex)
        found = found if of_w.is_complex else found[:n] + 1j * found[n:]
        distances = np.abs(found[:, None] - np.linalg.eigvals(a.values))
        assert sorted(row.argmin() for row in distances) == list(range(n))
        assert_near(kind, distances.min(axis=1, initial=1) / 10, np.zeros(n))
        # A real matrix has a conjugate pair's real and imaginary parts in two columns.
        for j in [] if kind.is_complex else np.flatnonzero(found.imag > 0):
            vectors[:, j] += 1j * vectors[:, j + 1]
            vectors[:, j + 1] = vectors[:, j].conj()
        if jobz:
            assert_near(kind, a.values @ vectors, vectors * found)
            assert_near(kind, np.linalg.norm(vectors, axis=0), np.ones(n))


def awkward_spectra(letter):
    solver, kind = Solver(), TYPES[letter]
    for values, scale in awkward(kind, n := 20):
        a, w = with_room_for_vectors(kind, values * scale, LOWER), room(kind.real, n)
        solver.sized(name_of(kind, "syevd"), VECTORS, LOWER, n, *a, w)
        assert_eigen(kind, values, result(w) / scale, result(a), VECTORS)
        a, u, vt = matrix(kind, values * scale), room(kind, n, n), room(kind, n, n)
        memory = solver.workspace(f"{letter}gesvd", n, n)
        solver(f"{letter}gesvd", ord("A"), ord("A"), n, n, *a, w, *u, *vt, *memory, None, solver.infos)
        assert_svd(kind, values, result(w) / scale, result(u), adjoint(result(vt)))


def not_finite(letter):
    """Such a matrix neither hangs nor gives numbers, and spoils no other of its batch."""
    solver, kind, n = Solver(), TYPES[letter], 30
    for wrong in (np.nan, np.inf):
        values = hermitian(kind, 3, n)
        values[1, 4, 2] = wrong
        a, w = packed_batch(kind, values), room(kind.real, 3 * n)
        u, v = (packed_batch(kind, np.zeros((3, n, n))) for _ in range(2))
        for name, arguments in {
            f"{letter}gesvdjBatched": (VECTORS, n, n, *a, w, *u, *v),
            name_of(kind, "syevjBatched"): (VECTORS, LOWER, n, *a, w),
        }.items():
            a.write(a.initial)
            params = jacobi_settings("gesvdj" if "svd" in name else "syevj")
            solver.sized(name, *arguments, tail=[params, 3], info=[0, n + 1, 0])
            assert np.isfinite(result(w)).reshape(3, n).all(axis=1).tolist() == [True, False, True]
        a, w = matrix(kind, values[1]), room(kind, n if kind.is_complex else 2 * n)
        operands = *typed(a), *typed(w), *[kind.code, None, 1] * 2, kind.code
        [info] = solver.sized("Xgeev", solver.params, NO_VECTORS, NO_VECTORS, n, *operands, info=None)
        assert info > 0


CHECKS = dict.fromkeys(
    [
        *(gesvd, gesvdj_and_gesvdp, gesvdj_batched, largest_singular_values),
        *(symmetric, symmetric_batched, symmetric_selected, generalised, general),
        *(awkward_spectra, not_finite),
    ],
    TYPES,
)
