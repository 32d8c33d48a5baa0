"""Every self-checking program, built as its source asks, gives the host's results."""

import pytest
from end_to_end.checks import LONG, assert_passes, short_name

from support.nvidia import PROGRAMS, nvcc
from support.programs import build, own_flags, sources_in

SOURCES = sources_in("everyday", "language", "numerics", "warps", "concurrency", "libraries")

# Without optimisation, everything is a call, a generic address or a stack slot.
DEBUGGED_ALWAYS = ["everyday/scan", "language/virtual_calls", "warps/shuffles", "concurrency/spin_locks"]

NEWEST_ONLY = ["-gencode", "arch=compute_120,code=compute_120"]
NEWEST_ALWAYS = ["everyday/neural_layer", "everyday/histogram", "concurrency/async_copies"]


def always_or_workload(sources, always):
    return [
        pytest.param(source, marks=[] if short_name(source) in always else [pytest.mark.workload])
        for source in sources
    ]


@pytest.mark.parametrize(
    "source",
    [pytest.param(source, marks=LONG if source.parent.name == "libraries" else []) for source in SOURCES],
    ids=short_name,
)
def test_program(source):
    assert ": race in" not in assert_passes(build(source)).stderr


@pytest.mark.parametrize("source", always_or_workload(SOURCES, DEBUGGED_ALWAYS), ids=short_name)
def test_debug_build(source):
    assert_passes(build(source, "-G"))


@pytest.mark.parametrize("source", always_or_workload(SOURCES, NEWEST_ALWAYS), ids=short_name)
def test_ptx_for_the_newest_target_only(source):
    flags = [flag for flag in own_flags(source) if not flag.startswith("-arch=")]
    assert_passes(nvcc(source, *flags, *NEWEST_ONLY))


@pytest.mark.parametrize(
    "flags",
    [[], ["-gencode", "arch=compute_86,code=compute_86"], pytest.param(["-G"], marks=pytest.mark.workload)],
    ids=["default", "ptx only", "debug"],
)
def test_separately_compiled_files(flags):
    assert_passes(nvcc(*sources_in("linked"), "-rdc=true", *flags))


def test_a_second_run_compiles_nothing(empty_cache):
    program = build(PROGRAMS / "everyday" / "scan.cu")
    first, second = assert_passes(program).report, assert_passes(program).report
    assert (first["kernels_compiled"], first["kernels_cached"]) == (2, 0)
    assert (second["kernels_compiled"], second["kernels_cached"]) == (0, 2)
    assert first["launches"] == second["launches"] == 10
