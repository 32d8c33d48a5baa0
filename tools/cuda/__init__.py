"""The one ctypes client of CUDA's driver, of HIP, and of the libraries that are called like them."""

import ctypes
import functools
import os
from collections.abc import Callable, Mapping, Sequence
from ctypes import byref, c_char_p, c_uint64
from typing import Any

from redwarp.errors import RedwarpError

MAX_DYNAMIC_SHARED_SIZE_BYTES = 8
HIP_COPY_BY_ADDRESS = 4


class DriverError(RedwarpError):
    """A call failed with `code`. The code is None when there was no answer at all."""

    def __init__(self, message: str, code: int | None = None) -> None:
        super().__init__(message)
        self.code = code


def as_argument(value: Any) -> object:
    """A buffer is passed by its address. An integer fills a register, of which the callee reads its part."""
    if hasattr(value, "ctypes"):  # an array of NumPy's
        return value.ctypes
    if isinstance(value, bytearray):
        return (ctypes.c_char * len(value)).from_buffer(value)
    return c_uint64(int(value)) if hasattr(value, "__index__") else value


class Library:
    """`library.Name(...)` calls the function of that name after the prefix, and raises on an error."""

    def __init__(self, path: str | os.PathLike[str], prefix: str) -> None:
        try:
            self.library = ctypes.CDLL(os.fspath(path))
        except OSError as error:
            raise DriverError(str(error)) from None
        self.prefix = prefix

    def __getattr__(self, name: str) -> Callable[..., None]:
        return functools.partial(self.call, name)

    def status(self, name: str, *arguments: object) -> int:
        return int(getattr(self.library, self.prefix + name)(*map(as_argument, arguments)))

    def call(self, name: str, *arguments: object) -> None:
        if code := self.status(name, *arguments):
            raise DriverError(f"{self.prefix}{name} gave {self._describe(code)}", code)

    def get(self, name: str, *arguments: object, kind: Any = c_uint64) -> Any:
        """Calls a function whose first parameter receives its result."""
        result = kind()
        self.call(name, byref(result), *arguments)
        return result.value

    def _describe(self, code: int) -> str:
        return f"the error {code}"


class Runtime(Library):
    """What CUDA and HIP have in common. Addresses and handles are integers."""

    # The functions that the two name differently.
    NAMES: Mapping[str, str]

    def allocate(self, size: int) -> int:
        return int(self.get(self.NAMES["allocate"], size))

    def free(self, address: int) -> None:
        self.call(self.NAMES["free"], address)

    def synchronize(self) -> None:
        self.call(self.NAMES["synchronize"])

    def copy(self, target: object, source: object, size: int) -> None:
        """Each side is an address or a buffer. CUDA does not read the last argument."""
        self.call("Memcpy", target, source, size, HIP_COPY_BY_ADDRESS)

    def load(self, image: bytes | int) -> int:
        """HIP goes on using the image, so the caller must keep it."""
        return int(self.get("ModuleLoadData", image))

    def kernel(self, module: int, name: str) -> int:
        return int(self.get("ModuleGetFunction", module, name.encode()))

    def start(
        self,
        kernel: int,
        grid: Sequence[int],
        block: Sequence[int],
        values: Sequence[bytes],
        shared_bytes: int = 0,
        stream: int = 0,
        cooperative: bool = False,
    ) -> None:
        """Launches a kernel with the bytes of each parameter."""
        arguments = (kernel, *grid, *block, shared_bytes, stream, (c_char_p * len(values))(*values))
        if cooperative:
            self.call(self.NAMES["cooperative launch"], *arguments)
        else:
            self.call(self.NAMES["launch"], *arguments, None)


class Hip(Runtime):
    NAMES: Mapping[str, str] = {
        "allocate": "Malloc",
        "free": "Free",
        "synchronize": "DeviceSynchronize",
        "launch": "ModuleLaunchKernel",
        "cooperative launch": "ModuleLaunchCooperativeKernel",
    }

    def __init__(self, path: str | os.PathLike[str]) -> None:
        super().__init__(path, "hip")


class Cuda(Runtime):
    """Whichever `libcuda.so.1` is found, in the primary context of its first device."""

    NAMES: Mapping[str, str] = {
        "allocate": "MemAlloc_v2",
        "free": "MemFree_v2",
        "synchronize": "CtxSynchronize",
        "launch": "LaunchKernel",
        "cooperative launch": "LaunchCooperativeKernel",
    }

    def __init__(self) -> None:
        try:
            super().__init__("libcuda.so.1", "cu")
        except DriverError as error:
            raise DriverError(f"no CUDA driver: {error}") from None
        self.Init(0)
        self.device: int = self.get("DeviceGet", 0, kind=ctypes.c_int)
        self.CtxSetCurrent(self.get("DevicePrimaryCtxRetain", self.device))

    def variable(self, module: int, name: str) -> tuple[int, int]:
        """Its address and its size."""
        size = c_uint64()
        return self.get("ModuleGetGlobal_v2", byref(size), module, name.encode()), size.value

    def allow_shared_memory(self, kernel: int, size: int) -> None:
        if size:
            self.FuncSetAttribute(kernel, MAX_DYNAMIC_SHARED_SIZE_BYTES, size)

    def _describe(self, code: int) -> str:
        name = c_char_p(b"an unknown error")
        self.status("GetErrorName", code, byref(name))
        return f"{(name.value or b'').decode()} ({code})"
