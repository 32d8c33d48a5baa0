"""llama.cpp under redwarp, against its own HIP build. With -s this prints the measurements."""

import functools
import json

import pytest

from redwarp.tools.benchmarks.kernels import costs
from redwarp.tools.benchmarks.llama.operations import operations
from support import llama
from support.installed import FOLDER
from support.redwarp import redwarp

pytestmark = pytest.mark.workload
MEASURES = ("instructions", "cycles")


@functools.cache
def measured(target):
    inputs = "--llama-cpp", llama.environment() / "lib", llama.source()
    settings = {"ROCM_PATH": llama.port_headers(), "REDWARP_SOFTGPU": "multiprocessors=4"}
    options = "--gpu", f"soft:{target}", "--builds", FOLDER / "bench", "--json"
    result = redwarp("bench", *options, *inputs, env=settings, timeout=1800)
    assert result.returncode == 0, result.stderr
    document = json.loads(result.stdout)
    print(f"\n{target}: {document['summary']}")
    for name in document["kernels"]:
        ratios = (costs.ratios(document["kernels"], measure)[name] for measure in (*MEASURES, "transactions"))
        print(name, *(f"{ratio:.2f}" for ratio in ratios))
    return document


def missed(*case, why):
    return pytest.param(*case, marks=pytest.mark.xfail(strict=True, reason=why))


FOUR_WARPS = "the CUDA build gives a row to four warps, each of which repeats the work around the loop"


@pytest.mark.parametrize(
    ("target", "phase", "most"),
    [
        missed("gfx1100", "token", 1.05, why=FOUR_WARPS),
        missed("gfx1201", "token", 1.05, why=FOUR_WARPS),
        *((target, "prompt", 1.10) for target in ("gfx1100", "gfx1201")),
        *((target, phase, 1.4) for target in ("gfx1030", "gfx942") for phase in ("token", "prompt")),
    ],
)
def test_a_layer_costs_little_more_than_in_the_port(target, phase, most):
    summary = measured(target)["summary"]
    assert max(summary["layer"][phase], summary["layer_cycles"][phase]) <= most


@pytest.mark.parametrize("target", ["gfx1100", "gfx1201"])
@pytest.mark.parametrize(
    "name",
    [missed(name, why=FOUR_WARPS) if name == "token q4_k" else name for name in operations(1)],
)
def test_no_operation_costs_a_fifth_more(target, name):
    assert max(costs.ratios(measured(target)["kernels"], measure)[name] for measure in MEASURES) <= 1.2


@pytest.mark.parametrize(
    "target",
    [
        "gfx1100",
        "gfx1201",
        "gfx1030",
        missed("gfx942", why="attention keeps some shared memory in the arena"),
    ],
)
def test_no_operation_has_half_as_many_transactions_again(target):
    assert max(costs.ratios(measured(target)["kernels"], "transactions").values()) <= 1.5
