"""llama.cpp's own test of each operation, which compares its CUDA back end with its CPU's."""

import re
from typing import NamedTuple

import pytest

from support import llama
from support.redwarp import run_program

# A case with a larger tensor is left out, unless it is the smallest of its kind.
MOST_ELEMENTS = 65_536
KIND = re.compile(r"\b(?:type\w*|\w+_type|hsk|hsv)=\w+")
SLICE_STEP = 149
# Their kernels overwrite shared memory with no barrier after the last read. A card's timing hides that.
RACY = ("DUP", "CONT", "SSM_SCAN")
RACY_KERNELS = {"cpy_scalar_transpose", "ssm_scan_f32"}
APART = [("MUL_MAT",), ("MUL_MAT_ID",), ("FLASH_ATTN_EXT",), RACY]


class Case(NamedTuple):
    number: int
    operation: str
    elements: int
    parameters: str

    @property
    def kind(self):
        # Attention has a kernel for each batch size too, and the larger need the most shared memory.
        is_attention = self.operation == "FLASH_ATTN_EXT" and "type_KV=f16" in self.parameters
        batch = re.findall(r"\bnb=\d+", self.parameters) if is_attention else []
        return self.operation, *KIND.findall(self.parameters), *batch


@pytest.fixture(scope="module")
def claimed():
    run = run_program(llama.operation_tester())
    rows = (line.split("\t") for line in run.stdout.splitlines())
    cases = [Case(int(number), name, int(size), parameters) for number, name, size, parameters in rows]
    assert len(cases) > 7000, run.stderr
    return cases


def within_limit(cases):
    smallest = {case.kind: case for case in sorted(cases, key=lambda case: -case.elements)}
    return [case for case in cases if case.elements <= MOST_ELEMENTS or smallest[case.kind] is case]


def check(cases):
    numbers = " ".join(str(case.number) for case in cases)
    run = run_program(llama.operation_tester(), "run", input=numbers, timeout=3600)
    passed = set(map(int, re.findall(r"passed (\d+)$", run.stdout, re.MULTILINE)))
    failures = [line for line in run.stdout.splitlines() if not line.startswith("passed")]
    assert [case for case in cases if case.number not in passed] == [], f"{failures}\n{run.stderr}"
    assert (run.returncode, run.report["refused"]) == (0, [])
    assert run.report["launches"] >= len(cases) // 2  # Some operations are only copies.
    return run


@pytest.mark.slow
def test_a_slice(claimed):
    small = [case for case in claimed if case.elements <= MOST_ELEMENTS]
    check(small[::SLICE_STEP])


@pytest.mark.workload
@pytest.mark.parametrize("operations", [*APART, ()], ids=lambda names: "+".join(names) or "the others")
def test_every_operation(claimed, operations):
    apart = {name for names in APART for name in names}
    group = [case for case in claimed if case.operation in operations] or [
        case for case in claimed if case.operation not in apart
    ]
    chosen = within_limit(group)
    print(f"\n{len(chosen)} of {len(group)} cases, {len({case.operation for case in chosen})} operations")
    blamed = " ".join(re.findall(r"kernel (\S+): race in", check(chosen).stderr))
    assert set(re.findall(r"_Z\d+([a-z_0-9]+)", blamed)) == (RACY_KERNELS if operations == RACY else set())
