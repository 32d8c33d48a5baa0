"""cuSOLVER's handles: settings, streams, graphs, threads and mistakes."""

import threading
from concurrent.futures import ThreadPoolExecutor
from ctypes import CFUNCTYPE, byref, c_int, c_void_p

import numpy as np
from cusolver import (
    INVALID_VALUE,
    NOT_INITIALIZED,
    VECTORS,
    Solver,
    definite,
    integers,
    library,
    regular,
    room,
    typed,
)
from gpu import RELEASE, Buffer, captured, cu, new_stream, start
from operands import LOWER, D, N, S, matrix


def settings(_):
    solver, value, stream = Solver(), c_int(-1), c_void_p()
    newer = {"MathMode": 1, "EmulationStrategy": 0} if RELEASE > 12 else {}
    for name, default in ({"DeterministicMode": 1} | newer).items():
        library.call(f"Get{name}", solver, byref(value))
        assert value.value == default
        library.call(f"Set{name}", solver, 2)
        library.call(f"Set{name}", solver, 3, expect=INVALID_VALUE)
        library.call(f"Get{name}", solver, byref(value))
        assert value.value == 2
    library.SetStream(solver, chosen := new_stream())
    library.GetStream(solver, byref(stream))
    assert stream.value == chosen.value
    library.SetAdvOptions(solver.params, 0, 1)
    library.SetAdvOptions(solver.params, 9, 1, expect=INVALID_VALUE)
    library.DestroyParams(solver.params)
    library.Destroy(solver)


def system(solver, n):
    """Its matrix, its right sides, and a function that enqueues their solution."""
    a, b, pivots = matrix(D, regular(D, n)), matrix(D, D.draw(n, 2)), integers(n)
    work, _ = solver.workspace("Dgetrf", n, n, *a)

    def enqueue():
        library.Dgetrf(solver, n, n, *a, work, pivots, solver.infos)
        library.Dgetrs(solver, N, n, 2, *a, pivots, *b, solver.infos)

    return a, b, enqueue


def stream_order(_):
    """The calls return while the stream is held, and then see what was written before them."""
    solver, stream, released, was_released = Solver(), new_stream(), threading.Event(), []
    library.SetStream(solver, stream)
    a, b, enqueue = system(solver, 9)
    source, solution = Buffer(a.initial), Buffer(b.initial)
    a.write(np.zeros_like(a.initial))
    hold = CFUNCTYPE(None, c_void_p)(lambda _: was_released.append(released.wait(60)))
    cu.LaunchHostFunc(stream, hold, None)
    cu.MemcpyDtoDAsync_v2(a, source, a.initial.nbytes, stream)
    enqueue()
    cu.MemcpyDtoDAsync_v2(solution, b, b.initial.nbytes, stream)
    released.set()
    library.Destroy(solver)
    b.expect(np.linalg.solve(a.values, b.values))
    np.testing.assert_array_equal(solution.read(), b.read())
    assert was_released == [True]


def in_a_graph(work):
    """Each launch works on what the operands then hold, also after the handle has gone."""
    solver, stream = Solver(), new_stream()
    library.SetStream(solver, stream)
    a, b, enqueue = system(solver, 6)
    batch = matrix(D, definite(D, 2, 6), np.tri(6, dtype=bool))
    late = batch.pointers()
    pointers = Buffer(np.zeros(2, np.int64))
    with captured(stream) as launch:
        if work == "pointers":
            cu.MemcpyDtoDAsync_v2(pointers, late, 16, stream)
            library.DpotrfBatched(solver, LOWER, 6, pointers, batch.step, solver.infos, 2)
        else:
            enqueue()
    library.Destroy(solver)
    b.expect(b.values, 0), batch.expect(batch.values, 0)
    for scale in (1, 4):
        a.write(a.initial * scale), b.write(b.initial), batch.write(batch.initial * scale)
        launch()
        if work == "pointers":
            batch.expect(np.linalg.cholesky(batch.values * scale))
        else:
            b.expect(np.linalg.solve(a.values * scale, b.values))
        assert solver.infos.read()[0] == 0


def beside_a_capture(_):
    solver = Solver()
    library.SetStream(solver, new_stream())
    a, b, enqueue = system(solver, 5)
    with captured(new_stream()):
        enqueue()
    b.expect(np.linalg.solve(a.values, b.values))


def threads(_):
    def solve(problem):
        start()
        a, b, enqueue = problem
        enqueue()
        b.expect(np.linalg.solve(a.values, b.values))

    solvers = [Solver() for _ in range(4)]
    for solver in solvers:
        library.SetStream(solver, new_stream())
    problems = [system(solver, 120) for solver in solvers]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(solve, problems))


def mistakes(_):
    """`info` tells the position of the wrong argument, and nothing else is written."""
    solver, a, w = Solver(), matrix(S, S.draw(4, 4)), room(S, 4)
    work, info = (Buffer(np.zeros(1 << 16, np.float32)), 1 << 16), solver.infos
    wide = solver.workspaces("Xsyevd", solver.params, VECTORS, LOWER, 4, *typed(a), *typed(w), S.code)
    for name, arguments, position in [
        ("Spotrf", (7, 4, *a, *work, info), 1),
        ("Spotrf", (LOWER, -1, *a, *work, info), 2),
        ("Spotrf", (LOWER, 4, a, 3, *work, info), 4),
        ("Sgetrs", (N, 4, 1, *a, integers(4), w, 3, info), 8),
        ("Sorgqr", (3, 4, 2, *a, w, *work, info), 2),
        ("Ssyevd", (2, LOWER, 4, *a, w, *work, info), 1),
        ("Sgesvd", (ord("O"), ord("O"), 4, 4, *a, w, *a, *a, *work, None, info), 2),
        ("Sgesvd", (ord("N"), ord("N"), 3, 4, *a, w, *a, *a, *work, None, info), 3),
        ("Xsyevd", (solver.params, VECTORS, LOWER, 4, *typed(a), D.code, w, S.code, *wide, info), 8),
    ]:
        solver(name, *arguments, expect=INVALID_VALUE, info=-position)
    library.Spotrf(None, LOWER, 4, *a, *work, info, expect=NOT_INITIALIZED)
    a.expect(a.values, 0), w.expect(w.values, 0)


CHECKS = {
    **{check: [""] for check in (settings, stream_order, beside_a_capture, threads, mistakes)},
    in_a_graph: ["plain", "pointers"],
}
