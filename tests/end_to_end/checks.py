"""What every end-to-end test asks of a run."""

import re

import pytest

from support.redwarp import GPU, run_program

# Too long for `make test`. The runs on AMD's runtime leave out slow tests, and must still have these.
LONG = [] if GPU == "amd" else [pytest.mark.slow]


def assert_passes(program, *arguments, **options):
    """Runs a self-checking program, and requires that kernels really ran and that all its checks held."""
    run = run_program(program, *arguments, **options)
    output = run.stdout + run.stderr
    assert run.report, output
    assert run.report["refused"] == [], output
    assert run.returncode == 0, output
    assert re.search(r"^passed [1-9]\d* checks$", run.stdout, re.MULTILINE), output
    assert run.report["launches"] > 0
    assert run.report["kernels_compiled"] + run.report["kernels_cached"] > 0
    return run


def short_name(source):
    return f"{source.parent.name}/{source.stem}"
