"""More shared memory than the LDS holds: each access must find its bytes, whichever side they are on."""

import operator
import random

import numpy as np
import pytest

from support.ptx_runner import Runner, open_gpu

BYTES, THREADS = 101_376, 64
TID = np.arange(THREADS)
DECLARATION = ".extern .shared .align 16 .b8 pool[];"
# Each word gets its own offset, at an address that no analysis bounds.
FILL = f"""
    mov.u32 %r30, pool; mov.u32 %r31, %tid.x; shl.b32 %r0, %r31, 2;
    fill: add.u32 %r1, %r30, %r0; st.shared.u32 [%r1], %r0;
    add.u32 %r0, %r0, {4 * THREADS}; setp.lt.u32 %p0, %r0, {BYTES}; @%p0 bra fill;
    bar.sync 0;"""
STEPS = {
    "add.s32": (operator.add, range(-9000, 9000)),
    "sub.s32": (operator.sub, range(-9000, 9000)),
    "mul.lo.s32": (operator.mul, range(-40, 400)),
    "shl.b32": (operator.lshift, range(9)),
    "shr.s32": (operator.rshift, range(5)),
    "shr.u32": (lambda a, b: a.astype(np.uint32) >> b, range(24)),
    "and.b32": (operator.and_, range(-64, 30000)),
    "or.b32": (operator.or_, range(20000)),
    "xor.b32": (operator.xor, range(20000)),
    "rem.u32": (lambda a, b: a.astype(np.uint32) % b, range(1, 25000)),
    "div.u32": (lambda a, b: a.astype(np.uint32) // b, range(1, 9)),
    "max.s32": (np.maximum, range(20000)),
    "min.s32": (np.minimum, range(20000)),
}


def run(body, gpu="soft:gfx1100"):
    with open_gpu(gpu) as opened:
        return Runner(opened)(
            FILL + body, DECLARATION, threads=THREADS, blocks=2, launch={"shared_bytes": BYTES}
        )


def random_load(chance):
    while True:
        text, words = "mov.u32 %r2, %r31;", TID
        for name in chance.choices(list(STEPS), k=chance.randint(1, 4)):
            compute, constants = STEPS[name]
            constant = chance.choice(constants)
            text, words = f"{text} {name} %r2, %r2, {constant};", compute(words, constant).astype(np.int32)
        if int(words.max()) - int(words.min()) < BYTES // 4 and np.abs(words.astype(int)).max() < 1 << 28:
            offset = 4 * chance.randint(-int(words.min()), BYTES // 4 - 1 - int(words.max()))
            text += f"mad.lo.s32 %r2, %r2, 4, %r30; ld.shared.u32 %r3, [%r2+{offset}]; emit %r3;"
            return text, (4 * words + offset).tolist()


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(seed, marks=pytest.mark.workload) for seed in range(1, 10))]
)
def test_loads_at_random_expressions_of_the_threads_number(seed):
    chance = random.Random(seed)
    texts, wanted = zip(*(random_load(chance) for _ in range(120)), strict=True)
    assert run("\n".join(texts)) == [2 * offsets for offsets in wanted]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("work", "offsets"),
    [
        # The upper half of a number that is far from 0.
        ("mad.wide.u32 %d0, %r31, 4, 90000; mov.b64 {_, %r2}, %d0; ld.shared.u32 %r3, [%r2+8];", 8 + 0 * TID),
        # A register wider than its conversion's type holds 2**32 - 1, not -1.
        (
            "mov.u64 %d0, -1; cvt.u32.u64 %d0, %d0; add.u64 %d0, %d0, 1; shr.u64 %d0, %d0, 16;"
            "ld.shared.u32 %r3, [%d0+8];",
            65544 + 0 * TID,
        ),
        # Its bound would have more digits than there is memory.
        (
            "or.b32 %r2, %r31, 1;" + "mul.lo.u32 %r2, %r2, %r2;" * 40 + "shl.b32 %r2, %r2, 2;"
            "ld.shared.u32 %r3, [%r2];",
            4 + 0 * TID,
        ),
    ],
    ids=["upper half", "wide register", "squares"],
)
def test_loads_at_addresses_that_could_mislead_their_bounds(work, offsets):
    assert run(f"{work} emit %r3;") == [2 * offsets.tolist()]


@pytest.mark.parametrize("gpu", ["soft:gfx1100", pytest.param("soft:gfx803", marks=pytest.mark.slow)])
def test_tiles_across_both_sides_beside_a_barrier_that_has_words_of_its_own(gpu):
    body = """
        mad.lo.u32 %r2, %r31, 1584, %r30; cvt.u64.u32 %d0, %r2; cvta.shared.u64 %d0, %d0;
        ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%r3, %r4}, [%r2]; emit %r4;
        setp.lt.u32 %p1, %r31, 5; bar.red.popc.u32 %r5, 0, %p1; emit %r5;
        ldmatrix.sync.aligned.m8n8.x4.b16 {%r3, %r4, %r5, %r6}, [%d0]; emit %r6;"""

    def tile(number):
        return 2 * (1584 * (TID // 32 * 32 + 8 * number + TID % 32 // 4) + 4 * (TID % 4)).tolist()

    assert run(body, gpu) == [tile(1), [5] * 2 * THREADS, tile(3)]
