"""`cp.async` is stored late where that covers its load, and never later than its wait."""

import random

import pytest

from redwarp.ptx.images import module_from_text
from redwarp.recompile.targets import find_target
from redwarp.recompile.translate import PLAIN, translate
from support.ptx_runner import Runner, open_gpu
from support.ptx_text import kernel_text

COPY = "cp.async.ca.shared.global [tile], [d], 16; cp.async.commit_group;"
WORK = "ld.shared.u32 r, [tile+16]; bar.sync 0;"
THREADS, SLOTS, LAPS, PIECES = 8, 4, 3, 8
TABLE = [0x01010101 * (1 + word) + 0x00010203 for word in range(4 * PIECES)]
DECLARATIONS = f""".global .align 16 .u32 table[{len(TABLE)}] = {{{", ".join(map(str, TABLE))}}};
.shared .align 16 .b8 tile[{16 * SLOTS * THREADS}];"""


def steps_after_copy(body):
    text = kernel_text(f"ld.param.u64 d, [in]; {COPY} {body}", ".shared .align 16 .b8 tile[32];")
    unit, _ = translate(module_from_text(text), "k", find_target("gfx1100"), PLAIN)
    spellings = [op.kind.spelling for op in unit.program.kernel.ops()]
    return [spelling.split(".")[0 if "cp." not in spelling else 2] for spelling in spellings[1:]]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (f"{WORK} cp.async.wait_all;", "fetch commit_group ld bar st wait_all ret"),
        (f"cp.async.wait_group 0; {WORK}", "ca commit_group wait_group ld bar ret"),
        (f"cp.async.wait_group 1; {WORK}", "fetch commit_group wait_group ld bar st ret"),
        (
            f"cp.async.commit_group; cp.async.wait_group 1; {WORK}",
            "ca commit_group commit_group wait_group ld bar ret",
        ),
        (f"st.shared.u32 [tile], 1; {WORK}", "ca commit_group st ld bar ret"),
    ],
)
def test_a_store_passes_work_but_not_its_wait(body, expected):
    assert steps_after_copy(body) == expected.split()


@pytest.mark.slow
@pytest.mark.parametrize("test", ["@%p0 bra FIRST; bra COPY;", "@!%p0 bra COPY; bra FIRST;"])
def test_a_copy_that_enters_a_loop_in_its_middle_stops_at_the_wait_at_its_top(test):
    body = f"""
        mov.u32 %r1, tile; mad.lo.u32 %r1, %t, 16, %r1; st.shared.u32 [%r1], 7;
        mov.u32 %r3, 0; mov.u32 %r7, 0;
        mov.u32 %r2, %ctaid.x; setp.ne.u32 %p0, %r2, 0; mov.u64 %d0, table; {test}
        COPY: cp.async.ca.shared.global [%r1], [%d0], 16; bra MIDDLE;
        FIRST: cp.async.wait_all; ld.shared.u32 %r7, [%r1];
        MIDDLE: add.u32 %r3, %r3, 1; setp.lt.u32 %p1, %r3, 2; @%p1 bra FIRST;
        ld.shared.u32 %r8, [tile+256]; emit %r7;"""
    with open_gpu() as gpu:
        assert Runner(gpu)(body, DECLARATIONS, threads=1, blocks=2) == [[TABLE[0], 7]]


def random_steps(choose):
    """Each is a kind, a number, and the threads that take it, which a branch or a guard picks."""
    everyone, steps = (1 << THREADS) - 1, []

    def add(kind, number, share_of_choosy):
        steps.append(
            (kind, number, choose.randrange(everyone) if choose.random() < share_of_choosy else everyone)
        )

    for slot in range(SLOTS):
        add("copy", SLOTS * choose.randrange(16) + slot, 0.4)
        for kind in ("read", *choose.choices(["commit", "commit", "wait", "read"], k=2), "commit", "wait"):
            add(kind, choose.randrange(64), 0.1)
        add("read", slot, 0)
        add("read", (slot - 1) % SLOTS, 0)
        if choose.random() < 0.2:
            add("wait_all", 0, 0.3)
    return steps


def wanted_bytes(number):
    return (16, 16, 0, 2)[number // SLOTS % 4]


def as_ptx(steps):
    lines = [
        f"mov.u32 %r1, tile; mad.lo.u32 %r1, %t, {16 * SLOTS}, %r1; shl.b32 %r2, 1, %t; mov.u32 %r3, 0; LAP:"
    ]
    for index, (kind, number, takers) in enumerate(steps):
        slot = f"[%r1+{16 * (number % SLOTS)}]"
        lines.append(
            f"add.u32 %r4, %r3, {index}; add.u32 %r4, %r4, %t; rem.u32 %r4, %r4, {PIECES};"
            f"mov.u64 %d0, table; mad.wide.u32 %d0, %r4, 16, %d0; mov.u32 %r6, {wanted_bytes(number)};"
            f"and.b32 %r5, %r2, {takers}; setp.ne.u32 %p0, %r5, 0;"
        )
        work = {
            "copy": f"cp.async.ca.shared.global {slot}, [%d0], 16, %r6;",
            "read": f"ld.shared.u32 %r7, {slot}; emit %r7;",
            "commit": "cp.async.commit_group;",
            "wait": f"cp.async.wait_group {number % 3};",
            "wait_all": "cp.async.wait_all;",
        }[kind]
        if takers + 1 == 1 << THREADS or kind == "read":
            lines.append(work)
        else:
            lines.append(f"@%p0 {work}" if number & 32 else f"@!%p0 bra PAST{index}; {work} PAST{index}:")
    return "\n".join([*lines, f"add.u32 %r3, %r3, 1; setp.lt.u32 %p1, %r3, {LAPS}; @%p1 bra LAP;"])


def promised(steps, thread):
    """What PTX says that each read of the last lap gives, or None where it does not say."""
    groups, values, reads = [[]], [None] * SLOTS, {}
    for lap in range(LAPS):
        for index, (kind, number, takers) in enumerate(steps):
            slot, pending = number % SLOTS, {slot for group in groups for slot in group}
            if kind == "read":
                reads[index] = None if slot in pending else values[slot]
            elif not takers >> thread & 1:
                continue
            elif kind == "copy":
                word = TABLE[4 * ((lap + index + thread) % PIECES)] % (1 << 8 * wanted_bytes(number))
                values[slot] = None if slot in pending else word
                groups[-1].append(slot)
            elif kind == "commit":
                groups.append([])
            else:
                groups = groups[-1 - number % 3 :] if kind == "wait" else [[]]
    return list(reads.values())


@pytest.mark.slow
def test_random_copies_have_arrived_when_ptx_says_so():
    checked = 0
    with open_gpu() as gpu:
        for seed in range(12):
            steps = random_steps(random.Random(seed))
            results = Runner(gpu)(as_ptx(steps), DECLARATIONS, threads=THREADS)
            for thread in range(THREADS):
                for read, expected in zip(results, promised(steps, thread), strict=True):
                    assert expected in (None, read[thread]), seed
                    checked += expected is not None
    assert checked > 100
