"""The libraries' own kernels execute little more than AMD's. With -s this prints the benchmark's table."""

import sys

import pytest

from redwarp.tools.benchmarks.libraries import transforms
from support import amd_libraries
from support.redwarp import run_program

COSTLIER = {
    "fft C2C 131 batch 500": "Bluestein's convolution takes two kernels, and rocFFT's one",
    "fft Z2Z 4096 batch 16": "the line takes two passes, and rocFFT's one",
}
TRANSFORMS = [
    pytest.param(
        name, marks=[pytest.mark.xfail(reason=COSTLIER[name], strict=True)] if name in COSTLIER else []
    )
    for name in transforms.CASES
]


@pytest.mark.workload
@pytest.mark.parametrize("calls", ["gemv*", "gemm*", "convolution*", *TRANSFORMS])
def test_at_most_half_as_many_instructions_again_as_the_baseline(calls):
    amd_libraries.install("rocblas", "hipfft")
    settings = amd_libraries.environment() | {"REDWARP_SOFTGPU": "gfx1100,memory=4096,multiprocessors=48"}
    command = sys.executable, "-m", "redwarp.tools.benchmarks.libraries", calls
    run = run_program(*command, gpu="amd", env=settings, text=True)
    print(f"\n{run.stdout}")
    assert run.returncode == 0 and run.report["launches"], run.stderr
    assert max(float(line.split()[-2]) for line in run.stdout.splitlines()[1:]) <= 1.5
