"""Checks that ROCm is there, loads, and drives the card."""

import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from redwarp import configuration
from redwarp.interceptor.run.rocm import NEWEST_MAJOR, OLDEST_VERSION, SONAMES
from redwarp.recompile.targets import Target
from redwarp.tools.commands.doctor.distributions import Remedies
from redwarp.tools.commands.doctor.finding import Finding

Release = tuple[int, int]

CHECK = "ROCm"
PROBE_SECONDS = 120
HIP_MAJOR, HIP_MINOR = 10_000_000, 100_000
# The newest that conda-forge has.
CONDA_RELEASE = (6, 3)
FROM_CONDA = (
    "Without root: run `micromamba create -p ~/rocm -c conda-forge hip-runtime-amd=6.3.3`, "
    "and set ROCM_PATH=~/rocm."
)
NO_ATOMICS = Finding(
    CHECK,
    "warning",
    "a card's slot has no PCIe atomics, so a kernel that uses an atomic on pinned host memory will fail",
    "Move the card to a slot that the processor serves directly, with PCIe 3 or later.",
)
HIDING_VARIABLES = ("CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES")


class Probe(NamedTuple):
    release: Release | None
    detail: str  # The library's name; or why it cannot be loaded, which is empty when there is none.
    lacks_atomics: bool = False


def _spelt(release: Sequence[int]) -> str:
    return ".".join(map(str, release))


def releases_for(target: Target) -> str:
    if target.newest_rocm:
        return f"ROCm {_spelt(target.oldest_rocm)} to {_spelt(target.newest_rocm)}"
    return f"ROCm {_spelt(target.oldest_rocm)} or later"


def _drives(release: Release, target: Target) -> bool:
    return target.oldest_rocm <= release <= (target.newest_rocm or release)


def _how_to_get(targets: Sequence[Target], general: str) -> str:
    lines = [f"{target.name} needs {releases_for(target)}." for target in targets]
    is_conda_right = all(_drives(CONDA_RELEASE, target) for target in targets)
    return "\n".join([*lines, general, *([FROM_CONDA] if is_conda_right else [])])


def _probe(environment: Mapping[str, str]) -> Probe:
    names = (
        [environment[configuration.HIP.variable]] if environment.get(configuration.HIP.variable) else SONAMES
    )
    try:
        probe = subprocess.run(
            [sys.executable, "-P", "-m", f"{__package__}.probe", *names],
            env=environment,
            capture_output=True,
            errors="backslashreplace",
            timeout=PROBE_SECONDS,
        )
    except subprocess.TimeoutExpired:
        return Probe(None, "it hangs")
    number, _, name = probe.stdout.strip().rpartition("\n")[2].partition(" ")
    if probe.returncode or not number.isdecimal():
        ending = f"it ends its process with status {probe.returncode}" if probe.returncode else ""
        return Probe(None, probe.stderr.strip().rpartition("\n")[2] or ending)
    release = int(number) // HIP_MAJOR, int(number) % HIP_MAJOR // HIP_MINOR
    return Probe(release, name, "no atomics" in probe.stdout.splitlines())


def check_rocm(
    environment: Mapping[str, str], targets: Sequence[Target], remedies: Remedies
) -> Iterator[Finding]:
    release, detail, lacks_atomics = _probe(environment)
    install = _how_to_get(targets, f"{remedies.rocm}\nIf it is in an unusual place, set ROCM_PATH.")
    if release is None:
        text = (
            f"it cannot be loaded: {detail}" if detail else "libamdhip64 was not found; only a card needs it"
        )
        yield Finding(CHECK, "failed", text, install)
        return
    if release < OLDEST_VERSION:
        text = f"{detail} is of ROCm {_spelt(release)}, and redwarp needs {_spelt(OLDEST_VERSION)} or later"
        yield Finding(CHECK, "failed", text, install)
        return
    if release[0] > NEWEST_MAJOR:
        text = f"{_spelt(release)}, in {detail}, is newer than any that this redwarp knows"
        yield Finding(CHECK, "warning", text, "Check it with `redwarp selftest`, or try a newer redwarp.")
    else:
        yield Finding(CHECK, "ok", f"{_spelt(release)}, in {detail}")
    if lacks_atomics:
        yield NO_ATOMICS
    drives_one = any(_drives(release, target) for target in targets)
    for target in targets:
        if _drives(release, target):
            yield Finding(CHECK, "ok", f"it drives {target.name}, as does {releases_for(target)}")
        else:
            remedy = _how_to_get(
                [target], "AMD's repository has every release; ROCM_PATH chooses among several."
            )
            text = f"{_spelt(release)} does not drive {target.name}"
            yield Finding(CHECK, "warning" if drives_one else "failed", text, remedy)


def check_variables(environment: Mapping[str, str]) -> Iterator[Finding]:
    if environment.get("HSA_OVERRIDE_GFX_VERSION"):
        yield Finding(
            "environment",
            "warning",
            "HSA_OVERRIDE_GFX_VERSION is ignored, since it has ROCm pass the card off as another",
            "Unset it: redwarp compiles for the card itself, which the release of ROCm must know.",
        )
    for name in HIDING_VARIABLES:
        if environment.get(name) in ("", "-1"):
            yield Finding("environment", "failed", f"{name}={environment[name]} hides every GPU", "Unset it.")
