"""Checks the kernel driver, permissions, ROCm, the toolchain, the daemon and the cache, and runs a kernel.
Each fault comes with its remedy for this distribution. The exit status is 1 if a check fails.

examples:
  redwarp doctor
  redwarp doctor --report doctor.json      to attach to a bug report
  redwarp doctor --target gfx803           which ROCm would that card need?
"""

import argparse
import contextlib
import json
import os
import platform
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from redwarp import __version__
from redwarp.daemon.config import places
from redwarp.errors import RedwarpError
from redwarp.interceptor.run.environment import driver_environment
from redwarp.interceptor.run.gpus import SOFTWARE_TARGET, find_cards
from redwarp.recompile.targets import TARGETS
from redwarp.terminal import say
from redwarp.tools.cli.options import add_gpu_option, add_json_option, target_name
from redwarp.tools.cli.output import count, print_json, print_table
from redwarp.tools.commands.doctor import card, rocm, software
from redwarp.tools.commands.doctor.distributions import find_distribution
from redwarp.tools.commands.doctor.finding import Finding
from redwarp.version import build

FORMAT_VERSION = 1
ROOT = Path("/")
RELEVANT_VARIABLE = re.compile(r"(REDWARP|HSA|HIP|ROC[MR]?|CUDA|AMD|GPU|LD)_.*")
SECRET_VARIABLE = re.compile(r"KEY|SECRET|TOKEN|PASS")
CREDENTIALS = re.compile(r"(?<=://)[^/\s]*@")
LOG_LINES = 40


def configure(parser: argparse.ArgumentParser) -> None:
    add_gpu_option(parser)
    parser.add_argument("--target", type=target_name, metavar="GFX", help="also judge ROCm for this card")
    parser.add_argument(
        "--report",
        type=Path,
        nargs="?",
        const=Path("redwarp-doctor.json"),
        metavar="FILE",
        help="write the findings and the set-up to a file (default: %(const)s)",
    )
    add_json_option(parser)


class Checkup:
    def __init__(self, gpu: str, asked_about: str | None) -> None:
        self.distribution = find_distribution(ROOT)
        self.daemon: dict[str, Any] | None = None
        self._cards = find_cards(ROOT)
        has_card = bool(self._cards) or card.has_card_without_driver(ROOT)
        self._gpu = gpu if gpu != "auto" else "amd" if has_card else "soft"
        emulated = gpu.partition(":")[2].split(",")
        names = [*(one.target for one in self._cards), asked_about, *emulated]
        self._names = list(dict.fromkeys(filter(None, names)))

    def findings(self) -> list[Finding]:
        on_card = self._gpu == "amd"
        findings = [
            one._replace(state="warning") if one.state == "failed" and not on_card else one
            for one in self._check_hardware()
        ]
        findings += self._check_software()
        if any(one.state == "failed" for one in findings):
            return [*findings, Finding("trial run", "skipped", "mend the failures first")]
        return [*findings, software.check_a_run(self._gpu)]

    def _check_hardware(self) -> Iterator[Finding]:
        """What the software GPU can do without."""
        remedies = self.distribution.remedies
        yield card.check_kernel_driver(self._cards, ROOT, remedies)
        yield from card.check_permissions(self._cards, ROOT, remedies)
        yield from card.check_targets(self._names)
        with contextlib.suppress(RedwarpError):  # The installation has its own check.
            targets = [TARGETS[name] for name in self._names if name in TARGETS]
            yield from rocm.check_rocm(driver_environment("amd"), targets, remedies)

    def _check_software(self) -> Iterator[Finding]:
        yield from rocm.check_variables(os.environ)
        try:
            driver_environment(self._gpu)
        except RedwarpError as error:
            yield Finding("installation", "failed", str(error), software.REINSTALL)
        known = (name for name in (*self._names, SOFTWARE_TARGET) if name in TARGETS)
        yield software.check_toolchain(TARGETS[next(known)])
        finding, self.daemon = software.check_daemon()
        yield finding
        yield from software.check_cache(self.daemon)


def main(options: argparse.Namespace) -> int:
    checkup = Checkup(options.gpu, options.target)
    findings = checkup.findings()
    failures = sum(finding.state == "failed" for finding in findings)
    document = {
        "format_version": FORMAT_VERSION,
        "healthy": not failures,
        "redwarp": __version__,
        "build": build(),
        "distribution": checkup.distribution.name,
        "kernel": platform.release(),
        "libc": " ".join(platform.libc_ver()),
        "python": platform.python_version(),
        "checks": [finding._asdict() for finding in findings],
    }
    if options.json:
        print_json(document)
    else:
        print_table([(f"redwarp {__version__} on {checkup.distribution.name}, Linux {platform.release()}",)])
        print_table((row for finding in findings for row in _rows(finding)), indent="  ")
        print(f"{count(failures, 'check')} failed." if failures else "No check failed.")
    if options.report:
        options.report.write_text(_without_secrets(document | _surroundings(checkup.daemon)) + "\n")
        say(f"wrote {options.report}. It names folders of this machine: read it before you attach it.")
    return 1 if failures else 0


def _rows(finding: Finding) -> Iterator[tuple[str, str, str]]:
    first, *others = finding.text.splitlines() or [""]
    yield finding.state.upper() if finding.state == "failed" else finding.state, finding.check, first
    yield from (("", "", line) for line in others)
    yield from (("", "", f"> {line}") for line in finding.remedy.splitlines())


def _surroundings(daemon: dict[str, Any] | None) -> dict[str, Any]:
    log: list[str] = []
    with contextlib.suppress(OSError, RedwarpError):
        log = places.log_path(places.socket_path()).read_text(errors="replace").splitlines()[-LOG_LINES:]
    return {
        "environment": {
            name: "(left out)" if SECRET_VARIABLE.search(name) else os.environ[name]
            for name in sorted(filter(RELEVANT_VARIABLE.fullmatch, os.environ))
        },
        "daemon": {name: value for name, value in (daemon or {}).items() if name != "requests"},
        "daemon_log": log,
    }


def _without_secrets(document: dict[str, Any]) -> str:
    text = CREDENTIALS.sub("", json.dumps(document, indent=2))
    home = os.path.expanduser("~").rstrip("/")
    return text.replace(json.dumps(home + "/")[1:-1], "~/") if home else text
