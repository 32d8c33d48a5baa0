"""NCCL's communicators through ctypes: ranks of this process, one for each device, and ranks of others."""

import contextlib
import multiprocessing
from ctypes import Structure, byref, c_int, c_size_t, c_ubyte, c_uint, c_void_p

import gpu
import numpy as np
from gpu import Buffer, Library, cu, new_stream

library = Library("libnccl.so.2", "nccl")
INVALID_ARGUMENT, INVALID_USAGE, REMOTE_ERROR, IN_PROGRESS = 4, 5, 6, 7
MARKER, MARGIN = 77, 3


class UniqueId(Structure):
    _fields_ = (("bytes", c_ubyte * 128),)


class Configuration(Structure):
    """As NCCL 2.14 had it, which later releases still take."""

    _fields_ = (("size", c_size_t), ("magic", c_uint), ("version", c_uint), ("blocking", c_int))


def not_blocking():
    return byref(Configuration(24, 0xCAFEBEEF, 21400, 0))


def new_id():
    return library.new("GetUniqueId", kind=UniqueId)


def device_count():
    return cu.new("DeviceGetCount", kind=c_int).value


def use_device(device):
    cu.CtxSetCurrent(cu.new("DevicePrimaryCtxRetain", device))


@contextlib.contextmanager
def group(expect=0):
    library.GroupStart()
    yield
    library.GroupEnd(expect=expect)


class Guarded(Buffer):
    """An array between markers that must stay."""

    def __init__(self, rank, array):
        use_device(rank.device)
        self.device = rank.device
        super().__init__(np.pad(array, MARGIN, constant_values=MARKER))

    def at(self, index=0):
        return self.address + (MARGIN + index) * self.initial.itemsize

    def values(self):
        use_device(self.device)
        found = self.read()
        assert (found[:MARGIN] == MARKER).all() and (found[-MARGIN:] == MARKER).all()
        return found[MARGIN:-MARGIN]


class Rank:
    def __init__(self, communicator):
        self._as_parameter_ = c_void_p(communicator)
        self.number, self.size, self.device = map(self.query, ("CommUserRank", "CommCount", "CommCuDevice"))
        use_device(self.device)
        self.stream = new_stream()

    def query(self, function):
        answer = c_int(-1)
        library.call(function, self, byref(answer))
        return answer.value

    def call(self, function, *arguments, **options):
        library.call(function, *arguments, self, self.stream, **options)

    def error(self):
        cu.StreamSynchronize(self.stream)
        return self.query("CommGetAsyncError")


@contextlib.contextmanager
def all_ranks(size=None):
    """One for each device, in reverse order so that a rank is not taken for a device."""
    size = size or device_count()
    communicators = (c_void_p * size)()
    library.CommInitAll(communicators, size, np.arange(size, dtype=np.int32)[::-1].copy())
    ranks = [Rank(each) for each in communicators]
    assert [(rank.number, rank.size, rank.device) for rank in ranks] == [
        (i, size, size - 1 - i) for i in range(size)
    ]
    try:
        yield ranks
        for rank in ranks:
            assert rank.error() == 0
            library.CommFinalize(rank)
            library.CommDestroy(rank)
    finally:
        use_device(0)


def join(unique_id, size, number):
    use_device(number % device_count())
    return Rank(library.new("CommInitRank", size, UniqueId.from_buffer_copy(unique_id), number).value)


def _start(function, *arguments):
    gpu.start()
    function(*arguments)


@contextlib.contextmanager
def other_process(function, *arguments, status=0):
    process = multiprocessing.get_context("spawn").Process(
        target=_start, args=(function, *arguments), daemon=True
    )
    process.start()
    yield process
    process.join()
    assert process.exitcode == status
