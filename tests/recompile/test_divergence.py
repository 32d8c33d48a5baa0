"""Lanes wait for each other and meet, whatever computed the condition that parted them."""

import struct

import pytest

from redwarp.tools.conformance.driver import Launch
from support.ptx_runner import open_gpu
from support.redwarp import GPU
from support.sass_builds import assemble

UPPER_HALF = range(16, 32)
# PTX that sets `p` from the thread's number `t` and from `base`, which is 16; the lanes in which `p` holds.
CONDITIONS = {
    "a parameter added": ("add.u32 a, t, base; setp.ge.u32 p, a, 32;", UPPER_HALF),
    "a product added": ("mad.lo.u32 a, base, 3, t; shr.u32 a, a, 6; setp.ne.u32 p, a, 0;", UPPER_HALF),
    "a counter added": (
        "mov.u32 a, 0; step: add.u32 a, a, 16; setp.lt.u32 p, a, base; @p bra step;"
        "add.u32 a, a, t; and.b32 a, a, 32; setp.ne.u32 p, a, 0;",
        UPPER_HALF,
    ),
    "a signed quotient": ("add.s32 a, t, -32; div.s32 a, a, 32; setp.eq.s32 p, a, 0;", range(1, 32)),
    "a carry": ("add.cc.u32 a, t, -16; addc.u32 a, 0, 0; setp.ne.u32 p, a, 0;", UPPER_HALF),
    "an upper half": ("mov.b64 wide, {base, t}; setp.ge.u64 p, wide, 0x1000000000;", UPPER_HALF),
    "a shuffle's predicate": ("shfl.sync.up.b32 a|p, base, 16, 0, -1;", UPPER_HALF),
    "a shuffle's choice": (
        "shl.b32 a, t, 1; shfl.sync.idx.b32 a, a, t, 31, -1; setp.ge.u32 p, a, 32;",
        UPPER_HALF,
    ),
    "an element of a parameter": (
        "mov.u64 wide, bytes; cvt.u64.u32 other, t; add.u64 wide, wide, other;"
        "ld.param.u8 a, [wide]; setp.ge.u32 p, a, 32;",
        UPPER_HALF,
    ),
    "a local variable read by its name": (
        "st.u32 [own], t; ld.u32 a, [own]; setp.ge.u32 p, a, 16;",
        UPPER_HALF,
    ),
    "a local address that went through memory": (
        "st.local.u32 [own], t; cvta.local.u64 wide, own; st.volatile.global.u64 [flag+8], wide;"
        "ld.volatile.global.u64 wide, [flag+8]; ld.u32 a, [wide]; setp.ge.u32 p, a, 16;",
        UPPER_HALF,
    ),
}
WAITS = {
    "in the kernel": "again: ld.volatile.global.u32 a, [flag]; setp.eq.u32 q, a, 0; @q bra again;",
    "before a test of something else": (
        "again: ld.volatile.global.u32 a, [flag]; setp.eq.u32 q, a, 0; @q bra again;"
        ".reg .pred more; st.volatile.global.u32 [flag+8], a; setp.eq.u32 more, base, 0; @more bra again;"
    ),
    "in a function, with a fence": "call (a), fenced_wait, (flag);",
    "in a function that allocates": "call (a), allocating_wait, (flag);",
    "by recursion": "call (a), recursive_wait, (flag);",
    "through memory": (
        ".shared .u32 seen[32]; .reg .b32 at; mov.u32 at, seen; mad.lo.u32 at, t, 4, at;"
        "again: ld.volatile.global.u32 a, [flag]; st.shared.u32 [at], a;"
        "ld.shared.u32 a, [at]; setp.eq.u32 q, a, 0; @q bra again;"
    ),
    "by an argument": "call (a), wait_until, (flag, 0);",
    "by a function's load": "again: membar.gl; call (a), peek, (flag); setp.eq.u32 q, a, 0; @q bra again;",
}
FUNCTIONS = """
.func (.reg .b32 seen) peek(.reg .b64 flag) { ld.global.u32 seen, [flag]; }
.func (.reg .b32 seen) fenced_wait(.reg .b64 flag) {
    .reg .pred unset;
    again: membar.gl; ld.global.u32 seen, [flag]; setp.eq.u32 unset, seen, 0; @unset bra again;
}
.func (.reg .b32 seen) allocating_wait(.reg .b64 flag) {
    .reg .pred unset; .reg .b64 room;
    alloca.u64 room, 64;
    again: ld.volatile.global.u32 seen, [flag]; setp.eq.u32 unset, seen, 0; @unset bra again;
    st.local.u32 [room], seen; ld.local.u32 seen, [room];
}
.func (.reg .b32 seen) recursive_wait(.reg .b64 flag) {
    .reg .pred set;
    ld.volatile.global.u32 seen, [flag]; setp.ne.u32 set, seen, 0; @set ret;
    call (seen), recursive_wait, (flag); min.u32 seen, seen, 7;
}
.func (.reg .b32 seen) wait_until(.reg .b64 flag, .reg .b32 last) {
    .reg .pred set;
    mov.b32 seen, last; setp.ne.u32 set, last, 0; @set ret;
    ld.volatile.global.u32 seen, [flag]; call (seen), wait_until, (flag, seen); min.u32 seen, seen, 7;
}
.func (.param .b32 after) add_in_place(.param .b32 before) {
    .reg .b32 x; .reg .b64 place;
    st.param.b32 [after], 0; mov.u64 place, before; ld.local.u32 x, [place]; add.u32 x, x, 1;
    st.local.u32 [place], x; bar.warp.sync -1; st.param.b32 [after], x;
}
.func set_and_exit(.reg .b64 flag) { st.volatile.global.u32 [flag], 7; exit; }"""
WAIT_OR_WRITE = (
    """@!p bra write; {wait} bra done; write: st.volatile.global.u32 [flag], 7; mov.u32 a, 1; done:"""
)
# The two sides differ, so that LLVM cannot merge them.
SHUFFLE_IN_BOTH = """@p bra second; add.u32 a, t, 100; shfl.sync.bfly.b32 a, a, 31, 31, -1; bra done;
    second: shfl.sync.bfly.b32 a, t, 31, 31, -1; mul.lo.u32 a, a, 2; done:"""


