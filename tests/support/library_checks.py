"""Runs the checks of tests/libraries/checks/, and says whether a run used the libraries' kernels."""

import sys

from support.nvidia import ROOT
from support.redwarp import run_program

CHECKS = ROOT / "tests" / "libraries" / "checks"


def assert_launched(run, kernels, prefix=""):
    """The run succeeded with nothing refused. `kernels` are names without `redwarp_` and the prefix."""
    assert run.returncode == 0, run.stdout + run.stderr
    assert (run.report["refused"], run.report["unsupported"]) == ([], [])
    assert {f"redwarp_{prefix}{name}" for name in kernels.split()} <= set(run.report["launches_by_kernel"])


def assert_passes(checks, kernels="", prefix="", **options):
    run = run_program(sys.executable, CHECKS / "run.py", *checks.split(), **options)
    assert run.returncode == 0, run.stdout + run.stderr
    assert {f"redwarp_{prefix}{name}" for name in kernels.split()} <= set(run.report["launches_by_kernel"])
    return run
