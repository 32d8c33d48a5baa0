"""The forwarding to rocBLAS and hipFFT, against AMD's headers and on AMD's libraries themselves."""

import sys
from pathlib import Path

import pytest

from support import amd_libraries
from support.library_headers import signatures
from support.nvidia import ROOT
from support.redwarp import run_program

HERE = Path(__file__).parent


@pytest.mark.workload
@pytest.mark.parametrize("release", amd_libraries.HEADERS)
def test_numbers_and_prototypes_agree_with_the_headers(release):
    found = signatures(
        HERE / "amd_numbers.c", *amd_libraries.headers(release), ROOT / "interceptor" / "libraries"
    )
    ours = {name.removeprefix("ours_"): found[name] for name in found if name.startswith("ours_")}
    assert {"rocblas_gemm_batched_ex", "hipfftMakePlanMany64"} <= set(ours)
    assert ours == {name: found[name] for name in ours}


@pytest.fixture
def on_rocm(tmp_path):
    """Runs checks with one of AMD's libraries, over the emulated KFD."""

    def run(library, *checks, card="gfx1100"):
        amd_libraries.install(library)
        settings = amd_libraries.environment(card) | {"ROCFFT_RTC_CACHE_PATH": tmp_path / "rocfft.db"}
        result = run_program(
            sys.executable, HERE / "checks" / "run.py", *checks, gpu="amd", env=settings, text=True
        )
        assert result.returncode == 0, result.stdout + result.stderr
        return result

    return run


def kernels(run):
    return set(run.report["launches_by_kernel"])


@pytest.mark.rocm
def test_products_on_rocblas(on_rocm):
    run = on_rocm("rocblas", "forwarded.products", "forwarded.epilogue", "forwarded.solve")
    assert kernels(run) == {"redwarp_entrywise_f64", "redwarp_solve_c64"}
    assert "redwarp:" not in run.stderr


@pytest.mark.rocm
@pytest.mark.parametrize("types", ["f16", "f16-to-f32", "bf16", "i8"])
def test_narrow_products_on_rocblas(on_rocm, types):
    assert kernels(on_rocm("rocblas", f"forwarded.narrow_products:{types}")) == set()


@pytest.mark.rocm
def test_a_narrow_result_of_rocblas_is_rounded_once(on_rocm):
    assert kernels(on_rocm("rocblas", "forwarded.narrow_epilogue")) == {"redwarp_entrywise_f32"}


@pytest.mark.rocm
def test_transforms_on_hipfft(on_rocm):
    assert kernels(on_rocm("hipfft", "forwarded.transforms")) == set()


@pytest.mark.rocm
def test_a_card_that_rocblas_lacks_gets_our_kernels(on_rocm):
    run = on_rocm("rocblas", "forwarded.products:D", card="gfx1101")
    assert kernels(run) == {"redwarp_gemm_32_f64"}
    assert "rocBLAS has no kernels for gfx1101" in run.stderr
