"""Runs a launch from `redwarp run --capture` again: on the card, on the software GPU, and unoptimised.
It compares what each leaves in memory, and what the captured run left, and names the first difference.
It also names the races that the software GPU sees in the launch, which a card's timing may hide.
The exit status is 0 when all end well and agree, else 1.

examples:
  redwarp replay blur.capture
  redwarp replay blur.capture --gpu soft:gfx1030 --kernel-timeout 60 --json
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

from redwarp import configuration
from redwarp.daemon.client.start import ensure_daemon
from redwarp.daemon.config import places
from redwarp.interceptor.run.environment import program_environment, timeout_setting
from redwarp.interceptor.run.gpus import has_amd_gpu
from redwarp.names import demangle
from redwarp.recompile.targets import find_target
from redwarp.terminal import printable
from redwarp.tools.cli.options import (
    add_gpu_option,
    add_json_option,
    add_timeout_option,
    blaming,
)
from redwarp.tools.cli.output import Progress, count, format_size, print_json, print_table
from redwarp.tools.commands.replay.capture_file import Capture, Flags, Region, read_capture
from redwarp.tools.commands.replay.differences import Contents, first_difference, readings

FORMAT_VERSION = 1
CAPTURED, CARD, SOFTWARE, UNOPTIMISED = "captured run", "card", "software GPU", "unoptimised"
RACE = re.compile(r"^redwarp: kernel .*: (race in .*)\n", re.MULTILINE)
RACES = "A kernel that races, or adds floats atomically, may also differ by its own nature."
# By the first of these runs that is at odds with the reference.
SUSPECTS = {
    SOFTWARE: "Optimised and unoptimised code disagree, which points to redwarp's translation.",
    CARD: "The card disagrees with the software GPU, which points to ROCm, the card, or code that only the "
    "software GPU forgives.",
    CAPTURED: "Only the captured run is different: it had another GPU or another version of redwarp, or used "
    "memory that a capture cannot follow.",
}


class Way(NamedTuple):
    name: str
    gpu: str
    optimised: bool = True


class Run(NamedTuple):
    name: str
    contents: Contents | None
    error: str | None = None
    races: Sequence[str] = ()


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="what `redwarp run --capture` wrote")
    add_gpu_option(parser)
    add_timeout_option(parser)
    add_json_option(parser)


def main(options: argparse.Namespace) -> int:
    capture = read_capture(options.file)
    with blaming(options.file):
        ways = list(_ways(options.gpu, capture))
    runs = [_captured_run(capture)]
    with tempfile.TemporaryDirectory(prefix="redwarp-") as folder:
        with Progress(len(ways), "run") as progress:
            for way in ways:
                runs.append(_play(capture, way, options, Path(folder, way.name)))
                progress.advance()
        result = _compare(capture, runs)
    if options.json:
        print_json(result)
    else:
        _print(result)
    return 0 if result["agree"] else 1


def _ways(choice: str, capture: Capture) -> Iterator[Way]:
    if choice == "amd" or (choice == "auto" and has_amd_gpu()):
        yield Way(CARD, "amd")
    software = choice if choice.startswith("soft:") else f"soft:{find_target(capture.launch.target).name}"
    yield Way(SOFTWARE, software)
    yield Way(UNOPTIMISED, software, optimised=False)


def _captured_run(capture: Capture) -> Run:
    if capture.outcome == 0:
        return Run(CAPTURED, Region.after)
    return Run(CAPTURED, None, f"CUDA error {capture.outcome}" if capture.outcome else "it never finished")


def _play(capture: Capture, way: Way, options: argparse.Namespace, result: Path) -> Run:
    environment = program_environment(way.gpu, ensure_daemon()) | places.daemon_settings()
    environment |= timeout_setting(options.kernel_timeout) | {
        configuration.OPTIMISE.variable: "1" if way.optimised else "0",
        configuration.PREFER.variable: "sass" if capture.launch.flags & Flags.PREFERS_SASS else "ptx",
    }
    if way.name != CARD:
        environment[configuration.SOFTGPU.variable] = (
            f"{environment.get(configuration.SOFTGPU.variable, '')},races"
        )
    command = [sys.executable, "-P", "-m", "redwarp.tools.commands.replay.player", options.file, result]
    ended = subprocess.run(
        command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, errors="backslashreplace"
    )
    races, messages = RACE.findall(ended.stderr), RACE.sub("", ended.stderr).splitlines()
    if ended.returncode:
        said = "; ".join(line.removeprefix("redwarp: ") for line in messages[-2:])
        return Run(way.name, None, said or f"its process ended with status {ended.returncode}", races)
    ends = accumulate(len(region.before) for region in capture.regions)
    end_of = {region.address: end for region, end in zip(capture.regions, ends, strict=True)}

    def contents(region: Region) -> bytes:
        with open(result, "rb") as file:
            file.seek(end_of[region.address] - len(region.before), os.SEEK_SET)
            return file.read(len(region.before))

    return Run(way.name, contents, races=races)


def _compare(capture: Capture, runs: Sequence[Run]) -> dict[str, Any]:
    """The reference is the plainest run that ended well."""
    reference = next((run for run in reversed(runs) if run.contents), None)
    described = []
    for run in runs:
        difference = None
        if run.contents and reference and reference.contents and run is not reference:
            difference = first_difference(capture, run.contents, reference.contents)
        described.append(
            {"name": run.name, "error": run.error, "difference": difference._asdict() if difference else None}
        )
    launch = capture.launch
    return {
        "format_version": FORMAT_VERSION,
        "kernel": launch.kernel,
        "demangled": demangle(launch.kernel),
        "program": launch.program,
        "target": launch.target,
        "grid": launch.grid,
        "block": launch.block,
        "size_bytes": sum(len(region.before) for region in capture.regions),
        "reference": reference.name if reference else None,
        "agree": not any(run["error"] or run["difference"] for run in described),
        "runs": described,
        "races": next((run.races for run in runs if run.races), []),
    }


def _outcome(run: dict[str, Any], reference: str | None) -> str:
    if run["error"]:
        return f"failed: {run['error']}"
    if run["difference"]:
        return f"differs in {count(run['difference']['differing_bytes'], 'byte')}"
    return "the reference" if run["name"] == reference else "the same"


def _conclusion(result: dict[str, Any]) -> str:
    if result["agree"] and result["races"]:
        return "All agree, byte for byte, but only by their timing: another GPU may give another result."
    if result["agree"]:
        return (
            "All agree, byte for byte. If the result is wrong, its inputs may be: capture an earlier kernel."
        )
    at_odds = {run["name"] for run in result["runs"] if run["error"] or run["difference"]}
    if result["reference"] is None:
        return "It fails in every way, which points to the kernel or its inputs, unless it works on NVIDIA's."
    if UNOPTIMISED in at_odds:
        return "It does not run unoptimised, so there is less to compare. Attach the capture to a bug report."
    suspect = next(text for name, text in SUSPECTS.items() if name in at_odds)
    return f"{suspect}\n{RACES}\nAttach the capture and `redwarp doctor --report` to a bug report."


def _print(result: dict[str, Any]) -> None:
    grid, block = (" x ".join(map(str, result[name])) for name in ("grid", "block"))
    print(printable(f"{result['demangled']} of {result['program']}, captured on {result['target']}"))
    print(f"grid {grid}, block {block}, {format_size(result['size_bytes'])} of memory\n")
    print_table(((run["name"], _outcome(run, result["reference"])) for run in result["runs"]), indent="  ")
    for run in result["runs"]:
        if difference := run["difference"]:
            print()
            print(printable(f"First difference: byte {difference['offset']} of {difference['place']}"))
            sides = ((run["name"], difference["found"]), (result["reference"], difference["expected"]))
            print_table(((name, readings(value)) for name, value in sides), indent="  ")
    for race in result["races"]:
        print()
        print(printable(f"A {race}"))
    print(f"\n{_conclusion(result)}")
