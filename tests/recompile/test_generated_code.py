"""Ordinary code must not pay for what unusual code needs."""

import pytest

from redwarp.ptx.images import module_from_text
from redwarp.recompile.abi import Needs, Variant
from redwarp.recompile.passes.schedule import READY
from redwarp.recompile.targets import find_target
from redwarp.recompile.translate import compile_kernel, emit_assembly, translate
from support.ptx_text import kernel_text

TARGET = find_target("gfx1100")
SHUFFLE = "shfl.sync.bfly.b32 r, r, 1, 31, -1;"
IN_BOTH_BRANCHES = f"@p bra other; {SHUFFLE} bra done; other: {SHUFFLE} done:"


def module_of(body):
    return module_from_text(kernel_text(f"ld.param.u64 d, [in]; {body}"))


def is_scheduled(body, variant=0):
    unit, _ = translate(module_of(body), "k", TARGET, Variant(variant))
    return any(op.kind is READY for op in unit.program.ops())


@pytest.mark.parametrize(
    "body",
    [
        f"mov.u32 s, %tid.x; setp.gt.u32 p, s, 5; @p ret; {SHUFFLE} {SHUFFLE}",
        f"mov.u32 s, %tid.x; setp.gt.u32 p, s, 5; @p bra skip; add.u32 r, r, 1; skip: {SHUFFLE} {SHUFFLE}",
        f"mov.u32 s, %tid.x; setp.lt.u32 p, s, 64; {IN_BOTH_BRANCHES}",
        # The warp's number in the grid, also after a stride.
        "mov.u32 s, %ctaid.x; .reg .b32 i, w, n, t; mov.u32 n, %ntid.x; mov.u32 t, %tid.x;"
        f"mad.lo.u32 i, s, n, t; again: shr.u32 w, i, 5; setp.eq.u32 p, w, 3; {IN_BOTH_BRANCHES}"
        "add.u32 i, i, n; setp.lt.u32 p, i, 4096; @p bra again;",
        f"mov.u32 s, %ctaid.x; setp.eq.u32 p, s, 5; {IN_BOTH_BRANCHES}",
        f"mov.u32 s, %tid.x; again: add.u32 s, s, 7; setp.lt.u32 p, s, 99; @p bra again; {SHUFFLE}",
        # A histogram, a lock-free update, and a whole warp that waits for another.
        "mov.u32 s, %tid.x; again: atom.add.u32 r, [d], 1; "
        "add.u32 s, s, 7; setp.lt.u32 p, s, 99; @p bra again;",
        "again: mov.b32 s, r; atom.cas.b32 r, [d], s, 1; setp.ne.u32 p, r, s; @p bra again;",
        ".reg .b32 i; .reg .pred more; mov.u32 i, %tid.x; next: add.u32 i, i, 7;"
        "again: mov.b32 s, r; atom.cas.b32 r, [d], s, 1; setp.ne.u32 p, r, s; @p bra again;"
        "setp.lt.u32 more, i, 99; @more bra next;",
        "again: ld.volatile.u32 r, [d]; setp.eq.u32 p, r, 0; @p bra again;",
        # Each side has a mask of its own.
        "mov.u32 s, %tid.x; setp.lt.u32 p, s, 5;"
        + IN_BOTH_BRANCHES.replace("shfl", "activemask.b32 s; shfl").replace("-1", "s"),
        # What an atomic returns is stored in one array, and the loop's bound comes from another.
        ".shared .u32 bounds[32]; .reg .b32 i; mov.u32 i, %tid.x; mov.u32 s, bounds; mad.lo.u32 s, i, 4, s;"
        "again: atom.global.add.u32 r, [d], 1; st.global.u32 [d+4], r; add.u32 i, i, 1;"
        "ld.shared.u32 r, [s]; setp.lt.u32 p, i, r; @p bra again;",
    ],
)
def test_lanes_stay_in_step(body):
    assert not is_scheduled(body)


@pytest.mark.parametrize(
    "body",
    [
        f"mov.u32 s, %tid.x; setp.lt.u32 p, s, 5; {IN_BOTH_BRANCHES}",
        "again: atom.cas.b32 r, [d], 0, 1; setp.ne.u32 p, r, 0; @p bra again; st.volatile.u32 [d], 0;",
    ],
)
def test_lanes_get_their_own_program_counters(body):
    assert is_scheduled(body)


def test_rows_part_a_warp_only_in_the_ragged_variant():
    body = f"mov.u32 s, %tid.y; setp.eq.u32 p, s, 0; {IN_BOTH_BRANCHES}"
    assert compile_kernel(module_of(body), "k", TARGET).launch.needs & Needs.RAGGED_ROWS_VARIANT
    assert not is_scheduled(body)
    assert is_scheduled(body, Variant.RAGGED_ROWS)


def test_a_local_array_with_constant_indices_stays_in_registers():
    body = """.local .align 4 .b8 array[256]; .reg .b64 b, e, g;
        mov.u64 b, array; add.u64 g, b, 200; cvta.local.u64 e, g;
        ld.global.u32 r, [d]; st.u32 [e+4], r; ld.local.u32 s, [g+4]; st.global.u32 [d+4], s;"""
    assert compile_kernel(module_of(body), "k", TARGET).launch.local_bytes == 0


def test_a_branch_on_unwritten_local_memory_keeps_the_kernel():
    body = """.local .u32 unwritten; st.global.u32 [d], 7; ld.local.u32 r, [unwritten];
        setp.eq.u32 p, r, 1; @p bra done; st.global.u32 [d+4], 8; done: st.global.u32 [d+64], 9;"""
    assert emit_assembly(module_of(body), "k", TARGET).count("global_store") >= 2


def test_flushing_arithmetic_is_one_fused_instruction():
    body = """.reg .f32 z, u; ld.global.v2.f32 {x, z}, [d];
        mul.ftz.f32 u, x, z; add.ftz.f32 x, u, z; st.global.f32 [d], x;"""
    lines = emit_assembly(module_of(body), "k", TARGET).splitlines()
    arithmetic = [line.split()[0] for line in lines if line.startswith("\tv_") and "f32" in line]
    assert len(arithmetic) == 1
    assert "fma" in arithmetic[0]


def test_a_product_with_two_readers_is_rounded_for_both():
    body = """.reg .f32 z, u; ld.global.v2.f32 {x, z}, [d];
        mul.f32 u, x, z; add.f32 x, u, z; st.global.v2.f32 [d], {x, u};"""
    assert "fma" not in emit_assembly(module_of(body), "k", TARGET).partition("s_endpgm")[0]


def test_launch_bounds_reach_the_driver():
    text = kernel_text("", ".entry bounded(.param .b8 c, .param .align 16 .b8 s[20]) .reqntid 8, 4 { ret; }")
    launch = compile_kernel(module_from_text(text), "bounded", TARGET).launch
    assert (launch.max_threads, launch.required_x, launch.required_y, launch.required_z) == (32, 8, 4, 1)
    assert launch.trailer_offset == 40


@pytest.mark.parametrize("name", ["redwarp_stop", "redwarp_vprintf", "stop", "thread", "_end"])
def test_a_kernel_may_have_the_name_of_one_of_our_routines(name):
    text = f""".version 8.0 .target sm_86 .address_size 64
        .extern .func (.param .b32 count) vprintf(.param .b64 format, .param .b64 values);
        .visible .entry {name}(.param .u64 text) {{
            .reg .b64 place; .reg .b32 count;
            ld.param.u64 place, [text]; call (count), vprintf, (place, place); trap;
        }}"""
    assert compile_kernel(module_from_text(text), name, TARGET).launch.needs & Needs.MESSAGES
