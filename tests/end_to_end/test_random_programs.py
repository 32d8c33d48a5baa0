"""Random programs give the same results on the device as on the host."""

import pytest
from end_to_end import random_cuda
from end_to_end.checks import assert_passes

from support.nvidia import PROGRAMS, ROOT, nvcc

SOURCES = ROOT / "build" / "random"
BATCH = 50

# Fusing a multiply and an add is the one liberty that either compiler could take.
EXACT_FLOATS = ["--fmad=false", "-Xcompiler=-ffp-contract=off"]
TRAP_IF_UNDEFINED = [
    "-Xcompiler=-fsanitize=undefined,-fsanitize=float-cast-overflow",
    "-Xcompiler=-fsanitize-undefined-trap-on-error",
]


def build_batch(seeds, *flags):
    SOURCES.mkdir(parents=True, exist_ok=True)
    source = SOURCES / f"seeds_{seeds[0]}_to_{seeds[-1]}.cu"
    source.write_text(random_cuda.batch(seeds))
    return nvcc(source, f"-I{PROGRAMS}", "-w", *EXACT_FLOATS, *flags)


def check_batch(seeds, *flags):
    # A wrong loop counter should fail at once, and name its kernel.
    run = assert_passes(build_batch(seeds, *flags), env={"REDWARP_SOFTGPU": "strict,steps=20000000"})
    assert run.report["launches"] == len(seeds)


@pytest.mark.parametrize(
    ("seeds", "flags"),
    [
        (range(10000, 10018), ["-arch=compute_75"]),
        (range(10018, 10036), ["-arch=compute_120"]),
        (range(10036, 10040), ["-G"]),
    ],
    ids=["oldest target", "newest target", "debug"],
)
def test_a_few_dozen(seeds, flags):
    check_batch(seeds, *flags, *TRAP_IF_UNDEFINED)


@pytest.mark.parametrize(
    ("seeds", "target"),
    [([68, 116, 923, 1288, 4310, 4727], "compute_86"), ([170, 3164, 4665, 4679], "compute_120")],
)
def test_programs_that_found_faults_in_llvm(seeds, target):
    """Whole programs. tests/recompile/test_workarounds.py shows each fault in a case that needs no seed."""
    check_batch(seeds, f"-arch={target}")


@pytest.mark.workload
@pytest.mark.parametrize("first", range(0, 5000, BATCH))
def test_five_thousand(first):
    # nvcc has a newer optimiser for its newest targets, which writes other PTX.
    target = "compute_120" if first // BATCH % 4 == 3 else "compute_86"
    check_batch(range(first, first + BATCH), f"-arch={target}")
