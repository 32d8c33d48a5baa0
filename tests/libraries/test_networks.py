"""cuDNN, against NumPy, and under PyTorch, ONNX Runtime and JAX against their CPU results."""

import sys
from pathlib import Path

import pytest

from support import pythons
from support.library_checks import assert_launched, assert_passes
from support.redwarp import run_program

HERE = Path(__file__).parent
KERNELS = {
    "dnn_convolutions": "convolve_directly_{0} pack_lines_{0} normalise_{1} fold_{1}",
    "dnn_layers": "transcendental_{1} pool_gradient_{1} sample_gradients_{1} draw_mask_i8",
    "dnn_graphs": "arithmetic_{1} transcendental_{1} precise_{1} normalise_{1} pool_{1}",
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


COST_OF_POOLS = """
import ctypes, gpu, psutil
from dnn import *
from redwarp.tools.benchmarks.kernels.measure import take_counts
gpu.start()
soft = ctypes.CDLL(next(area.path for area in psutil.Process().memory_maps() if "softgpu" in area.path))
for side in (4, 32):
    how = described("Pooling", 0, 0, side, side, 0, 0, side, side, setter="SetPooling2dDescriptor")
    x, y = drawn(S, (1, 32, 32, 32)), drawn(S, (1, 32, 32 // side, 32 // side))
    take_counts(soft)
    library.PoolingBackward(handle(), how, factor(S, 1), *y, *y, *x, factor(S, 0), *(dx := blank(S, x.shape)))
    assert np.count_nonzero(dx.contents()) == y.values.size
    print(take_counts(soft)["transactions"])
"""


@pytest.mark.slow
def test_a_larger_window_does_not_make_a_pools_gradient_read_its_image_more_often():
    settings = {"PYTHONPATH": HERE / "checks", "REDWARP_SOFTGPU": "count"}
    run = run_program(sys.executable, "-c", COST_OF_POOLS, gpu="soft:gfx1100", env=settings, text=True)
    assert_launched(run, "pool_f32 pool_gradient_f32")
    small, large = map(int, run.stdout.split())
    assert large < 4 * small


@pytest.mark.slow
def test_the_loss_of_temporal_classification_is_that_of_every_path():
    assert_passes("dnn_sequences.classification dnn_sequences.labels_without_a_path", "align_f32")


@pytest.mark.parametrize(
    ("target", "kernel"),
    [
        pytest.param("gfx1100", "convolve_mma_64_f16 convolve_mma_lines_64_f16", marks=pytest.mark.slow),
        pytest.param("gfx1201", "convolve_mma_64_f16", marks=pytest.mark.workload),
        pytest.param("gfx942", "convolve_mma_lines_64_f16", marks=pytest.mark.workload),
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
    script = HERE / "with_torch_networks.py"
    assert_launched(run_program(pythons.with_torch(), script, job, timeout=3600, text=True), kernels)


@pytest.mark.workload
@pytest.mark.parametrize(
    ("job", "kernels"),
    [("resnet", "convolve_64_f32 normalise_f32"), ("diffusion", "convolve_mma_32_f16 convolve_mma_64_f16")],
)
def test_published_models_agree_with_the_cpu(job, kernels):
    environment = {"PYTHONPATH": pythons.model_libraries(), "HF_HUB_DISABLE_TELEMETRY": 1}
    run = run_program(pythons.with_torch(), HERE / "with_torch_models.py", job, env=environment, timeout=3600)
    assert_launched(run, kernels)


@pytest.mark.workload
def test_onnx_runtime_agrees_with_its_cpu():
    run = run_program(
        pythons.with_onnx_runtime(), HERE / "with_onnx_runtime.py", env={"ORT_DISABLE_TELEMETRY": 1}
    )
    assert_launched(run, "convolve_32_f32 normalise_f32 pool_f32")


@pytest.mark.workload
def test_jax_agrees_with_its_cpu():
    run = run_program(pythons.with_jax(), HERE / "with_jax.py", timeout=3600)
    # It asks NVML about PCIe and NVLink, and does without the answers.
    run.report["unsupported"] = [
        name for name in run.report["unsupported"] if not name.startswith("nvmlDeviceGet")
    ]
    assert_launched(run, "convolve_32_f32 solve_f32")
