"""CuPy's sparse matrices, compared with SciPy's. The argument names a job."""

import sys

import cupy as cp
import cupyx.scipy.sparse as gpu
import numpy as np
import scipy.sparse as cpu
from cupyx.scipy.sparse import linalg as gpu_linalg
from scipy.sparse import linalg as cpu_linalg

random = np.random.default_rng(6)


def draw(m, n, form="csr"):
    return cpu.random(m, n, 0.3, form, random_state=random)


def to_gpu(operand):
    return getattr(gpu, f"{operand.format}_matrix")(operand) if cpu.issparse(operand) else cp.asarray(operand)


def compare(function, *operands):
    """`function` takes CuPy's or SciPy's sparse package, and then the operands."""
    found, expected = function(gpu, *map(to_gpu, operands)).get(), function(cpu, *operands)
    if cpu.issparse(expected):
        assert (found.format, found.nnz) == (expected.format, expected.nnz)
        found, expected = found.toarray(), expected.toarray()
    np.testing.assert_allclose(found, expected, rtol=1e-11, atol=1e-13)


def arithmetic():
    for form in ("csr", "csc"):
        compare(lambda _, a, x: a @ x, draw(20, 13, form), random.random(13))
        compare(lambda _, a, b: a @ b, draw(20, 13, form), np.asfortranarray(random.random((13, 5))))
    compare(lambda _, a, b: a @ b, draw(20, 13), draw(13, 17))
    compare(lambda _, a, b: a - b, draw(20, 13), draw(20, 13))
    triangle = cpu.tril(draw(12, 12) + cpu.identity(12), format="csr")
    linalg = {gpu: gpu_linalg, cpu: cpu_linalg}
    compare(lambda sparse, a, b: linalg[sparse].spsolve_triangular(a, b), triangle, random.random((12, 3)))


def without_zeros(_, a):
    a.eliminate_zeros()
    return a


def conversions():
    compare(lambda _, a: a.tocsc(), draw(20, 13))
    compare(lambda _, a: a.tocoo(), draw(20, 13))
    compare(lambda _, a: a.tocsr(), draw(20, 13, "coo"))
    compare(lambda _, a: a.toarray(), draw(20, 13))
    compare(lambda sparse, a: sparse.csr_matrix(a), draw(20, 13).toarray())
    holed = draw(20, 13)
    holed.data[::3] = 0
    compare(without_zeros, holed)


{"arithmetic": arithmetic, "conversions": conversions}[sys.argv[1]]()
