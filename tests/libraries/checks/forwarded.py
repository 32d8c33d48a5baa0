"""Work that AMD's libraries take when they are installed, both at once and from a graph."""

import itertools

import fft
import lt
import numpy as np
from cublas import Handle, library
from gpu import captured, new_stream
from level3 import MIXED, TYPES, Product, triangular
from operands import BF16, F16, LOWER, D, H, N, S, T, Z, matrix, operated, vector


def products(letter):
    blas, kind, stream = Handle(), TYPES[letter], new_stream()
    library.SetStream_v2(blas, stream)
    for operations in itertools.product((N, T, H), repeat=2):
        blas.vary()
        p = Product(blas, kind, kind, kind, (9, 12, 18), [2], operations)
        if operations[0] == operations[1]:
            name, arguments = "gemmBatched", p.arguments(lambda x: [x.pointers(), x.step])
        else:
            name, arguments = "gemmStridedBatched", p.arguments(lambda x: [*x, x.stride])
        blas(letter + name, *arguments, 2)
        p.c.expect(p.expected)
        p.c.write(p.c.initial)
        with captured(stream) as launch:
            blas(letter + name, *arguments, 2)
        p.c.expect(p.c.values, 0)
        launch()
        p.c.expect(p.expected)


def narrow_products(name):
    blas, (compute, *types) = Handle(), MIXED[name]
    p = Product(blas, *types, (36, 40, 48), operations=(T, N))
    while not p.alpha:
        p = Product(blas, *types, (36, 40, 48), operations=(T, N))
    blas("GemmEx", *p.arguments(lambda x: [x, x.kind.code, x.step]), compute, -1)
    p.c.expect(p.expected)


def epilogue(_):
    matmul, offsets = lt.Matmul((70, D, D, D), (12, 8, 24)), vector(D, D.draw(12), 1)
    matmul.set({lt.EPILOGUE: np.int32(lt.RELU | lt.BIAS), lt.BIAS_POINTER: offsets})
    matmul.run(2, 1)
    matmul.expect(np.maximum(2 * matmul.product + matmul.addend + offsets.values[:, None], 0))


def narrow_epilogue(name):
    """The bias takes nearly all of the product away, and leaves what a rounding before it would have lost."""
    kind, large = {"f16": (F16, 4096), "bf16": (BF16, 512)}[name]
    matmul, offsets = lt.Matmul((68, kind, kind, S), (16, 8, 24)), vector(kind, np.full(16, -large), 1)
    a, b = np.zeros((1, 16, 24)), np.ones((1, 24, 8))
    a[0, :, :2] = large, 1
    matmul.a, matmul.b = lt.operand(kind, operated(T, a)), lt.operand(kind, b)
    matmul.set({lt.EPILOGUE: np.int32(lt.BIAS), lt.BIAS_POINTER: offsets})
    matmul.run(1, 0)
    matmul.expect(np.ones((1, 16, 8)))


def solve(_):
    blas, (values, stored) = Handle(), triangular(Z, 40, LOWER, 0)
    b = matrix(Z, Z.draw(3, 40))
    blas("Ztrsm_v2", 1, LOWER, T, 0, 3, 40, blas.scalar(Z, 2), *matrix(Z, values, stored), *b)
    b.expect(2 * b.values @ np.linalg.inv(values.T))


def transforms(name):
    transform, stream = fft.Transform(name, {"C2C": (16,), "R2C": (4, 8), "Z2D": (8,)}[name], 2), new_stream()
    plan, (source, target) = transform.packed_plan(), transform.buffers()
    fft.library.SetStream(plan, stream)
    with captured(stream) as launch:
        transform.execute(plan, source, target)
    assert not target.read().any()
    launch()
    transform.expect(target.read())
    fft.library.Destroy(plan)


CHECKS = {
    products: TYPES,
    narrow_products: ["f16", "f16-to-f32", "bf16", "i8"],
    epilogue: [""],
    narrow_epilogue: ["f16", "bf16"],
    solve: [""],
    transforms: ["C2C", "R2C", "Z2D"],
}
