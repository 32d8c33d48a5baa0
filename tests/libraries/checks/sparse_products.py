"""cuSPARSE's vector operations, products and sums."""

import itertools
from ctypes import byref, c_float, c_int64, c_size_t

import numpy as np
from cusparse import (
    COLUMN_ORDER,
    DEVICE,
    HOST,
    INDEX_TYPES,
    IS_11,
    KINDS,
    Dense,
    Handle,
    Indices,
    Result,
    Sparse,
    Workspace,
    array,
    blank,
    draw_sparse,
    factor,
    library,
    value_of,
)
from gpu import captured
from operands import F16, C, H, N, S, T, assert_close, choose, operated, random

FORMS = ["Csr", "Csc", "Coo"]
SIZES = [(1, 1, 1), (7, 5, 3), (3, 90, 2), (70, 9, 5), (6, 4, 70), (0, 3, 2), (3, 0, 2), (3, 2, 0)]
# The types of the sparse and the dense operand, of the result and of the computation.
MIXTURES = {letter: [letter] * 4 for letter in "SDCZ"} | {
    "f16": ["f16", "f16", "f16", "S"],
    "bf16": ["bf16", "bf16", "bf16", "S"],
    "c16": ["c16", "c16", "c16", "C"],
    "cbf16": ["cbf16", "cbf16", "cbf16", "C"],
    "bf16_f32": ["bf16", "bf16", "S", "S"],
    "f16_f32": ["f16", "f16", "S", "S"],
    "i8": ["i8", "i8", "i32", "i32"],
    "i8_f32": ["i8", "i8", "S", "S"],
}
ONLY_FOR_SPMV = {"S_C": "SCCC", "D_Z": "DZZZ", "S_D": "SDDD"}
SPMV_COO_ALG2, SPMM_COO_ALG2 = 4, 2


def kinds_of(mixture):
    return [KINDS[name] for name in (MIXTURES | ONLY_FOR_SPMV)[mixture]]


def operation(kind):
    return choose(N, T, H) if kind.is_complex else choose(N, T)


def stored_for(op, *shape):
    return (*shape[:-2], *(shape[-2:] if op == N else shape[:-3:-1]))


def old_result(kind, beta, *shape):
    """A beta of zero must hide whatever was there."""
    old = kind.draw(*shape)
    return old, old if beta else blank(kind, *shape)


def multiply(handle, kinds, a, op_a, n, algorithm=0, batches=((), ())):
    """SpMV if `n` is None."""
    _, kind_b, kind_c, compute = kinds
    left, op_b = operated(op_a, a.dense), operation(kind_b)
    m, k = left.shape[-2:]
    alpha, beta = factor(compute), factor(compute)
    old, initial = old_result(kind_c, beta, *((m,) if n is None else (*batches[1], m, n)))
    b = Dense(kind_b, kind_b.draw(*((k,) if n is None else stored_for(op_b, *batches[0], k, n))))
    c = Dense(kind_c, initial)
    handle.vary()
    operands = handle.scalar(compute, alpha), a, b, handle.scalar(compute, beta), c, compute.code, algorithm
    if n is None:
        handle.run("SpMV", op_a, *operands)
    else:
        handle.run("SpMM", op_a, op_b, *operands)
    c.expect(alpha * (left @ (b.values if n is None else operated(op_b, b.values))) + beta * old)


def products(mixture, is_vector):
    handle, kinds = Handle(), kinds_of(mixture)
    for form in FORMS:
        for m, k, n in SIZES:
            a, op = draw_sparse(kinds[0], m, k, form), operation(kinds[0])
            repeatable = SPMV_COO_ALG2 if is_vector else SPMM_COO_ALG2
            algorithm = choose(0, repeatable) if (form, op) == ("Coo", N) else 0
            multiply(handle, kinds, a, op, None if is_vector else n, algorithm)
    for m, k, n in [] if IS_11 else SIZES[:3]:
        multiply(handle, kinds, draw_sparse(kinds[0], m, k, "Bsr"), N, None if is_vector else n)


