"""AMD's runtime drives each family. Faults reach it as a card's would."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from support.hip import FRONT, Hip

pytestmark = pytest.mark.rocm

PROGRAM = """
import os, resource, sys
from support.amdgpu import assemble
from support.hip import Hip
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
Hip(os.environ["REDWARP_TEST_HIP"]).run(assemble({"k": sys.argv[1]}), "k", 0)
"""
# The copies and the fill are ROCm's own kernels. The sort needs scratch, and the last kernel the apertures.
EVERYDAY = """
import os, sys
import numpy as np
from support.amdgpu import build_c
from support.hip import COPY_DEFAULT, Hip
hip, code = Hip(os.environ["REDWARP_TEST_HIP"]), build_c("everyday.c", target=sys.argv[1])
filled, copied = (hip.get("Malloc", 10000) for _ in range(2))
hip.MemsetD8(filled, 7, 10000)
hip.Memcpy(copied + 1, filled + 2, 9000, COPY_DEFAULT)
assert (hip.download(copied + 1, 9000, np.uint8) == 7).all()
rows = np.random.default_rng(0).integers(65536, size=(70, 100), dtype=np.uint16)
expected, sums = np.sort(rows), np.zeros(64, np.uint32)
hip.run(code, "sort_in_scratch", rows, block=70)
hip.run(code, "generic_pointers", sums, block=64)
assert np.array_equal(rows, expected) and np.array_equal(sums, 1600 + np.arange(64) % 3 * 1000)
print(*hip.identity())
"""
# Compiled kernels are in WGP mode on RDNA, and assembled ones are not.
OCCUPANCIES = """
import os, sys
from support.amdgpu import assemble, build
from support.hip import Hip
hip, target = Hip(os.environ["REDWARP_TEST_HIP"]), sys.argv[1]
sizes = [4, 25, 49, 65, 100, 121, 127]
kernel = '__attribute__((amdgpu_kernel)) void k{0}(void) {{ __asm__ volatile("" ::: "v{0}"); }}'
code = build("".join(map(kernel.format, sizes)), "c", "-nostdinc", target=target)
functions = [hip.function(code, f"k{size}") for size in sizes]
for function in [*functions, hip.function(assemble({"k": ""}, vgprs=40, target=target), "k")]:
    for threads in (1, 100, 256, 1024):
        for shared in (0, 9000, 65536):
            print(hip.get("ModuleOccupancyMaxActiveBlocksPerMultiprocessor", function, threads, shared))
"""
STRAY_STORE = "s_mov_b64 s[4:5], 0x5008\nglobal_store_b32 v0, v0, s[4:5]"
# What ROCm says of each: its name, whether it is integrated, and its lanes.
IDENTITIES = {
    "gfx803": "gfx803 0 64",
    "gfx906": "gfx906:sramecc+:xnack- 0 64",
    "gfx90a": "gfx90a:sramecc+:xnack- 0 64",
    "gfx942": "gfx942:sramecc+:xnack- 0 64",
    "gfx1010": "gfx1010:xnack- 0 32",
    "gfx1030": "gfx1030 0 32",
    "gfx1151": "gfx1151 1 32",
    "gfx1201": "gfx1201 0 32",
}


def run_python(program, argument, **variables):
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])} | variables
    command = [sys.executable, "-c", program, argument]
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)


def release():
    return divmod(Hip(os.environ["REDWARP_TEST_HIP"]).get("RuntimeGetVersion") // 10**5, 100)


def require_processor(target):
    if release() < (6, 3) and target in ("gfx803", "gfx1151", "gfx1201"):
        pytest.skip("this release does not know the processor, or crashes on it")
    if release() >= (7, 0) and target == "gfx803":
        pytest.skip("ROCm 7 has dropped the processor")


@pytest.mark.parametrize("target", IDENTITIES)
def test_rocm_runs_kernels(target):
    require_processor(target)
    result = run_python(EVERYDAY, target, REDWARP_SOFTGPU=f"strict,memory=2048,{target}")
    assert result.stdout.strip() == IDENTITIES[target], result.stderr


@pytest.mark.parametrize("target", ["gfx906", "gfx90a", "gfx942", "gfx1010", "gfx1030", "gfx1100", "gfx1201"])
def test_the_hip_front_gives_the_occupancy_of_hip_7_and_no_less_than_that_of_6(target):
    require_processor(target)
    switches = {"REDWARP_SOFTGPU": f"memory=2048,{target}"}
    amds = run_python(OCCUPANCIES, target, **switches)
    ours = run_python(OCCUPANCIES, target, REDWARP_TEST_HIP=str(FRONT), LD_PRELOAD="", **switches)
    assert amds.returncode == ours.returncode == 0, amds.stderr + ours.stderr
    theirs, ours = (np.array(run.stdout.split(), int) for run in (amds, ours))
    assert len(set(theirs)) > 5
    assert (ours == theirs).all() if release() >= (7, 0) else (ours >= theirs).all()


@pytest.mark.parametrize(
    ("body", "cause", "rocm_says", "error"),
    [
        (STRAY_STORE, "illegal address", "on address 0x5000", 700),
        ("s_trap 2", "trap 2", "HSA_STATUS_ERROR_EXCEPTION", 719),
        (".long 0xffffffff", "unknown instruction", "HSA_STATUS_ERROR_ILLEGAL_INSTRUCTION", 719),
    ],
)
def test_rocm_6_aborts_and_7_returns_an_error(body, cause, rocm_says, error):
    result = run_python(PROGRAM, body)
    assert cause in result.stderr
    if release() >= (7, 0):
        assert f"hipStreamSynchronize gave the error {error}" in result.stderr
    else:
        assert result.returncode == -signal.SIGABRT
        assert rocm_says in result.stderr
