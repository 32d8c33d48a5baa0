"""Opens libraries, keeps their operands on the device, and judges their results."""

import functools
from ctypes import c_size_t, c_void_p
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from redwarp.errors import RedwarpError
from redwarp.tools.cuda import DriverError, Library

Array = NDArray[Any]

# The major releases of each library, the newest first.
RELEASES = {
    "cublas": (13, 12, 11),
    "cublasLt": (13, 12, 11),
    "cufft": (12, 11, 10),
    "cudnn": (9, 8),
    "cusolver": (12, 11),
    "cusparse": (12, 11),
    "curand": (10,),
    "nccl": (2,),
}
DATA_TYPES: dict[type, int] = {np.float32: 0, np.float64: 1, np.float16: 2}
# Relative to the largest element. NVIDIA's libraries may cut f32 to TF32, so inputs have few digits.
TOLERANCES = {"f2": 2e-3, "f4": 2e-5, "c8": 2e-5, "f8": 1e-12, "c16": 1e-12}
STEPS_TO_ONE = 64


class WrongResult(RedwarpError):
    pass


class MissingLibrary(RedwarpError):
    pass


@functools.cache
def opened(name: str) -> Library:
    for release in RELEASES[name]:
        try:
            return Library(f"lib{name}.so.{release}", name)
        except DriverError as error:
            reason = error
    raise MissingLibrary(str(reason))


class Buffer:
    """A copy of an array on the device, which can be passed for its address."""

    def __init__(self, array: ArrayLike, driver: Library | None = None) -> None:
        self._driver = driver or Library("libcuda.so.1", "cu")
        self._free = self._driver.library.cuMemFree_v2
        self.initial = np.array(array, order="C")
        self.address: int = self._driver.get("MemAlloc_v2", max(self.initial.nbytes, 16))
        self._as_parameter_ = c_void_p(self.address)
        self.write(self.initial)

    def write(self, array: Array) -> None:
        self._driver.MemcpyHtoD_v2(self, np.ascontiguousarray(array), c_size_t(array.nbytes))
        self._driver.CtxSynchronize()

    def read(self) -> Array:
        result = np.empty_like(self.initial)
        self._driver.CtxSynchronize()
        self._driver.MemcpyDtoH_v2(result, self, c_size_t(result.nbytes))
        return result

    def __del__(self) -> None:
        if hasattr(self, "address"):
            self._free(self._as_parameter_)


def drawn(*shape: int) -> Array:
    """Doubles from -1 to 1 that every type holds exactly. A shape always gets the same ones."""
    return np.random.default_rng(shape).integers(-STEPS_TO_ONE, STEPS_TO_ONE + 1, shape) / STEPS_TO_ONE


def blank(kind: type, *shape: int) -> Buffer:
    return Buffer(np.full(shape, np.nan, kind))


def expect(found: Array, expected: Array) -> None:
    tolerance = TOLERANCES.get(found.dtype.str[1:], 0) * np.abs(expected).max()
    wrong = np.argwhere(~(np.abs(found - expected) <= tolerance))
    if len(wrong):
        first = tuple(wrong[0])
        raise WrongResult(
            f"element {wrong[0].tolist()} is {found[first]:.8g}, not {expected[first]:.8g}"
            f" ({len(wrong)} of {found.size} wrong)"
        )
