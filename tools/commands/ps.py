"""Shows the programs that are running on redwarp, and what each is waiting for.
You see your own; root sees everyone's. The last kernels launched come newest first;
under `run --sync`, the first is the one that is running.

examples:
  redwarp ps
  redwarp ps --json
"""

import argparse
import contextlib
from collections.abc import Iterator
from typing import Any

import psutil

from redwarp.daemon.client.requests import status_at
from redwarp.daemon.config import places
from redwarp.errors import RedwarpError
from redwarp.interceptor.run.activity import Wait, running_programs
from redwarp.names import demangle
from redwarp.terminal import say
from redwarp.tools.cli.options import add_json_option
from redwarp.tools.cli.output import print_json, print_table, shortened

FORMAT_VERSION = 1
# By how the name of HIP's function begins.
GPU_STATES = {"Stream": "a stream", "Event": "an event", "Memcpy": "a copy", "Device": "all its work"}

Description = dict[str, Any]


def configure(parser: argparse.ArgumentParser) -> None:
    add_json_option(parser)


def main(options: argparse.Namespace) -> int:
    programs = _describe_programs()
    if options.json:
        print_json({"format_version": FORMAT_VERSION, "programs": programs})
    elif programs:
        heading = ("PID", "USER", "PROGRAM", "TARGET", "FOR", "WAITING FOR")
        print_table([heading, *(row for program in programs for row in _rows(program))])
    else:
        say("no program is running on redwarp")
    return 0


def _requests() -> list[Description]:
    """A stuck daemon is just when the rest is wanted."""
    requests: list[Description] = []
    for path in dict.fromkeys(places.service_sockets() + places.all_private_sockets()):
        try:
            requests += (status_at(path) or {}).get("requests", [])
        except RedwarpError as error:
            say(f"{error}, and programs may be waiting for it")
    return requests


def _describe_process(pid: int, target: str, known: Description) -> Description:
    user, program = known.get("user"), known.get("program")
    with contextlib.suppress(psutil.Error, ValueError):
        process = psutil.Process(pid)
        user, program = process.username(), process.name()
    return {"pid": pid, "user": user, "program": program, "target": target or None, "waits": []}


def _describe_wait(whom: str, state: str, kernels: list[str], seconds: float) -> Description:
    return {
        "for": whom,
        "state": state,
        "kernels": kernels,
        "demangled": list(map(demangle, kernels)),
        "seconds": round(seconds, 3),
    }


def _gpu_wait(wait: Wait) -> Description:
    state = next((state for start, state in GPU_STATES.items() if wait.call.startswith(start)), "memory")
    return _describe_wait("gpu", state, list(dict.fromkeys(wait.last_kernels)), wait.seconds)


def _describe_programs() -> list[Description]:
    programs = {}
    for pid, target, waits in running_programs():
        programs[pid] = _describe_process(pid, target, {}) | {"waits": list(map(_gpu_wait, waits))}
    for request in _requests():
        pid = request.get("pid") or 0
        if pid not in programs:
            programs[pid] = _describe_process(pid, request.get("target", ""), request)
        kernels = [request["kernel"]] if request.get("kernel") else []
        wait = _describe_wait("daemon", request["state"], kernels, request["seconds"])
        programs[pid]["waits"].append(wait)
    return [programs[pid] for pid in sorted(programs)]


def _rows(program: Description) -> Iterator[tuple[object, ...]]:
    identity = [program[name] or "-" for name in ("pid", "user", "program", "target")]
    for wait in program["waits"]:
        kernel = "; ".join(map(shortened, wait["demangled"]))
        if wait["for"] == "gpu":
            what = f"the GPU: {wait['state']}" + (f", having last launched {kernel}" if kernel else "")
        else:
            what = f"the daemon: {wait['state']} {kernel}"
        yield *identity, f"{wait['seconds']:.1f} s", what
    if not program["waits"]:
        yield *identity, "-", "nothing: it is in its own code"
