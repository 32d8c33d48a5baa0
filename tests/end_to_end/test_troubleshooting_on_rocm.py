"""Timeouts, captures and the doctor, with AMD's own runtime in place of the software GPU's HIP."""

import json

import pytest

from support.nvidia import ROOT, nvcc
from support.redwarp import PROGRAM_ENVIRONMENT, redwarp, rocm_release

pytestmark = pytest.mark.rocm


@pytest.fixture
def on_rocm(tmp_path):
    def run(verb, *arguments):
        return redwarp(verb, "--gpu", "amd", *arguments, env=PROGRAM_ENVIRONMENT, cwd=tmp_path)

    return run


@pytest.fixture(scope="module")
def troubles():
    return nvcc(ROOT / "tests" / "tools" / "programs" / "troubles.cu")


def test_a_launch_captured_on_the_card_replays_alike_everywhere(on_rocm, troubles):
    assert on_rocm("run", "--capture", "gather", troubles, "gather").returncode == 0
    result = json.loads(on_rocm("replay", "gather.capture", "--json").stdout)
    assert [run["name"] for run in result["runs"]] == ["captured run", "card", "software GPU", "unoptimised"]
    assert result["agree"], result


def test_a_timeout_ends_only_a_kernel_that_hangs(on_rocm, troubles):
    assert on_rocm("run", "--kernel-timeout", "300", troubles, "handshake").returncode == 0
    result = on_rocm("run", "--kernel-timeout", "5", troubles, "hang")
    assert result.returncode == 124
    assert "await(int volatile*) was still running" in result.stderr


def test_sync_names_the_kernel_that_faults(on_rocm, troubles):
    said = on_rocm("run", "--sync", troubles, "fault").stderr
    aborted, failed = (
        "while kernel stray(int*) was running",
        "kernel stray(int*) gave CUDA_ERROR_ILLEGAL_ADDRESS",
    )
    assert (failed if rocm_release() >= (7, 0) else aborted) in said


def findings_on_rocm(on_rocm):
    return [
        check
        for check in json.loads(on_rocm("doctor", "--json").stdout)["checks"]
        if check["check"] == "ROCm"
    ]


def test_the_doctor_reads_rocms_release(on_rocm):
    found = findings_on_rocm(on_rocm)
    assert found[0]["text"].partition(",")[0] == ".".join(map(str, rocm_release()))
    assert {finding["state"] for finding in found} == {"ok"}


def test_the_doctor_finds_a_slot_without_atomics(on_rocm, monkeypatch):
    monkeypatch.setenv("REDWARP_SOFTGPU_CARD", "no_atomics")
    assert any("no PCIe atomics" in finding["text"] for finding in findings_on_rocm(on_rocm))
