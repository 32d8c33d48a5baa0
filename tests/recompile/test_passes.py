"""Each pass by itself: IR in, and IR out."""

import pytest

from redwarp.recompile.abi import Needs
from redwarp.recompile.passes import inline
from redwarp.recompile.passes.barriers import arrange_barriers
from redwarp.recompile.passes.contraction import round_shared_products
from redwarp.recompile.passes.exits import expose_exits
from redwarp.recompile.passes.float_mode import choose_float_mode
from redwarp.recompile.passes.general_form import use_general_form
from redwarp.recompile.passes.matrix.rewrite import use_matrix_unit
from redwarp.recompile.passes.reconvergence import arrange_reconvergence
from support.ir_text import after, ir, text_of

CALLER = """
    .entry k()
    b0:
        mov.u32 %0:b32, %tid.x
        call (%1:b32), f, (%0)
        st.shared.u32 [%0], %1
        ret ()

    .func (.reg .b32 r) f(.reg .b32 a)
    b0:
        parameter %0:b32, 0
        {}
        ret (%1)
"""
SHUFFLE = "shfl.sync.bfly.b32 %1:b32, %0, 1, 31, -1"


def spellings(program, block=None):
    return [op.kind.spelling for op in (block.code() if block else program.kernel.ops())]


def test_a_function_that_waits_is_inlined():
    assert text_of(after(inline.inline_waiting_functions, CALLER.format(SHUFFLE))) == ir("""
        .entry k()
        b0:
            mov.u32 %0:b32, %tid.x
            shfl.sync.bfly.b32 %1:b32, %0, 1, 31, -1
            st.shared.u32 [%0], %1
            ret ()
    """)


@pytest.mark.parametrize("step", [inline.inline_waiting_functions, use_general_form, expose_exits])
def test_an_ordinary_function_stays_one(step):
    text = ir(CALLER.format("add.u32 %1:b32, %0, 1"))
    assert text_of(after(step, text)) == text


def test_an_argument_in_a_variable_becomes_a_value():
    program = after(
        inline.inline_waiting_functions,
        """
        .entry k()
            .param .b32 x;
        b0:
            st.param.b32 [x], 7
            call (), f, (x)
            ret ()

        .func f(.param .b32 a)
        b0:
            ld.param.b32 %0:b32, [a]
            bar.warp.sync %0
            ret ()
        """,
    )
    assert text_of(program).endswith("b0:\n    mov.b32 %0:b32, 7\n    bar.warp.sync %0\n    ret ()")


def test_what_is_too_large_to_inline_gets_the_general_form(monkeypatch):
    monkeypatch.setattr(inline, "MOST_INSTRUCTIONS", 2)
    program = after(inline.inline_waiting_functions, CALLER.format(SHUFFLE))
    assert list(program.functions) == ["f"]
    use_general_form(program)
    assert (program.functions, len(program.transfers), program.needs) == ({}, 2, 0)


def test_a_recursive_call_saves_what_is_needed_after_it():
    program = after(
        use_general_form,
        """
        .entry k()
        b0:
            call (), f, (3)
            ret ()

        .func f(.reg .b32 a)
        b0:
            parameter %0:b32, 0
            sub.u32 %1:b32, %0, 1
            setp.ne.u32 %2:pred, %0, 0
            @%2 call (), f, (%1)
            bar.warp.sync %0
            ret ()
        """,
    )
    found = spellings(program)
    # The argument and the place to return to are saved, but neither the difference nor the predicate.
    assert [found.count(name) for name in ("call", "st.local.b32", "ld.local.b32", "brx", "overflow")] == [
        0,
        2,
        2,
        1,
        1,
    ]
    assert program.needs == Needs.STACK_VARIANT


def test_a_recursive_function_that_only_counts_stays_one():
    body = """atom.shared.add.u32 %2:b32, [%0], 1
        setp.ne.u32 %3:pred, %0, 0
        st.shared.u32 [%2], %0
        sub.u32 %4:b32, %0, 1
        @%3 call (%1:b32), f, (%4) else 0"""
    assert list(after(use_general_form, CALLER.format(body)).functions) == ["f"]


def test_a_call_that_may_end_the_thread_gets_a_branch():
    text = CALLER.format("exit\nb1:\nmov.b32 %1:b32, 0")
    assert text_of(after(expose_exits, text)).startswith(
        ir("""
        .entry k()
        b0:
            mov.u32 %0:b32, %tid.x
            call (%1:b32), f, (%0)
            has_exited %2:pred
            bra %2
            -> b2 b1
        b1:
            st.shared.u32 [%0], %1
            ret ()
        b2:
            exit
    """)
    )


COUNTED = """
    .entry k()
    b0:
        bar.sync 0
        bar.sync 1, 64
        ret ()
"""


