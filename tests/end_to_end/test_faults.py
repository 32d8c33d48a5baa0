"""A kernel that goes wrong, or cannot be translated, gives the program an error and the user a reason."""

import re

import pytest

from support.nvidia import PROGRAMS
from support.programs import build
from support.redwarp import run_program
from support.sass_builds import only

FAULTS = PROGRAMS / "faults"


def run_kernel(name, *flags, **options):
    run = run_program(build(FAULTS / "stopping_kernels.cu", *flags), name, **options)
    assert run.returncode == 0, run.stderr
    assert run.report["launches"] == 1
    assert run.report["refused"] == []
    return run


def sticky(error):
    return f"synchronising: {error}\nafterwards: {error}\n"


@pytest.mark.parametrize("kernel", ["write_far_outside", "write_just_outside", "read_null"])
def test_an_access_out_of_bounds_names_the_kernel(kernel):
    run = run_kernel(kernel, gpu="soft")
    assert run.stdout == sticky("cudaErrorIllegalAddress")
    assert len([line for line in run.stderr.splitlines() if kernel in line]) == 1, run.stderr


def test_a_failed_assertion_says_where_and_in_which_thread():
    run = run_kernel("fail_assertion")
    assert run.stdout == "printed before the assertion\n" + sticky("cudaErrorAssert")
    message = (
        r"stopping_kernels\.cu:\d+: void require_small\(int\): block: \[0,0,0\], thread: \[37,0,0\] "
        r'Assertion `index != 37 && "too large"` failed\.'
    )
    assert len(re.findall(message, run.stderr)) == 1, run.stderr


def test_an_assertion_that_holds_is_silent():
    run = run_kernel("pass_assertion")
    assert run.stdout == sticky("cudaSuccess")
    assert "Assertion" not in run.stderr


@pytest.mark.parametrize("kernel", ["trap_in_one_lane", "trap_while_others_wait"])
def test_a_trap_ends_the_kernel(kernel):
    assert run_kernel(kernel).stdout == sticky("cudaErrorLaunchFailure")


@pytest.mark.parametrize("flags", [[], [only(86)]], ids=["ptx", "sass"])
@pytest.mark.parametrize("way", ["in_small_steps", "in_large_steps", "while_others_wait"])
def test_an_overflow_of_the_stack_says_that_it_is_one(way, flags):
    run = run_kernel(f"overflow_{way}", *flags)
    assert run.stdout == sticky("cudaErrorHardwareStackError")
    assert f"kernel overflow_{way} stopped: a thread overflowed its stack" in run.stderr


def test_a_refused_kernel_fails_alone():
    run = run_program(build(FAULTS / "needs_clusters.cu"))
    assert run.returncode == 0, run.stdout + run.stderr
    assert re.fullmatch(r"in a cluster: cudaError\w+\npassed 2 checks\n", run.stdout)
    assert run.report["launches"] == 2
    [refusal] = run.report["refused"]
    assert refusal["kernel"] == "in_a_cluster"
    assert "cluster" in refusal["reason"].replace("in_a_cluster", "")
    assert len([line for line in run.stderr.splitlines() if "in_a_cluster" in line]) == 1, run.stderr