@pytest.fixture(scope="module", params=[(GPU, "ptx"), (GPU, "sass"), ("soft:gfx90a", "ptx")], ids="-".join)
def run(request):
    name, form = request.param

    def run_body(body, threads=32, blocks=1):
        text = f""".version 8.0 .target sm_86 .address_size 64
        {FUNCTIONS}
        .visible .entry test(.param .u64 words, .param .u64 out, .param .u32 sixteen, .param .b8 bytes[32]) {{
            .reg .b32 a, t, base; .reg .b64 flag, wide, other; .reg .pred p, q; .local .u32 own;
            ld.param.u64 flag, [words]; ld.param.u32 base, [sixteen]; mov.u32 t, %tid.x;
            {body}
            ld.param.u64 wide, [out]; mad.wide.u32 wide, t, 4, wide; st.global.u32 [wide], a;
        }}"""
        arguments = [bytearray(16), bytearray(4 * threads), struct.pack("I", 16), bytes(range(0, 64, 2))]
        image = assemble(text) if form == "sass" else text
        results = gpu.run(Launch(image, arguments, (blocks, 1, 1), (threads, 1, 1)))
        return list(struct.unpack(f"{threads}I", results[1]))

    with open_gpu(name) as gpu:
        yield run_body


def ptxas_fails(request, how):
    """The machine code, as `redwarp extract` lists it, no longer does what the PTX says."""
    if request.node.callspec.params["run"][1] == "sass":
        request.applymarker(pytest.mark.xfail(strict=True, reason=f"ptxas 13 {how}", raises=AssertionError))


def shuffled(holding):
    given = [lane if lane in holding else lane + 100 for lane in range(32)]
    return [given[lane ^ 31] * (2 if lane in holding else 1) for lane in range(32)]


@pytest.mark.parametrize("name", CONDITIONS)
def test_lanes_meet_from_both_sides(run, name):
    condition, holding = CONDITIONS[name]
    assert run(condition + SHUFFLE_IN_BOTH) == shuffled(holding)


@pytest.mark.parametrize("negated", [False, True])
@pytest.mark.parametrize("wait", WAITS)
def test_lanes_wait_for_the_other_side(run, wait, negated):
    condition, holding = CONDITIONS["a parameter added"]
    body = condition + "not.pred p, p;" * negated + WAIT_OR_WRITE.format(wait=WAITS[wait])
    assert run(body) == [7 if (lane in holding) != negated else 1 for lane in range(32)]


def test_a_block_of_part_of_a_warp_shifts_the_next_blocks_numbers(run):
    """In the second block of 24 threads, `index / 32` changes at lane 8."""
    body = """mov.u32 a, %ctaid.x; setp.eq.u32 q, a, 0; @q ret;
        mov.u32 base, %ntid.x; mad.lo.u32 a, a, base, t; shr.u32 a, a, 5; setp.ne.u32 p, a, 0;"""
    for negation, waiting in (("", range(8, 24)), ("not.pred p, p;", range(8))):
        got = run(body + negation + WAIT_OR_WRITE.format(wait=WAITS["in the kernel"]), threads=24, blocks=2)
        assert got == [7 if lane in waiting else 1 for lane in range(24)]


