"""Work that AMD's libraries take when they are installed, both at once and from a graph."""

import itertools
from functools import partial

import cusolver
import cusparse
import dnn
import dnn_convolutions
import factors
import fft
import lt
import numpy as np
import spectra
from cublas import Handle, library
from dnn_references import Window, convolved
from gpu import captured, new_stream
from level3 import MIXED, TYPES, Product, triangular
from operands import BF16, F16, LOWER, UPPER, D, H, N, S, T, Z, matrix, operated, vector


def products(letter):
    blas, kind, stream = Handle(), TYPES[letter], new_stream()
    library.SetStream_v2(blas, stream)
    for operations in itertools.product((N, T, H), repeat=2):
        blas.vary()
        p = Product(blas, kind, kind, kind, (9, 12, 18), [2], operations)
        if operations[0] == operations[1]:
            name, arguments = "gemmBatched", p.arguments(lambda x: [x.pointers(), x.step])
        else:
            name, arguments = "gemmStridedBatched", p.arguments(lambda x: [*x, x.stride])
        blas(letter + name, *arguments, 2)
        p.c.expect(p.expected)
        p.c.write(p.c.initial)
        with captured(stream) as launch:
            blas(letter + name, *arguments, 2)
        p.c.expect(p.c.values, 0)
        launch()
        p.c.expect(p.expected)


def narrow_products(name):
    blas, (compute, *types) = Handle(), MIXED[name]
    p = Product(blas, *types, (36, 40, 48), operations=(T, N))
    while not p.alpha:
        p = Product(blas, *types, (36, 40, 48), operations=(T, N))
    blas("GemmEx", *p.arguments(lambda x: [x, x.kind.code, x.step]), compute, -1)
    p.c.expect(p.expected)


def epilogue(_):
    matmul, offsets = lt.Matmul((70, D, D, D), (12, 8, 24)), vector(D, D.draw(12), 1)
    matmul.set({lt.EPILOGUE: np.int32(lt.RELU | lt.BIAS), lt.BIAS_POINTER: offsets})
    matmul.run(2, 1)
    matmul.expect(np.maximum(2 * matmul.product + matmul.addend + offsets.values[:, None], 0))


def narrow_epilogue(name):
    """The bias takes nearly all of the product away, and leaves what a rounding before it would have lost."""
    kind, large = {"f16": (F16, 4096), "bf16": (BF16, 512)}[name]
    matmul, offsets = lt.Matmul((68, kind, kind, S), (16, 8, 24)), vector(kind, np.full(16, -large), 1)
    a, b = np.zeros((1, 16, 24)), np.ones((1, 24, 8))
    a[0, :, :2] = large, 1
    matmul.a, matmul.b = lt.operand(kind, operated(T, a)), lt.operand(kind, b)
    matmul.set({lt.EPILOGUE: np.int32(lt.BIAS), lt.BIAS_POINTER: offsets})
    matmul.run(1, 0)
    matmul.expect(np.ones((1, 16, 8)))


def solve(_):
    blas, (values, stored) = Handle(), triangular(Z, 40, LOWER, 0)
    b = matrix(Z, Z.draw(3, 40))
    blas("Ztrsm_v2", 1, LOWER, T, 0, 3, 40, blas.scalar(Z, 2), *matrix(Z, values, stored), *b)
    b.expect(2 * b.values @ np.linalg.inv(values.T))


def transforms(name):
    transform, stream = fft.Transform(name, {"C2C": (16,), "R2C": (4, 8), "Z2D": (8,)}[name], 2), new_stream()
    plan, (source, target) = transform.packed_plan(), transform.buffers()
    fft.library.SetStream(plan, stream)
    with captured(stream) as launch:
        transform.execute(plan, source, target)
    assert not target.read().any()
    launch()
    transform.expect(target.read())
    fft.library.Destroy(plan)


def at_once_and_from_a_graph(stream, enqueue, verify, *results):
    """`results` start anew for the graph, whose capture must not touch them."""
    enqueue(), verify()
    for each in results:
        each.write(each.initial)
    with captured(stream) as launch:
        enqueue()
    for each in results:
        np.testing.assert_array_equal(each.read(), each.initial)
    launch(), verify()


