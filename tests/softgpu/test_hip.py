"""HIP's behaviour. `make test-rocm` runs this on AMD's own library too, so the two must agree."""

import ctypes
import os
import struct
from ctypes import byref, c_float, c_int, c_size_t, c_uint64, c_void_p
from types import SimpleNamespace

import numpy as np
import pytest

from support.amdgpu import assemble, build_c
from support.hip import COPY_DEFAULT, Hip, software_gpu

NOT_READY = 600
PAGE = 4096
KEPT_ARGUMENT = c_uint64()


@pytest.fixture(scope="module")
def hip():
    real = os.environ.get("REDWARP_TEST_HIP")
    return Hip(real) if real else software_gpu("strict,gfx1100,gfx1101,memory=2048")


def integer(hip, name, *arguments):
    return hip.get(name, *arguments, kind=c_int)


def release(hip):
    return divmod(integer(hip, "RuntimeGetVersion") // 10**5, 100)


def is_release_6_0(hip):
    return release(hip) == (6, 0)


def kernel(hip, name):
    return hip.function(build_c("waiting.c"), name)


@pytest.fixture(scope="module")
def things(hip):
    unrecorded, untimed, timed = (hip.get("EventCreateWithFlags", flags) for flags in (0, 2, 0))
    for event in (untimed, timed):
        hip.EventRecord(event, 0)
        hip.EventSynchronize(event)
    return SimpleNamespace(
        out=byref(c_uint64()),
        device=hip.get("Malloc", PAGE),
        host=np.zeros(2 * PAGE, np.uint8),
        module=hip.module(build_c("waiting.c")),
        function=kernel(hip, "set"),
        parameters=(c_void_p * 1)(ctypes.addressof(KEPT_ARGUMENT)),
        unrecorded=unrecorded,
        untimed=untimed,
        timed=timed,
    )


def launch(t, grid=(1, 1, 1), block=(1, 1, 1), shared=0, extra=0):
    return "ModuleLaunchKernel", t.function, *grid, *block, shared, 0, t.parameters, extra


ANSWERS = {
    "flags to init": (1, lambda t: ("Init", 1)),
    "no such device": (101, lambda t: ("SetDevice", 2)),
    "name of no device": (101, lambda t: ("DeviceGetName", t.host, 100, 2)),
    "attribute of no device": (101, lambda t: ("DeviceGetAttribute", t.out, 87, 2)),
    "unknown attribute": (1, lambda t: ("DeviceGetAttribute", t.out, 9000, 0)),
    "peer of itself": (101, lambda t: ("DeviceEnablePeerAccess", 0, 0)),
    "printf limit": (215, lambda t: ("DeviceGetLimit", t.out, 1)),
    "unknown limit": (1, lambda t: ("DeviceSetLimit", 7, 1)),
    "stack too deep": (1, lambda t: ("DeviceSetLimit", 0, 1 << 20)),
    "no bytes": (0, lambda t: ("Malloc", t.out, 0)),
    "too many bytes": (2, lambda t: ("Malloc", t.out, 1 << 40)),
    "nowhere to put the pointer": (1, lambda t: ("Malloc", 0, 4)),
    "no managed bytes": (1, lambda t: ("MallocManaged", t.out, 0, 1)),
    "coherent and not": (1, lambda t: ("HostMalloc", t.out, 4, 0xC0000000)),
    "free null": (0, lambda t: ("Free", 0)),
    "free pageable": (1, lambda t: ("Free", t.host)),
    "unregister pageable": (713, lambda t: ("HostUnregister", t.host)),
    "device pointer of pageable": (1, lambda t: ("HostGetDevicePointer", t.out, t.host, 0)),
    "copy nothing": (0, lambda t: ("Memcpy", 0, 0, 0, COPY_DEFAULT)),
    "copy to null": (1, lambda t: ("Memcpy", 0, t.host, 4, COPY_DEFAULT)),
    "copy past the end": (1, lambda t: ("Memcpy", t.device, t.host, PAGE + 1, COPY_DEFAULT)),
    "rows wider than the pitch": (12, lambda t: ("Memcpy2DAsync", t.device, 4, t.host, 8, 8, 2, 4, 0)),
    "fill past the end": (1, lambda t: ("MemsetD32Async", t.device, 0, PAGE, 0)),
    "fill pageable": (1, lambda t: ("MemsetD8Async", t.host, 0, 4, 0)),
    "stream flags": (1, lambda t: ("StreamCreateWithPriority", t.out, 2, 0)),
    "destroy the null stream": (400, lambda t: ("StreamDestroy", 0)),
    "per-thread stream": (0, lambda t: ("StreamSynchronize", 2)),
    "event flags": (1, lambda t: ("EventCreateWithFlags", t.out, 8)),
    "timed interprocess event": (1, lambda t: ("EventCreateWithFlags", t.out, 4)),
    "query unrecorded": (0, lambda t: ("EventQuery", t.unrecorded)),
    "wait for unrecorded": (0, lambda t: ("StreamWaitEvent", 0, t.unrecorded, 0)),
    "time unrecorded": (400, lambda t: ("EventElapsedTime", t.out, t.timed, t.unrecorded)),
    "time untimed": (400, lambda t: ("EventElapsedTime", t.out, t.untimed, t.timed)),
    "null event": (400, lambda t: ("EventRecord", 0, 0)),
    "null image": (1, lambda t: ("ModuleLoadData", t.out, 0)),
    "no such kernel": (500, lambda t: ("ModuleGetFunction", t.out, t.module, b"absent")),
    "no such variable": (500, lambda t: ("ModuleGetGlobal", t.out, t.out, t.module, b"absent")),
    "empty grid": (9, lambda t: launch(t, grid=(0, 1, 1))),
    "grid of 2^32 threads": (9, lambda t: launch(t, grid=(1 << 22, 1, 1), block=(1024, 1, 1))),
    "block too large": (1, lambda t: launch(t, block=(1025, 1, 1))),
    "too much LDS": (1, lambda t: launch(t, shared=65537)),
    "parameters twice": (1, lambda t: launch(t, extra=t.parameters)),
}

CHANGED_IN_7 = {"unknown limit": 215, "empty grid": 1, "grid of 2^32 threads": 1}


@pytest.mark.parametrize("case", ANSWERS)
def test_answers(hip, things, case):
    expected, call = ANSWERS[case]
    if release(hip) >= (7, 0):
        expected = CHANGED_IN_7.get(case, expected)
    assert hip.status(*call(things)) == expected


def test_an_error_is_remembered_once_and_has_a_name(hip):
    hip.status("SetDevice", 99)
    assert [hip.status("GetLastError") for _ in range(2)] == [101, 0]
    hip.library.hipGetErrorName.restype = ctypes.c_char_p
    assert hip.library.hipGetErrorName(700) == b"hipErrorIllegalAddress"


def test_the_devices_describe_themselves(hip):
    assert integer(hip, "GetDeviceCount") == 2
    assert release(hip)[0] in (6, 7)
    properties = ctypes.create_string_buffer(1472)
    hip.GetDevicePropertiesR0600(properties, 1)
    assert properties.raw[1160:1168] == b"gfx1101\0"
    assert struct.unpack_from("Q", properties, 288)[0] == hip.get("DeviceTotalMem", 1) == 2 << 30
    # Warp, block, threads on a multiprocessor, LDS, compute capability, clock, integrated.
    attributes = [integer(hip, "DeviceGetAttribute", number, 0) for number in (87, 56, 57, 74, 23, 5, 16)]
    assert attributes == [32, 1024, 2048, 65536, 11, 1000000, 0]
    assert hip.get("DeviceGetLimit", 0) == 1024
    least, greatest = c_int(), c_int()
    hip.DeviceGetStreamPriorityRange(byref(least), byref(greatest))
    assert (least.value, greatest.value) == (1, -1)


def test_the_plain_properties_keep_their_old_layout(hip):
    properties = ctypes.create_string_buffer(1472)
    hip.GetDeviceProperties(properties, 1)
    assert properties.raw[396:404] == b"gfx1101\0"
    for attribute, offset in {74: 264, 87: 276, 28: 292, 59: 316, 63: 336, 67: 368, 3: 388, 58: 712}.items():
        expected = integer(hip, "DeviceGetAttribute", attribute, 1)
        assert struct.unpack_from("i", properties, offset)[0] == expected > 0


def test_a_kernel_describes_itself(hip):
    function = hip.function(build_c("everyday.c"), "block_sums")
    assert [integer(hip, "FuncGetAttribute", number, function) for number in (0, 1, 3)] == [1024, 1024, 0]


def test_code_for_another_processor_is_refused(hip):
    assert hip.status("ModuleLoadData", byref(c_uint64()), build_c("waiting.c", target="gfx1030")) in (
        209,
        303,
    )


def test_allocations_are_counted(hip):
    def available():
        return hip.get("MemGetInfo", byref(c_size_t()))

    before, pointer = available(), hip.get("Malloc", 64 << 20)
    assert before - available() == 64 << 20
    hip.Free(pointer)
    assert available() == before


def test_the_host_reads_device_memory_only_through_a_large_bar(hip):
    is_visible = os.environ.get("REDWARP_SOFTGPU_CARD") == "large_bar"
    libc, (reader, writer) = ctypes.CDLL(None), os.pipe()
    assert libc.write(writer, c_void_p(hip.get("Malloc", 4)), 4) == (4 if is_visible else -1)
    os.close(reader), os.close(writer)


def test_copies_and_fills(hip):
    source = np.arange(60, dtype=np.uint8).reshape(6, 10)
    pointer = hip.upload(np.zeros((6, 16), np.uint8))
    hip.MemsetD32Async(pointer, 0x04030201, 24, 0)
    hip.MemsetD16Async(pointer + 2, 0x0605, 3, 0)
    hip.Memset2DAsync(pointer + 14, 16, 9, 1, 6, 0)
    hip.Memcpy2DAsync(pointer + 17, 16, source, 10, 7, 5, COPY_DEFAULT, 0)
    expected = np.tile(np.uint8([1, 2, 3, 4]), (6, 4))
    expected[0, 2:8], expected[:, 14], expected[1:, 1:8] = [5, 6] * 3, 9, source[:5, :7]
    assert np.array_equal(hip.download(pointer, 96, np.uint8), expected.flat)


def test_a_large_copy_comes_back_whole(hip):
    values = np.arange(3_000_001, dtype=np.uint32)
    pointer = hip.upload(values)
    assert np.array_equal(hip.download(pointer + 4, len(values) - 1), values[1:])
    hip.Free(pointer)


def test_kernels_reach_registered_and_managed_memory(hip):
    host = np.zeros(5000, np.uint32)
    hip.HostRegister(host, host.nbytes, 0)
    on_device, managed = hip.get("HostGetDevicePointer", host[3:], 0), hip.get("MallocManaged", 4, 1)
    assert on_device != host[3:].ctypes.data
    for pointer in (on_device, managed):
        hip.launch(kernel(hip, "set"), pointer)
    hip.DeviceSynchronize()
    assert host[3] == c_int.from_address(managed).value == 1
    hip.HostUnregister(host)
    hip.Free(managed)


def test_arguments_may_come_in_one_buffer(hip):
    flag = hip.pinned(1)
    buffer, size = c_uint64(flag.ctypes.data), c_size_t(8)
    extra = (c_void_p * 5)(1, ctypes.addressof(buffer), 2, ctypes.addressof(size), 3)
    hip.ModuleLaunchKernel(kernel(hip, "set"), 1, 1, 1, 1, 1, 1, 0, 0, 0, extra)
    hip.StreamSynchronize(0)
    assert flag[0] == 1


def test_work_is_asynchronous_and_keeps_its_order(hip):
    gate, after_event, after_null = (hip.pinned(1) for _ in range(3))
    blocking, other, start, stop = (
        hip.stream(0),
        hip.stream(),
        *(hip.get("EventCreateWithFlags", 0) for _ in "ab"),
    )
    seen = []
    on_host = ctypes.CFUNCTYPE(None, c_void_p)(lambda _: seen.append(after_event[0]))
    hip.EventRecord(start, blocking)
    hip.launch(kernel(hip, "wait_for"), gate.ctypes.data, stream=blocking)
    hip.EventRecord(stop, blocking)
    hip.StreamWaitEvent(other, stop, 0)
    hip.launch(kernel(hip, "set"), after_event.ctypes.data, stream=other)
    hip.LaunchHostFunc(other, on_host, 0)
    hip.launch(kernel(hip, "set"), after_null.ctypes.data)
    try:
        assert [hip.status("StreamQuery", stream) for stream in (blocking, other, 0)] == [NOT_READY] * 3
        assert hip.status("EventQuery", stop) == NOT_READY
        assert (after_event[0], after_null[0], seen) == (0, 0, [])
    finally:
        gate[0] = 1
        hip.DeviceSynchronize()
    assert (after_null[0], seen) == (1, [1])
    assert hip.get("EventElapsedTime", start, stop, kind=c_float) > 0


def test_a_callback_is_told_its_stream(hip):
    seen, stream = [], hip.stream()
    callback = ctypes.CFUNCTYPE(None, c_void_p, c_int, c_void_p)(lambda *arguments: seen.append(arguments))
    hip.StreamAddCallback(stream, callback, 5, 0)
    hip.StreamSynchronize(stream)
    assert seen == [(stream, 0, 5)]


def test_new_code_replaces_old_code(hip):
    flag = hip.pinned(1)
    for value in range(1, 4):
        body = f"s_load_b64 s[4:5], s[0:1], 0\nv_mov_b32 v1, {value}\n"
        body += "s_waitcnt 0\nglobal_store_b32 v0, v1, s[4:5]"
        module = hip.get("ModuleLoadData", assemble({"k": body}))
        hip.launch(hip.get("ModuleGetFunction", module, b"k"), flag.ctypes.data, block=1)
        hip.DeviceSynchronize()
        hip.ModuleUnload(module)
        assert flag[0] == value


def test_the_second_device_runs_its_own_code(hip):
    flag = np.zeros(1, np.uint32)
    hip.SetDevice(1)
    try:
        hip.run(build_c("waiting.c", target="gfx1101"), "set", flag)
    finally:
        hip.SetDevice(0)
    assert flag[0] == 1


def test_virtual_memory_outlives_its_mapping(hip):
    has_virtual_memory = integer(hip, "DeviceGetAttribute", 89, 0)
    assert has_virtual_memory == (not is_release_6_0(hip))
    if not has_virtual_memory:
        return
    size, pinned_on_device_0 = 16 * PAGE, struct.pack("4i16x", 1, 0, 1, 0)
    assert hip.get("MemGetAllocationGranularity", pinned_on_device_0, 0) == PAGE
    start, physical = (
        hip.get("MemAddressReserve", 2 * size, 0, 0, 0),
        hip.get("MemCreate", size, pinned_on_device_0, 0),
    )
    for address in (start, start + size):
        hip.MemMap(address, size, 0, physical, 0)
        hip.MemSetAccess(address, size, struct.pack("3i", 1, 0, 3), 1)
        if address == start:
            hip.MemsetD32Async(address, 7, 2, 0)
            hip.launch(kernel(hip, "set"), address + 4)
        assert hip.download(address, 2).tolist() == [7, 1]
        hip.MemUnmap(address, size)
    hip.MemRelease(physical)
    hip.MemAddressFree(start, 2 * size)
