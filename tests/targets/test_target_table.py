"""The target table, against what LLVM knows of each processor."""

import re
from pathlib import Path

import pytest

from redwarp.errors import RedwarpError
from redwarp.recompile.llvm import toolchain
from redwarp.recompile.targets import TARGETS, Has, MatrixUnit, find_target
from support.redwarp import redwarp

ROOT = Path(__file__).parents[2]
LLVM_FEATURES = {
    Has.SIGNED_DOT: "dot1-insts",
    Has.UNSIGNED_DOT: "dot7-insts",
    Has.MIXED_DOT: "dot8-insts",
    Has.SHORT_DOT: "dot2-insts",
    Has.HALF_DOT: "dot10-insts",
    Has.BFLOAT_DOT: "dot12-insts",
    Has.BFLOAT_CONVERSION: "gfx950-insts",
    Has.HALF_PAIR_ATOMIC: "atomic-buffer-global-pk-add-f16-insts",
    Has.BFLOAT_PAIR_ATOMIC: "atomic-global-pk-add-bf16-inst",
    Has.PACKED_SINGLES: "gfx90a-insts",
    Has.ROW_PERMUTES: "gfx10-insts",
}
# The first that a processor has names its unit.
MATRIX_FEATURES = {
    "gfx12-insts": MatrixUnit.WMMA_RDNA4,
    "gfx11-insts": MatrixUnit.WMMA_RDNA3,
    "gfx950-insts": MatrixUnit.MFMA_CDNA4,
    "gfx940-insts": MatrixUnit.MFMA_CDNA3,
    "gfx90a-insts": MatrixUnit.MFMA_CDNA2,
    "mai-insts": MatrixUnit.MFMA_CDNA1,
}


def compiled(target, *flags):
    source = b"__attribute__((amdgpu_kernel, amdgpu_flat_work_group_size(1, 256))) void k(void) {}"
    return toolchain.run(toolchain.clang(target, "-x", "c", "-", "-S", "-o", "-", *flags), source).decode()


@pytest.mark.parametrize("target", TARGETS.values(), ids=TARGETS)
def test_a_row_agrees_with_llvm(target):
    features = set(re.findall(r"\+([\w-]+)", compiled(target, "-emit-llvm")))
    assert {flag for flag in Has if LLVM_FEATURES[flag] in features} == set(target.has)
    assert f"wavefrontsize{target.wave_size}" in features
    units = (unit for feature, unit in MATRIX_FEATURES.items() if feature in features)
    assert next(units, MatrixUnit.NONE) == target.matrix_unit
    assert ("gfx9-insts" in features) == target.has_aperture_registers
    assembly = compiled(target, "-O1")
    assert f"; Occupancy: {target.registers.most_waves}\n" in assembly
    assert f'.amdgcn_target "amdgcn-amd-amdhsa--{target.name}"' in assembly  # no mode is fixed


def test_a_name_may_carry_the_modes_that_hip_reports():
    assert find_target("gfx90a:sramecc+:xnack-") is TARGETS["gfx90a"]
    with pytest.raises(RedwarpError, match=r"gfx1010 has no mode 'sramecc\+'; its modes are xnack\+, xnack-"):
        find_target("gfx1010:sramecc+")
    with pytest.raises(RedwarpError, match="it has none"):
        find_target("gfx1100:xnack-")


def test_an_unknown_target_gets_the_list_of_known_ones(tmp_path):
    result = redwarp("compile", tmp_path / "k.ptx", "--target", "gfx700", "-o", tmp_path / "k")
    assert result.returncode == 2
    assert "gfx700" in result.stderr
    assert all(name in result.stderr for name in TARGETS)


def test_no_target_is_named_in_the_translator_outside_the_table():
    sources = [path for path in (ROOT / "recompile").rglob("*") if path.suffix in (".py", ".c", ".h")]
    naming = [path.name for path in sources if re.search(r"[\"']gfx\d|__gfx\d", path.read_text())]
    assert naming == ["targets.py"]


def test_the_manual_lists_every_row():
    page = (ROOT / "docs" / "hardware.md").read_text()
    assert [name for name, target in TARGETS.items() if f"| {name} | {target.cards}" not in page] == []
