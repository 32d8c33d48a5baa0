"""cuDNN, against NumPy and against PyTorch on the CPU."""

from pathlib import Path

import pytest

from support import pythons
from support.library_checks import assert_launched, assert_passes
from support.redwarp import run_program

KERNELS = {
    "dnn_convolutions": "convolve_directly_{0} normalise_{1} fold_{1}",
    "dnn_layers": "transcendental_{1} pool_gradient_{1} sample_gradients_{1} draw_mask_i8",
    "dnn_graphs": "arithmetic_{1} transcendental_{1} normalise_{1} pool_{1}",
    "dnn_sequences": "cell_{1} cell_gradient_{1} copy_sequences_{1}",
}
MISTAKES = "dnn_convolutions.mistakes dnn_graphs.mistakes dnn_graphs.without_an_engine"


@pytest.mark.parametrize("release", [11, 13])
def test_a_convolution_and_some_mistakes_in_each_release(release):
    checks = f"dnn_graphs.convolutions:f32 {MISTAKES}"
    assert_passes(checks, "convolve_32_f32", env={"CUDA_RELEASE": release})


@pytest.mark.parametrize(
    ("module", "name"),
    [
        pytest.param(module, name, marks=pytest.mark.slow if name == "f32" else pytest.mark.workload)
        for module in KERNELS
        for name in ("f32", "f64", "f16", "bf16")
    ],
)
def test_agrees_with_numpy(module, name):
    assert_passes(f"{module}:{name}", KERNELS[module].format(name, "f64" if name == "f64" else "f32"))


@pytest.mark.slow
def test_the_loss_of_temporal_classification_is_that_of_every_path():
    assert_passes("dnn_sequences.classification dnn_sequences.labels_without_a_path", "align_f32")


@pytest.mark.parametrize(
    ("target", "kernel"),
    [
        pytest.param("gfx1100", "convolve_mma_64_f16", marks=pytest.mark.slow),
        pytest.param("gfx1201", "convolve_mma_64_f16", marks=pytest.mark.workload),
        pytest.param("gfx90a", "convolve_64_f16", marks=pytest.mark.workload),
    ],
)
def test_halves_use_the_matrix_units_where_those_pay(target, kernel):
    assert_passes("dnn_convolutions.large_tiles:f16", kernel, gpu=f"soft:{target}")


@pytest.mark.workload
@pytest.mark.parametrize(
    ("job", "kernels"),
    [
        ("convolutions", "convolve_32_f32 convolve_mma_32_f16 normalise_f32"),
        ("sequences", "cell_f32 cell_gradient_f32 align_f32"),
        ("sampling", "sample_f32 sample_gradients_f32"),
    ],
)
def test_pytorch_agrees_with_its_cpu(job, kernels):
    script = Path(__file__).with_name("with_torch_networks.py")
    assert_launched(run_program(pythons.with_torch(), script, job, timeout=3600, text=True), kernels)
