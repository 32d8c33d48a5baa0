"""cuBLASLt against NumPy."""

import itertools
from ctypes import byref, c_int, c_size_t

import numpy as np
from gpu import RELEASE, Buffer, Library, captured, new_stream
from level3 import MIXED
from operands import BF16, F16, I8, D, N, S, T, choose, matrix, operated, vector

library = Library(f"libcublasLt.so.{RELEASE}", "cublasLt")
INVALID_VALUE = 7
ORDER, BATCH_COUNT, BATCH_OFFSET = 1, 5, 6
POINTER_MODE, TRANSA, TRANSB, EPILOGUE, BIAS_POINTER, AUX_POINTER, AUX_LD = 2, 3, 4, 7, 8, 11, 12
RELU, BIAS, GELU, AUX = 2, 4, 32, 128
GRADIENTS = {"DGELU": 64 | AUX, "DGELU_BGRAD": 64 | AUX | 16, "BGRADA": 256, "BGRADB": 512}
HEURISTIC_BYTES = 96


def set_attributes(kind, descriptor, values):
    for attribute, value in values.items():
        value = np.atleast_1d(np.int64(value.address) if isinstance(value, Buffer) else value)
        library.call(f"{kind}SetAttribute", descriptor, attribute, value, value.nbytes)


def operand(kind, values, by_rows=False):
    """A batch of matrices, and their layout."""
    stored = matrix(kind, operated(T if by_rows else N, values), multiple=16)
    layout = library.new("MatrixLayoutCreate", kind.code, *values.shape[1:], stored.step)
    settings = {
        ORDER: np.int32(by_rows),
        BATCH_COUNT: np.int32(len(values)),
        BATCH_OFFSET: np.int64(stored.stride),
    }
    set_attributes("MatrixLayout", layout, settings)
    return stored, layout


class Matmul:
    def __init__(self, types, shape, batches=1, operations=(T, N), by_rows=False):
        (compute, kind, self.result, self.scale), (m, n, k) = types, shape
        a, b, self.addend = (
            kind.draw(batches, m, k),
            kind.draw(batches, k, n),
            self.result.draw(batches, m, n),
        )
        self.product, self.by_rows = a @ b, by_rows
        self.a = operand(kind, operated(operations[0], a), by_rows)
        self.b = operand(kind, operated(operations[1], b), by_rows)
        self.c, self.d = (operand(self.result, values, by_rows) for values in (self.addend, 0 * self.addend))
        self.handle = library.new("Create")
        self.descriptor = library.new("MatmulDescCreate", compute, self.scale.code)
        self.set({TRANSA: np.int32(operations[0]), TRANSB: np.int32(operations[1])})

    def set(self, values):
        set_attributes("MatmulDesc", self.descriptor, values)

    def run(self, alpha, beta, stream=None, workspace=(None, 0)):
        """Asks for an algorithm first, as PyTorch does."""
        found, best, preference = (
            c_int(),
            np.zeros(4 * HEURISTIC_BYTES, np.uint8),
            library.new("MatmulPreferenceCreate"),
        )
        layouts = [layout for _, layout in (self.a, self.b, self.c, self.d)]
        library.MatmulAlgoGetHeuristic(
            self.handle, self.descriptor, *layouts, preference, 4, best, byref(found)
        )
        library.MatmulPreferenceDestroy(preference)
        assert found.value >= 1
        alpha, beta = (
            each if isinstance(each, Buffer) else self.scale.encode([each]) for each in (alpha, beta)
        )
        operands = [alpha, *self.a, *self.b, beta, *self.c, *self.d]
        library.Matmul(self.handle, self.descriptor, *operands, best, *workspace, stream)

    def expect(self, values):
        self.d[0].expect(operated(T if self.by_rows else N, values))


def types(name):
    matmul = Matmul(MIXED[name], (36, 20, 48), batches=2)
    matmul.run(1, 1)
    matmul.expect(matmul.product + matmul.addend)


def layouts(_):
    for by_rows, *operations in itertools.product((False, True), (N, T), (N, T)):
        shape = choose((1, 9, 7), (33, 5, 18), (6, 1, 40))
        matmul = Matmul(MIXED["f32"], shape, choose(1, 3), operations, by_rows)
        matmul.run(0.5, -2)
        matmul.expect(0.5 * matmul.product - 2 * matmul.addend)


def gelu(x):
    return x * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3))) / 2


def epilogues(name):
    kind = {"f32": S, "f16": F16, "bf16": BF16, "f64": D}[name]
    activations = {0: lambda x: x, RELU: lambda x: np.maximum(x, 0), GELU: gelu, GELU | AUX: gelu}
    for activation, bias in itertools.product([0, RELU] if kind is D else activations, (0, BIAS)):
        shape = choose((40, 8, 24), (16, 1, 8))
        matmul = Matmul((70, D, D, D) if kind is D else (68, kind, kind, S), shape)
        offsets, before = vector(kind, kind.draw(shape[0]), 1), matrix(kind, np.zeros(shape[:2]), multiple=8)
        matmul.set({EPILOGUE: np.int32(activation | bias or 1), BIAS_POINTER: offsets})
        matmul.set({AUX_POINTER: before, AUX_LD: np.int64(before.step)} if activation & AUX else {})
        matmul.run(1, 0.5)
        expected = matmul.product + 0.5 * matmul.addend + (offsets.values[:, None] if bias else 0)
        matmul.expect(activations[activation](expected))
        before.expect(expected[0] if activation & AUX else before.values)


