"""Each of LLVM's faults shows in its minimal case without the work-around, and not with it.

When a newer LLVM makes a test here fail because the case comes out right, delete that work-around.
"""

import re
from pathlib import Path

import numpy as np
import pytest

from redwarp.errors import ToolchainError
from redwarp.ptx.images import module_from_text
from redwarp.recompile.analysis.stack import NO_STACK, Stack
from redwarp.recompile.llvm import listing, toolchain
from redwarp.recompile.llvm.workarounds import (
    apertures,
    attributor,
    coalescing,
    folding,
    sinking,
    structurizer,
    whole_wave,
)
from redwarp.recompile.targets import find_target
from redwarp.recompile.translate import compile_kernel
from support.hip import HipError, software_gpu
from support.ptx_runner import Runner, f32, open_gpu
from support.ptx_text import kernel_text

CASES = Path(folding.__file__).parent
LANES = range(32)
RECURSIVE = Stack(frozenset({"visit"}), 0, 4096, 0)
SIGNALLING_NAN = 0x7F80_0001


def source(case):
    return (CASES / f"{case}.ll").read_text()


def assembly(case, gpu="gfx1100"):
    return toolchain.to_assembly(source(case), find_target(gpu), frozenset())


def run(case, words, gpu="gfx1100", stack=NO_STACK, block=32):
    """The words after the case's kernel has run on them, or None if it faults."""
    code = toolchain.to_code_object(source(case), find_target(gpu), frozenset(), stack=stack)
    data = np.array(words, np.uint32)
    try:
        software_gpu("strict,steps=100000", f"soft:{gpu}").run(code, "test", data, block=block)
    except HipError:
        return None
    return data.tolist()


def switch_off(monkeypatch, module, name):
    """A work-around is a list of options or a rewrite."""
    monkeypatch.setattr(module, name, [] if isinstance(getattr(module, name), list) else lambda ir: ir)


def rounds_of(lane):
    return (lane & 3) + 1 if lane % 2 else 1 + 2 * ((lane & 3) + 1)


def sum_of(lane):
    total, block = 0, "first" if lane % 2 else "third"
    while block != "end":
        total += {"first": 1, "second": 10, "third": 100}[block]
        block = {
            "first": "second",
            "second": "first" if total < lane else "third",
            "third": "second" if total < 200 else "end",
        }[block]
    return total


# For each case: its work-around, its GPU, and the words before and after.
MISCOMPILED = {
    "structurizer_hoisting": (
        (structurizer, "prevent_hoisting"),
        ("gfx1100", [5] * 32, [7 if lane in (0, 2, 4) else 5 for lane in LANES]),
    ),
    "structurizer_entries": (
        (structurizer, "separate_entries"),
        ("gfx1100", [0] * 32, list(map(sum_of, LANES))),
    ),
    "structurizer_latches": (
        (structurizer, "merge_latches"),
        ("gfx1100", [0] * 32, list(map(rounds_of, LANES))),
    ),
    "folding": ((folding, "hide_operands"), ("gfx1100", [9] * 64, [0xFFFF_FFFF] * 64)),
    "apertures_hidden_arguments": (
        (apertures, "keep_hidden_arguments"),
        ("gfx803", [1] * 32, [1, 5] * 16),
    ),
    "apertures_in_functions": ((apertures, "read_explicitly"), ("gfx803", [0] * 32, [7] * 32)),
}


@pytest.mark.parametrize("case", MISCOMPILED)
def test_a_miscompilation(case, monkeypatch):
    workaround, (gpu, before, after) = MISCOMPILED[case]
    assert run(case, before, gpu) == after
    switch_off(monkeypatch, *workaround)
    assert run(case, before, gpu) != after


def test_the_attributor_mistakes_a_recursive_result(monkeypatch):
    assert run("attributor", [0] * 16, stack=RECURSIVE, block=1)[:2] == [1, 1]
    switch_off(monkeypatch, attributor, "DISABLE")
    assert run("attributor", [0] * 16, stack=RECURSIVE, block=1)[:2] == [1, 0]


def test_a_load_sinks_past_a_barrier(monkeypatch):
    assert re.findall("ds_load|s_barrier", assembly("sinking")) == ["ds_load", "s_barrier"]
    switch_off(monkeypatch, sinking, "mark_fences")
    assert re.findall("ds_load|s_barrier", assembly("sinking")) == ["s_barrier", "ds_load"]


def copied_with_all_lanes(text):
    """The registers that are copied while all lanes are on, other than those that hold spilled scalars."""
    spills = set(re.findall(r"v_writelane_b32 (v\d+)", text))
    stretches = re.findall(r"saveexec_b64 \S+ -1\n(.*?)s_mov_b64 exec", text, re.DOTALL)
    assert spills and stretches
    copies = re.findall(r"v_(?:mov|accvgpr)\w+ (\w+), (\w+)", "".join(stretches))
    return [copy for copy in copies if not spills.intersection(copy)]


def test_an_ordinary_copy_runs_with_all_lanes_on(monkeypatch):
    assert not copied_with_all_lanes(assembly("whole_wave", "gfx90a"))
    switch_off(monkeypatch, whole_wave, "ALLOCATOR")
    assert copied_with_all_lanes(assembly("whole_wave", "gfx90a"))


