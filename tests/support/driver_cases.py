"""Builds and runs the C++ cases in tests/interceptor/driver/programs, which speak CUDA's driver API."""

import fcntl
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass

import pytest

from support.nvidia import ROOT, TOOLKIT, nvcc
from support.redwarp import GPU, PROGRAM_ENVIRONMENT, TIMEOUT_SECONDS

SOURCES = ROOT / "tests" / "interceptor" / "driver" / "programs"
DRIVER = ROOT / "interceptor" / "driver"
COMMON = ROOT / "interceptor" / "common"
LIBRARIES = ROOT / "interceptor" / "lib"
SOFTWARE_GPU = ROOT / "softgpu" / "lib" / "libredwarp-softgpu.so"
CASES = [
    name
    for source in sorted(SOURCES.glob("*.cc"))
    for name in re.findall(r"^(?:BARE_)?CASE\((\w+)\)", source.read_text(), re.MULTILINE)
]


def cases_for_rocm(release):
    """All of them. What an old ROCm cannot do must fail there."""
    limits = {
        "an_illegal_address_is_sticky": ((7, 0), "ROCm aborts the process at a fault"),
        "two_processes_share_device_memory": ((6, 1), "ROCm needs a call that a mainline kernel lacks"),
    }
    marks = {
        name: [pytest.mark.xfail(release < since, reason=reason, strict=True)]
        for name, (since, reason) in limits.items()
    }
    return [pytest.param(name, marks=marks.get(name, [])) for name in CASES]


def built(name, inputs, *command):
    """Runs a compiler and returns its output, which is kept until one of the inputs changes."""
    digest = hashlib.sha256(repr(command).encode() + b"".join(path.read_bytes() for path in inputs))
    output = ROOT / "build" / "driver" / digest.hexdigest()[:16] / name
    output.parent.mkdir(parents=True, exist_ok=True)
    with open(output.with_name("lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not output.exists():
            result = subprocess.run(
                [*command, "-o", output.with_name("partial")], capture_output=True, text=True
            )
            assert result.returncode == 0, result.stderr
            output.with_name("partial").replace(output)
    return output


def cases_program(*flags):
    compile_only = ["g++", "-std=c++17", "-c", "-g1", "-I", TOOLKIT / "include"]
    objects = [
        built(f"{source.stem}.o", [source, SOURCES / "harness.h"], *compile_only, source)
        for source in sorted(SOURCES.glob("*.cc"))
    ]
    return built("cases", objects, "g++", *objects, *flags, "-pthread", "-L", LIBRARIES, "-l:libcuda.so.1")


def installation(folder, driver=LIBRARIES / "libcuda.so.1", gpu=SOFTWARE_GPU):
    """Lays a driver and a GPU out as they are in the package, and returns the driver's folder."""
    for source, place in [
        (driver, "interceptor/lib/libcuda.so.1"),
        (gpu, f"softgpu/lib/{SOFTWARE_GPU.name}"),
    ]:
        (folder / place).parent.mkdir(parents=True)
        shutil.copy(source, folder / place)
    return folder / "interceptor" / "lib"


def driver_environment(scratch, libraries=LIBRARIES):
    """What `redwarp run` would set."""
    return (
        os.environ
        | PROGRAM_ENVIRONMENT
        | {
            "LD_LIBRARY_PATH": os.environ.get("LD_LIBRARY_PATH", "") if GPU == "nvidia" else str(libraries),
            "REDWARP_GPU": GPU,
            "REDWARP_PYTHON": sys.executable,
            "REDWARP_EVENTS": str(scratch / "events"),
        }
    )


@dataclass
class Outcome:
    returncode: int
    stdout: str
    stderr: str
    events: list[dict]

    def launches(self):
        return sum(event["count"] for event in self.events if event["event"] == "launches")

    def assert_passed(self):
        assert self.returncode == 0, f"status {self.returncode}\n{self.stdout}{self.stderr}"
        assert re.search(r"^passed [1-9]\d* checks$", self.stdout, re.MULTILINE)
        return self


class CaseRunner:
    def __init__(self, scratch, *link_flags, libraries=LIBRARIES):
        source = SOURCES / "kernels.cu"
        self.program = cases_program(*link_flags)
        self.events = scratch / "events"
        self.environment = driver_environment(scratch, libraries) | {
            "SCRATCH": scratch,
            "KERNELS_ptx": nvcc(source, "-ptx", "-arch=compute_80", suffix=".ptx"),
            "KERNELS_fatbin": nvcc(source, "-fatbin", "-arch=compute_80", suffix=".fatbin"),
            "KERNELS_cubin": nvcc(source, "-cubin", "-arch=sm_80", "-lineinfo", suffix=".cubin"),
            "KERNELS_o": nvcc(source, "-dc", "-arch=compute_80", suffix=".o"),
        }

    def run(self, name, under=(), **settings):
        if name.startswith("two_devices") and settings.get("REDWARP_GPU", GPU) == "amd":
            settings.setdefault("REDWARP_SOFTGPU", "strict,gfx1100,gfx1101")  # For the emulated /dev/kfd.
        elif name.startswith("two_devices"):
            settings.setdefault("REDWARP_GPU", "soft:gfx1100,gfx1100")
        if name.startswith("running_out_of_memory"):
            # The thread sanitizer writes to all that is allocated, and to several times as much besides.
            settings.setdefault("REDWARP_SOFTGPU", "strict,memory=256")
        self.events.write_text("")
        result = subprocess.run(
            [*under, self.program, name],
            env=self.environment | settings,
            capture_output=True,
            text=True,
            timeout=TIMEOUT_SECONDS,
        )
        events = [json.loads(line) for line in self.events.read_text().splitlines()]
        return Outcome(result.returncode, result.stdout, result.stderr, events)
