"""The driver and the libraries through ctypes, for checks that also run on NVIDIA's own."""

import contextlib
import os
from ctypes import byref, c_void_p

import numpy as np

from redwarp.tools import cuda
from redwarp.tools.conformance.libraries import operands

RELEASE = int(os.environ.get("CUDA_RELEASE", "13"))


class Library(cuda.Library):
    """`library.Name(...)` insists on the status `expect`."""

    last_call = None

    def call(self, name, *arguments, expect=0):
        if self is not cu:
            Library.last_call = name, [int(each) for each in arguments if isinstance(each, int | np.integer)]
        status = self.status(name, *arguments)
        assert status == expect, f"{self.prefix}{name} returned {status}, not {expect}"

    def new(self, name, *arguments, kind=c_void_p):
        """For the functions whose first argument receives their result."""
        result = kind()
        self.call(name, byref(result), *arguments)
        return result


cu = Library("libcuda.so.1", "cu")


def start():
    cu.Init(0)
    cu.CtxSetCurrent(cu.new("DevicePrimaryCtxRetain", 0))


class Buffer(operands.Buffer):
    def __init__(self, array):
        super().__init__(array, cu)


def new_stream():
    return cu.new("StreamCreate", 1)


@contextlib.contextmanager
def captured(stream):
    """Gives a function that launches what the block enqueued."""
    executable, graph = c_void_p(), c_void_p()
    cu.StreamBeginCapture_v2(stream, 0)
    yield lambda: cu.GraphLaunch(executable, stream)
    cu.StreamEndCapture(stream, byref(graph))
    cu.GraphInstantiateWithFlags(byref(executable), graph, 0)
    cu.GraphDestroy(graph)
