"""cuSPARSE's descriptors, conversions and sorts, and its answers to mistakes."""

from ctypes import Structure, byref, c_double, c_float, c_int, c_int64, c_size_t, c_void_p

import numpy as np
from cusparse import (
    COLUMN_ORDER,
    INSUFFICIENT_RESOURCES,
    INVALID_VALUE,
    IS_11,
    KINDS,
    MATRIX_TYPE_NOT_SUPPORTED,
    NOT_SUPPORTED,
    ROW_ORDER,
    Dense,
    Handle,
    Indices,
    Result,
    Sparse,
    Workspace,
    blank,
    draw_sparse,
    library,
    offsets_of,
    value_of,
)
from operands import D, N, S, choose, random

SHAPES = [(1, 1), (6, 9), (4, 70), (40, 3), (0, 4), (4, 0)]
# The last needs merges of uneven runs.
ENTRIES = {"few": [(1, 1, 1), (5, 7, 0), (9, 6, 40)], "many": [(3, 900, 513), (200, 50, 2700)]}


def ask(name, descriptor, *kinds):
    results = [kind() for kind in kinds]
    library.call(name, descriptor, *map(byref, results))
    return [result.value for result in results]


def descriptors(_):
    handle = Handle()
    assert ask("GetStream", handle, c_void_p) == [handle.stream.value]
    handle.vary(1)
    assert ask("GetPointerMode", handle, c_int) == [1]
    assert ask("GetVersion", handle, c_int)[0] // 1000 == (11 if IS_11 else 12)
    library.Destroy(handle)
    old = library.new("CreateMatDescr")
    for name, value in {"Type": 3, "FillMode": 1, "DiagType": 1, "IndexBase": 1}.items():
        assert library.status(f"GetMat{name}", old) == 0
        library.call(f"SetMat{name}", old, value)
        assert library.status(f"GetMat{name}", old) == value
    if IS_11:
        library.CopyMatDescr(copy := library.new("CreateMatDescr"), old)
        assert library.status("GetMatType", copy) == 3
    library.DestroyMatDescr(old)
    for const in [""] if IS_11 else ["", "Const"]:
        for code, form in enumerate(["Csr", "Csc", "Coo"], 1):
            types = [3] if form == "Coo" else [3, 3]
            given = [5, 7, 9, 256, 512, 768, *types, 1, D.code]
            a = library.new(f"Create{const}{form}", *given)
            kinds = [c_int64] * 3 + [c_void_p] * 3 + [c_int] * (len(types) + 2)
            assert ask(f"{const}{form}Get", a, *kinds) == given
            assert ask("SpMatGetSize", a, *kinds[:3]) == [5, 7, 9]
            assert [ask(f"SpMatGet{name}", a, c_int) for name in ("Format", "IndexBase", "StridedBatch")] == [
                [code],
                [1],
                [1],
            ]
            library.SpMatSetValues(a, 1024)
            assert ask(f"{const}SpMatGetValues", a, c_void_p) == [1024]
            library.SpMatSetAttribute(a, 1, byref(c_int(1)), 4)
            for attribute in (0, 1):
                library.SpMatGetAttribute(a, attribute, byref(value := c_int(9)), 4)
                assert value.value == attribute
            library.DestroySpMat(a)
        others = {
            "SpVec": ([9, 4, 256, 512, 2, 1, D.code], [c_int64] * 2 + [c_void_p] * 2 + [c_int] * 3),
            "DnVec": ([9, 256, D.code], [c_int64, c_void_p, c_int]),
            "DnMat": ([5, 7, 8, 256, D.code, ROW_ORDER], [c_int64] * 3 + [c_void_p] + [c_int] * 2),
        }
        for name, (given, kinds) in others.items():
            each = library.new(f"Create{const}{name}", *given)
            assert ask(f"{const}{name}Get", each, *kinds) == given
            library.call(f"{name}SetValues", each, 1024)
            assert ask(f"{const}{name}GetValues", each, c_void_p) == [1024]
            if name == "SpVec":
                assert ask("SpVecGetIndexBase", each, c_int) == [1]
            if name == "DnMat":
                library.DnMatSetStridedBatch(each, 3, 48)
                assert ask("DnMatGetStridedBatch", each, c_int, c_int64) == [3, 48]
            library.call(f"Destroy{name}", each)


