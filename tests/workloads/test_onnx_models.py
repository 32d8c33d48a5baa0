"""Published models give the same results on ONNX Runtime's CUDA provider as on its CPU provider."""

import pytest
from workloads.test_published_programs import JOBS, assert_runs

from support import pythons
from support.installed import site_packages
from support.redwarp import run_program

pytestmark = pytest.mark.workload

QUIET = {"ORT_DISABLE_TELEMETRY": 1, "HF_HUB_DISABLE_TELEMETRY": 1}


def test_a_pretrained_resnet(tmp_path):
    python, model = pythons.with_onnx_runtime(), tmp_path / "resnet.onnx"
    libraries = {"PYTHONPATH": f"{pythons.model_libraries()}:{site_packages(python.parents[1])}"}
    # PyTorch cannot start without the stand-ins.
    export = run_program(pythons.with_torch(), JOBS / "resnet_to_onnx.py", model, env=QUIET | libraries)
    assert export.returncode == 0, export.stderr
    kernels = ["redwarp_convolve", "redwarp_pool_f32"]
    assert_runs(python, JOBS / "with_onnx_models.py", "resnet", model, launching=kernels, env=QUIET)


def test_minilm():
    libraries = {"PYTHONPATH": pythons.model_libraries()}
    job = [JOBS / "with_onnx_models.py", "minilm", "onnx/model.onnx"]
    kernels = ["redwarp_gemm", "softmax", "LayerNorm"]
    assert_runs(pythons.with_onnx_runtime(), *job, launching=kernels, env=QUIET | libraries)
