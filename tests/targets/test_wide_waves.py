"""On a GPU with 64-lane waves, a program still sees warps of 32."""

import re
import struct
from pathlib import Path

import pytest
from end_to_end.checks import assert_passes

from redwarp.ptx.images import module_from_text
from redwarp.recompile.abi import Variant
from redwarp.recompile.analysis.waves import max_threads
from redwarp.recompile.passes.schedule import READY
from redwarp.recompile.targets import find_target
from redwarp.recompile.translate import translate
from redwarp.tools.conformance.driver import Launch
from support.nvidia import ptxas_complaint
from support.programs import build
from support.ptx_runner import NOT_EMITTED, Runner, open_gpu
from support.ptx_text import kernel_text
from support.wandering_warps import random_kernel

PROGRAMS = Path(__file__).with_name("programs")
WIDE = "gfx90a"
BLOCKS = [(64, 1, 1), (32, 3, 1), (80, 2, 1)]
BY_WARP = "mov.u32 s, %tid.x; setp.lt.u32 p, s, 32;"
HAND_OVER = f"""{BY_WARP} @p bra wait; st.volatile.shared.u32 [flag], 1; ret;
wait: ld.volatile.shared.u32 r, [flag]; setp.eq.u32 q, r, 0; @q bra wait;"""


def plan(body, directive=""):
    """The most threads of a block, and whether any of the kernel is scheduled."""
    text = kernel_text(body, ".shared .u32 flag;").replace(".u64 in)", f".u64 in) {directive}")
    program = translate(module_from_text(text), "k", find_target(WIDE), Variant(0))[0].program
    return max_threads(program), any(op.kind is READY for op in program.ops())


@pytest.mark.parametrize(
    "body",
    [
        f"bar.sync 0; {BY_WARP} @p bra skip; shfl.sync.bfly.b32 r, r, 1, 31, -1; skip: bar.sync 0;",
        f"{BY_WARP} @p ret; lap: bar.sync 0; add.u32 r, r, 1; setp.lt.u32 q, r, 9; @q bra lap; bar.sync 0;",
        "mov.u32 s, %ctaid.x; setp.eq.u32 p, s, 0; @p bra other; bar.sync 0; ret; other: bar.sync 0;",
    ],
)
def test_ordinary_kernels_fill_their_waves_at_no_cost(body):
    assert plan(body) == (1024, False)


def test_warps_get_a_wave_each_only_where_that_limits_no_block():
    for body in (HAND_OVER, "bar.sync 1, 64;"):
        assert plan(body) == plan(body, ".reqntid 1024") == (1024, True)
        assert plan(body, ".maxntid 512") == (512, False)


@pytest.mark.parametrize("target", [WIDE, "gfx1100"])
def test_warps_wait_for_each_other_in_the_largest_block(target):
    run = assert_passes(build(PROGRAMS / "warp_pairs.cu"), gpu=f"soft:{target}")
    assert re.findall(r"^\w+: (\d+)$", run.stdout, re.MULTILINE) == ["1024"] * 7


def test_one_process_uses_gpus_of_different_targets(empty_cache):
    run = assert_passes(build(PROGRAMS / "several_gpus.cu"), gpu="soft:gfx906,gfx1201,gfx1030")
    assert (run.report["launches"], run.report["kernels_compiled"]) == (3, 3)


@pytest.fixture(scope="module")
def gpu():
    with open_gpu(f"soft:{WIDE}", env={"REDWARP_SOFTGPU": "strict,seed=1"}) as opened:
        yield opened


@pytest.mark.parametrize("setters", [1, 32])
@pytest.mark.parametrize("order", [1, -1])
def test_a_wait_for_threads_that_set_a_flag_and_end(gpu, setters, order):
    sides = [
        "set: st.volatile.global.u32 [flag], 7; ret;",
        "wait: ld.volatile.global.u32 %r0, [flag]; setp.eq.u32 %p1, %r0, 0; @%p1 bra wait; emit %r0; ret;",
    ][::order]
    branch = "@!%p0 bra wait;" if order == 1 else "@%p0 bra set;"
    body = f"setp.lt.u32 %p0, %t, {setters}; {branch} {' '.join(sides)}"
    assert Runner(gpu)(body, ".global .u32 flag;", threads=64) == [
        [NOT_EMITTED] * setters + [7] * (64 - setters)
    ]


@pytest.mark.parametrize(
    "seed", [pytest.param(seed, marks=[pytest.mark.workload] if seed >= 10 else []) for seed in range(100)]
)
def test_warps_meet_at_barriers_by_random_paths(gpu, seed):
    block = BLOCKS[seed % len(BLOCKS)]
    text, expected = random_kernel(seed, block[0] * block[1])
    assert ptxas_complaint(text) is None
    (written,) = gpu.run(Launch(text, [bytearray(4 * len(expected))], block=block))
    assert list(struct.unpack(f"{len(expected)}I", written)) == expected