def mistakes(_):
    handle, unused, size = Handle(), byref(c_void_p()), byref(c_size_t())
    a, one = draw_sparse(S, 4, 5, density=0.5, index=np.int32), handle.scalar(S, 1)
    x, y, long = (Dense(S, S.draw(n)) for n in (5, 4, 6))
    library.CreateCsr(unused, -1, 5, 0, *[None] * 3, 2, 2, 0, S.code, expect=INVALID_VALUE)
    library.CreateDnMat(unused, 4, 5, 3, x.memory, S.code, COLUMN_ORDER, expect=INVALID_VALUE)
    library.CooSetPointers(a, *a.arrays, expect=INVALID_VALUE)
    handle("SpMV_bufferSize", N, one, a, long, one, y, S.code, 0, size, expect=INVALID_VALUE)
    handle("SpMV_bufferSize", N, one, a, x, one, long, S.code, 0, size, expect=INVALID_VALUE)
    handle("SpMV_bufferSize", N, one, None, x, one, y, S.code, 0, size, expect=INVALID_VALUE)
    handle("SpMV_bufferSize", N, one, a, x, one, y, D.code, 0, size, expect=NOT_SUPPORTED)
    handle("Xcsrsort", 4, 5, a.nnz, a.old_descriptor(), a.outer, a.inner, a.inner, None, expect=INVALID_VALUE)
    symmetric = a.old_descriptor()
    library.SetMatType(symmetric, 1)
    arguments = 0, N, 2, 2, 1, one, symmetric, *a.arrays, 2, x.memory, one, y.memory
    handle("Sbsrmv", *arguments, expect=MATRIX_TYPE_NOT_SUPPORTED)
    y.expect(y.values, 0)
    b = draw_sparse(S, 5, 3, density=0.5, index=np.int32, base=a.base)
    c = Result(draw_sparse(S, 4, 3, index=np.int32, base=a.base))
    arguments = N, N, one, a, b, one, c, S.code, 0, library.new("SpGEMM_createDescr")
    handle("SpGEMM_copy", *arguments, expect=INVALID_VALUE)
    handle(
        "SpGEMM_workEstimation", *arguments, byref(c_size_t(1)), Workspace(1), expect=INSUFFICIENT_RESOURCES
    )


def offsets(_):
    handle = Handle()
    for m, _, nnz in [*ENTRIES["few"], (700, 1, 300)]:
        rows, base = np.sort(random.integers(m, size=nnz)), choose(0, 1)
        compressed, expanded = Indices.blank(m + 1), Indices.blank(nnz)
        handle("Xcoo2csr", source := Indices(rows + base), nnz, m, compressed, base)
        compressed.expect(offsets_of(rows, m) + base)
        handle("Xcsr2coo", compressed, nnz, m, expanded, base)
        expanded.expect(source.initial[:-2])
        handle("CreateIdentityPermutation", nnz, expanded)
        expanded.expect(np.arange(nnz))


def sorts(amount):
    """Some places occur twice, and the permutation shows that they keep their order."""
    handle = Handle()
    for m, n, nnz in ENTRIES[amount]:
        rows, columns, given = (
            random.integers(m, size=nnz),
            random.integers(n, size=nnz),
            random.permutation(nnz),
        )
        name, keys = choose(("XcoosortByRow", (columns, rows)), ("XcoosortByColumn", (rows, columns)))
        arrays = [Indices(each) for each in (rows, columns, given)]
        workspace = handle.workspace("Xcoosort_bufferSizeExt", m, n, nnz, *arrays[:2])
        handle(name, m, n, nnz, *arrays, workspace)
        for each in arrays:
            each.expect(each.initial[np.lexsort(keys)])
        workspace.check()

        name, shape = choose(("Xcsrsort", (m, n)), ("Xcscsort", (n, m)))
        rows, base, descriptor = np.sort(rows), choose(0, 1), library.new("CreateMatDescr")
        library.SetMatIndexBase(descriptor, base)
        outer, inner, permutation = (
            Indices(each) for each in (offsets_of(rows, m) + base, columns + base, given)
        )
        workspace = handle.workspace(f"{name}_bufferSizeExt", *shape, nnz, outer, inner)
        handle(name, *shape, nnz, descriptor, outer, inner, permutation, workspace)
        for each in (inner, permutation):
            each.expect(each.initial[np.lexsort((columns, rows))])
        workspace.check()


def csr2csc(name):
    handle, kind = Handle(), KINDS[name]
    for m, n in SHAPES + [(45, 30)] * (name == "D"):
        a, is_numeric = (
            draw_sparse(kind, m, n, index=np.int32, density=0.9 if m == 45 else None),
            choose(1, 1, 0),
        )
        values = a.dense if is_numeric else blank(kind, m, n)
        c = Result(Sparse(kind, values, a.mask, "Csc", np.int32, a.base)).allocate()
        handle.run(
            "Csr2cscEx2", m, n, a.nnz, *a.arrays, c.values, c.outer, c.inner, kind.code, is_numeric, a.base, 1
        )
        c.check(0)


