"""redwarp in a folder that the loader's variables cannot name."""

import os
import shutil
import subprocess
import sys

import pytest

from redwarp.version import FOLDERS
from support.caches import FOUR_RESULTS, four_kernels
from support.nvidia import ROOT
from support.redwarp import TIMEOUT_SECONDS

# PYTHONPATH cannot name it either.
LAUNCHER = (
    "import sys; sys.path.insert(0, sys.argv.pop(1)); from redwarp.tools.main import main; sys.exit(main())"
)
OPEN_BY_PATH = "import ctypes; print(ctypes.CDLL('/absent/libcuda.so.1').cuInit(0))"


@pytest.mark.parametrize("name", ["a:b", "a;b c", "long" * 60], ids=["colon", "semicolon", "long"])
def test_a_program_runs(empty_cache, tmp_path, name):
    package = tmp_path / name / "redwarp"
    shutil.copytree(ROOT / "redwarp", package)
    for folder in FOLDERS:
        shutil.copytree(ROOT / folder, package / folder)

    def run(*program):
        command = [sys.executable, "-c", LAUNCHER, package.parent, "run", "--gpu", "soft", *program]
        return subprocess.run(
            command, capture_output=True, text=True, check=True, timeout=TIMEOUT_SECONDS
        ).stdout

    assert os.path.realpath(run("printenv", "TRITON_LIBCUDA_PATH").strip()).startswith(str(package))
    assert run(four_kernels()) == FOUR_RESULTS
    assert run(sys.executable, "-c", OPEN_BY_PATH) == "0\n"
