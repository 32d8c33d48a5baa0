"""Ends a failed run with its cause and what to do. A failure that is the program's own gets no words."""

import shlex
import signal
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

from redwarp.errors import RedwarpError
from redwarp.interceptor.run import report
from redwarp.interceptor.run.report import Event
from redwarp.names import demangle
from redwarp.terminal import printable, say
from redwarp.tools.cli.output import count, shortened

MOST_NAMED = 5
LOADER_FAILED = 127
STOPPED_FROM_OUTSIDE = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGPIPE, signal.SIGKILL)
ABORT_EXPLANATION = """\
the program was aborted. If ROCm reported a memory fault or a queue error above, a kernel faulted:
ROCm then ends the process, where CUDA would return an error. --sync or --gpu soft names the kernel at fault.\
"""
LAST_KERNELS = "The last kernels launched, newest first:"


class FailedRun:
    def __init__(
        self, program: str, status: int, on_card: bool, timeout: float | None, lines: Sequence[str]
    ) -> None:
        self.program = program
        self.status = status
        self.on_card = on_card
        self.timeout = timeout
        self.lines = lines

    @cached_property
    def events(self) -> dict[str, list[Event]]:
        return report.events_by_kind(self.lines)

    def troubles(self, kind: str) -> list[Event]:
        return [event for event in self.events["trouble"] if event["kind"] == kind]

    def ended_by(self, *signals: int) -> bool:
        """By the signal itself, or as a wrapping shell script passes it on."""
        return -self.status in signals or self.status - 128 in signals

    @property
    def ending(self) -> str:
        if self.status > 0:
            return f"the program failed with exit status {self.status}"
        return f"the program was ended by signal {-self.status} ({signal.strsignal(-self.status)})"

    @property
    def inspect_command(self) -> str:
        return f"`redwarp inspect {printable(shlex.quote(self.program))}`"


def _name(event: Event) -> str:
    return printable(shortened(demangle(event["kernel"])))


def _listed(items: Sequence[str]) -> list[str]:
    items = list(dict.fromkeys(map(printable, items)))
    rest = [f"and {len(items) - MOST_NAMED:,} more"] if len(items) > MOST_NAMED else []
    return [f"  {item}" for item in [*items[:MOST_NAMED], *rest]]


def _capture_advice(event: Event) -> str:
    kernel = printable(shlex.quote(event["kernel"]))
    return f"`redwarp run --capture {kernel}` saves a launch of it, to replay or to attach to a bug report."


def _timeout(run: FailedRun) -> list[str]:
    for event in run.troubles("timeout"):
        limit = f"{run.timeout:g} s" if run.timeout else "its time limit"
        return [
            f"kernel {_name(event)} was still running after {limit}, so the program was ended "
            f"({event['text']}).",
            "If it is only slow, raise --kernel-timeout.",
            _capture_advice(event),
        ]
    return []


def _kernel_under_way(run: FailedRun) -> list[str]:
    for event in run.events["launches"]:
        if event.get("running"):
            return [f"{run.ending} while kernel {_name(event)} was running.", _capture_advice(event)]
    return []


def _failed_kernel(run: FailedRun) -> list[str]:
    for event in run.troubles("failed"):
        return [f"{run.ending}, after kernel {_name(event)} gave {event['text']}.", _capture_advice(event)]
    return []


def _last_kernels(run: FailedRun) -> list[str]:
    """ROCm does not say which kernel has faulted. The software GPU does."""
    kernels = report.last_launched(run.lines)[:MOST_NAMED] if run.on_card else []
    return [LAST_KERNELS, *_listed([demangle(name) for name in kernels])] if kernels else []


def _abort_on_card(run: FailedRun) -> list[str]:
    kernels = _last_kernels(run) if run.ended_by(signal.SIGABRT) and not run.troubles("fault") else []
    return [ABORT_EXPLANATION, *kernels] if kernels else []


def _things_lacking(run: FailedRun) -> list[str]:
    refused = [f"{_name(event)}: {event['reason']}" for event in run.events["refused"]]
    calls = [
        f"{event['function']}: {event['reason']}" if event.get("reason") else event["function"]
        for event in run.events["unsupported"]
    ]
    lines = []
    if refused:
        lines += [f"{count(len(set(refused)), 'kernel')} could not be translated:", *_listed(refused)]
    if calls:
        lines += ["It asked for what redwarp does not support:", *_listed(calls)]
    if not lines:
        return []
    return [
        f"{run.ending}. The likely cause:",
        *lines,
        "Try a setting of the program's that does without this, or a build for compute capability 8.6 "
        "with PTX.",
        f"{run.inspect_command} lists what it needs and redwarp lacks.",
    ]


def _fault(run: FailedRun) -> list[str]:
    for event in run.troubles("fault"):
        return [
            f"{run.ending}, after a kernel faulted with {event['text']}.",
            "`redwarp run --sync` names the launch, and `--capture KERNEL` saves it.",
            *_last_kernels(run),
        ]
    return []


def _complaint(run: FailedRun) -> list[str]:
    for event in reversed(run.troubles("said")):
        if not run.events["device"]:
            return [
                f"{run.ending}: no GPU could be opened.",
                "`redwarp doctor` finds the cause and the remedy.",
            ]
        return [
            f"{run.ending}. The likely cause: {printable(event['text'])}",
            "`redwarp run --sync` names a failing launch, and `redwarp doctor` checks the set-up.",
        ]
    return []


def _absent_libraries(run: FailedRun) -> list[str]:
    if run.status != LOADER_FAILED or run.lines:
        return []
    from redwarp.interceptor.scan.dependencies import absent_nvidia_libraries

    try:
        absent = absent_nvidia_libraries(Path(run.program))
    except RedwarpError:
        return []
    if not absent:
        return []
    return [
        f"the program needs {', '.join(absent)}, which redwarp does not replace and the loader cannot find.",
        "If you have NVIDIA's own, add its folder to LD_LIBRARY_PATH.",
        f"{run.inspect_command} lists what it needs and redwarp lacks.",
    ]


Explanation = Callable[[FailedRun], list[str]]
# The first that has something to say is the only one.
CERTAIN: list[Explanation] = [_timeout, _kernel_under_way, _failed_kernel, _abort_on_card]
LIKELY: list[Explanation] = [_fault, _things_lacking, _complaint, _absent_libraries]


def explain(run: FailedRun) -> None:
    # Of damaged code the driver's one message has said all that there is to say.
    needs_no_guess = run.ended_by(*STOPPED_FROM_OUTSIDE) or run.troubles("damaged")
    for explanation in CERTAIN if needs_no_guess else CERTAIN + LIKELY:
        if lines := explanation(run):
            say("\n".join(lines))
            return
