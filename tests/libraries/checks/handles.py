"""cuBLAS's handles: settings, streams, graphs, workspaces, transfers and mistakes."""

import threading
from ctypes import byref, c_char_p, c_int, c_void_p

import numpy as np
from cublas import DEVICE, INVALID_VALUE, Handle, library
from gpu import RELEASE, Buffer, captured, cu, new_stream
from operands import LOWER, N, S, assert_close, matrix, vector

NOT_INITIALIZED = 1
ONE, ZERO = S.encode([1]), S.encode([0])


def settings(_):
    blas, value, stream = Handle(), c_int(-1), c_void_p()
    for name, good in {"PointerMode_v2": 1, "MathMode": 3, "AtomicsMode": 1, "SmCountTarget": 1}.items():
        library.call(f"Get{name}", blas, byref(value))
        assert value.value == 0
        library.call(f"Set{name}", blas, good)
        library.call(f"Set{name}", blas, -1, expect=INVALID_VALUE)
        library.call(f"Get{name}", blas, byref(value))
        assert value.value == good
    library.SetStream_v2(blas, chosen := new_stream())
    library.GetStream_v2(blas, byref(stream))
    assert stream.value == chosen.value
    library.GetVersion_v2(blas, byref(value))
    assert value.value // 10000 == RELEASE
    library.library.cublasGetStatusName.restype = c_char_p
    assert library.library.cublasGetStatusName(INVALID_VALUE) == b"CUBLAS_STATUS_INVALID_VALUE"
    library.Destroy_v2(blas)


def in_a_graph(memory):
    """Host scalars are taken when the graph is captured, and device scalars when it runs."""
    blas, stream, workspace = Handle(), new_stream(), Buffer(np.zeros(1 << 22, np.uint8))
    a, c, x = matrix(S, S.draw(40, 40)), matrix(S, np.zeros((40, 40))), vector(S, S.draw(9000), 1)
    alpha, late, total = S.encode([2]), Buffer(ZERO), Buffer(ZERO)
    library.SetStream_v2(blas, stream)
    if memory == "workspace":
        library.SetWorkspace_v2(blas, workspace, 1 << 22)
    with captured(stream) as launch:
        blas("Sgemm_v2", N, N, 40, 40, 40, alpha, *a, *a, ONE, *c)
        library.SetPointerMode_v2(blas, DEVICE)
        blas("Sscal_v2", 9000, late, *x)
        blas("Sasum_v2", 9000, *x, total)
    alpha[0] = 100
    late.write(S.encode([3]))
    c.expect(c.values)
    launch(), launch()
    c.expect(4 * a.values @ a.values)
    assert_close(total.read(), [9 * np.abs(x.values).sum()], S.tolerance)


def in_a_new_thread(_):
    """The thread has no context."""
    blas, x = Handle(), vector(S, S.draw(5), 1)
    thread = threading.Thread(target=blas, args=("Sscal_v2", 5, S.encode([2]), *x))
    thread.start(), thread.join()
    x.expect(2 * x.values)


def unread_operands(_):
    blas, c = Handle(), matrix(S, S.draw(5, 5))
    poison = matrix(S, np.full((5, 5), np.nan))
    blas("Sgemm_v2", N, N, 5, 5, 5, ZERO, *poison, *poison, S.encode([2]), *c)
    c.expect(2 * c.values)
    blas("Sgeam", N, N, 5, 5, ZERO, None, 5, ZERO, None, 5, *poison)
    poison.expect(np.zeros((5, 5)))
    blas("Strsm_v2", 0, LOWER, N, 0, 5, 5, ZERO, *matrix(S, np.full((5, 5), np.nan)), *c)
    c.expect(np.zeros((5, 5)))


def transfers(ending):
    stream = [new_stream()] if ending else []
    values = S.encode(S.draw(6, 4))
    x, a, back = vector(S, np.zeros(12), 3), matrix(S, np.zeros((3, 6))), np.zeros((6, 4), np.float32)
    library.call(f"SetVector{ending}", 12, 4, values, 2, *x, *stream)
    library.call(f"SetMatrix{ending}", 3, 6, 4, values, 4, *a, *stream)
    x.expect(values.ravel()[::2], 0), a.expect(values[:, :3].T, 0)
    library.call(f"GetMatrix{ending}", 3, 6, 4, *a, back, 4, *stream)
    library.call(f"GetVector{ending}", 6, 4, *x, back.ravel()[3:], 4, *stream)
    cu.CtxSynchronize()
    np.testing.assert_array_equal(back, np.column_stack([values[:, :3], values.ravel()[:12:2]]))


def mistakes(name):
    blas, a = Handle(), matrix(S, S.draw(4, 4))
    routine, *arguments = {
        "negative": ["Sgemm_v2", N, N, -1, 4, 4, ONE, *a, *a, ONE, *a],
        "leading": ["Sgemm_v2", N, N, 4, 4, 4, ONE, a, 3, *a, ONE, *a],
        "operation": ["Sgemm_v2", 7, N, 4, 4, 4, ONE, *a, *a, ONE, *a],
        "scalar": ["Sgemm_v2", N, N, 4, 4, 4, None, *a, *a, ONE, *a],
        "batches": ["SgemmStridedBatched", N, N, 4, 4, 4, ONE, *a, 0, *a, 0, ONE, *a, 0, -1],
        "increment": ["Sgemv_v2", N, 4, 4, ONE, *a, a, 0, ONE, a, 1],
        "fill": ["Strsm_v2", 0, 5, N, 0, 4, 4, ONE, *a, *a],
    }[name]
    blas(routine, *arguments, expect=INVALID_VALUE)
    library.call(routine, None, *arguments, expect=NOT_INITIALIZED)
    a.expect(a.values, 0)


CHECKS = {
    **dict.fromkeys([settings, in_a_new_thread, unread_operands], ("",)),
    in_a_graph: ["workspace", "pool"],
    transfers: ["", "Async"],
    mistakes: ["negative", "leading", "operation", "scalar", "batches", "increment", "fill"],
}
