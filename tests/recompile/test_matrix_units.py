"""Products on AMD's matrix units give PTX's results, whatever else happens to their registers."""

import sys

import pytest

from redwarp.ptx.images import module_from_text
from redwarp.recompile.passes.matrix.accumulators import Accumulators
from redwarp.recompile.targets import find_target
from redwarp.recompile.translate import PLAIN, translate
from support import wandering_tiles
from support.ptx_runner import Runner, open_gpu
from support.ptx_text import kernel_text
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


def after_a_product(work):
    """Each sum is 16 more than its thread's number. The work makes %r10 and on of them, and 16 is added."""
    product = "mma.sync.aligned.m16n8k16.row.col.s32.s8.s8.s32 {0}, {{%r4, %r4}}, {{%r4}}, {1};"
    sums, others, results = (
        f"{{{', '.join(f'%r{first + at}' for at in range(4))}}}" for first in (0, 20, 10)
    )
    return f"""
        .reg .b32 %unwritten; setp.lt.u32 %p0, %t, 13; mov.b32 %r4, 0x01010101; shl.b32 %r5, %t, 2;
        st.shared.u32 [%r5+16], %t; bar.sync 0;
        {product.format(sums, "{%t, %t, %t, %t}")} {product.format(others, "{%r5, %r5, %r5, %r5}")}
        {work}
        {product.format(results, results)} emit %r10; emit %r13;"""


def for_each_sum(text):
    return " ".join(text.format(at) for at in range(4))


ODD_WORK = {
    "a negated predicate": (
        for_each_sum("setp.lt.and.s32 %p1, %r{0}, 40, !%p0; selp.b32 %r1{0}, %r{0}, 0, %p1;"),
        lambda t: (t + 16) * (13 <= t < 24),
    ),
    "a chosen byte": (for_each_sum("vadd.u32.u32.u32 %r1{0}, %r{0}.b0, %r{0}.b0;"), lambda t: 2 * t + 32),
    "an unwritten register": (
        for_each_sum("and.b32 %r6, %unwritten, 0; add.s32 %r1{0}, %r{0}, %r6;"),
        lambda t: t + 16,
    ),
    "an address that is a sum": (
        "ld.shared.u32 %r10, [%r5+16]; ld.shared.u32 %r11, [%r5+16];"
        "ld.shared.u32 %r12, [%r22]; ld.shared.u32 %r13, [%r23];"
        + for_each_sum("add.s32 %r1{0}, %r{0}, %r1{0};"),
        lambda t: 2 * t + 16,
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", ODD_WORK)
def test_arithmetic_between_two_products_with(name):
    work, made = ODD_WORK[name]
    with open_gpu("soft:gfx1030") as gpu:
        found = Runner(gpu)(after_a_product(work), threads=32, launch={"shared_bytes": 256})
    assert found == [[made(t) + 16 for t in range(32)]] * 2


def test_a_long_chain_of_arithmetic_is_given_up_in_one_sweep(monkeypatch):
    """Its last step is stored, so no step can stay in the unit's layout."""
    steps, asked, can_shadow = 100, [], Accumulators.can_shadow
    monkeypatch.setattr(Accumulators, "can_shadow", lambda *given: asked.append(1) or can_shadow(*given))
    body = f"""
        .reg .b32 %r<4>; ld.param.u64 d, [in]; ld.global.v4.b32 {{%r0, %r1, %r2, %r3}}, [d];
        mma.sync.aligned.m16n8k16.row.col.s32.s8.s8.s32
            {{%r0, %r1, %r2, %r3}}, {{%r0, %r1}}, {{%r2}}, {{%r0, %r1, %r2, %r3}};
        {for_each_sum("mad.lo.s32 %r{0}, %r{0}, 3, 1;") * steps}
        st.global.v4.b32 [d], {{%r0, %r1, %r2, %r3}};"""
    translate(module_from_text(kernel_text(body)), "k", find_target("gfx1100"), PLAIN)
    assert steps <= len(asked) <= 4 * steps
