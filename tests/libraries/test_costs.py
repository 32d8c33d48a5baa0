"""The libraries' own kernels execute little more than AMD's. With -s this prints the benchmark's table."""

import sys

import pytest

from support import amd_libraries
from support.redwarp import run_program


@pytest.mark.workload
@pytest.mark.parametrize("calls", ["gemv*", "gemm*", "convolution*"])
def test_at_most_half_as_many_instructions_again_as_the_baseline(calls):
    amd_libraries.install("rocblas", "hipfft")
    settings = amd_libraries.environment() | {"REDWARP_SOFTGPU": "gfx1100,memory=4096,multiprocessors=48"}
    command = sys.executable, "-m", "redwarp.tools.benchmarks.libraries", calls
    run = run_program(*command, gpu="amd", env=settings, text=True)
    print(f"\n{run.stdout}")
    assert run.returncode == 0 and run.report["launches"], run.stderr
    assert max(float(line.split()[-2]) for line in run.stdout.splitlines()[1:]) <= 1.5
