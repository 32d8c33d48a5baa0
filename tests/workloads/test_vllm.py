"""vLLM serves the tokens that Transformers gives on the CPU."""

import pytest
from workloads.test_published_programs import JOBS, assert_runs

from support import pythons

pytestmark = pytest.mark.workload

# By default it fills most of the device's memory with its cache, and warms up with 256 sequences.
SMALL_MACHINE = ["--kv-cache-memory-bytes", 1_000_000, "--max-num-seqs", 2, "--max-num-batched-tokens", 64]


def test_a_tiny_llama(tmp_path):
    python, libraries = pythons.with_vllm()
    places = ["VLLM_CACHE_ROOT", "VLLM_CONFIG_ROOT", "TRITON_CACHE_DIR", "FLASHINFER_WORKSPACE_BASE"]
    assert_runs(
        *[python, JOBS / "with_vllm.py", tmp_path / "model", "bfloat16", *SMALL_MACHINE],
        launching=["flash_fwd", "reshape_and_cache_flash", "triton_poi_fused", "redwarp_mma"],
        env={"PYTHONPATH": libraries} | dict.fromkeys(places, tmp_path),
    )
