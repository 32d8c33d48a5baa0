"""Fourier transforms against rocFFT's, which hipFFT calls."""

import functools
import math
from collections.abc import Callable

import numpy as np

from redwarp.tools.benchmarks.libraries.comparison import Call, Comparison, drawn, upload
from redwarp.tools.cuda import Library

LIBRARIES = {"cufft": "libcufft.so.12", "hipfft": "libhipfft.so.0"}
FORWARD = -1
# Each transform's number, and the types of its input and output.
KINDS: dict[str, tuple[int, type, type]] = {
    "C2C": (0x29, np.complex64, np.complex64),
    "R2C": (0x2A, np.float32, np.complex64),
    "C2R": (0x2C, np.complex64, np.float32),
    "Z2Z": (0x69, np.complex128, np.complex128),
}
# The transform, its shape and its batch. The grids of three dimensions are like those of molecular dynamics.
CALLS = [
    *(("C2C", (length,), 2**16 // length) for length in (64, 256, 1024, 4096, 1000, 360, 2**16, 131)),
    ("R2C", (1024,), 64),
    ("C2R", (1024,), 64),
    ("R2C", (2**16,), 1),
    ("C2C", (128, 128), 4),
    ("R2C", (32, 32, 32), 1),
    ("R2C", (28, 36, 40), 1),
    ("C2R", (28, 36, 40), 1),
    ("Z2Z", (1024,), 64),
    ("Z2Z", (4096,), 16),
]


def transform(name: str, shape: tuple[int, ...], batch: int, prefix: str) -> Call:
    library, (code, source, target) = Library(LIBRARIES[prefix], prefix), KINDS[name]
    axes, (real, imaginary) = tuple(range(1, len(shape) + 1)), drawn(np.float64, 2, batch, *shape)
    if source is target:
        given, expected = real + 1j * imaginary, np.fft.fftn(real + 1j * imaginary, axes=axes)
    elif name == "R2C":
        given, expected = real, np.fft.rfftn(real, axes=axes)
    else:
        given, expected = np.fft.rfftn(real, axes=axes), real * math.prod(shape)
    plan = library.get("PlanMany", len(shape), np.array(shape, np.int32), *[None, 1, 0] * 2, code, batch)
    result = upload(np.zeros(expected.shape, target))

    # A call may overwrite its input, so each has its own.
    inputs = [upload(given.astype(source)) for _ in range(2)]

    def run() -> None:
        library.call(f"Exec{name}", plan, inputs.pop(), result, FORWARD)

    return Call(run, result, expected.astype(target), 20 * float(np.finfo(target).eps))


def beside_rocfft(name: str, shape: tuple[int, ...], batch: int) -> Comparison:
    return Comparison(transform(name, shape, batch, "cufft"), transform(name, shape, batch, "hipfft"))


CASES: dict[str, Callable[[], Comparison]] = {
    f"fft {name} {'x'.join(map(str, shape))} batch {batch}": functools.partial(
        beside_rocfft, name, shape, batch
    )
    for name, shape, batch in CALLS
}