def factorisations(letter):
    """None of these needs LAPACK where rocSOLVER is."""
    solver, kind, stream, n = cusolver.Solver(), TYPES[letter], new_stream(), 9
    cusolver.library.SetStream(solver, stream)
    a, pivots = matrix(kind, cusolver.regular(kind, n)), cusolver.integers(n)
    batch = cusolver.triangle(kind, cusolver.definite(kind, 3, n), UPPER)
    b, sides, pointers = matrix(kind, kind.draw(n, 2)), matrix(kind, kind.draw(3, n, 1)), batch.pointers()
    side_pointers, (work, _) = sides.pointers(), solver.workspace(f"{letter}getrf", n, n, *a)
    calls = {
        "getrf": (n, n, *a, work, pivots, solver.infos),
        "getrs": (H, n, 2, *a, pivots, *b, solver.infos),
        "potrfBatched": (UPPER, n, pointers, batch.step, solver.infos, 3),
        "potrsBatched": (UPPER, n, 1, pointers, batch.step, side_pointers, sides.step, solver.infos, 3),
    }

    def verify():
        cusolver.assert_lu(kind, cusolver.result(a), pivots.read()[:-1], a.values)
        b.expect(np.linalg.solve(cusolver.adjoint(a.values), b.values))
        sides.expect(np.linalg.solve(batch.values, sides.values))
        assert solver.infos.read()[:4].tolist() == [0, 0, 0, cusolver.UNSET]

    def enqueue():
        for name, arguments in calls.items():
            cusolver.library.call(letter + name, solver, *arguments)

    at_once_and_from_a_graph(stream, enqueue, verify, a, b, batch, sides, pivots, solver.infos)
    pivots.write(np.full(n + 1, n + 1, np.int32))
    solver(f"{letter}getrs", *calls["getrs"], info=-6)
    assert np.isnan(cusolver.result(b)).all()


def reductions(letter):
    """Nor do these, unless rocSOLVER's results are found wanting."""
    solver, kind, m, n = cusolver.Solver(), TYPES[letter], 24, 10
    a, tau = matrix(kind, kind.draw(m, n)), cusolver.room(kind, n)
    solver.sized(f"{letter}geqrf", m, n, *a, tau, query=(m, n, *a))
    q = cusolver.assert_qr(kind, cusolver.result(a), cusolver.result(tau), a.values)
    solver.sized(cusolver.name_of(kind, "orgqr"), m, n, n, *a, tau)
    cusolver.assert_near(kind, cusolver.result(a), q[:, :n])

    values, params = spectra.hermitian(kind, 2, 40), spectra.jacobi_settings("syevj")
    a, w = spectra.with_room_for_vectors(kind, values, LOWER), cusolver.room(kind.real, 80)
    solver.sized(cusolver.name_of(kind, "syevjBatched"), 1, LOWER, 40, *a, w, tail=[params, 2], info=[0, 0])
    for i, found in enumerate(cusolver.result(w).reshape(2, 40)):
        spectra.assert_eigen(kind, values[i], found, cusolver.result(a)[i], True)

    params = spectra.jacobi_settings("gesvdj")
    for rows, columns in ((m, n), (n, m)):
        a, s = cusolver.packed_batch(kind, kind.draw(2, rows, columns)), cusolver.room(kind.real, 2 * n)
        u, v = (cusolver.packed_batch(kind, np.zeros((2, order, order))) for order in (rows, columns))
        solver.sized(f"{letter}gesvdjBatched", 1, rows, columns, *a, s, *u, *v, tail=[params, 2], info=[0, 0])
        for i, found in enumerate(cusolver.result(s).reshape(2, n)):
            spectra.assert_svd(kind, a.values[i], found, cusolver.result(u)[i], cusolver.result(v)[i])


def in_blocks(letter):
    """Large enough for rocSOLVER's blocked algorithms, whose results must pass our checks too."""
    solver, kind = cusolver.Solver(), TYPES[letter]
    a, pivots = matrix(kind, kind.draw(n := 300, n)), cusolver.integers(n)
    factors.getrf(solver, a, pivots, False)
    cusolver.assert_lu(kind, cusolver.result(a), pivots.read()[:-1], a.values)
    a = cusolver.triangle(kind, cusolver.definite(kind, n), LOWER)
    solver.sized(f"{letter}potrf", LOWER, n, *a)
    a.expect(np.linalg.cholesky(a.values))
    values, w = spectra.hermitian(kind, n), cusolver.room(kind.real, n)
    a = spectra.with_room_for_vectors(kind, values, UPPER)
    solver.sized(cusolver.name_of(kind, "syevd"), 1, UPPER, n, *a, w)
    spectra.assert_eigen(kind, values, cusolver.result(w), cusolver.result(a), True)
    a, tau = matrix(kind, kind.draw(n := 140, n)), cusolver.room(kind, n)
    s, u, vt = cusolver.room(kind.real, n), cusolver.room(kind, n, n), cusolver.room(kind, n, n)
    solver(f"{letter}gesvd", ord("A"), ord("A"), n, n, *a, s, *u, *vt, None, 0, None, solver.infos)
    found = cusolver.result(s), cusolver.result(u), cusolver.adjoint(cusolver.result(vt))
    spectra.assert_svd(kind, a.values, *found)
    solver.sized(f"{letter}geqrf", n, n, *a, tau, query=(n, n, *a))
    cusolver.assert_qr(kind, cusolver.result(a), cusolver.result(tau), a.values)


