"""The `redwarp` command as a user runs it, on the private cache that conftest.py sets up.

REDWARP_TEST_GPU replaces `--gpu soft`, and REDWARP_TEST_ENV (`NAME=VALUE ...`, quoted as for a shell) adds
to the environment of every program, so that the same tests can run on a card or on AMD's runtime.
"""

import json
import os
import shlex
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from redwarp.interceptor.run.rocm import find_rocm

REDWARP = Path(sys.executable).with_name("redwarp")
GPU = os.environ.get("REDWARP_TEST_GPU", "soft")
PROGRAM_ENVIRONMENT = {"REDWARP_SOFTGPU": "strict"} | dict(
    setting.split("=", 1) for setting in shlex.split(os.environ.get("REDWARP_TEST_ENV", ""))
)
# Only a guard against hangs.
TIMEOUT_SECONDS = 600


def rocm_release():
    """Of the HIP that `--gpu amd` opens."""
    library = find_rocm(os.environ | PROGRAM_ENVIRONMENT).hip.resolve()
    return tuple(map(int, library.name.split(".")[2:4]))


@dataclass
class Run:
    returncode: int
    stdout: str
    stderr: str
    report: dict | None


def redwarp(*arguments, env=None, **options):
    """Runs the command and returns subprocess's result. `env` adds to the environment."""
    options = {"timeout": TIMEOUT_SECONDS, "errors": "backslashreplace"} | options
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    environment = os.environ | {name: str(value) for name, value in (env or {}).items()}
    return subprocess.run([REDWARP, *map(str, arguments)], env=environment, capture_output=True, **options)


def run_program(path, *arguments, gpu=GPU, env=None, **options):
    """Runs a program under `redwarp run`. Further options, such as `cwd` and `input`, are subprocess's."""
    with tempfile.NamedTemporaryFile("r", suffix=".json") as report:
        command = ["run", "--gpu", gpu, "--report", report.name, "--", path, *arguments]
        result = redwarp(*command, env=PROGRAM_ENVIRONMENT | (env or {}), **options)
        text = report.read()
    return Run(result.returncode, result.stdout, result.stderr, json.loads(text) if text else None)