def dense(name):
    handle, kind = Handle(), KINDS[name]
    for form in ["Csr", "Csc", "Coo"]:
        for m, n in SHAPES + [(600, 35)] * ((name, form) == ("D", "Csr")):
            drawn = draw_sparse(kind, m, n, density=0.05 if m == 600 else None).dense
            a, full = Sparse(kind, drawn, drawn != 0, form), Dense(kind, blank(kind, m, n))
            handle.run("SparseToDense", a, full, 0)
            full.expect(drawn, 0)
            result = Result(a)
            workspace = handle.workspace("DenseToSparse_bufferSize", full, result, 0)
            handle("DenseToSparse_analysis", full, result, 0, workspace)
            result.check_size()
            handle("DenseToSparse_convert", full, result.allocate(), 0, workspace)
            result.check(0), workspace.check()


def older_dense(letter):
    handle, kind = Handle(), KINDS[letter]
    for direction, form in enumerate(["Csr", "Csc"]):
        for m, n in SHAPES[:4]:
            a = draw_sparse(kind, m, n, form, index=np.int32)
            full, counts = Dense(kind, a.dense, COLUMN_ORDER), Indices.blank(a.lines)
            handle.vary()
            total, descriptor = handle.by_mode(np.array([-1], np.int32)), a.old_descriptor()
            handle(f"{letter}nnz", direction, m, n, descriptor, *full, counts, total)
            counts.expect(a.mask.sum(1 - direction))
            assert value_of(total) == a.nnz
            if IS_11:
                c, back = Result(a).allocate(), Dense(kind, blank(kind, m, n), COLUMN_ORDER)
                arrays = c.values, *((c.inner, c.outer) if direction else (c.outer, c.inner))
                handle(f"{letter}dense2{form.lower()}", m, n, descriptor, *full, counts, *arrays)
                c.check(0)
                handle(f"{letter}{form.lower()}2dense", m, n, descriptor, *arrays, *back)
                back.expect(a.dense, 0)


def many_rows(letter):
    """So many that each block of a prefix sum takes more than its least share."""
    handle, kind, m = Handle(), KINDS[letter], 270_001
    values = kind.draw(m, 1) * (random.random((m, 1)) < 0.5)
    a = Sparse(kind, values, values != 0)
    full, result = Dense(kind, values, COLUMN_ORDER), Result(a)
    workspace = handle.workspace("DenseToSparse_bufferSize", full, result, 0)
    handle("DenseToSparse_analysis", full, result, 0, workspace)
    result.check_size()
    handle("DenseToSparse_convert", full, result.allocate(), 0, workspace)
    result.check(0), workspace.check()


def by_value(kind, number):
    real = c_float if kind.real is S else c_double
    pair = type("Complex", (Structure,), {"_fields_": [("x", real), ("y", real)]})
    return pair(number, 0) if kind.is_complex else real(number)


def compress(letter):
    handle, kind = Handle(), KINDS[letter]
    for m, n in SHAPES[:4]:
        values, tolerance = kind.draw(m, n) * (random.random((m, n)) < 0.7), choose(0, 0.5)
        a = Sparse(kind, values, random.random((m, n)) < 0.7, index=np.int32)
        c = Result(Sparse(kind, values, abs(a.dense) > tolerance, index=np.int32, base=a.base)).allocate()
        handle.vary()
        total, descriptor, counts = (
            handle.by_mode(np.array([-1], np.int32)),
            a.old_descriptor(),
            Indices.blank(m),
        )
        handle(
            f"{letter}nnz_compress",
            m,
            descriptor,
            a.values,
            a.outer,
            counts,
            total,
            by_value(kind, tolerance),
        )
        counts.expect(c.expected.mask.sum(1))
        assert value_of(total) == c.expected.nnz
        arrays = a.values, a.inner, a.outer, a.nnz, counts, c.values, c.inner, c.outer
        handle(f"{letter}csr2csr_compress", m, n, descriptor, *arrays, by_value(kind, tolerance))
        c.check(0)


CHECKS = {
    descriptors: [""],
    mistakes: [""],
    offsets: [""],
    sorts: [*ENTRIES],
    csr2csc: [*"SDCZ", "f16", "i8"],
    dense: [*"SDCZ", "f16", "bf16", "c16", "i8"],
    many_rows: "D",
    older_dense: "SDCZ",
    compress: "SDCZ",
}