def fused_products(name):
    kind, stream, m, n = dnn.TYPES[name], new_stream(), 40, 24
    functions = {0: lambda x: x, lt.RELU: lambda x: np.maximum(x, 0), lt.GELU: lt.gelu}
    cases = [(0, lt.BIAS, 0.5, (T, N)), (lt.RELU, 0, 0, (N, N)), (lt.GELU, lt.BIAS, 0, (N, T))]
    for activation, bias, beta, operations in cases:
        matmul, offsets = (
            lt.Matmul((68, kind, kind, S), (m, n, 48), 2, operations),
            vector(kind, kind.draw(m), 1),
        )
        matmul.set({lt.EPILOGUE: np.int32(activation | bias), lt.BIAS_POINTER: offsets})
        matmul.d[0].initial = kind.encode(matmul.d[0].laid_out(np.full((2, m, n), np.nan)))
        sums = 2 * matmul.product + beta * matmul.addend + (offsets.values[:, None] if bias else 0)
        enqueue, verify = (
            partial(matmul.run, 2, beta, stream, dnn.Space(1 << 20)),
            partial(matmul.expect, functions[activation](sums)),
        )
        at_once_and_from_a_graph(stream, enqueue, verify, matmul.d[0])


def sparse_products(letter):
    handle, kind = cusparse.Handle(), TYPES[letter]
    for name, shape, mode in (("SpMV", (), cusparse.HOST), ("SpMM", (5,), cusparse.DEVICE)):
        a, b = cusparse.draw_sparse(kind, 70, 30, density=0.3), cusparse.Dense(kind, kind.draw(30, *shape))
        c = cusparse.Dense(kind, cusparse.blank(kind, 70, *shape))
        handle.vary(mode)
        arguments = (
            *[N] * (1 + len(shape)),
            handle.scalar(kind, 2),
            a,
            b,
            handle.scalar(kind, 0),
            c,
            kind.code,
            0,
        )
        enqueue = partial(handle, name, *arguments, handle.workspace(f"{name}_bufferSize", *arguments))
        at_once_and_from_a_graph(handle.stream, enqueue, partial(c.expect, 2 * a.dense @ b.values), c.memory)


CONVOLUTIONS = {
    "3x3": (dnn_convolutions.plain_window(3), (1, 8, 6, 7), 16, 1),
    "1x1": (dnn_convolutions.plain_window(1), (1, 8, 6, 7), 16, 1),
    "strided": (Window([3, 2], [2, 1], [1, 0], [1, 0], [1, 2]), (2, 6, 7, 6), 4, 2),
    "line": (Window([3], [1], [1], [1], [1]), (1, 4, 12), 6, 1),
    "volume": (Window([2] * 3, [1] * 3, [0] * 3, [0] * 3, [1] * 3), (1, 2, 4, 3, 4), 3, 1),
}


def convolutions(case):
    """With no workspace but what cuDNN asked for."""
    name, shape_name = case.split("-")
    kind, (window, shape, filters, groups) = dnn.TYPES[name], CONVOLUTIONS[shape_name]
    handle, stream, how = (
        dnn.library.new("Create"),
        new_stream(),
        dnn_convolutions.convolution(kind, window, groups),
    )
    dnn.library.SetStream(handle, stream)
    shapes = shape, (filters, shape[1] // groups, *window.sizes), (shape[0], filters, *window.outputs(shape))
    x, w, dy = (dnn.drawn(kind, each) for each in shapes)
    dx, dw, y = (dnn.blank(kind, each) for each in shapes)
    calls = {
        "Forward": (*x, w.as_filter, w, *y),
        "BackwardData": (w.as_filter, w, *dy, *dx),
        "BackwardFilter": (*x, *dy, dw.as_filter, dw),
    }
    expected = convolved(window, x.values, w.values, dy.values, False)
    for (direction, (*inputs, descriptor, result)), values in zip(calls.items(), expected, strict=True):
        problem = handle, *inputs[::2], how, descriptor
        space = dnn.Space(dnn.size_from(f"GetConvolution{direction}WorkspaceSize", *problem, 1))
        arguments = dnn.factor(kind, 1), *inputs, how, 1, *space, dnn.factor(kind, 0), descriptor, result
        enqueue = partial(dnn.library.call, f"Convolution{direction}", handle, *arguments)
        at_once_and_from_a_graph(stream, enqueue, partial(result.expect, values), result)
        space.check()


CHECKS = {
    factorisations: TYPES,
    reductions: TYPES,
    in_blocks: "S",
    fused_products: ["f16", "bf16", "f32"],
    sparse_products: TYPES,
    convolutions: [f"{name}-{shape}" for name in ("f32", "f16", "bf16") for shape in CONVOLUTIONS],
    products: TYPES,
    narrow_products: ["f16", "f16-to-f32", "bf16", "i8"],
    epilogue: [""],
    narrow_epilogue: ["f16", "bf16"],
    solve: [""],
    transforms: ["C2C", "R2C", "Z2D"],
}