def test_a_counted_barrier_is_a_loop_where_warps_share_a_wave():
    assert text_of(after(arrange_barriers, COUNTED)) == ir(COUNTED)
    assert after(arrange_barriers, COUNTED, "gfx90a", maxntid=(512,)).needs == Needs.ONE_WARP_PER_WAVE
    program = after(arrange_barriers, COUNTED, "gfx90a")
    [loop] = program.kernel.graph.loops
    assert spellings(program)[:3] == ["bar.sync", "mov.pred", "barrier.arrive"]
    assert spellings(program, loop) == ["barrier.test", "setp.lt.s32", "bra"]
    assert (program.software_barriers, program.needs) == ({1}, 0)


BOTH_SIDES = f"""
    .entry k()
    b0:
        mov.u32 %0:b32, {{}}
        setp.lt.u32 %3:pred, %0, 5
        bra %3
        -> b2 b1
    b1:
        {SHUFFLE}
        -> b3
    b2:
        {SHUFFLE.replace("%1", "%2")}
        -> b3
    b3: from b1 b2
        phi %4:b32, %1, %2
        st.shared.u32 [%0], %4
        ret ()
"""


def test_copies_that_lanes_may_meet_at_become_one():
    uniform, divergent = (
        spellings(after(arrange_reconvergence, BOTH_SIDES.format(n))) for n in ("%ctaid.x", "%tid.x")
    )
    assert (uniform.count("shfl.sync.bfly.b32"), uniform.count("ready")) == (2, 0)
    assert (divergent.count("shfl.sync.bfly.b32"), divergent.count("ready")) == (1, 1)


@pytest.mark.parametrize(("bound", "is_scheduled"), [("%ctaid.x", False), ("%tid.x", True)])
def test_a_count_diverges_once_lanes_leave_its_loop_apart(bound, is_scheduled):
    counting = f"""b0:
        mov.u32 %5:b32, {bound}
        -> b4
    b4: from b0 b4
        phi %6:b32, 0, %7
        add.u32 %7:b32, %6, 1
        setp.lt.u32 %8:pred, %7, %5
        bra %8
        -> b4 b5
    b5:"""
    program = after(arrange_reconvergence, BOTH_SIDES.format("%7").replace("b0:", counting))
    assert ("ready" in spellings(program)) == is_scheduled


@pytest.mark.parametrize(("stored", "spelling"), [("%2", "mul.f32"), ("%1", "mul.rn.f32")])
def test_only_a_product_with_one_reader_may_be_fused(stored, spelling):
    text = ir("""
        .entry k()
        b0:
            undefined %0:f32
            {} %1:f32, %0, %0
            add.f32 %2:f32, %1, %0
            st.shared.f32 [%0], {}
            ret ()
    """)
    assert text_of(after(round_shared_products, text.format("mul.f32", stored))) == text.format(
        spelling, stored
    )


@pytest.mark.parametrize(
    ("other", "flushes"), [("add.f32", True), ("copysign.f32", True), ("min.f32", False)]
)
def test_the_wave_flushes_unless_an_instruction_cannot_bear_it(other, flushes):
    text = f"""
        .entry k()
        b0:
            undefined %0:f32
            mul.ftz.f32 %1:f32, %0, %0
            add.ftz.f32 %2:f32, %1, %0
            {other} %3:f32, %2, %0
            ret ()
    """
    assert after(choose_float_mode, text).flushes_denormals == flushes


ACCUMULATING = """
    .entry k()
    b0:
        mov.u32 %0:b32, %tid.x
        -> b1
    b1: from b0 b1
        phi %1:b32, %0, %3
        phi %2:b32, %0, %4
        {}
        mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {{%3:b32, %4:b32}}, {{%0, %0}}, {{%0}}, {{%1, %2}}
        ld.shared.u32 %5:b32, [%0]
        setp.ne.u32 %6:pred, %5, 0
        bra %6
        -> b1 b2
    b2:
        st.shared.v2.b32 [%0], {{%3, %4}}
        ret ()
"""


@pytest.mark.parametrize(
    ("reader", "changes"), [("mov.u32 %7:b32, 0", [1, 2, 1]), ("st.shared.b32 [%0], %1", [0, 4, 1])]
)
def test_accumulators_keep_their_layout_round_a_loop_that_only_multiplies(reader, changes):
    """The two operands are rearranged in the loop either way."""
    program = after(use_matrix_unit, ACCUMULATING.format(reader))
    assert [spellings(program, block).count("matrix.rearrange") for block in program.kernel.blocks] == changes


def test_a_product_that_nothing_needs_is_dropped():
    program = after(use_matrix_unit, ACCUMULATING.format("mov.u32 %7:b32, 0").replace("{%3, %4}", "{%0, %0}"))
    assert not any(spelling.startswith(("mma", "matrix")) for spelling in spellings(program))
