"""One group of CuPy's `linalg`, named by the argument, compared with NumPy's."""

import sys

import cupy as cp
import cupyx
import numpy as np
from cupyx import cusolver

random = np.random.default_rng(6)
cupyx.seterr(linalg="raise")


def draw(*shape):
    return random.standard_normal(shape)


def regular(*shape):
    return draw(*shape, shape[-1]) + 8 * np.roll(np.eye(shape[-1]), 1, 0)


def definite(*shape):
    a = draw(*shape, shape[-1])
    return a @ a.mT + shape[-1] * np.eye(shape[-1])


def compare(name, *operands, then=lambda *results: results, on_gpu=None, **options):
    """`then` turns results that are not unique into some that are."""

    def as_tuple(results):
        return results if isinstance(results, tuple) else (results,)

    found = as_tuple((on_gpu or getattr(cp.linalg, name))(*map(cp.asarray, operands), **options))
    expected = as_tuple(getattr(np.linalg, name)(*operands, **options))
    for ours, theirs in zip(then(*map(cp.asnumpy, found)), then(*expected), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-11)


def factors():
    for batch in [(), (3,)]:
        compare("solve", regular(*batch, 5), draw(*batch, 5, 2))
        compare("inv", regular(*batch, 5))
        compare("cholesky", definite(*batch, 5))
        compare("qr", draw(*batch, 7, 4))
    compare("solve", regular(5), draw(5, 2), on_gpu=cusolver.gesv)
    compare("lstsq", draw(9, 3), draw(9, 2), on_gpu=cusolver.gels, then=lambda x, *_: [x])


def spectra():
    def multiplied(u, s, vh):
        k = s.shape[-1]
        return s, u[..., :k] * s[..., None, :] @ vh[..., :k, :]

    def rebuilt(w, v):
        return np.sort(w.real), v * w[..., None, :] @ np.linalg.inv(v)

    for shape, full in [((7, 4), True), ((4, 7), False), ((3, 5, 4), True), ((2, 40, 3), False)]:
        compare("svd", draw(*shape), then=multiplied, full_matrices=full)
    compare("svd", draw(2, 6, 3), on_gpu=cusolver.gesvda, then=lambda u, s, v: [s])
    for batch in [(), (3,)]:
        compare("eigh", definite(*batch, 6), then=rebuilt)
    compare("eig", draw(5, 5), then=rebuilt)


for name in sys.argv[1:]:
    {"factors": factors, "spectra": spectra}[name]()
