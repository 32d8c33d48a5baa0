"""Published programs whose kernels come as machine code, or are taken that way on request."""

import json
from pathlib import Path

import pytest
from workloads.test_llama_cpp import KERNELS
from workloads.test_published_programs import JOBS

from support import llama, pythons
from support.installed import FOLDER, from_pypi
from support.redwarp import redwarp, run_program

pytestmark = pytest.mark.workload

PREFER_SASS = {"REDWARP_PREFER": "sass"}


def assert_lifted(*command, launching, least=1, **options):
    run = run_program(*command, timeout=3600, **options)
    assert (run.returncode, run.report["refused"]) == (0, []), run.stdout + run.stderr
    launched = list(run.report["launches_by_kernel"])
    assert [part for part in launching if not any(part in name for name in launched)] == [], launched
    assert run.report["kernels_lifted"] >= least
    print(f"{run.report['launches']} launches; {run.report['kernels_lifted']} kernels lifted")


def test_pytorch():
    python = pythons.with_torch()
    kernels = ["CUDAFunctor_add", "reduce_kernel", "softmax", "nll_loss_backward"]
    assert_lifted(python, Path(__file__).with_name("jobs") / "with_torch.py", launching=kernels, least=10)


def test_numba():
    numba = from_pypi("numba", "numba-cuda[cu13]==0.30.4", "numba==0.68.1", "cuda-toolkit==13.0.*")
    job = JOBS / "with_numba.py"
    assert_lifted(numba / "bin" / "python", job, launching=["count_values"], env=PREFER_SASS)


def test_triton(tmp_path):
    triton = from_pypi("triton", "triton==3.9.0", "numpy", "setuptools", "cuda-bindings==13.0.*")
    settings = {"TRITON_CACHE_DIR": tmp_path, "TRITON_DISABLE_LINE_INFO": "1"}
    job = JOBS / "with_triton.py"
    assert_lifted(triton / "bin" / "python", job, launching=["softmax", "multiply"], env=settings, least=2)


def test_llama_cpp_compiles_from_machine_code(monkeypatch):
    # The cache outlives the test, so an interrupted run resumes.
    monkeypatch.setenv("REDWARP_CACHE_DIR", str(FOLDER / "llama-cache"))
    options = ["--prefer", "sass", "--target", "gfx1100", "--json"]
    summary = json.loads(redwarp("precompile", llama.kernel_library(), *options, timeout=None).stdout)
    assert (summary["refused"], summary["errors"]) == ([], [])
    assert summary["kernels_compiled"] + summary["kernels_cached"] == KERNELS
