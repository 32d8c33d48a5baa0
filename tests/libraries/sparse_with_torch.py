"""PyTorch's sparse tensors on the GPU, compared with dense ones on the CPU. The argument names a job."""

import sys

import torch

torch.manual_seed(6)


def draw(*shape):
    return torch.randn(shape) * (torch.rand(shape) < 0.4)


def compare(function, *operands, reference=None):
    found = function(*(each.cuda() for each in operands)).cpu().to_dense()
    torch.testing.assert_close(found, (reference or function)(*(each.to_dense() for each in operands)))


def compressed():
    a, b = draw(12, 8), draw(8, 6)
    compare(torch.mv, a.to_sparse_csr(), torch.randn(8))
    compare(torch.mm, a.to_sparse_csr(), b)
    compare(torch.mm, a.half().to_sparse_csr(), b.half())
    compare(torch.mm, a, b.to_sparse_csr())
    compare(torch.mm, a.to_sparse_csr(), b.to_sparse_csr())
    compare(torch.addmm, draw(12, 6).to_sparse_csr(), a.to_sparse_csr(), b.to_sparse_csr())
    compare(torch.addmm, torch.zeros(12, 6).to_sparse_csr(), a.to_sparse_csr(), b.to_sparse_csr())
    compare(lambda a, b: torch.add(a, b, alpha=2), a.to_sparse_csr(), draw(12, 8).to_sparse_csr())
    pattern = draw(12, 6).to_sparse_csr()
    compare(torch.sparse.sampled_addmm, pattern, a, b, reference=lambda c, a, b: c + (a @ b) * (c != 0))
    compare(torch.mv, a.to_sparse_bsr((2, 2)), torch.randn(8))
    compare(lambda c, a, b: torch.addmm(c, a, b, beta=0.5), draw(12, 6), a.to_sparse_bsr((2, 2)), b)
    triangle = torch.triu(draw(8, 8)) + 5 * torch.eye(8)
    for stored in (triangle.to_sparse_csr(), triangle.to_sparse_bsr((2, 2))):
        for columns in (1, 3):
            compare(lambda b, a: torch.triangular_solve(b, a).solution, torch.randn(8, columns), stored)


def coordinates():
    a, b = draw(12, 8), draw(8, 6)
    compare(torch.sparse.mm, a.to_sparse(), b, reference=torch.mm)
    compare(torch.sparse.mm, a.to_sparse(), b.to_sparse(), reference=torch.mm)
    compare(torch.bmm, draw(2, 5, 4).to_sparse(), torch.randn(2, 4, 3))


{"compressed": compressed, "coordinates": coordinates}[sys.argv[1]]()
