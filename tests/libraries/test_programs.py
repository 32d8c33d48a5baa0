"""Published programs that use the libraries."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

from redwarp.interceptor.run.environment import LIBRARIES
from support import pythons
from support.installed import from_conda_forge
from support.redwarp import run_program

pytestmark = pytest.mark.workload

TOPOLOGY = """#include "oplsaa.ff/forcefield.itp"
#include "oplsaa.ff/spc.itp"
[ system ]
water
[ molecules ]
"""
STEPS = 4
PARAMETERS = f"""integrator = md
nsteps = {STEPS}
dt = 0.002
nstcalcenergy = 1
nstenergy = 1
coulombtype = PME
rcoulomb = 0.7
rvdw = 0.7
rlist = 0.8
verlet-buffer-tolerance = -1
gen-vel = yes
gen-seed = 6
"""


def assert_launched(run, *parts):
    assert run.returncode == 0, run.stdout + run.stderr
    assert (run.report["refused"], run.report["unsupported"]) == ([], [])
    launched = list(run.report["launches_by_kernel"])
    assert [part for part in parts if not any(part in name for name in launched)] == [], launched


@pytest.mark.parametrize(
    ("job", "kernels"),
    [("matmul", ["gemm_64_f32", "mma_64_f16", "gemm_32_c64"]), ("fft", ["fft_mixed_c32", "fft_chirp_c64"])],
)
def test_cupy_agrees_with_numpy(tmp_path, job, kernels):
    python, script = pythons.with_cupy(), Path(__file__).with_name("with_cupy.py")
    run = run_program(python, script, job, env={"CUPY_CACHE_DIR": tmp_path}, timeout=3600, text=True)
    assert_launched(run, *kernels)


def test_gromacs_agrees_with_its_cpu_run(tmp_path):
    needed = ["fftw", "libhwloc=2.13", "libxml2-16", "icu", "libiconv", "liblzma", "libzlib"]
    compilers = ["libgcc", "libgomp", "libstdcxx"]
    prefix = from_conda_forge("gromacs", "gromacs=2026.3=nompi_cuda_h39c90b0_0", *needed, *compilers)
    program = prefix / "bin.SSE2" / "gmx"

    def gmx(arguments, **options):
        # It cannot load without a cuFFT.
        environment = os.environ | {"LD_LIBRARY_PATH": str(LIBRARIES), "CUDA_VISIBLE_DEVICES": ""}
        command = [program, *arguments.split()]
        result = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True, **options
        )
        assert result.returncode == 0, result.stderr

    def energies(name):
        gmx(f"energy -f {name}.edr -o {name}.xvg", input="LJ-(SR)\nCoulomb-(SR)\nCoul.-recip.\nKinetic-En.\n")
        return np.loadtxt(tmp_path / f"{name}.xvg", comments=["#", "@"])[:, 1:]

    (tmp_path / "topol.top").write_text(TOPOLOGY)
    (tmp_path / "grompp.mdp").write_text(PARAMETERS)
    gmx("solvate -cs spc216 -box 1.9 -o conf.gro -p topol.top")
    gmx("grompp")
    mdrun = "mdrun -s topol.tpr -nt 1 -notunepme -nb {0} -pme {0} -update {0} -deffnm {0}"
    gmx(mdrun.format("cpu"))
    run = run_program(program, *mdrun.format("gpu").split(), cwd=tmp_path, timeout=3600, text=True)
    assert_launched(run, "nbnxn_kernel", "pme_solve", "settle", "redwarp_fft_")
    on_cpu, on_gpu = energies("cpu"), energies("gpu")
    assert on_cpu.shape == (STEPS + 1, 4)
    print("largest relative difference", np.abs(on_gpu / on_cpu - 1).max())
    np.testing.assert_allclose(on_gpu, on_cpu, rtol=1e-4)
