"""conda-forge's CUDA build of Ollama gives the text of its own CPU back end."""

import json
import re
import subprocess
import sys

import pytest
from workloads.test_published_programs import JOBS, assert_runs

from support import llama
from support.installed import from_conda_forge, from_pypi

pytestmark = pytest.mark.workload


def continue_prompt(model, prompt):
    ollama = from_conda_forge("ollama", "ollama=0.17.0=cuda_130*", dependencies=True) / "bin" / "ollama"
    run = assert_runs(
        sys.executable, JOBS / "with_ollama.py", ollama, model, prompt, launching=["mul_mat_vec_f"]
    )
    texts = json.loads(run.stdout)
    assert texts["gpu"] == texts["cpu"]
    return texts["gpu"], run.stderr


def test_a_tiny_model_whose_fused_gate_overwrites_its_input(tmp_path):
    python = from_pypi("gguf", "gguf==0.19.0") / "bin" / "python"
    subprocess.run([python, JOBS / "tiny_llama.py", tmp_path / "tiny.gguf"], check=True)
    text, messages = continue_prompt(tmp_path / "tiny.gguf", "w1 w2")
    assert len(set(text.split())) > 4
    assert re.search(r"kernel \S*mul_mat_vec_f\S*: race in global memory", messages)


def test_a_trained_model():
    text, _ = continue_prompt(llama.unquantised_model(), "One, two, three, four,")
    assert text.startswith(" five")