def test_a_value_that_only_one_side_counts(run):
    """Only the upper lanes count in the first lap. In the second, all lanes test the count."""
    body = f""".reg .b32 lap, count; mov.u32 lap, 0; mov.u32 count, 0;
        round: mad.lo.u32 a, lap, 16, t; setp.lt.u32 q, a, base; @q bra next;
            setp.ne.u32 p, count, 0; add.u32 count, count, 1; setp.eq.u32 q, lap, 0; @q bra next;
            {SHUFFLE_IN_BOTH}
        next: add.u32 lap, lap, 1; setp.lt.u32 q, lap, 2; @q bra round;"""
    assert run(body) == shuffled(UPPER_HALF)


SET_BIT = "mov.b32 assumed, a; or.b32 new, a, 1; atom.global.cas.b32 a, [flag], assumed, new;"
RETRY = f"retry: {SET_BIT} setp.ne.u32 p, a, assumed;"
IF_TAKEN = "and.b32 new, a, 1; setp.ne.u32 q, new, 0;"
LOCKS = {
    "around the retries": f"again: ld.global.u32 a, [flag]; {RETRY} @p bra retry; {IF_TAKEN} @q bra again;",
    "in the retries' condition": f"mov.u32 a, 0; {RETRY} {IF_TAKEN} or.pred p, p, q; @p bra retry;",
    "in a second branch": f"mov.u32 a, 0; {RETRY} @p bra retry; {IF_TAKEN} @q bra retry;",
    "by a sum that machine code retries": (
        "again: atom.shared.add.f32 a, [turn], 0f00000000; cvt.rni.u32.f32 a, a; add.u32 a, a, t;"
        "setp.ne.u32 p, a, 31; @p bra again;"
    ),
}


@pytest.mark.parametrize("wait", LOCKS)
def test_a_wait_may_be_built_on_a_retried_swap(run, wait):
    body = f""".reg .b32 assumed, new; .shared .f32 turn; st.shared.u32 [turn], 0; bar.sync 0;
        {LOCKS[wait]}
        ld.volatile.global.u32 a, [flag+4]; add.u32 new, a, 1; st.volatile.global.u32 [flag+4], new;
        membar.gl; atom.global.exch.b32 new, [flag], 0; red.shared.add.f32 [turn], 0f3F800000;"""
    assert sorted(run(body)) == list(range(32))


TAKE_TURNS = """.shared .u32 turn; st.shared.u32 [turn], 0; bar.sync 0; sub.u32 base, 31, t;
    again: ld.volatile.shared.u32 a, [turn]; setp.ne.u32 p, a, base; @p bra again;
    ld.volatile.shared.u32 a, [turn]; add.u32 a, a, 1; st.volatile.shared.u32 [turn], a;"""


def test_a_turn_is_handed_on_just_before_a_barrier(run):
    """The assembler has the lanes wait for each other before the store, and not after it."""
    assert run(TAKE_TURNS + "bar.sync 0;") == [32 - lane for lane in range(32)]


def test_a_warps_own_barrier_holds_before_the_blocks(run):
    body = TAKE_TURNS + "bar.warp.sync -1; atom.shared.add.u32 a, [turn], 0; bar.sync 0;"
    assert run(body) == [32] * 32


def test_a_function_sets_the_flag_and_ends_its_thread(run):
    body = CONDITIONS["a parameter added"][0] + f"@p call set_and_exit, (flag); {WAITS['in the kernel']}"
    assert run(body) == [0 if lane in UPPER_HALF else 7 for lane in range(32)]


def test_a_ticket_drawn_under_a_lock_differs_by_lane(run, request):
    """Half of the lanes get an odd one, and all vote together from two branches."""
    ptxas_fails(request, "takes the ticket as uniform, and writes two predicated votes that do not meet")
    body = """again: atom.global.cas.b32 a, [flag], 0, 1; setp.ne.u32 p, a, 0; @p bra again; membar.gl;
        ld.global.u32 base, [flag+4]; add.u32 a, base, 1; st.global.u32 [flag+4], a;
        membar.gl; atom.global.exch.b32 a, [flag], 0; bar.sync 0;
        and.b32 a, base, 1; setp.ne.u32 p, a, 0; @p bra odd;
        vote.sync.ballot.b32 a, !p, -1; popc.b32 a, a; bra done;
        odd: setp.lt.u32 q, base, 99; vote.sync.ballot.b32 a, q, -1; xor.b32 a, a, -33; done:"""
    assert run(body) == [32] * 32


def test_a_mask_of_the_lanes_that_were_active_before_the_branch(run):
    condition, holding = CONDITIONS["a parameter added"]
    body = ".reg .b32 mask; activemask.b32 mask;" + condition + SHUFFLE_IN_BOTH.replace("-1", "mask")
    assert run(body) == shuffled(holding)


def test_an_inlined_function_gets_a_copy_of_its_argument(run, request):
    ptxas_fails(request, "drops the load, and adds 1 to a uniform register that nothing wrote")
    body = """{ .param .b32 x; st.param.b32 [x], t; call (x), add_in_place, (x); ld.param.b32 a, [x]; }"""
    assert run(body) == [lane + 1 for lane in range(32)]