def gradients(name):
    matmul, epilogue = Matmul(MIXED["f32"], (24, 16, 32), operations=(N, T)), GRADIENTS[name]
    before, a, b = matrix(S, 3 * S.draw(24, 16), multiple=8), matmul.a[0].values[0], matmul.b[0].values[0]
    slope = (gelu(before.values + 1e-6) - gelu(before.values - 1e-6)) / 2e-6
    result = matmul.product * (slope if epilogue & AUX else 1)
    sums = {"BGRADA": a, "BGRADB": b, "DGELU_BGRAD": result[0], "DGELU": 0 * a}[name].sum(axis=1)
    bias = vector(S, 0 * sums, 1)
    matmul.set({EPILOGUE: np.int32(epilogue), BIAS_POINTER: bias})
    matmul.set({AUX_POINTER: before, AUX_LD: np.int64(before.step)} if epilogue & AUX else {})
    matmul.run(1, 0)
    matmul.expect(result), bias.expect(sums)


def saturating_integers(_):
    matmul = Matmul((72, I8, I8, S), (32, 16, 32))
    matmul.run(1 / 256, 0)
    matmul.expect(np.clip(np.rint(matmul.product / 256), -128, 127))


def scalars_on_the_device(mode):
    matmul = Matmul(MIXED["f32"], (40, 8, 16))
    alpha, beta = (S.draw(1 if mode == "1" else 40, 1) for _ in range(2))
    matmul.set({POINTER_MODE: np.int32(mode)})
    matmul.run(Buffer(S.encode(alpha)), 3 if mode == "4" else Buffer(S.encode(beta)))
    matmul.expect(alpha * matmul.product + {"3": 0, "4": 3}.get(mode, beta) * matmul.addend)


def in_a_graph(_):
    matmul, stream = Matmul(MIXED["f32"], (8, 8, 8)), new_stream()
    with captured(stream) as launch:
        matmul.run(2, 0, stream)
    matmul.expect(0 * matmul.product)
    launch()
    matmul.expect(2 * matmul.product)


def transform(_):
    x, y = S.draw(2, 5, 7), S.draw(2, 5, 7)
    a, b, c = operand(S, operated(T, x)), operand(S, y, by_rows=True), operand(S, 0 * x)
    descriptor = library.new("MatrixTransformDescCreate", S.code)
    set_attributes("MatrixTransformDesc", descriptor, {2: np.int32(T)})
    library.MatrixTransform(
        library.new("Create"), descriptor, S.encode([2]), *a, S.encode([-1]), *b, *c, None
    )
    c[0].expect(2 * x - y)


def attributes(_):
    on_the_stack, value, size = np.zeros(8, np.uint64), np.zeros(1, np.int64), c_size_t()
    library.MatrixLayoutInit_internal(on_the_stack, on_the_stack.nbytes, S.code, 3, 4, 5)
    for attribute, expected in {2: 3, 3: 4, 4: 5, BATCH_OFFSET: 0}.items():
        library.MatrixLayoutGetAttribute(on_the_stack, attribute, value, 8, byref(size))
        assert (value[0], size.value) == (expected, 8)
    library.MatrixLayoutGetAttribute(on_the_stack, BATCH_COUNT, None, 0, byref(size))
    assert size.value == 4
    library.MatrixLayoutSetAttribute(on_the_stack, BATCH_COUNT, value, 2, expect=INVALID_VALUE)
    library.MatrixLayoutSetAttribute(on_the_stack, 999, value, 8, expect=INVALID_VALUE)


def listed_algorithms(_):
    handle, numbers, found, types = library.new("Create"), np.zeros(4, np.int32), c_int(), [68, *[S.code] * 5]
    library.MatmulAlgoGetIds(handle, *types, 4, numbers, byref(found))
    algorithm, value, size = np.zeros(8, np.uint64), c_int(-1), c_size_t()
    library.MatmulAlgoInit(handle, *types, numbers[found.value - 1], algorithm)
    library.MatmulAlgoConfigGetAttribute(algorithm, 0, byref(value), 4, byref(size))
    assert value.value == numbers[found.value - 1]
    library.MatmulAlgoCapGetAttribute(algorithm, 3, byref(value), 4, byref(size))
    assert (value.value, size.value) == (1, 4)  # It takes strided batches.


def mismatched_shapes(_):
    matmul, one = Matmul(MIXED["f32"], (8, 8, 8)), S.encode([1])
    operands = [one, *matmul.a, *operand(S, S.draw(1, 9, 8)), one, *matmul.c, *matmul.d]
    library.Matmul(matmul.handle, matmul.descriptor, *operands, None, None, 0, None, expect=INVALID_VALUE)


CHECKS = {
    types: MIXED,
    gradients: GRADIENTS,
    epilogues: ["f32", "f16", "bf16", "f64"],
    scalars_on_the_device: ["1", "2", "3", "4"],
    **dict.fromkeys(
        [
            layouts,
            saturating_integers,
            in_a_graph,
            transform,
            attributes,
            listed_algorithms,
            mismatched_shapes,
        ],
        ("",),
    ),
}
