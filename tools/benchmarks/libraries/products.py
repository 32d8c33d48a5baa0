"""Products against rocBLAS's, and convolutions against our own product of the same size."""

import functools
from collections.abc import Callable

import numpy as np

from redwarp.tools.benchmarks.libraries.comparison import Call, Comparison, drawn, upload
from redwarp.tools.cuda import Library

ONE, ZERO = np.ones(1, np.float32), np.zeros(1, np.float32)
TOLERANCES: dict[type, float] = {np.float16: 2e-3, np.float32: 1e-5}
OPERATIONS = {"cublas": {"N": 0, "T": 1}, "rocblas_": {"N": 111, "T": 112}}
TYPES: dict[str, dict[type, int]] = {
    "cublas": {np.float32: 0, np.float16: 2},
    "rocblas_": {np.float32: 151, np.float16: 150},
}
CUBLAS_COMPUTE_32F, CUBLAS_ANY_ALGORITHM = 68, -1
CUDNN_FLOAT, CUDNN_HALF, CUDNN_CROSS_CORRELATION = 0, 2, 1
# Each layout's number, and its order of axes.
LAYOUTS = {"NCHW": (0, (0, 1, 2, 3)), "NHWC": (1, (0, 2, 3, 1))}


@functools.cache
def opened(prefix: str) -> tuple[Library, int]:
    name, create = {
        "cublas": ("libcublas.so.13", "Create_v2"),
        "cudnn": ("libcudnn.so.9", "Create"),
        "rocblas_": ("librocblas.so.5", "create_handle"),
    }[prefix]
    library = Library(name, prefix)
    return library, library.get(create)


def gemv(operation: str, side: int, prefix: str) -> Call:
    library, handle = opened(prefix)
    a, x, y = drawn(np.float32, side, side), drawn(np.float32, side), upload(np.zeros(side, np.float32))
    name, flip = "Sgemv_v2" if prefix == "cublas" else "sgemv", OPERATIONS[prefix][operation]
    arguments = handle, flip, side, side, ONE, upload(a), side, upload(x), 1, ZERO, y, 1
    expected = x @ a if operation == "N" else a @ x
    return Call(functools.partial(library.call, name, *arguments), y, expected, TOLERANCES[np.float32])


def gemm(kind: type, operations: str, m: int, n: int, k: int, prefix: str) -> Call:
    library, handle = opened(prefix)
    a, b, code = drawn(kind, m, k), drawn(kind, k, n), TYPES[prefix][kind]
    # NumPy keeps rows together, and BLAS columns.
    stored = [x.T if operation == "N" else x for x, operation in zip((a, b), operations, strict=True)]
    factors = [part for x in stored for part in (upload(x), code, x.shape[1])]
    c = upload(np.zeros((n, m), kind))
    head = (
        handle,
        *(OPERATIONS[prefix][each] for each in operations),
        m,
        n,
        k,
        ONE,
        *factors,
        ZERO,
        c,
        code,
        m,
    )
    if prefix == "cublas":
        run = functools.partial(library.GemmEx, *head, CUBLAS_COMPUTE_32F, CUBLAS_ANY_ALGORITHM)
    else:
        run = functools.partial(library.gemm_ex, *head, c, code, m, TYPES[prefix][np.float32], 0, 0, 0)
    return Call(run, c, (a.astype(np.float32) @ b.astype(np.float32)).T.astype(kind), TOLERANCES[kind])


def convolution(layout: str, channels: int, side: int) -> Comparison:
    """Three by three, in f16, with as many filters as channels."""
    (library, handle), (number, order) = opened("cudnn"), LAYOUTS[layout]
    x, w = drawn(np.float16, 1, channels, side, side), drawn(np.float16, channels, channels, 3, 3)
    image, taps, how = (
        library.get(f"Create{kind}Descriptor") for kind in ("Tensor", "Filter", "Convolution")
    )
    library.SetTensor4dDescriptor(image, number, CUDNN_HALF, *x.shape)
    library.SetFilter4dDescriptor(taps, CUDNN_HALF, number, *w.shape)
    library.SetConvolution2dDescriptor(how, *[1] * 6, CUDNN_CROSS_CORRELATION, CUDNN_FLOAT)
    inputs, y = (
        (image, upload(x.transpose(order)), taps, upload(w.transpose(order))),
        upload(np.zeros_like(x)),
    )
    run = functools.partial(library.ConvolutionForward, handle, ONE, *inputs, how, 1, 0, 0, ZERO, image, y)
    padded = np.pad(x.astype(np.float32), [(0, 0), (0, 0), (1, 1), (1, 1)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), (2, 3))
    expected = np.einsum("nchwrs,kcrs->nkhw", windows, w.astype(np.float32), optimize=True).transpose(order)
    ours = Call(run, y, expected.astype(np.float16), TOLERANCES[np.float16])
    return Comparison(ours, gemm(np.float16, "TN", side * side, channels, 9 * channels, "cublas"))


def beside_rocblas(call: Callable[..., Call], *arguments: object) -> Callable[[], Comparison]:
    return lambda: Comparison(call(*arguments, "cublas"), call(*arguments, "rocblas_"))


CASES: dict[str, Callable[[], Comparison]] = {
    **{f"gemv f32 {how} 4096x4096": beside_rocblas(gemv, how, 4096) for how in "NT"},
    **{
        f"gemm {name} {how} {m}x{n}x{k}": beside_rocblas(gemm, kind, how, m, n, k)
        for name, kind, shapes in (
            ("f32", np.float32, [(1024, 768, 512), (500, 300, 250)]),
            ("f16", np.float16, [(1024, 1536, 1024), (500, 300, 250), (4096, 16, 1024)]),
        )
        for m, n, k in shapes
        for how in ("NN", "TN", "NT")
    },
    **{
        f"convolution f16 {layout} {channels}x{side}x{side}": functools.partial(
            convolution, layout, channels, side
        )
        for layout in LAYOUTS
        for channels, side in ((320, 64), (640, 32))
    },
}