@pytest.fixture
def unoptimised(monkeypatch):
    """Gives a case to the back end as it is."""
    usual = toolchain.pipelines

    def pipelines(*arguments):
        return [[*usual(*arguments)[0], "-Xclang", "-disable-llvm-passes"]]

    monkeypatch.setattr(toolchain, "pipelines", pipelines)


def test_coalescing_leads_to_a_crash(unoptimised, monkeypatch):
    assert run("coalescing", [0] * 32) == [7] * 32
    switch_off(monkeypatch, coalescing, "DISABLE")
    with pytest.raises(ToolchainError, match="exit code 139"):
        assembly("coalescing")


@pytest.mark.parametrize(
    ("case", "failure", "attempts"),
    [
        ("coalescing", "exit status -11", 2),
        ("coalescing", "exit status -9", 1),
        ("coalescing", "error: ran out of registers", 1),
        ("folding", "exit status -11", 1),
    ],
)
def test_only_that_crash_gets_a_second_attempt(unoptimised, monkeypatch, case, failure, attempts):
    usual, resumed = toolchain.run, []

    def fail_on_resuming(command, source=b""):
        if listing.RESUME[-1] not in command:
            return usual(command, source)
        resumed.append(command)
        raise ToolchainError(f"LLVM failed: {failure}")

    monkeypatch.setattr(toolchain, "run", fail_on_resuming)
    with pytest.raises(ToolchainError, match=failure):
        assembly(case)
    assert len(resumed) == attempts


@pytest.fixture(scope="module")
def translated():
    with open_gpu() as gpu:
        yield Runner(gpu)


def test_a_signalling_nan_wins_a_chain_of_minima(translated):
    a, b, c = f32(1), f32(2), SIGNALLING_NAN
    assert translated("min.f32 %r0, %a, %b; min.f32 %r0, %r0, %c; emit %r0;", a=[a], b=[b], c=[c]) == [[a]]
    assert run("signalling_nan", [a, b, c, 0], block=1)[0] != a


def test_a_dynamic_alloca_takes_a_whole_waves_worth(translated):
    body = "alloca.u64 %d0, %wide_size; alloca.u64 %d1, %wide_size; sub.s64 %d0, %d1, %d0; abs.s64 %d0, %d0;"
    assert translated(f"{body} emit.b64 %d0;", wide_size=[64] * 32) == [[64] * 32]
    assert run("dynamic_alloca", [64] * 32) == [64 * 32] * 32


PRINTED = """
define void @f(ptr addrspace(3) %slot, i64 %x, i1 %0) #0 {
  %generic = addrspacecast ptr addrspace(3) %slot to ptr
  br i1 %0, label %then, label %join

then:
  %y = or i64 %x, 1
  fence syncscope("workgroup") release
  br label %join

join:
  %z = phi i64 [ %x, %1 ], [ %y, %then ]
  ret void
}

attributes #0 = { "amdgpu-no-implicitarg-ptr" }
"""


@pytest.mark.parametrize(
    ("rewrite", "known", "unknown"),
    [
        (structurizer.add_blocks, "br label %join", "switch i32 0, label %join [\n  ]"),
        (structurizer.add_blocks, "[ %y, %then ]", "[%y, %then]"),
        (structurizer.add_blocks, "  %z = phi", "  ; a remark\n  %z = phi"),
        (structurizer.add_blocks, "then:", "<then>"),
        (structurizer.add_blocks, "\n}", " }"),
        (folding.hide_operands, "or i64", "or exclusive i64"),
        (sinking.mark_fences, "  fence", "  strong fence"),
        (apertures.read_explicitly, "to ptr", "to ptr nonnull"),
        (apertures.keep_hidden_arguments, "implicitarg-ptr", "implicitarg"),
    ],
)
def test_a_rewrite_refuses_what_it_cannot_read(rewrite, known, unknown):
    assert rewrite(PRINTED)
    with pytest.raises(ToolchainError, match="work-arounds do not know"):
        rewrite(PRINTED.replace(known, unknown))


def test_a_module_in_another_wrapping_is_refused():
    with pytest.raises(ToolchainError, match="work-arounds do not know"):
        listing.module_in(PRINTED)


@pytest.mark.parametrize(("module", "name"), [(attributor, "DISABLE"), (whole_wave, "ALLOCATOR")])
def test_an_option_that_llvm_has_lost_fails_the_kernel(monkeypatch, module, name):
    monkeypatch.setattr(module, name, ["-mllvm", getattr(module, name)[1].replace("=", "-gone=")])
    with pytest.raises(ToolchainError, match="LLVM failed"):
        run("attributor", [0] * 16, stack=RECURSIVE)


@pytest.mark.parametrize(
    ("answer", "found"), [("AMD clang version 19.0.0git", "clang 19"), ("gcc (Debian) 22.2", "not clang")]
)
def test_another_clang_must_be_new_enough(monkeypatch, tmp_path, answer, found):
    (tmp_path / "clang").write_text(f"#!/bin/sh\necho '{answer}'\n")
    (tmp_path / "clang").chmod(0o755)
    monkeypatch.setenv("REDWARP_CLANG", str(tmp_path / "clang"))
    with pytest.raises(ToolchainError, match=f"which is {found}; redwarp needs clang 22 or later"):
        compile_kernel(module_from_text(kernel_text("")), "k", find_target("gfx1100"))
