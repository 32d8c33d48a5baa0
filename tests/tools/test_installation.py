"""redwarp as users get it: installed in an environment of its own, far from the checkout."""

import json
import shutil
import subprocess
import sys

import pytest

from redwarp.version import describe_sources
from support.nvidia import PROGRAMS, ROOT
from support.programs import build

# Each case builds all the C libraries afresh, and installs LLVM for the build and for the run.
pytestmark = pytest.mark.workload


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def as_wheel(clone, folder):
    run(sys.executable, "-m", "build", "--outdir", folder / "dist", clone)  # by way of the source archive
    [wheel] = (folder / "dist").glob("*.whl")
    return wheel


def as_git_url(clone, _folder):
    return f"git+{clone.as_uri()}"


@pytest.mark.parametrize("package", [as_wheel, as_git_url])
def test_an_installed_redwarp_runs_a_program(package, tmp_path, empty_cache):
    clone, environment = tmp_path / "clone", tmp_path / "environment"
    run("git", "clone", ROOT, clone)
    run(sys.executable, "-m", "venv", environment)
    run(environment / "bin" / "pip", "install", package(clone, tmp_path))
    sources = describe_sources(clone).rpartition(", ")[2]
    shutil.rmtree(clone)

    redwarp = environment / "bin" / "redwarp"
    assert sources in run(redwarp, "--version")
    program = shutil.copy(build(PROGRAMS / "everyday" / "option_pricing.cu"), tmp_path)
    reports = []
    for _ in range(2):
        output = run(redwarp, "run", "--gpu", "soft", "--report", "report.json", "--", program, cwd=tmp_path)
        assert output.startswith("passed")
        reports.append(json.loads((tmp_path / "report.json").read_text()))
    cold, warm = reports
    assert cold["launches"] == warm["launches"] > 0
    assert (warm["kernels_compiled"], warm["kernels_cached"]) == (0, cold["kernels_compiled"])
    assert json.loads(run(redwarp, "inspect", program, "--json"))["verdict"] == "yes"
    libraries = run(redwarp, "run", "--gpu", "soft", "printenv", "TRITON_LIBCUDA_PATH")
    assert libraries.startswith(str(environment))
    # Only the audit library answers this path, and NVML starts only if its helper program is executable.
    start_nvml = "import ctypes; print(ctypes.CDLL('/absent/libnvidia-ml.so.1').nvmlInit_v2())"
    assert run(redwarp, "run", "--gpu", "soft", sys.executable, "-c", start_nvml) == "0\n"
    [packages] = environment.glob("lib/python*/site-packages")
    assert not {"cache", "daemon", "tools", "ptx", "tests"} & {path.name for path in packages.iterdir()}
