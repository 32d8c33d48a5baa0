"""HIP through ctypes: the software GPU's front, or AMD's own library."""

import ctypes
import functools
import os
import shutil
import tempfile
from ctypes import c_size_t
from pathlib import Path
from unittest import mock

import numpy as np

from redwarp.tools import cuda

LIBRARIES = Path(__file__).resolve().parents[2] / "softgpu" / "lib"
FRONT = LIBRARIES / "libredwarp-softgpu.so"
COPY_DEFAULT = cuda.HIP_COPY_BY_ADDRESS
HipError = cuda.DriverError


def three(extent):
    return (*extent, 1, 1)[:3] if isinstance(extent, tuple) else (extent, 1, 1)


class Hip(cuda.Hip):
    """With NumPy's arrays for memory."""

    def identity(self):
        """The first device's name with its modes, whether it is integrated, and the lanes of its waves."""
        properties = ctypes.create_string_buffer(1472)
        self.GetDevicePropertiesR0600(properties, 0)
        integrated, wave_size = (self.get("DeviceGetAttribute", attribute, 0) for attribute in (16, 87))
        return properties.raw[1160:1416].split(b"\0")[0].decode(), integrated, wave_size

    def stream(self, flags=1):
        return self.get("StreamCreateWithPriority", flags, 0)

    def upload(self, array):
        pointer = self.allocate(array.nbytes)
        self.copy(pointer, array, array.nbytes)
        return pointer

    def download(self, pointer, count, dtype=np.uint32):
        array = np.empty(count, dtype)
        self.copy(array, pointer, array.nbytes)
        return array

    def pinned(self, count, dtype=np.uint32):
        size = count * np.dtype(dtype).itemsize
        pointer = self.get("HostMalloc", size, 0)
        return np.frombuffer((ctypes.c_char * size).from_address(pointer), dtype)

    @functools.cache  # noqa: B019  (a Hip lives as long as its process)
    def module(self, code):
        return self.load(code)

    def function(self, code, name):
        return self.kernel(self.module(code), name)

    def launch(self, function, *arguments, grid=1, block=32, shared=0, stream=0):
        values = [bytes(c_size_t(argument)) for argument in arguments]
        self.start(function, three(grid), three(block), values, shared, stream)

    def run(self, code, name, *arguments, **shape):
        """Runs a kernel to its end. Arrays are copied to the device, and back into themselves."""
        arrays = {i: array for i, array in enumerate(arguments) if isinstance(array, np.ndarray)}
        values = [self.upload(value) if i in arrays else value for i, value in enumerate(arguments)]
        stream = self.stream()
        try:
            self.launch(self.function(code, name), *values, stream=stream, **shape)
            self.StreamSynchronize(stream)
            for i, array in arrays.items():
                self.copy(array, values[i], array.nbytes)
        finally:
            self.StreamDestroy(stream)
            for i in arrays:
                self.Free(values[i])


def software_gpu(switches="strict", devices="soft"):
    return started_copy(switches, devices)


@functools.cache
def started_copy(switches, devices):
    """The library reads its settings once, so each set of them gets a copy of its own."""
    with tempfile.TemporaryDirectory() as folder:
        hip = Hip(shutil.copy(FRONT, folder))
    with mock.patch.dict(os.environ, REDWARP_SOFTGPU=switches, REDWARP_GPU=devices):
        hip.status("Init", 0)
    return hip
