"""From PTX to SSA form, its text, and the validator."""

import re

import pytest

from redwarp.ir.printer import print_routine
from redwarp.ir.ssa import rewiring
from redwarp.ir.validator import problems
from redwarp.ptx.images import module_from_text
from redwarp.recompile import debug
from redwarp.recompile.abi import Variant
from redwarp.recompile.frontend.gather import gather
from redwarp.recompile.targets import find_target
from support.ir_text import ir, read_program, read_routine, text_of
from support.nvidia import ROOT
from support.ptx_text import header
from support.redwarp import redwarp

LOOP = ir("""
    .entry k()
    b0:
        mov.u32 %0:b32, %tid.x
        -> b1
    b1: from b0 b1
        phi %1:b32, %0, %4
        setp.lt.u32 %2:pred, %1, 9
        @!%2 ld.shared.u32 %3:b32, [%1+4] else %1
        add.u32 %4:b32, %3, 1
        bra %2
        -> b1 b2
    b2:
        st.shared.u32 [%0], %4
        ret ()
""")


def kernel(body):
    return f"{header()} .entry k() {{ .reg .b32 a, b, c; .reg .pred p; {body} }}"


def built(body):
    return text_of(gather(module_from_text(kernel(body)), "k", find_target("gfx1100"), Variant(0)))


def test_only_a_live_register_gets_a_phi_and_copies_vanish():
    assert (
        built("""mov.u32 c, %tid.x; mov.u32 a, c;
        again: setp.lt.u32 p, a, 9; @!p ld.shared.u32 a, [a+4]; add.u32 b, a, 1; mov.u32 a, b; @p bra again;
        st.shared.u32 [c], a;""")
        == LOOP
    )


def test_the_carry_is_a_value_and_an_unwritten_register_is_undefined():
    assert built("add.cc.u32 a, a, 1; addc.u32 b, a, 0; ret; add.u32 c, c, c;") == ir("""
        .entry k()
        b0:
            undefined %0:b32
            add.cc.u32 %1:b32|%2:pred, %0, 1
            addc.u32 %3:b32, %1, 0, %2
            ret ()
    """)


def test_the_text_reads_back_and_rewiring_nothing_changes_nothing():
    routine = read_routine(LOOP)
    assert print_routine(routine).strip() == LOOP
    with rewiring(routine):
        assert not any(block.phis for block in routine.blocks)
    assert print_routine(routine).strip() == LOOP


@pytest.mark.parametrize(
    ("sound", "broken", "problem"),
    [
        ("%0, %4\n", "%4, %4\n", "may be unwritten"),
        ("%1, 9", "%4, 9", "may be unwritten"),
        ("add.u32 %4:b32", "add.u32 %4:b32, 0, 0\nadd.u32 %4:b32", "written elsewhere"),
        (" else %1", "", "when its guard does not hold"),
        ("from b0 b1", "from b0 b0", "not its predecessors"),
        ("%0, %4\n", "%0, %2\n", "differ in width"),
        ("-> b1 b2", "-> b1 b2 b2", "does not fit 3 successors"),
        ("-> b1 b2", "-> b0 b2", "leads to its entry"),
    ],
)
def test_the_validator_finds(sound, broken, problem):
    assert problem in " ".join(problems(read_routine(LOOP.replace(sound, broken, 1))))


def test_tests_validate_and_the_pass_is_blamed():
    program = read_program(LOOP)
    del program.kernel.entry.ops[0]
    with pytest.raises(AssertionError, match="tidy_up broke the IR of 'k': b1, instruction 0"):
        debug.after("tidy_up", program)


def test_a_user_can_see_each_pass(tmp_path):
    (source := tmp_path / "k.ptx").write_text(kernel("mov.u32 a, %tid.x; st.shared.u32 [a], a;"))
    shown = redwarp("compile", source, "--emit", "llvm", "-o", "-", env={"REDWARP_DEBUG": "print,validate"})
    assert shown.returncode == 0
    assert "// after gather\n.entry k()\nb0:\n    mov.u32 %0:b32, %tid.x\n" in shown.stderr
    assert "// after choose_float_mode" in shown.stderr
    assert "not 'prnt'" in redwarp("compile", source, "-o", tmp_path, env={"REDWARP_DEBUG": "prnt"}).stderr


def test_the_tour_shows_what_the_compiler_does(tmp_path):
    page = (ROOT / "docs" / "internals" / "tour.md").read_text()
    source, *listings = re.findall(r"^```\w*\n(.*?)^```", page, re.DOTALL | re.MULTILINE)
    (tmp_path / "tour.ptx").write_text(source)
    shown = redwarp(
        *re.search("redwarp (compile .*)", page)[1].split(), cwd=tmp_path, env={"REDWARP_DEBUG": "print"}
    )
    assert [listing in shown.stderr + shown.stdout for listing in listings] == [True] * 3
