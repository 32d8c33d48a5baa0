"""The table of checks, and the running of one in a process that has a context."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil

from redwarp.tools.conformance.libraries import algebra, signals, streams
from redwarp.tools.conformance.libraries.operands import MissingLibrary, WrongResult

CHECKS: dict[str, Callable[[], None]] = {
    "libcublas.gemv.f32": algebra.gemv,
    "libcublas.gemm.f32": partial(algebra.gemm, np.float32),
    "libcublas.gemm.f16": partial(algebra.gemm, np.float16),
    "libcublasLt.matmul.f16": algebra.matmul_with_epilogue,
    "libcufft.complex.f32": signals.complex_transform,
    "libcufft.real.f32": signals.real_transforms,
    "libcudnn.convolution.f32": partial(signals.convolution, np.float32),
    "libcudnn.convolution.f16": partial(signals.convolution, np.float16),
    "libcudnn.softmax.f32": signals.softmax,
    "libcusolver.getrs.f64": algebra.linear_system,
    "libcusolver.syevd.f32": algebra.eigenproblem,
    "libcusparse.spmv.f32": partial(algebra.sparse_product, 1),
    "libcusparse.spmm.f32": partial(algebra.sparse_product, 12),
    "libcurand.xorwow": partial(streams.random_bits, "xorwow"),
    "libcurand.philox": partial(streams.random_bits, "philox"),
    "libnccl.allreduce.f32": streams.sum_of_one_rank,
}
AMD_LIBRARIES = ("rocBLAS", "hipBLASLt", "hipFFT", "MIOpen", "rocSOLVER", "rocSPARSE", "RCCL")


class Outcome(NamedTuple):
    complaint: str = ""
    is_missing: bool = False
    amd_libraries: tuple[str, ...] = ()  # Those that are loaded by now.


def run(name: str) -> Outcome:
    """A call that fails raises DriverError, after which the process is not to be trusted."""
    complaint = ""
    try:
        CHECKS[name]()
    except MissingLibrary as error:
        return Outcome(str(error), is_missing=True)
    except WrongResult as error:
        complaint = str(error)
    mapped = {Path(area.path).name.lower().partition(".so")[0] for area in psutil.Process().memory_maps()}
    return Outcome(complaint, False, tuple(each for each in AMD_LIBRARIES if f"lib{each.lower()}" in mapped))
