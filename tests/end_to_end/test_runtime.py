"""What programs count on from the runtime: when memory is read, what runs together, and the time."""

import math
import sys

import pytest
from end_to_end.checks import assert_passes, short_name

from redwarp.recompile.targets import TARGETS
from support.nvidia import PROGRAMS
from support.programs import build, sources_in
from support.redwarp import GPU, run_program

RUNTIME = PROGRAMS / "runtime"
MACHINE_CODE = ["-gencode", "arch=compute_86,code=sm_86"]


def on(target):
    """The emulated /dev/kfd takes its processor from the same switch. A card stays what it is."""
    return {"env": {"REDWARP_SOFTGPU": f"strict,{target}"}, "gpu": GPU.partition(":")[0]}


@pytest.mark.parametrize("source", sources_in("runtime"), ids=short_name)
def test_program(source):
    assert_passes(build(source))


@pytest.mark.slow
@pytest.mark.parametrize(("target", "flags"), [("gfx90a", MACHINE_CODE), ("gfx942", [])], ids=["SASS", "PTX"])
@pytest.mark.parametrize("source", sources_in("runtime"), ids=short_name)
def test_program_on_cdna(source, target, flags):
    assert_passes(build(source, *flags), **on(target))


@pytest.mark.parametrize("target", ["gfx900", "gfx90c", "gfx90a"])
def test_clocks_follow_the_cards_own_rate(target):
    assert_passes(build(RUNTIME / "clocks.cu"), **on(target))


def keeping_values(count):
    """PTX for a kernel that holds this many values at once."""
    loads = "".join(f"ld.volatile.global.u32 %v{i}, [%at+{4 * i}];" for i in range(count))
    stores = "".join(f"st.volatile.global.u32 [%at+{4 * i}], %v{i};" for i in range(count))
    return f""".version 7.0 .target sm_80 .address_size 64
        .entry k(.param .u64 at) {{ .reg .b64 %at, %lane; .reg .b32 %thread, %v<{count}>;
        ld.param.u64 %at, [at]; mov.u32 %thread, %tid.x; mul.wide.u32 %lane, %thread, 1024;
        add.u64 %at, %at, %lane; {loads} {stores} }}"""


@pytest.mark.parametrize(("target", "values"), [("gfx1030", 82), ("gfx1100", 121)])
def test_occupancy_counts_registers_in_the_granules_of_the_card(target, values):
    script = """if True:
        import sys
        from cuda.bindings import driver
        driver.cuInit(0)
        driver.cuCtxSetCurrent(driver.cuDevicePrimaryCtxRetain(0)[1])
        kernel = driver.cuModuleGetFunction(driver.cuModuleLoadData(sys.argv[1].encode())[1], b"k")[1]
        print(driver.cuFuncGetAttribute(driver.CUfunction_attribute.CU_FUNC_ATTRIBUTE_NUM_REGS, kernel)[1])
        print(driver.cuOccupancyMaxActiveBlocksPerMultiprocessor(kernel, 128, 0)[1])
    """
    run = run_program(sys.executable, "-c", script, keeping_values(values), **on(target))
    registers, blocks = map(int, run.stdout.split())
    size, granule, _ = TARGETS[target].registers
    # A block has one wave on each SIMD.
    fitting, by_hip_7 = (size // (math.ceil(registers / step) * step) for step in (granule, 8))
    assert 0 < blocks <= fitting < by_hip_7
