"""`redwarp bench`, and the counts that no change may make worse.

After a change that makes them better, or one whose cost is worth paying, record them again:

    redwarp bench --gpu soft --json > tests/tools/bench_counts.json
"""

import json
import re
import statistics
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from redwarp.recompile.targets import find_target
from redwarp.tools.benchmarks.kernels import build, costs
from redwarp.tools.benchmarks.kernels.cases import CASES, make_case
from redwarp.tools.commands.bench import measure_kernels
from support.installed import FOLDER, from_conda_forge, from_debian, from_wheel
from support.redwarp import redwarp

RECORDED = Path(__file__).with_name("bench_counts.json")
BUILDS = FOLDER / "bench"


@pytest.fixture
def bench(monkeypatch):
    monkeypatch.setenv("ROCM_PATH", str(from_conda_forge("device-libs", build.DEVICE_LIBRARIES)))
    return lambda *options, gpu="soft": redwarp("bench", "--gpu", gpu, "--builds", BUILDS, *options)


def test_every_kernel_has_a_case():
    sources = "".join(path.read_text() for path in build.SOURCES.glob("*.cu"))
    assert set(re.findall(r"^KERNEL(?: __launch_bounds__\(\w+\))?\s+(\w+)", sources, re.MULTILINE)) == set(
        CASES
    )


@pytest.mark.parametrize("name", CASES)
def test_a_case_rejects_a_kernel_that_does_nothing_or_one_wrong_value(name):
    case = make_case(name, 1)
    untouched = case.arguments[-1]
    right = np.array(case.expected, untouched.dtype, order="C")
    assert case.accepts(right)
    assert not case.accepts(untouched)
    right.flat[-1] += 1 if right.dtype.kind in "iu" else 0.01 * np.abs(right).max()
    assert not case.accepts(right)


def test_instructions_fall_into_classes():
    counts = {
        "s_waitcnt": 1,
        "buffer_gl0_inv": 2,
        "s_cbranch_execz": 4,
        "s_load_b32": 8,
        "global_load_b32": 16,
    }
    counts |= {"ds_swizzle_b32": 32, "s_mov_b32": 64, "v_dual_mov_b32": 128}
    counts |= {"transactions": 5, "registers": 104, "scratch": 0, "lds": 4096, "wave_size": 32}
    counts |= {"cycles": 900, "stalls": 100, "load_stalls": 80, "load_latency": 320}
    cost = costs.cost_of(counts, find_target("gfx1100"))
    assert [cost[kind] for kind in costs.CLASSES] == [3, 4, 24, 32, 64, 128]
    assert (cost["instructions"], cost["occupancy"]) == (255, 12)
    assert (cost["cycles"], costs.uncovered(cost)) == (900, 0.25)


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        (["--only", "nothing"], 1, "no kernel matches 'nothing'; they are saxpy"),
        (["--scale", "0"], 2, "not a whole number from 1"),
        (["--against", __file__], 1, "is not what `redwarp bench --gpu soft --json` prints"),
        (["--against", RECORDED, "--scale", "2"], 1, "is from a run with another scale"),
    ],
)
def test_bad_options_are_explained(options, status, words):
    result = redwarp("bench", "--gpu", "soft", *options)
    assert result.returncode == status
    assert words in result.stderr


BEHIND = {
    "deposit": "each float atomic tests its address and its addend",
    "nearest_neighbours": "LLVM copies the array in a divergent loop",
    "gemm_async": "operands and results pass between lanes",
    "monte_carlo": "CUDA's logf is a polynomial",
}


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=pytest.mark.xfail(name in BEHIND, reason=BEHIND.get(name, ""), strict=True))
        for name in CASES
    ],
)
def test_the_recorded_count_is_near_the_ports(name):
    assert costs.ratios(json.loads(RECORDED.read_text())["kernels"], "instructions")[name] <= 1.15


@pytest.mark.slow
def test_no_count_is_worse_than_recorded_and_all_are_near_native(bench, tmp_path):
    result = bench("--against", RECORDED, "--json", "--chart", tmp_path / "chart.svg")
    assert result.returncode == 0, result.stderr
    document = json.loads(result.stdout)
    assert document["kernels"].keys() == json.loads(RECORDED.read_text())["kernels"].keys() == CASES.keys()
    summary = document["summary"]
    assert summary["geometric_mean"] <= 1
    assert costs.ratios({"only": document["kernels"]["gemm_async"]}, "stalls")["only"] <= 1
    assert summary["added_scratch"] == []
    assert len(summary["lower_occupancy"]) <= len(CASES) // 10
    assert set(CASES) <= set(ElementTree.parse(tmp_path / "chart.svg").getroot().itertext())


@pytest.mark.slow
def test_a_worse_count_fails_the_run(bench, tmp_path):
    document = json.loads(RECORDED.read_text())
    document["kernels"]["saxpy"]["redwarp"]["instructions"] = 100
    (tmp_path / "better.json").write_text(json.dumps(document))
    result = bench("--only", "saxpy", "--against", tmp_path / "better.json")
    assert result.returncode == 1
    assert "saxpy: instructions rose from 100 to" in result.stderr
    assert "geometric mean" in result.stdout


@pytest.mark.slow
def test_lifted_machine_code_is_near_its_ptx_twin(bench):
    result = bench("--sass", "--json")
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout)["summary"]["geometric_mean_over_ptx"] <= 1.3


@pytest.mark.workload
@pytest.mark.parametrize("target", ["gfx90a", "gfx1030", "gfx1201"])
def test_other_targets_are_near_native(bench, target):
    result = bench("--json", gpu=f"soft:{target}")
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout)["summary"]["geometric_mean"] <= 1.1


@pytest.mark.workload
def test_the_subset_of_hip_is_no_slower_than_amds_own_headers(bench):
    """Otherwise the native side would be easier to beat than a real port."""
    hip = from_wheel("hip-7.1", "triton==3.9.0", "triton/backends/amd/include")
    clang = from_debian("clang-headers", "libclang-common-22-dev") / "usr/lib/llvm-22/lib/clang/22"
    headers = ["-DWITH_AMDS_HEADERS", f"-I{hip}", "-resource-dir", str(clang)]
    headers += ["-isystem", f"{clang}/include/cuda_wrappers", "-include", "__clang_hip_runtime_wrapper.h"]
    BUILDS.mkdir(exist_ok=True)
    images = {"native": build.build_native(BUILDS, "gfx1100", headers)}
    with_headers = measure_kernels("soft", images, 1, list(CASES))
    ratios = [
        sides["native"]["instructions"]
        / costs.cost_of(with_headers[name]["native"], find_target("gfx1100"))["instructions"]
        for name, sides in json.loads(bench("--json").stdout)["kernels"].items()
    ]
    print(f"subset / AMD's headers: {statistics.geometric_mean(ratios):.3f}, at most {max(ratios):.3f}")
    assert statistics.geometric_mean(ratios) <= 1.005
