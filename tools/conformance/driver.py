"""Loads PTX, launches a kernel and reads its buffers back, through whichever `libcuda.so.1` is found."""

import ctypes
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field

from redwarp.tools.conformance.images import Image, create
from redwarp.tools.cuda import Cuda

Dimensions = tuple[int, int, int]

COMPUTE_CAPABILITY_MAJOR, COMPUTE_CAPABILITY_MINOR = 75, 76


@dataclass(frozen=True)
class Launch:
    """An argument of type `bytes` is passed by value. A `bytearray` becomes a buffer, passed by address."""

    # Text, or the bytes of any other image.
    ptx: str | bytes
    arguments: Sequence[bytes | bytearray]
    grid: Dimensions = (1, 1, 1)
    block: Dimensions = (32, 1, 1)
    shared_bytes: int = 0
    # Launched one after the other, with the same arguments.
    kernels: Sequence[str] = ("test",)
    # Written to the module's variables first.
    variables: Mapping[str, bytes] = field(default_factory=dict)
    # So is the handle of each texture or surface.
    images: Mapping[str, Image] = field(default_factory=dict)


@dataclass(frozen=True)
class Device:
    name: str
    arch: int


class Driver:
    """The primary context of the first device. After an error, only a new process is sure to work."""

    def __init__(self) -> None:
        self._cuda = Cuda()

    def device(self) -> Device:
        cuda, name = self._cuda, ctypes.create_string_buffer(256)
        cuda.DeviceGetName(name, len(name), cuda.device)
        major, minor = (
            cuda.get("DeviceGetAttribute", attribute, cuda.device, kind=ctypes.c_int)
            for attribute in (COMPUTE_CAPABILITY_MAJOR, COMPUTE_CAPABILITY_MINOR)
        )
        return Device(name.value.decode(errors="replace"), 10 * major + minor)

    def run(self, launch: Launch) -> list[bytes]:
        """Returns what each buffer holds afterwards."""
        cuda = self._cuda
        module = cuda.load(launch.ptx.encode() if isinstance(launch.ptx, str) else launch.ptx)
        objects = ExitStack()
        handles = {name: create(cuda, each, objects) for name, each in launch.images.items()}
        for name, data in {**launch.variables, **handles}.items():
            cuda.MemcpyHtoD_v2(cuda.variable(module, name)[0], data, len(data))
        buffers: list[tuple[int, int]] = []
        values = []
        for argument in launch.arguments:
            if isinstance(argument, bytearray):
                address = cuda.allocate(len(argument))
                cuda.MemcpyHtoD_v2(address, bytes(argument), len(argument))
                buffers.append((address, len(argument)))
                argument = address.to_bytes(8, "little")
            values.append(argument)
        for name in launch.kernels:
            kernel = cuda.kernel(module, name)
            cuda.allow_shared_memory(kernel, launch.shared_bytes)
            cuda.start(kernel, launch.grid, launch.block, values, launch.shared_bytes)
        cuda.synchronize()
        results = [self._download_and_free(address, size) for address, size in buffers]
        cuda.ModuleUnload(module)
        objects.close()
        return results

    def check_library(self, name: str) -> object:
        from redwarp.tools.conformance.libraries import cases  # Only these need NumPy, which is slow to load.

        return cases.run(name)

    def _download_and_free(self, address: int, size: int) -> bytes:
        data = bytearray(size)
        self._cuda.MemcpyDtoH_v2(data, address, size)
        self._cuda.free(address)
        return bytes(data)