def spmv(mixture):
    products(mixture, is_vector=True)


def spmm(mixture):
    products(mixture, is_vector=False)


def batched_spmm(mixture):
    handle, kinds = Handle(), kinds_of(mixture)
    for form in ["Csr", "Coo"] + ["Bsr"] * (not IS_11):
        for batch_a, batch_b in [((3,), (3,)), ((), (2,)), ((2,), ())]:
            op = N if form == "Bsr" else operation(kinds[0])
            a = draw_sparse(kinds[0], 6, 5, form, batch_a)
            multiply(handle, kinds, a, op, 4, batches=(batch_b, batch_a or batch_b))


def sample(handle, kinds, c, k):
    kind, _, _, compute = kinds
    op_a, op_b, alpha, beta = choose(N, T), choose(N, T), factor(compute), factor(compute)
    a = Dense(kind, kind.draw(*stored_for(op_a, *choose(c.batch, ()), c.m, k)))
    b = Dense(kind, kind.draw(*stored_for(op_b, *c.batch, k, c.n)))
    if not beta:
        c.values.write(c.kind.encode(blank(c.kind, len(c.values.initial))))
    handle.vary()
    arguments = (
        op_a,
        op_b,
        handle.scalar(compute, alpha),
        a,
        b,
        handle.scalar(compute, beta),
        c,
        compute.code,
        0,
    )
    workspace = handle.workspace("SDDMM_bufferSize", *arguments)
    handle("SDDMM_preprocess", *arguments, workspace)
    handle("SDDMM", *arguments, workspace)
    c.expect(alpha * (operated(op_a, a.values) @ operated(op_b, b.values)) + beta * c.dense)


def sddmm(mixture):
    handle, kinds = Handle(), kinds_of(mixture)
    for m, k, n in SIZES:
        sample(handle, kinds, draw_sparse(kinds[2], m, n), k)
    sample(handle, kinds, draw_sparse(kinds[2], 5, 4, batch=(3,)), 9)
    if not IS_11:
        sample(handle, kinds, draw_sparse(kinds[2], 3, 4, "Bsr", block=(2, 2)), 9)


def beyond_the_manual(letter):
    """Combinations that NVIDIA's manual does not promise, so its library may refuse them."""
    handle, kinds = Handle(), kinds_of(letter)
    for op in (N, T, H):
        for block in [(2, 3), (4, 1)]:
            multiply(handle, kinds, draw_sparse(kinds[0], 4, 5, "Bsr", block=block), op, choose(None, 3))
    for form in ["Csc", "Coo"]:
        sample(handle, kinds, draw_sparse(kinds[0], 6, 4, form), 5)
    sample(handle, kinds, draw_sparse(kinds[0], 3, 4, "Bsr", block=(3, 2)), 5)
    mixed = draw_sparse(kinds[0], 6, 7, index=np.int32)
    mixed.outer = Indices(mixed.outer.initial[:-2], np.int64)
    mixed.describe(offset_type=INDEX_TYPES[np.int64])
    multiply(handle, kinds, mixed, N, 2)
    shuffled = draw_sparse(kinds[0], 6, 7, "Coo", density=0.5)
    order = random.permutation(shuffled.nnz)
    for each in shuffled.arrays:
        each.write(each.initial[order])
    multiply(handle, kinds, shuffled, N, None)


def bsrmm(letter):
    handle, kind = Handle(), KINDS[letter]
    for mb, kb, n in SIZES[:4]:
        a, op = draw_sparse(kind, mb, kb, "Bsr", index=np.int32), choose(N, T)
        alpha, beta = factor(kind), factor(kind)
        handle.vary()
        matrix = a.nnz, handle.scalar(kind, alpha), a.old_descriptor(), *a.arrays, a.block[0]
        old, initial = old_result(kind, beta, a.m, n)
        b, c = (
            Dense(kind, kind.draw(*stored_for(op, a.n, n)), COLUMN_ORDER),
            Dense(kind, initial, COLUMN_ORDER),
        )
        handle(f"{letter}bsrmm", a.direction, N, op, mb, n, kb, *matrix, *b, handle.scalar(kind, beta), *c)
        c.expect(alpha * (a.dense @ operated(op, b.values)) + beta * old)
        x, y = array(kind, kind.draw(a.n)), array(kind, initial[:, 0])
        handle(f"{letter}bsrmv", a.direction, N, mb, kb, *matrix, x, handle.scalar(kind, beta), y)
        y.expect(alpha * (a.dense @ x.values) + beta * old[:, 0])


