"""CuPy's `random`, compared with SciPy's distributions."""

import cupy as cp
import numpy as np
from cupy_backends.cuda.libs import curand
from scipy import stats

COUNT = 5001


def assert_follows(sample, distribution):
    assert stats.kstest(sample.get(), distribution.cdf).pvalue > 1e-4


# What NVIDIA's library gives, as in checks/random_numbers.py.
cp.random.seed(0)
np.testing.assert_allclose(cp.random.rand(3).get(), [0.43845084, 0.4603647, 0.25021471], atol=5.1e-9)

for method in ("XORWOW", "MRG32K3A", "PHILOX4_32_10"):
    state = cp.random.RandomState(15, getattr(curand, f"CURAND_RNG_PSEUDO_{method}"))
    assert_follows(state.random_sample(COUNT), stats.uniform)
    assert_follows(state.standard_normal(COUNT, np.float32), stats.norm)
    state.seed(3)
    first = state.random_sample(7).get()
    state.seed(3)
    assert (state.random_sample(7).get() == first).all()

assert_follows(cp.random.normal(2, 3, COUNT), stats.norm(2, 3))
assert_follows(cp.random.lognormal(0, 0.5, COUNT), stats.lognorm(0.5))
assert stats.chisquare(np.bincount(cp.random.randint(0, 10, COUNT).get(), minlength=10)).pvalue > 1e-4
# The newer interface has kernels of its own, on curand_kernel.h.
assert_follows(cp.random.default_rng(15).random(COUNT), stats.uniform)
