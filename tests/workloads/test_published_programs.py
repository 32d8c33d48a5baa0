"""Programs that know nothing of redwarp, as their makers publish them. The jobs check their own answers."""

import hashlib
import re
import shutil
from pathlib import Path

import pytest

from support import pythons
from support.installed import from_debian, from_pypi, site_packages
from support.nvidia import TOOLKIT
from support.redwarp import run_program

JOBS = Path(__file__).with_name("jobs")
NVRTC = "nvidia-cuda-nvrtc==13.0.88"

pytestmark = pytest.mark.workload


def assert_runs(*command, launching, **options):
    """`launching` holds a part of the name of each kernel that must have run."""
    run = run_program(*command, timeout=3600, **options)
    assert run.returncode == 0, run.stdout + run.stderr
    # The software GPU has no sensors for NVML to read, and no confidential mode.
    unsupported = [name for name in run.report["unsupported"] if not re.match("nvml(Device|System)Get", name)]
    assert (run.report["refused"], unsupported) == ([], [])
    launched = run.report["launches_by_kernel"]
    assert [part for part in launching if not any(part in name for name in launched)] == [], list(launched)
    print(f"{run.report['launches']} launches of {len(launched)} kernels")
    return run


def search_path(*folders):
    return {"LD_LIBRARY_PATH": ":".join(map(str, folders))}


def test_hashcat_recovers_a_password(tmp_path):
    # Away from /usr/bin, it looks for its files beside itself, and keeps its caches there.
    usr = from_debian("hashcat", "hashcat", "hashcat-data", "libminizip1", "libxxhash0") / "usr"
    hashcat = shutil.copy(usr / "bin" / "hashcat", tmp_path)
    for path in (usr / "share" / "hashcat").iterdir():
        (tmp_path / path.name).symlink_to(path)
    (tmp_path / "libnvrtc.so").symlink_to(TOOLKIT / "lib" / "libnvrtc.so.13")
    words = [f"word{number}" for number in range(500)]
    (tmp_path / "words.txt").write_text("\n".join(words))
    digest = hashlib.md5(words[321].encode()).hexdigest()
    options = "-m 0 -a 0 -O --force -n 1 -u 1 -T 32 --backend-ignore-opencl --backend-ignore-hip --quiet"
    run = assert_runs(
        hashcat,
        *options.split(),
        digest,
        tmp_path / "words.txt",
        launching=["m00000_s04"],
        env=search_path(tmp_path, TOOLKIT / "lib", usr / "lib" / "x86_64-linux-gnu"),
    )
    assert f"{digest}:{words[321]}" in run.stdout.splitlines()


def test_taichi(tmp_path):
    assert_runs(
        from_pypi("taichi", "taichi==1.7.4") / "bin" / "python",
        JOBS / "with_taichi.py",
        launching=["sum_of_squares", "smooth", "draw", "reverse_grad", "scatter", "struct_for"],
        # Without the first, it reports to its makers' server.
        env={"TI_SKIP_VERSION_CHECK": "ON", "XDG_CACHE_HOME": tmp_path},
    )


@pytest.fixture(scope="module")
def openmm():
    return from_pypi("openmm", "openmm==8.6.1", "openmm-cuda-13==8.6.1", NVRTC, "nvidia-cufft==12.0.0.61")


def openmm_settings(openmm, scratch):
    libraries = site_packages(openmm) / "nvidia" / "cu13" / "lib"
    return search_path(scratch, libraries) | {"OPENMM_CACHE_DIR": scratch}


def test_openmm_dynamics(openmm, tmp_path):
    assert_runs(
        openmm / "bin" / "python",
        JOBS / "with_openmm.py",
        launching=["computeNonbonded", "applySettle", "integrateVerlet"],
        env=openmm_settings(openmm, tmp_path),
    )


def test_openmm_installation_test(openmm, tmp_path):
    run = assert_runs(
        *[openmm / "bin" / "python", "-m", "openmm.testInstallation"],
        launching=["computeBondedForces", "computeNonbonded", "gridSpreadCharge", "redwarp_fft_"],
        env=openmm_settings(openmm, tmp_path),
    )
    # It exits with 0 even when a platform fails.
    assert "CUDA - Successfully computed forces" in run.stdout
    assert "Reference vs. CUDA" in run.stdout
    assert "All differences are within tolerance." in run.stdout


@pytest.mark.parametrize(
    ("job", "kernels"),
    [
        ("elementwise", ["squared_gap", "cupy_exp", "cupy_take"]),
        ("reduction", ["length", "cupy_mean", "cupy_argmax", "DeviceReduce"]),
        ("raw", ["reverse_rows"]),
        ("prebuilt", ["DeviceRadixSort", "DeviceScan"]),
    ],
)
def test_cupy(tmp_path, job, kernels):
    settings = {"CUPY_CACHE_DIR": tmp_path}
    assert_runs(pythons.with_cupy(), JOBS / "with_cupy.py", job, launching=kernels, env=settings)


def test_xgboost_trains():
    # Its one other dependency, NCCL, is for several GPUs.
    xgboost = from_pypi("xgboost", "--no-deps", "xgboost==3.2.0", "numpy", "scipy")
    kernels = ["Hist", "EvaluateSplitsKernel", "PredictKernel"]
    assert_runs(xgboost / "bin" / "python", JOBS / "with_xgboost.py", launching=kernels)


def test_warp(tmp_path):
    assert_runs(
        from_pypi("warp", "warp-lang==1.19.0") / "bin" / "python",
        JOBS / "with_warp.py",
        launching=["add_up_lengths", "kernel_forward", "kernel_backward"],
        env={"WARP_CACHE_PATH": tmp_path},
    )


def test_numba():
    numba = from_pypi("numba", "numba-cuda[cu13]==0.30.4", "numba==0.68.1", "cuda-toolkit==13.0.*")
    assert_runs(numba / "bin" / "python", JOBS / "with_numba.py", launching=["count_values"])


def test_triton(tmp_path):
    triton = from_pypi("triton", "triton==3.9.0", "numpy", "setuptools", "cuda-bindings==13.0.*")
    job, settings = JOBS / "with_triton.py", {"TRITON_CACHE_DIR": tmp_path}
    assert_runs(triton / "bin" / "python", job, launching=["softmax", "multiply"], env=settings)
