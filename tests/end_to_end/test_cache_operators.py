"""Blocks hear each other through PTX's cache operators, and would not without the bits that these become."""

import ctypes
import re

import numpy as np
import pytest
from end_to_end.checks import assert_passes

from redwarp.ptx.images import module_from_text
from redwarp.recompile.targets import find_target
from redwarp.recompile.translate import emit_assembly
from support import amdgpu
from support.hip import HipError, software_gpu
from support.nvidia import PROGRAMS
from support.programs import build
from support.ptx_text import kernel_text

BITS = r"( glc| dlc| sc0| sc1| scope:\w+)+"
ALWAYS = [("gfx942", "ptx"), ("gfx1100", "sass")]  # test_programs.py has gfx1100 from PTX
TARGETS = ["gfx803", "gfx906", "gfx90a", "gfx942", "gfx1010", "gfx1030", "gfx1100", "gfx1201"]

# Block 0 reads the data and the answer, asks, and waits. Block 1 waits, writes the data and answers.
CONVERSATION = """
    mov.u32 r, %ctaid.x; setp.ne.u32 p, r, 0; @p bra answer;
    ld.global.u32 s, [e+256]; ld.global.cg.u32 r, [d+128]; add.u32 r, r, s; add.u32 r, r, 1;
    st.global.cg.u32 [d], r;
    wait: membar.cta; ld.global.cg.u32 r, [d+128]; setp.eq.u32 p, r, 0; @p bra wait;
    membar.gl; ld.global.u32 r, [e+256]; st.global.u32 [e+1024], r; ret;
    answer: membar.cta; ld.global.cg.u32 r, [d]; setp.eq.u32 p, r, 0; @p bra answer;
    st.global.u32 [e+256], 42; membar.gl; st.global.cg.u32 [d+128], 1;
"""


def assembly_of(body, target="gfx1100"):
    """`d` is the parameter, and `e` the thread's own 16 bytes there."""
    start = ".reg .b64 e; .reg .b32 i; ld.param.u64 d, [in]; mov.u32 i, %tid.x; mad.wide.u32 e, i, 16, d;"
    module = module_from_text(kernel_text(f"{start} {body}"))
    return emit_assembly(module, "k", find_target(target))


def converse(text, target):
    # A deadlock's cause is looked for only among the blocks of the thread that finds it.
    hip = software_gpu("strict,patience=200,threads=1", f"soft:{target}")
    function = hip.function(amdgpu.build(text, "assembler", target=target), "k")
    memory, stream = hip.upload(np.zeros(512, np.uint32)), hip.stream()
    arguments = np.zeros(128, np.uint64)  # the parameter, and a trailer that this kernel does not read
    arguments[0] = memory
    try:
        pointers = (ctypes.c_void_p * 1)(arguments.ctypes.data)
        hip.ModuleLaunchKernel(function, 2, 1, 1, 32, 1, 1, 0, stream, pointers, 0)
        hip.StreamSynchronize(stream)
    finally:
        hip.StreamDestroy(stream)
    return hip.download(memory, 512)[256]


@pytest.mark.parametrize(
    ("target", "prefer"),
    [
        pytest.param(target, prefer, marks=[] if (target, prefer) in ALWAYS else [pytest.mark.slow])
        for target in TARGETS
        for prefer in ("ptx", "sass")
    ],
)
def test_blocks_hear_each_other(target, prefer):
    program = build(PROGRAMS / "concurrency" / "cache_operators.cu")
    run = assert_passes(program, gpu=f"soft:{target}", env={"REDWARP_PREFER": prefer})
    assert (run.report["kernels_lifted"] > 0, run.stderr.count("race")) == (prefer == "sass", 0)


@pytest.mark.parametrize("target", ["gfx942", "gfx1030", "gfx1100", "gfx1201"])
def test_the_translation_needs_its_cache_bits_and_its_invalidations(target, capfd):
    text = assembly_of(CONVERSATION, target)
    assert converse(text, target) == 42
    assert converse(re.sub(r"\b(buffer_gl\d|buffer|global)_inv\b.*", "", text), target) == 0
    with pytest.raises(HipError, match="719"):
        converse(re.sub(f"(?m)(global_load.*?){BITS}$", r"\1", text), target)
    assert "a load without cache bits" in capfd.readouterr().err


WIDE = """.reg .b32 w<3>; ld.global.cg.v4.u32 {s, w0, w1, w2}, [e];
    st.global.v4.u32 [e+1024], {w2, w1, w0, s};"""
COPY = """.shared .align 16 .b8 t[16]; cp.async.cg.shared.global [t], [e], 16; bar.sync 0;
    ld.shared.u32 r, [t]; st.global.u32 [e], r;"""
THROUGH_SHARED = ".shared .u32 u; st.shared.u32 [u], s; bar.sync 0; ld.shared.u32 r, [u];"
BRANCH = "setp.eq.u32 p, r, 0; @p ret; st.global.u32 [d], 1;"


@pytest.mark.parametrize(
    ("body", "bypasses"),
    [
        (WIDE, False),
        (COPY, False),
        (f"{WIDE} red.global.add.u32 [d], s;", False),
        (f"ld.acquire.gpu.u32 r, [d]; {COPY}", False),
        (f"{WIDE} mov.u32 r, s; {BRANCH}", True),
        (f"{WIDE} {THROUGH_SHARED} {BRANCH}", True),
        (f"{WIDE} mad.wide.u32 e, s, 4, d; st.global.u32 [e], 1;", True),
        (f"ld.volatile.u32 r, [d]; {WIDE}", True),
        (f"atom.global.inc.u32 r, [d], 9; {COPY}", True),
    ],
)
def test_only_a_kernel_that_listens_to_others_pays_for_streaming(body, bypasses):
    text = assembly_of(body)
    [load] = re.findall("global_load_b128.*", text)
    assert ("glc" in load) == bypasses


def test_a_narrow_load_always_has_its_bits():
    [load] = re.findall(
        "global_load_b32.*", assembly_of("ld.global.cg.u32 r, [e]; st.global.u32 [e+512], r;")
    )
    assert "glc" in load
