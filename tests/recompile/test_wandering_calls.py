"""Lanes lock, wait, exit and meet in recursive and indirect calls, as a model of lone lanes says."""

import struct

import pytest

from redwarp.errors import RedwarpError
from redwarp.tools.conformance.driver import Launch
from support.ptx_runner import Runner, open_gpu
from support.sass_builds import assemble
from support.wandering_calls import random_kernel

BLOCKS = [(64, 1, 1), (32, 2, 1), (16, 4, 1)]


@pytest.fixture(scope="module", params=["soft:gfx1100", "soft:gfx90a"])
def gpu(request):
    with open_gpu(request.param) as opened:
        yield opened


def check(gpu, seed, form):
    block = BLOCKS[seed % len(BLOCKS)]
    text, expected = random_kernel(seed, block)
    image = assemble(text) if form == "sass" else text
    (written,) = gpu.run(Launch(image, [bytearray(4 * len(expected))], block=block))
    assert list(struct.unpack(f"{len(expected)}I", written)) == expected


@pytest.mark.parametrize(
    ("form", "seed"), [*(("ptx", seed) for seed in range(2, 8)), ("sass", 0), ("sass", 2)]
)
def test_random_calls(gpu, seed, form):
    check(gpu, seed, form)


@pytest.mark.workload
@pytest.mark.parametrize("seed", range(1000))
def test_a_thousand(gpu, seed):
    check(gpu, seed, "ptx")


@pytest.mark.workload
@pytest.mark.parametrize("seed", range(50))
def test_from_machine_code(gpu, seed):
    check(gpu, seed, "sass")


def test_lanes_meet_at_the_end_of_a_long_chain_of_calls(gpu):
    """Even lanes come to the shuffle through 300 calls, and odd ones at once."""
    functions = ".func (.reg .b32 r) f0(.reg .b32 a) { shfl.sync.bfly.b32 r, a, 1, 31, -1; }" + "".join(
        f".func (.reg .b32 r) f{n + 1}(.reg .b32 a) {{ call (r), f{n}, (a); add.u32 r, r, 1; }}"
        for n in range(300)
    )
    body = """and.b32 %r0, %t, 1; setp.eq.u32 %p0, %r0, 0;
        @%p0 call (%r1), f300, (%t); @!%p0 call (%r1), f0, (%t); emit %r1;"""
    assert Runner(gpu)(body, functions, threads=32) == [[(t ^ 1) + 300 * (1 - t % 2) for t in range(32)]]


def test_a_large_kernel_that_divides_a_warp_between_barriers_is_stopped():
    """PTX forbids it. A small kernel is forgiven, since scheduling that costs little."""
    steps = "{ setp.eq.u32 %p1, %t, 99; @%p1 bra skip; emit %t; skip: }" * 40
    body = f"""setp.lt.u32 %p0, %t, 5; @%p0 bra other; bar.sync 0; st.volatile.global.u32 [%out], 1; bra done;
        other: st.volatile.global.u32 [%out], 2; bar.sync 0; done: {steps} bar.sync 0;"""
    with open_gpu("soft:gfx1100") as gpu, pytest.raises(RedwarpError, match="a lane that cannot arrive"):
        Runner(gpu)(body, threads=32)
