"""Atomics take their way by their address, and managed memory is moved where HIP can move it."""

import sys
from textwrap import dedent

import pytest

from support.ptx_text import header
from support.redwarp import run_program

pytestmark = pytest.mark.slow

KERNELS = f"""{header()}
.entry direct(.param .u64 place) {{
    .reg .b64 a; ld.param.u64 a, [place];
    red.global.add.f32 [a], 1.5; red.global.max.u32 [a+4], 7; ret;
}}
.entry indirect(.param .u64 list) {{
    .reg .b64 a; .reg .b32 t; ld.param.u64 a, [list]; mov.u32 t, %tid.x; mad.wide.u32 a, t, 8, a;
    ld.global.u64 a, [a]; red.add.f32 [a], 1.5; red.max.u32 [a+4], 7; ret;
}}
.func (.param .b8 found[16]) look_up(.param .u64 list) {{
    .reg .b64 a; ld.param.u64 a, [list]; ld.global.u64 a, [a]; st.param.u64 [found], a; ret;
}}
.entry returned(.param .u64 list) {{
    .reg .b64 a; .param .u64 given; .param .b8 found[16];
    ld.param.u64 a, [list]; st.param.u64 [given], a; call (found), look_up, (given); ld.param.u64 a, [found];
    red.global.add.f32 [a], 1.5; red.global.max.u32 [a+4], 7; ret;
}}
"""
PRELUDE = f"""
import ctypes, numpy as np
from redwarp.tools.benchmarks.kernels.measure import Bench
from redwarp.tools.cuda import Cuda
bench, cuda = Bench({{}}), Cuda()
module = cuda.load({KERNELS.encode()!r})

def launch(name, address, threads=1):
    cuda.start(cuda.kernel(module, name), (1, 1, 1), (threads, 1, 1), [address.to_bytes(8, "little")])

def cleared(address):
    cuda.copy(address, bytearray(8), 8)
    return address

def held(address):
    cuda.synchronize()
    cuda.copy(words := np.zeros(2, np.uint32), address, 8)
    return float(words.view(np.float32)[0]), int(words[1])
"""


def run_script(script, **environment):
    run = run_program(sys.executable, "-c", PRELUDE + dedent(script), gpu="soft", env=environment)
    assert run.returncode == 0, run.stderr
    return run


def test_only_atomics_on_the_hosts_memory_are_loops():
    """The software GPU faults at a native one there, since PCIe would lose it."""
    script = """
        def swaps():
            return sum(count for name, count in bench.counts().items() if "cmpswap" in name)

        on_device, table = cleared(cuda.allocate(8)), cuda.allocate(32)
        launch("direct", on_device)
        assert (held(on_device), swaps()) == ((1.5, 7), 0)
        cuda.copy(table, np.array([on_device], np.uint64), 8)
        launch("indirect", table)
        assert (held(on_device), swaps()) == ((3, 7), 0)

        # These are newer than the kernels' plans and the context's map.
        own = np.zeros(2048, np.uint32)
        cuda.MemHostRegister_v2(own, own.nbytes, 2)
        registered = cuda.get("MemHostGetDevicePointer_v2", own, 0)
        pinned = cuda.get("MemAllocHost_v2", 1 << 22) + (3 << 20)
        on_host = [pinned, cuda.get("MemAllocManaged", 8, 1), registered]
        for address in map(cleared, on_host):
            launch("direct", address)
            assert held(address) == (1.5, 7) and swaps()
        cuda.copy(table, np.array([on_device, *on_host], np.uint64), 32)
        launch("indirect", table, threads=4)
        assert [held(address) for address in (on_device, *on_host)] == [(4.5, 7)] + [(3, 7)] * 3
    """
    assert run_script(script, REDWARP_SOFTGPU="count").report["launches_by_kernel"] == {
        "direct": 4,
        "indirect": 2,
    }


@pytest.mark.parametrize("kernel", ["indirect", "returned"])
def test_a_pointer_in_memory_may_be_newer_than_its_launch(kernel):
    script = f"""
        import threading
        table, gate = cuda.get("MemAllocHost_v2", 8), threading.Event()
        cuda.kernel(module, {kernel!r})
        cuda.LaunchHostFunc(0, hold := ctypes.CFUNCTYPE(None)(gate.wait), 0)
        launch({kernel!r}, table)
        newer = cuda.get("MemAllocHost_v2", 1 << 22) + (1 << 21)
        ctypes.c_uint64.from_address(newer).value = 0
        ctypes.c_uint64.from_address(table).value = newer
        gate.set()
        assert held(newer) == (1.5, 7)
    """
    assert run_script(script).report["launches_by_kernel"] == {kernel: 1}


def test_memory_that_is_freed_in_a_streams_order_stays_the_hosts_for_the_work_before():
    script = """
        import threading
        HOST_NUMA, PINNED = 3, 1
        pool = cuda.get("MemGetDefaultMemPool", np.array([HOST_NUMA, 0], np.int32), PINNED)
        cuda.MemPoolSetAccess(pool, np.array([1, 0, 3], np.int32), 1)
        kept, gate = cuda.allocate(8), threading.Event()
        address = cleared(cuda.get("MemAllocFromPoolAsync", 8, pool, 0))
        launch("direct", address)
        cuda.LaunchHostFunc(0, hold := ctypes.CFUNCTYPE(None)(gate.wait), 0)
        launch("direct", address)
        cuda.MemcpyAsync(kept, address, 8, 0)
        cuda.MemFreeAsync(address, 0)
        gate.set()
        assert held(kept) == (3, 7)
    """
    assert run_script(script).report["launches_by_kernel"] == {"direct": 2}


def test_managed_memory_follows_launches_prefetches_and_advice():
    script = """
        SIZE, HOST, NOWHERE, PREFERRED, PREFETCHED, PREFER = 1 << 20, -1, -2, 2, 4, 3

        def place(address, which=PREFETCHED):
            return bench.hip.get("MemRangeGetAttribute", 4, which, address, SIZE, kind=ctypes.c_int)

        moving, kept = (cleared(cuda.get("MemAllocManaged", SIZE, 1)) for _ in range(2))
        assert place(moving) == NOWHERE
        launch("direct", moving + 64)
        assert (place(moving), place(kept)) == (0, NOWHERE)
        cuda.MemPrefetchAsync(moving, SIZE, HOST, 0)
        cuda.synchronize()
        assert place(moving) == HOST
        launch("direct", moving)
        assert (place(moving), held(moving)) == (0, (1.5, 7))

        cuda.MemAdvise(kept, SIZE, PREFER, HOST)
        launch("direct", kept)
        assert (place(kept, PREFERRED), place(kept), held(kept)) == (HOST, NOWHERE, (1.5, 7))
        cuda.MemFree_v2(moving)
    """
    assert run_script(script, HSA_XNACK="1").report["launches_by_kernel"] == {"direct": 3}


def test_a_blocking_sync_flag_reaches_hip():
    script = """
        for flags in (4, 0):
            cuda.CtxSetFlags(flags)
            cuda.synchronize()
            assert bench.hip.get("GetDeviceFlags", kind=ctypes.c_uint) == flags
    """
    run_script(script)
