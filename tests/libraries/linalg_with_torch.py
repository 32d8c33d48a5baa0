"""One group of `torch.linalg`, named by the argument, on the GPU and on the CPU."""

import sys

import torch
from torch import linalg

torch.manual_seed(6)


def draw(*shape, dtype=torch.float32):
    return torch.randn(shape, dtype=dtype)


def regular(*shape, **options):
    return draw(*shape, shape[-1], **options) + 8 * torch.eye(shape[-1]).roll(1, 0)


def definite(*shape, **options):
    a = draw(*shape, shape[-1], **options)
    return a @ a.mH + shape[-1] * torch.eye(shape[-1])


def compare(function, *operands, then=lambda *results: results):
    """`then` runs on the CPU, and turns results that are not unique into some that are."""

    def results(device):
        found = function(*(each.to(device) for each in operands))
        return then(*(each.cpu() for each in (found if isinstance(found, tuple) else [found])))

    torch.testing.assert_close(results("cuda"), results("cpu"), rtol=1e-4, atol=1e-4)


def assert_raises(function, operand):
    try:
        function(operand.cuda())
    except linalg.LinAlgError:
        return
    raise AssertionError(f"{function.__name__} accepted {operand}")


def lu():
    # PyTorch chooses between cuSOLVER and cuBLAS by the size of the batch.
    for batch in [(), (12,)]:
        compare(linalg.lu_factor, regular(*batch, 5))
        compare(linalg.solve, regular(*batch, 5), draw(*batch, 5, 2))
        compare(linalg.inv, regular(*batch, 5))
    compare(linalg.lu_factor, draw(6, 4))  # This goes to MAGMA.
    assert_raises(linalg.inv, torch.ones(3, 3))


def symmetric():
    for batch in [(), (3,)]:
        compare(linalg.cholesky, definite(*batch, 5))
        compare(torch.cholesky_solve, draw(*batch, 5, 1), linalg.cholesky(definite(*batch, 5)))
    indefinite = regular(6)
    compare(lambda a, b: linalg.ldl_solve(*linalg.ldl_factor(a), b), indefinite + indefinite.T, draw(6, 2))
    assert_raises(linalg.cholesky, -torch.eye(3))


def qr():
    for batch in [(), (4,)]:
        compare(linalg.qr, draw(*batch, 7, 4))
        compare(lambda a, b: linalg.lstsq(a, b).solution, draw(*batch, 9, 3), draw(*batch, 9, 2))
    compare(torch.ormqr, *torch.geqrf(draw(5, 3)), draw(5, 2))


def spectra():
    def multiplied(u, s, vh):
        return s, u * s[..., None, :] @ vh

    def rebuilt(w, v):
        return w.real.sort().values, v * w[..., None, :] @ linalg.inv(v)

    for shape in [(7, 4), (3, 4, 6), (40, 3)]:
        compare(lambda a: linalg.svd(a, full_matrices=False), draw(*shape), then=multiplied)
        compare(linalg.svdvals, draw(*shape))
    for driver in ("gesvd", "gesvda"):
        compare(
            lambda a, d=driver: linalg.svd(a, False, driver=d if a.is_cuda else None),
            draw(8, 3),
            then=multiplied,
        )
    for batch in [(), (3,)]:
        compare(linalg.eigh, definite(*batch, 6), then=rebuilt)
    compare(linalg.eigh, definite(4, dtype=torch.complex128), then=rebuilt)
    for dtype in (torch.float32, torch.complex128):
        compare(linalg.eig, draw(5, 5, dtype=dtype), then=rebuilt)
    assert_raises(linalg.eigh, torch.full((3, 3), torch.nan))


for name in sys.argv[1:]:
    {"lu": lu, "symmetric": symmetric, "qr": qr, "spectra": spectra}[name]()
