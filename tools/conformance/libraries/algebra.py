"""cuBLAS, cuBLASLt, cuSOLVER and cuSPARSE. NumPy keeps rows together and they columns, hence each `.T`."""

from ctypes import byref, c_int, c_size_t

import numpy as np

from redwarp.tools.conformance.libraries.operands import (
    DATA_TYPES,
    Array,
    Buffer,
    blank,
    drawn,
    expect,
    opened,
)

ONE, ZERO = np.ones(1, np.float32), np.zeros(1, np.float32)
M, N, K = 72, 40, 56
PLAIN, TRANSPOSED, LOWER, WITH_VECTORS = 0, 1, 0, 1
COMPUTE_32F, ANY_ALGORITHM = 68, -1
EPILOGUE, BIAS_POINTER, RELU_WITH_BIAS = 7, 8, 6
INDEX_32, COLUMN_ORDER = 2, 1
F32 = DATA_TYPES[np.float32]


def gemv() -> None:
    blas, a, x, y = opened("cublas"), drawn(M, K), drawn(K), blank(np.float32, M)
    matrix, vector = Buffer(a.T.astype(np.float32)), Buffer(x.astype(np.float32))
    blas.Sgemv_v2(blas.get("Create_v2"), PLAIN, M, K, ONE, matrix, M, vector, 1, ZERO, y, 1)
    expect(y.read(), a @ x)


def gemm(kind: type) -> None:
    blas, a, b, c, code = opened("cublas"), drawn(M, K), drawn(K, N), blank(kind, N, M), DATA_TYPES[kind]
    factors = Buffer(a.astype(kind)), code, K, Buffer(b.T.astype(kind)), code, K
    handle, result = blas.get("Create_v2"), (c, code, M)
    blas.GemmEx(handle, TRANSPOSED, PLAIN, M, N, K, ONE, *factors, ZERO, *result, COMPUTE_32F, ANY_ALGORITHM)
    expect(c.read().T, a @ b)


def matmul_with_epilogue() -> None:
    lt, a, b, bias = opened("cublasLt"), drawn(M, K), drawn(K, N), drawn(M)

    def described(values: Array) -> tuple[Buffer, int]:
        layout = lt.get("MatrixLayoutCreate", DATA_TYPES[np.float16], *values.shape, len(values))
        return Buffer(values.T.astype(np.float16)), layout

    how, addends = lt.get("MatmulDescCreate", COMPUTE_32F, F32), Buffer(bias.astype(np.float16))
    lt.MatmulDescSetAttribute(how, EPILOGUE, byref(c_int(RELU_WITH_BIAS)), 4)
    lt.MatmulDescSetAttribute(how, BIAS_POINTER, byref(c_size_t(addends.address)), 8)
    factors, c = (*described(a), *described(b)), described(np.full((M, N), np.nan))
    lt.Matmul(lt.get("Create"), how, ONE, *factors, ZERO, *c, *c, None, None, 0, None)
    expect(c[0].read().T, np.maximum(a @ b + bias[:, None], 0))


def linear_system() -> None:
    solver, a, b, size = opened("cusolver"), drawn(N, N) + 4 * np.eye(N)[::-1], drawn(N, 3), c_int()
    handle, factors, x = solver.get("DnCreate"), Buffer(a.T), Buffer(b.T)
    pivots, info = Buffer(np.zeros(N, np.int32)), Buffer(np.ones(1, np.int32))
    solver.DnDgetrf_bufferSize(handle, N, N, factors, N, byref(size))
    work = blank(np.float64, size.value)
    solver.DnDgetrf(handle, N, N, factors, N, work, pivots, info)
    solver.DnDgetrs(handle, PLAIN, N, 3, factors, N, pivots, x, N, info)
    expect(info.read(), np.zeros(1))
    expect(x.read().T, np.linalg.solve(a, b))


def eigenproblem() -> None:
    solver, a, size = opened("cusolver"), drawn(N, N) + drawn(N, N).T, c_int()
    vectors, values, info = Buffer(a.astype(np.float32)), blank(np.float32, N), Buffer(np.ones(1, np.int32))
    problem = solver.get("DnCreate"), WITH_VECTORS, LOWER, N, vectors, N, values
    solver.DnSsyevd_bufferSize(*problem, byref(size))
    work = blank(np.float32, size.value)
    solver.DnSsyevd(*problem, work, size, info)
    expect(info.read(), np.zeros(1))
    expect(values.read(), np.linalg.eigvalsh(a))
    expect(vectors.read().T * values.read() @ vectors.read(), a)


def sparse_product(columns: int) -> None:
    """With a vector if `columns` is one."""
    sparse, a, b, size = opened("cusparse"), drawn(M, K), drawn(K, columns), c_size_t()
    a[np.abs(a) < 0.8] = 0
    rows, places = np.nonzero(a)
    indices = [Buffer(each.astype(np.int32)) for each in (np.searchsorted(rows, np.arange(M + 1)), places)]
    values, x = Buffer(a[rows, places].astype(np.float32)), Buffer(b.T.astype(np.float32))
    y = blank(np.float32, columns, M)
    matrix = sparse.get("CreateCsr", M, K, len(rows), *indices, values, INDEX_32, INDEX_32, 0, F32)
    if columns == 1:
        name, operations = "SpMV", [PLAIN]
        given, result = sparse.get("CreateDnVec", K, x, F32), sparse.get("CreateDnVec", M, y, F32)
    else:
        name, operations = "SpMM", [PLAIN, PLAIN]
        given, result = (
            sparse.get("CreateDnMat", length, columns, length, data, F32, COLUMN_ORDER)
            for length, data in ((K, x), (M, y))
        )
    arguments = sparse.get("Create"), *operations, ONE, matrix, given, ZERO, result, F32, 0
    sparse.call(f"{name}_bufferSize", *arguments, byref(size))
    work = Buffer(np.zeros(size.value, np.uint8))
    sparse.call(name, *arguments, work)
    expect(y.read().T, a @ b)
