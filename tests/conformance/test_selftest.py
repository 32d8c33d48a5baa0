import json
import subprocess
from pathlib import Path

import numpy as np
import pytest

from redwarp.tools import ptx_page
from redwarp.tools.conformance.libraries.cases import CHECKS
from redwarp.tools.conformance.libraries.operands import WrongResult, expect
from support.nvidia import ROOT
from support.redwarp import GPU, redwarp

pytestmark = pytest.mark.skipif(GPU == "nvidia", reason="these are redwarp's own commands")


def test_selftest_reports_as_json():
    result = redwarp("selftest", "--gpu", GPU, "--only", "popc", "--json")
    assert result.returncode == 0, result.stderr
    report = json.loads(result.stdout)
    assert report.pop("device")
    assert report.pop("amd_libraries") == []
    assert report == {"kernels": 2, "passed": 4, "departures": 0, "skipped": 0, "failures": []}


def test_selftest_takes_any_valid_spelling():
    result = redwarp("selftest", "--gpu", GPU, "--only", "ld.global.acquire.sys.v2.s16")
    assert (result.returncode, result.stdout.rpartition(": ")[2]) == (0, "1 of 1 case passed\n")


def test_selftest_says_when_nothing_matches():
    result = redwarp("selftest", "--gpu", GPU, "--only", "frobnicate.*")
    assert result.returncode == 1
    assert "no instruction matches 'frobnicate.*'" in result.stderr


def test_selftest_fails_and_says_why_when_nothing_can_be_compiled(empty_cache):
    result = redwarp("selftest", "--gpu", GPU, "--only", "brev.b32", env={"REDWARP_CLANG": "false"})
    assert result.returncode == 1
    assert (
        "brev.b32: cuModuleGetFunction gave" in result.stdout
        or "brev.b32: cuLaunchKernel gave" in result.stdout
    )
    assert "0 of 2 cases passed" in result.stdout


@pytest.mark.slow
def test_selftest_checks_each_library_that_computes():
    result = redwarp("selftest", "--gpu", GPU, "--only", "lib*", "--json")
    report = json.loads(result.stdout)
    assert (result.returncode, report["failures"], report["passed"]) == (0, [], len(CHECKS))
    folders = {path.parent.name for path in (ROOT / "interceptor" / "libraries").glob("*/functions.def")} - {
        "cufile",
        "cusparseLt",
    }
    assert {name.partition(".")[0] for name in CHECKS} == {f"lib{folder}" for folder in folders}


@pytest.mark.slow
def test_selftest_fails_when_amds_library_gives_a_wrong_result(tmp_path):
    source = ROOT / "tests" / "libraries" / "talking_hipfft.c"  # It succeeds, and computes nothing.
    subprocess.run(["gcc", "-shared", "-fPIC", source, "-o", tmp_path / "libhipfft.so.0"], check=True)
    result = redwarp(
        "selftest", "--gpu", GPU, "--only", "libcufft.complex", env={"REDWARP_ROCM_LIBRARIES": tmp_path}
    )
    complaint, summary, libraries = result.stdout.splitlines()
    assert complaint.startswith("libcufft.complex.f32: element [0, 0] is nan")
    assert (result.returncode, summary.rpartition(": ")[2]) == (1, "0 of 1 case passed")
    assert libraries == "With AMD's hipFFT"


def test_a_result_that_is_slightly_off_is_wrong():
    expect(np.float32([1, 2.00001]), np.array([1, 2]))
    with pytest.raises(WrongResult, match=r"element \[1\] is 2.001\d*, not 2 \(1 of 2 wrong\)"):
        expect(np.float32([1, 2.00105]), np.array([1, 2]))


def test_the_page_of_instructions_is_current():
    page = Path(__file__).parents[2] / "docs" / "ptx.md"
    assert page.read_text() == ptx_page.page(), "run: python -m redwarp.tools.ptx_page > docs/ptx.md"