def vectors(name):
    handle, kind = Handle(), KINDS[name]
    compute = kind if name in "SDCZ" else C if kind.is_complex else S
    for size, nnz in [(1, 1), (9, 4), (5, 0), (700, 300)] + [(5000, 4500)] * (name == "D"):
        places, index, base = np.sort(random.permutation(size)[:nnz]), choose(*INDEX_TYPES), choose(0, 1)
        xs, ys, indices = kind.draw(nnz), kind.draw(size), Indices(places + base, index)

        def fresh(xs=xs, ys=ys, indices=indices, ending=(INDEX_TYPES[index], base, kind.code)):
            x = array(kind, xs)
            return x, library.new("CreateSpVec", len(ys), len(xs), indices, x, *ending), Dense(kind, ys)

        def changed(dense, new, places=places):
            dense = dense.copy()
            dense[places] = new
            return dense

        handle.vary()
        alpha, beta = compute.draw(1)[0], factor(compute)
        scalars = handle.scalar(compute, alpha), handle.scalar(compute, beta)
        x, sparse, y = fresh()
        op, result = H if kind.is_complex and choose(0, 1) else N, handle.scalar(compute, np.nan)
        handle.run("SpVV", op, sparse, y, result, compute.code)
        assert_close(value_of(result), (xs.conj() if op == H else xs) @ ys[places], compute.tolerance)
        handle("Axpby", scalars[0], sparse, scalars[1], y)
        y.expect(changed(beta * ys, beta * ys[places] + alpha * xs))
        x, sparse, y = fresh()
        handle("Rot", *scalars, sparse, y)
        x.expect(alpha * xs + beta * ys[places])
        y.expect(changed(ys, alpha * ys[places] - beta * xs))
        x, sparse, y = fresh()
        handle("Gather", y, sparse)
        x.expect(ys[places], 0)
        x, sparse, y = fresh()
        handle("Scatter", sparse, y)
        y.expect(changed(ys, xs), 0)
        if IS_11 and name in "SDCZ":
            indices, (x, _, y) = Indices(places + base), fresh()
            handle(f"{name}axpyi", nnz, scalars[0], x, indices, y.memory, base)
            y.expect(changed(ys, ys[places] + alpha * xs))
            handle(f"{name}sctr", nnz, x, indices, y.memory, base)
            y.expect(changed(ys, xs), 0)
            handle(f"{name}gthr", nnz, source := array(kind, ys), x, indices, base)
            x.expect(source.values[places], 0)


def step(handle, name, *arguments, buffers=1):
    """A step of SpGEMM, which is first called for the sizes of its buffers."""
    sizes = [c_size_t() for _ in range(buffers)]
    handle(name, *arguments, *(each for size in sizes for each in (byref(size), None)))
    workspaces = [Workspace(size.value) for size in sizes]
    handle(
        name, *arguments, *(each for pair in zip(map(byref, sizes), workspaces, strict=True) for each in pair)
    )
    for workspace in workspaces:
        workspace.check()
    return workspaces


def draw_factors(kind, m, k, n, density=None):
    layout = {"index": np.int32 if IS_11 else choose(*INDEX_TYPES), "base": choose(0, 1)}
    a, b = (draw_sparse(kind, *shape, density=density, **layout) for shape in [(m, k), (k, n)])
    return a, b, a.mask.astype(int) @ b.mask > 0, layout


