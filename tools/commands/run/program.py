"""What `redwarp run` does, apart from reading its options.

Every run waits for these imports, so what only some runs need is imported where it is used.
"""

import argparse
import contextlib
import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from redwarp import configuration, folders
from redwarp.daemon.config import places
from redwarp.errors import RedwarpError
from redwarp.interceptor.run import launch
from redwarp.interceptor.run.environment import program_environment, timeout_setting
from redwarp.tools.cli.options import resolve_gpu

STREAMS = {"-": 1, "/dev/stdout": 1, "/dev/stderr": 2}


def run(options: argparse.Namespace) -> None:
    """Ends this process as the program ended."""
    command = options.command
    program = launch.find_program(command[0])
    gpu = resolve_gpu(options.gpu)
    environment = _environment(gpu, options)
    with contextlib.ExitStack() as files:
        # Opened first, so that a file that cannot be written does not cost a whole run.
        report = None if options.report is None else files.enter_context(_open_report(options.report))
        capture = None
        if options.capture:
            from redwarp.tools.commands.run.recording import Recording

            capture = Recording(options.capture, options.capture_launch or 1, options.capture_file)
            environment |= files.enter_context(capture)
        try:
            log = files.enter_context(_events_file())
        except (OSError, RedwarpError):
            if report or capture:
                raise
            # A full disk costs the failure summary, not the run.
            launch.end_like(launch.supervise(program, command, environment, None))
        status, events = _run_and_record(program, command, environment, log)
        if status:
            from redwarp.tools.commands.run.failure_summary import FailedRun, explain

            explain(FailedRun(program, status, gpu == "amd", options.kernel_timeout, events))
        elif not capture and _launched_nothing(events):
            from redwarp.terminal import say

            say("the program started CUDA but launched no kernel. It may have used the CPU instead")
        if report:
            _write_report(events, report)
        if capture and not capture.finish(events):
            status = status or 1
    launch.end_like(status)


def _daemon_socket() -> Path:
    """Should nobody listen at a socket that is there, the driver starts a daemon."""
    places.require_named_settings()
    path = places.socket_path()
    if path.is_socket():
        return path
    from redwarp.daemon.client.start import ensure_daemon

    return ensure_daemon()


def _environment(gpu: str, options: argparse.Namespace) -> dict[str, str]:
    environment = program_environment(gpu, _daemon_socket())
    environment |= places.daemon_settings()  # in case the driver has to start a new daemon
    environment |= timeout_setting(options.kernel_timeout)
    if options.sync:
        environment[configuration.SYNC.variable] = "1"
    if options.prefer != environment.get(configuration.PREFER.variable, "ptx"):
        environment[configuration.PREFER.variable] = options.prefer
    return environment


def _events_file() -> io.BufferedRandom:
    return open(f"{folders.runtime_directory()}/{os.urandom(8).hex()}.events", "x+b")


def _run_and_record(
    program: str, command: Sequence[str], environment: dict[str, str], events: io.BufferedRandom
) -> tuple[int, list[str]]:
    """Returns the program's status, and the events that the driver wrote in its processes."""
    progress = None
    if sys.stderr and sys.stderr.isatty():
        from redwarp.tools.commands.run.progress import CompileProgress

        progress = CompileProgress(events.read)
    try:
        environment = environment | {configuration.EVENTS.variable: events.name}
        status = launch.supervise(program, command, environment, progress.start if progress else None)
    finally:
        Path(events.name).unlink(missing_ok=True)
    if progress:
        progress.finish()
    events.seek(0)
    return status, [line.decode(errors="backslashreplace") for line in events]


def _launched_nothing(events: list[str]) -> bool:
    """By the start of each line, since a run that went well does not wait for a JSON parser."""

    def has(*kinds: str) -> bool:
        starts = tuple(f'{{"event":"{kind}"' for kind in kinds)
        return any(line.startswith(starts) for line in events)

    # After a refusal or a trouble, the driver has already said why.
    return has("device") and not has("launches", "forwarded", "refused", "trouble")


def _open_report(path: str) -> io.TextIOWrapper:
    try:
        # Opening a redirected stream afresh would empty it, and write over the program's output.
        return open(os.dup(STREAMS[path]) if path in STREAMS else path, "w")
    except OSError as error:
        raise RedwarpError(f"cannot write the report to {path}: {error.strerror}") from None


def _write_report(events: list[str], output: io.TextIOWrapper) -> None:
    import json

    from redwarp.interceptor.run.report import summarize

    print(json.dumps(summarize(events), indent=2), file=output)
