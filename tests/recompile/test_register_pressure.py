"""Kernels that need few registers get few, however LLVM would like to move their work about."""

import struct

import pytest

from redwarp.ptx.images import module_from_text
from redwarp.recompile.emit import anchors
from redwarp.recompile.llvm import pipelines
from redwarp.recompile.llvm.code_object import count_spills
from redwarp.recompile.targets import find_target
from redwarp.recompile.translate import compile_kernel, emit_assembly
from redwarp.tools.conformance.driver import Launch
from support.ptx_runner import Runner, open_gpu
from support.ptx_text import header

TARGET = find_target("gfx1100")
THREADS, LOADS, STRIDES, LAPS = 32, 320, 150, 3
START = f"""{header()} .visible .entry test(.param .u64 out, .param .u32 laps) .maxntid 256 {{
  .shared .align 4 .f32 cells[{LOADS + THREADS}];
  .reg .b32 t, at, n, w; .reg .b64 base, own, far, step; .reg .f32 x, sum; .reg .pred p;
  mov.u32 t, %tid.x; ld.param.u64 base, [out]; ld.param.u32 n, [laps]; mad.wide.u32 own, t, 4, base;"""

# Many loads become one sum, which is needed only after a barrier and a branch.
SUM_BEFORE_A_BARRIER = f"""{START} .reg .f32 loaded<{LOADS}>;
  mov.u32 at, cells; mad.lo.u32 at, t, 4, at; cvt.rn.f32.u32 x, t; mov.f32 sum, 0f00000000;
  {"".join(f"st.shared.f32 [at+{4 * first}], x;" for first in range(0, LOADS + 1, THREADS))} bar.sync 0;
  {"".join(f"ld.shared.f32 loaded{n}, [at+{4 * n}]; add.f32 sum, sum, loaded{n};" for n in range(LOADS))}
  bar.sync 0; setp.eq.u32 p, n, 0; @p bra done; cvt.rzi.u32.f32 w, sum; st.global.u32 [own], w;
  done: ret; }}"""

# Each address is the same in every lap, and cheap to compute again.
STORE = "mad.lo.u64 far, step, {}, base; st.volatile.global.u32 [far], n;"
INVARIANT_ADDRESSES = f"""{START} mul.wide.u32 step, t, 4;
  again: {"".join(STORE.format(n + 2) for n in range(STRIDES))}
  sub.u32 n, n, 1; setp.ne.u32 p, n, 0; @p bra again; ret; }}"""


def spills(text):
    module = module_from_text(text)
    count = count_spills(compile_kernel(module, "test", TARGET).code_object)
    assert count == count_spills(emit_assembly(module, "test", TARGET).encode())
    return count


def written_by(text, words):
    with open_gpu() as gpu:
        launch = Launch(text, [bytearray(4 * words), struct.pack("<I", LAPS)], block=(THREADS, 1, 1))
        return list(struct.unpack(f"<{words}I", *Runner(gpu).launch(launch)))


def test_a_sum_stays_beside_its_loads(monkeypatch):
    assert spills(SUM_BEFORE_A_BARRIER) == 0
    assert written_by(SUM_BEFORE_A_BARRIER, THREADS) == [LOADS // THREADS * sum(range(THREADS))] * THREADS
    monkeypatch.setattr(anchors, "anchor", lambda value: None)
    assert spills(SUM_BEFORE_A_BARRIER) > 0


def test_a_kernel_that_spills_is_compiled_again_frugally(monkeypatch):
    assert spills(INVARIANT_ADDRESSES) == 0
    touched = {thread * (n + 2) for thread in range(THREADS) for n in range(STRIDES)}
    words = max(touched) + 1
    assert written_by(INVARIANT_ADDRESSES, words) == [int(word in touched) for word in range(words)]
    monkeypatch.setattr(pipelines, "FRUGAL", pipelines.FAST)
    assert spills(INVARIANT_ADDRESSES) > 0


@pytest.mark.parametrize(("lines", "attempts"), [(10, 2), (pipelines.LONG_RUN_LINES + 1, 1)])
def test_a_long_run_is_compiled_only_frugally(lines, attempts):
    chosen = pipelines.pipelines("start:\n" + "  work\n" * lines + "next:\n  ret void\n", TARGET, tuned=True)
    assert (len(chosen), chosen[-1][: len(pipelines.FRUGAL)]) == (attempts, pipelines.FRUGAL)