def spgemm(name):
    handle, kind = Handle(), KINDS[name]
    for m, k, n, density in [(*size, None) for size in SIZES] + [(25, 30, 20, 0.35)]:
        a, b, mask, layout = draw_factors(kind, m, k, n, density)
        alpha, beta = kind.draw(1)[0], factor(kind)
        old, initial = old_result(kind, beta, m, n)
        c = Result(Sparse(kind, alpha * (a.dense @ b.dense) + beta * old, mask, **layout))
        handle.vary()
        descriptor, algorithm = library.new("SpGEMM_createDescr"), 0 if IS_11 else choose(0, 4)
        scalars = handle.scalar(kind, alpha), handle.scalar(kind, beta)
        arguments = N, N, scalars[0], a, b, scalars[1], c, kind.code, algorithm, descriptor
        kept = step(handle, "SpGEMM_workEstimation", *arguments)
        if algorithm:
            count, size2, size3, fraction = c_int64(), c_size_t(), c_size_t(), c_float(0.2)
            library.SpGEMM_getNumProducts(descriptor, byref(count))
            assert count.value == (a.mask.astype(int) @ b.mask).sum()
            handle("SpGEMM_estimateMemory", *arguments, fraction, byref(size3), None, None)
            handle(
                "SpGEMM_estimateMemory",
                *arguments,
                fraction,
                byref(size3),
                Workspace(size3.value),
                byref(size2),
            )
            kept.append(Workspace(size2.value))
            handle("SpGEMM_compute", *arguments, byref(size2), kept[-1])
        else:
            kept += step(handle, "SpGEMM_compute", *arguments)
        c.check_size()
        c.allocate(initial[mask])
        handle("SpGEMM_copy", *arguments)
        c.check()
        library.SpGEMM_destroyDescr(descriptor)


def spgemm_onto_other_places(letter):
    """NVIDIA's wants C to have the product's pattern, but torch.addmm passes any."""
    handle, kind = Handle(), KINDS[letter]
    for mode, (m, k, n) in itertools.product((HOST, DEVICE), [(9, 4, 8), (5, 0, 6)]):
        a, b, mask, layout = draw_factors(kind, m, k, n, 0.3)
        old, (alpha, beta) = draw_sparse(kind, m, n, density=0.4, **layout), kind.draw(2)
        c = Result(Sparse(kind, alpha * (a.dense @ b.dense) + beta * old.dense, mask | old.mask, **layout))
        c._as_parameter_, descriptor = old._as_parameter_, library.new("SpGEMM_createDescr")
        handle.vary(mode)
        scalars = handle.scalar(kind, alpha), handle.scalar(kind, beta)
        arguments = N, N, scalars[0], a, b, scalars[1], c, kind.code, 0, descriptor
        kept = step(handle, "SpGEMM_workEstimation", *arguments) + step(handle, "SpGEMM_compute", *arguments)
        c.check_size()
        old.values.write(kind.encode(blank(kind, old.nnz)))
        c.allocate()
        handle("SpGEMM_copy", *arguments)
        c.check(), kept[-1].check()


def spgemm_onto_nothing(letter):
    """torch.addmm passes an empty C with its beta, and then new memory for the values."""
    handle, kind = Handle(), KINDS[letter]
    a, b, mask, layout = draw_factors(kind, 9, 4, 8, 0.3)
    c, descriptor = Result(Sparse(kind, a.dense @ b.dense, mask, **layout)), library.new("SpGEMM_createDescr")
    c.outer.write(np.append(np.full(10, layout["base"]), Indices.MARKERS).astype(layout["index"]))
    arguments = N, N, handle.scalar(kind, 1), a, b, handle.scalar(kind, 2), c, kind.code, 0, descriptor
    kept = step(handle, "SpGEMM_workEstimation", *arguments) + step(handle, "SpGEMM_compute", *arguments)
    c.allocate()
    handle("SpGEMM_copy", *arguments)
    c.check(), kept[-1].check()


