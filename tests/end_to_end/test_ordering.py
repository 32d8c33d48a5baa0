"""Concurrent programs hold when the software GPU shuffles waves and delays stores, and broken ones do not."""

import re

import pytest
from end_to_end.checks import LONG, assert_passes, short_name

from support.nvidia import PROGRAMS
from support.programs import build, sources_in
from support.redwarp import run_program

SEEDS = [
    1,
    pytest.param(2, marks=LONG),
    *(pytest.param(seed, marks=pytest.mark.workload) for seed in range(3, 11)),
]


def shuffled(seed):
    return {"REDWARP_SOFTGPU": f"strict,seed={seed}"}


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("source", sources_in("concurrency"), ids=short_name)
def test_any_schedule_gives_the_same_results(source, seed):
    assert_passes(build(source), env=shuffled(seed))


@pytest.mark.parametrize("omission", ["without-barrier", "without-fence"])
def test_missing_synchronisation_is_caught(omission):
    program = build(PROGRAMS / "concurrency" / "ordering.cu")
    runs = [run_program(program, omission, gpu="soft", env=shuffled(seed)) for seed in (1, 2, 3)]
    assert all(run.report["launches"] > 0 and run.report["refused"] == [] for run in runs)
    assert any("FAILED totals" in run.stdout for run in runs), [run.stdout + run.stderr for run in runs]


@pytest.mark.parametrize("prefer", ["ptx", "sass"])
def test_races_that_a_card_hides_are_hidden_and_named(prefer):
    program = build(PROGRAMS / "faults" / "racing.cu", "-arch=sm_86")
    run = assert_passes(program, gpu="soft", env={"REDWARP_PREFER": prefer})
    races = re.findall(r"kernel (\w+): race in (\w+) memory", run.stderr)
    assert races == [("reverse_rows", "shared"), ("subtract_first", "global")]
