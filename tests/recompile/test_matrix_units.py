"""Products on AMD's matrix units give PTX's results, whatever else happens to their registers."""

import sys

import pytest

from support import wandering_tiles
from support.ptx_runner import Runner, open_gpu
from support.redwarp import run_program

GPUS = ["soft:gfx1100", "soft:gfx1201", "soft:gfx942", "soft:gfx1030"]


def check_random_kernels(gpu, seeds):
    with open_gpu(gpu) as opened:
        for seed in seeds:
            body, inputs, wanted = wandering_tiles.random_kernel(seed)
            assert Runner(opened)(body, wandering_tiles.DECLARATIONS, seed=inputs) == wanted, f"seed {seed}"


@pytest.mark.parametrize("gpu", GPUS)
def test_a_few_random_kernels(gpu):
    check_random_kernels(gpu, range(3))


@pytest.mark.workload
@pytest.mark.parametrize("gpu", GPUS)
def test_many_random_kernels(gpu):
    check_random_kernels(gpu, range(3, 100))


def test_a_warp_multiplies_while_the_other_of_its_wave_keeps_its_sums():
    """All ones, so each product adds its depth."""
    sums = "{%r0, %r1, %r2, %r3}"
    product = f"mma.sync.aligned.m16n8k16.row.col.s32.s8.s8.s32 {sums}, {{%r4, %r4}}, {{%r4}}, {sums};"
    body = f"""
        mov.b32 %r0, %t; mov.b32 %r1, %t; mov.b32 %r2, %t; mov.b32 %r3, %t; mov.b32 %r4, 0x01010101;
        shr.u32 %r5, %t, 5;
        again: {product} setp.ne.u32 %p0, %r5, 0; sub.u32 %r5, %r5, 1; @%p0 bra again;
        emit %r0; emit %r3;"""
    with open_gpu("soft:gfx942") as gpu:
        assert Runner(gpu)(body, threads=96) == [[t + 16 * (t // 32 + 1) for t in range(96)]] * 2


@pytest.mark.parametrize("leaving", [0, 1])
def test_a_warp_multiplies_while_the_other_of_its_wave_has_a_last_store_to_make(leaving):
    sums = "{%r0, %r1, %r2, %r3}"
    body = f"""
        mul.lo.u32 %r0, %t, %t; mov.b32 %r1, %t; mov.b32 %r2, %t; mov.b32 %r3, %t; mov.b32 %r4, 0x01010101;
        shr.u32 %r5, %t, 5; setp.eq.u32 %p0, %r5, {leaving}; @%p0 bra last;
        mma.sync.aligned.m16n8k16.row.col.s32.s8.s8.s32 {sums}, {{%r4, %r4}}, {{%r4}}, {sums};
        last: emit %r0;"""
    with open_gpu("soft:gfx942") as gpu:
        assert Runner(gpu)(body, threads=64) == [[t * t + 16 * (t // 32 != leaving) for t in range(64)]]


@pytest.mark.slow
@pytest.mark.parametrize("target", ["gfx1100", "gfx1201"])
def test_a_tiled_product_costs_little_more_than_with_amds_builtins(target):
    run = run_program(sys.executable, "-m", "redwarp.tools.benchmarks.matrices", target, gpu=f"soft:{target}")
    ratios = [float(line.split()[-1]) for line in run.stdout.splitlines()[1:]]
    assert len(ratios) == 4 and max(ratios) <= 1.5, run.stdout + run.stderr