def spgemm_reuse(letter):
    handle, kind = Handle(), KINDS[letter]
    a, b, mask, layout = draw_factors(kind, 9, 7, 8, 0.3)
    c, descriptor = Result(Sparse(kind, a.dense @ b.dense, mask, **layout)), library.new("SpGEMM_createDescr")
    arguments = N, N, a, b, c, 0, descriptor
    passing = step(handle, "SpGEMMreuse_workEstimation", *arguments)
    *more, fourth = step(handle, "SpGEMMreuse_nnz", *arguments, buffers=3)
    c.check_size()
    c.allocate()
    [fifth] = step(handle, "SpGEMMreuse_copy", *arguments)
    for workspace in passing + more:
        workspace.write(workspace.initial)
    for values in (a.dense, kind.draw(9, 7) * a.mask):
        a.values.write(kind.encode(a.entries_of(values)))
        one, zero = handle.scalar(kind, 1), handle.scalar(kind, 0)
        handle("SpGEMMreuse_compute", N, N, one, a, b, zero, c, kind.code, 0, descriptor)
        c.expected = Sparse(kind, values @ b.dense, mask, **layout)
        c.check()
    fourth.check(), fifth.check()


def csrgeam2(letter):
    handle, kind = Handle(), KINDS[letter]
    for m, n, _ in SIZES:
        a, b = (draw_sparse(kind, m, n, index=np.int32) for _ in range(2))
        alpha, beta = factor(kind), factor(kind)
        expected = Sparse(kind, alpha * a.dense + beta * b.dense, a.mask | b.mask, index=np.int32)
        c, result = Result(expected).allocate(), expected.old_descriptor()
        handle.vary()
        first, second = ((x.old_descriptor(), x.nnz) for x in (a, b))
        arguments = (
            m,
            n,
            handle.scalar(kind, alpha),
            *first,
            *a.arrays,
            handle.scalar(kind, beta),
            *second,
            *b.arrays,
        )
        workspace = handle.workspace(
            f"{letter}csrgeam2_bufferSizeExt", *arguments, result, None, c.outer, None
        )
        total = handle.by_mode(np.array([-1, -1], np.int32))
        patterns = *first, a.outer, a.inner, *second, b.outer, b.inner
        handle("Xcsrgeam2Nnz", m, n, *patterns, result, c.outer, total, workspace)
        assert list(total.read() if handle.mode == DEVICE else total) == [expected.nnz, -1]
        c.outer.expect(expected.outer.initial[:-2])
        handle(f"{letter}csrgeam2", *arguments, result, c.values, c.outer, c.inner, workspace)
        c.check(), workspace.check()


def in_a_graph(name):
    """The graph reads its scalars and operands anew at each launch."""
    handle, kind = Handle(), KINDS[name]
    handle.vary(DEVICE)
    a = draw_sparse(kind, 6, 6, density=0.5)
    x, y, z = (Dense(kind, kind.draw(6, 3)) for _ in range(3))
    alpha, zero = handle.scalar(S, 0), handle.scalar(S, 0)
    calls = [(N, N, alpha, a, x, zero, y, S.code, 0), (T, N, alpha, a, y, zero, z, S.code, 0)]
    workspaces = [handle.workspace("SpMM_bufferSize", *call) for call in calls]
    with captured(handle.stream) as launch:
        for call, workspace in zip(calls, workspaces, strict=True):
            handle("SpMM", *call, workspace)
    z.expect(z.values, 0)
    for value in (2, -0.5):
        alpha.write(S.encode([value]))
        launch()
        z.expect(value**2 * a.dense.T @ a.dense @ x.values, 2 * F16.tolerance if kind is F16 else None)


CHECKS = {
    spmv: [*MIXTURES, *ONLY_FOR_SPMV],
    spmm: [*MIXTURES],
    batched_spmm: ["S", "Z", "f16"],
    sddmm: [*"SDCZ", "f16", "f16_f32"],
    beyond_the_manual: [] if IS_11 else "SZ",
    bsrmm: "SDCZ",
    vectors: [*"SDCZ", "f16", "bf16", "c16"],
    spgemm: [*"SDCZ", "f16", "bf16", "c16"],
    spgemm_onto_other_places: ["S", "Z", "f16"],
    spgemm_onto_nothing: "SZ",
    spgemm_reuse: "SZ",
    csrgeam2: "SDCZ",
    in_a_graph: ["S", "f16"],
}
