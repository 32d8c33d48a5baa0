"""The stand-in libraries against NumPy. The checks themselves are in checks/, and run on NVIDIA's too."""

from pathlib import Path

import pytest

from redwarp.interceptor.run.environment import LIBRARIES
from support.library_checks import assert_passes
from support.nvidia import nvcc
from support.redwarp import run_program

# The checks, and kernels that they must have launched. Translating the others would take too long.
QUICK = {
    "level1:S": "entrywise_f32 rotate_f32 reduce_f32 givens_f64",
    "level2:S": "gemv_f32 transposed_gemv_f32 structured_gemv_f32 structured_entrywise_f32 solve_f32",
    "level3:S level3.gemm_ex:f16": "gemm_64_f32 mma_64_f16 structured_gemm_f32",
    "level2.symv:Z level3.gemm:Z": "structured_gemv_c64 gemm_32_c64",
    "handles": "gemm_64_f32 reduce_f32",
    "lt.layouts lt.epilogues:f32 lt.gradients lt.scalars_on_the_device lt.in_a_graph": "gemm_32_f32",
    "fft:C2C fft:R2C fft:C2R fft.mistakes": "fft_c32 fft_mixed_c32 fft_chirp_c32 fft_halved_c32",
}
WHOLE = {
    "level1": "reduce_c64",
    "level2": "solve_c32",
    "level3": "mma_64_bf16",
    "lt": "mma_32_i8",
}


@pytest.mark.parametrize("checks", QUICK)
def test_some_types_agree_with_numpy(checks):
    assert_passes(checks, QUICK[checks])


@pytest.mark.parametrize(
    ("target", "types", "kernel"),
    [
        pytest.param("gfx1100", "f16", "mma_128_f16", marks=pytest.mark.slow),
        pytest.param("gfx1030", "f32", "gemm_128_f32", marks=pytest.mark.slow),
        pytest.param("gfx942", "bf16", "mma_128_bf16", marks=pytest.mark.slow),
        pytest.param("gfx1201", "i8", "mma_128_i8", marks=pytest.mark.workload),
        pytest.param("gfx908", "f16-to-f32", "mma_128_f16", marks=pytest.mark.workload),
        pytest.param("gfx90a", "i8", "mma_128_i8", marks=pytest.mark.workload),
        pytest.param("gfx90a", "f16", "gemm_128_f16", marks=pytest.mark.workload),
        pytest.param("gfx803", "bf16", "gemm_128_bf16", marks=pytest.mark.workload),
    ],
)
def test_large_tiles_on_each_kind_of_unit(target, types, kernel):
    assert_passes(f"level3.large_tiles:{types}", kernel, gpu=f"soft:{target}")


@pytest.mark.workload
def test_narrow_types_without_matrix_units():
    checks = "level3.gemm_ex:f16 level3.gemm_ex:bf16 level3.gemm_ex:i8 lt.saturating_integers"
    assert_passes(checks, "gemm_64_f16 gemm_32_bf16 gemm_32_i8", gpu="soft:gfx1030")


@pytest.mark.parametrize("release", [11, 12])
def test_older_releases_agree_with_numpy(release):
    checks = "handles.settings level3.gemm:S lt.attributes lt.mismatched_shapes lt.layouts fft.in_place:R2C"
    assert_passes(checks, "gemm_32_f32 fft_mixed_c32", env={"CUDA_RELEASE": release})


@pytest.mark.workload
@pytest.mark.parametrize("checks", WHOLE)
def test_every_type_agrees_with_numpy(checks):
    assert_passes(checks, WHOLE[checks])


@pytest.mark.slow
def test_every_transform_agrees_with_numpy():
    assert_passes("fft", "fft_c32 fft_mixed_c32 fft_c64 fft_mixed_c64 fft_chirp_c64 fft_halved_c64")


@pytest.mark.slow
def test_a_plan_and_its_graphs_and_contexts_may_end_in_any_order():
    assert_passes("plans", "fft_c32 fft_chirp_c32", gpu="soft:gfx1100,gfx1100")


def test_beside_the_runtime():
    program = nvcc(Path(__file__).with_name("with_runtime.cu"), f"-L{LIBRARIES}", "-l:libcublas.so.13")
    run = run_program(program, text=True)
    assert run.stdout.split() == [str(sum(i * i for i in range(64)))] * 2, run
    assert run.report["launches_by_kernel"]["redwarp_reduce_f32"] == 2
