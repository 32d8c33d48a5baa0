"""The forwarding to rocBLAS and hipFFT, against AMD's headers and on AMD's libraries themselves."""

import sys
from pathlib import Path

import pytest

from support import amd_libraries
from support.installed import from_wheel
from support.library_headers import signatures
from support.nvidia import ROOT
from support.redwarp import run_program

HERE = Path(__file__).parent
KFD = ROOT / "softgpu" / "lib" / "libredwarp-softgpu-kfd.so"
HIP = ROOT / "build" / "rocm-6.3.3" / "lib"
FOLDER = "lib/x86_64-linux-gnu"


@pytest.mark.workload
@pytest.mark.parametrize("release", ["5.5", "6.4"])
def test_numbers_and_prototypes_agree_with_the_headers(release):
    hip = from_wheel("hip-6.2", "triton==3.4.0", "triton/backends/amd/include")
    folders = [amd_libraries.headers() / "include", hip, ROOT / "interceptor" / "libraries"]
    if release == "6.4":
        folders.insert(0, amd_libraries.newer_system() / "include" / "rocblas")
    found = signatures(HERE / "amd_numbers.c", *folders, folders[0] / "rocblas")
    ours = {name.removeprefix("ours_"): found[name] for name in found if name.startswith("ours_")}
    assert {"rocblas_gemm_batched_ex", "hipfftMakePlanMany64"} <= set(ours)
    assert ours == {name: found[name] for name in ours}


@pytest.fixture
def on_rocm(tmp_path):
    """Runs checks with AMD's libraries, over the emulated KFD and under the loader that they need."""
    system, libraries = amd_libraries.newer_system() / FOLDER, tmp_path / "lib"
    libraries.mkdir()
    links = {
        **{name: system / name for name in ("librocblas.so.4", "rocblas")},
        "libhipfft.so.0": amd_libraries.headers() / FOLDER / "libhipfft.so.0",
        "libamdhip64.so.5": HIP / "libamdhip64.so.6",
    }
    for name, target in links.items():
        (libraries / name).symlink_to(target)
    search_path = ":".join(map(str, [ROOT / "interceptor" / "lib", system, libraries, HIP]))
    loader = [system / "ld-linux-x86-64.so.2", "--library-path", search_path, "--preload", KFD]
    settings = {
        "REDWARP_HIP": HIP / "libamdhip64.so.6",
        "REDWARP_AUDIT": "0",
        "REDWARP_ROCM_LIBRARIES": libraries,
        "ROCBLAS_TENSILE_LIBPATH": next(system.glob("rocblas/*/library")),
        "ROCFFT_RTC_CACHE_PATH": tmp_path / "rocfft.db",
        "ROCFFT_RTC_PROCESS": "0",
        "REDWARP_SOFTGPU": "gfx1100,memory=2048",
        "LD_PRELOAD": KFD,
    }

    def run(*checks, env=None):
        command = [*loader, sys.executable, HERE / "checks" / "run.py", *checks]
        result = run_program(*command, gpu="amd", env=settings | (env or {}), text=True)
        assert result.returncode == 0, result.stdout + result.stderr
        return result

    return run


def kernels(run):
    return set(run.report["launches_by_kernel"])


@pytest.mark.rocm
def test_products_on_rocblas(on_rocm):
    run = on_rocm("forwarded.products", "forwarded.epilogue", "forwarded.solve")
    assert kernels(run) == {"redwarp_entrywise_f64", "redwarp_solve_c64"}
    assert "redwarp:" not in run.stderr


@pytest.mark.rocm
@pytest.mark.parametrize("types", ["f16", "f16-to-f32", "bf16", "i8"])
def test_narrow_products_on_rocblas(on_rocm, types):
    assert kernels(on_rocm(f"forwarded.narrow_products:{types}")) == set()


@pytest.mark.rocm
def test_a_narrow_result_of_rocblas_is_rounded_once(on_rocm):
    assert kernels(on_rocm("forwarded.narrow_epilogue")) == {"redwarp_entrywise_f32"}


@pytest.mark.rocm
def test_transforms_on_hipfft(on_rocm):
    assert kernels(on_rocm("forwarded.transforms")) == set()


@pytest.mark.rocm
def test_a_card_that_rocblas_lacks_gets_our_kernels(on_rocm):
    run = on_rocm("forwarded.products:D", env={"REDWARP_SOFTGPU": "gfx1101,memory=2048"})
    assert kernels(run) == {"redwarp_gemm_32_f64"}
    assert "rocBLAS has no kernels for gfx1101" in run.stderr
