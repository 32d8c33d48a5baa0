"""`run --capture`: tells the driver what to save, and keeps the file only if it is whole."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path

from redwarp import configuration
from redwarp.errors import RedwarpError
from redwarp.interceptor.run import report
from redwarp.names import demangle, spellings
from redwarp.terminal import printable, say
from redwarp.tools.cli.output import count, format_size, safe_stem, shortened
from redwarp.tools.commands.replay.capture_file import read_capture

MOST_NAMED = 20


class Recording:
    """As a context, it gives the driver's settings."""

    def __init__(self, kernel: str, number: int, path: str | None) -> None:
        self._kernel = kernel
        self._number = number
        self._path = Path(path or f"{safe_stem(kernel)}.capture")
        # The first process that makes this file is the one that is captured.
        self._partial = self._path.absolute().parent / f".redwarp-{os.urandom(8).hex()}.partial"

    def __enter__(self) -> dict[str, str]:
        if self._path.exists() and not self._path.is_file():
            raise RedwarpError(f"cannot write the capture to {self._path}: it is not a regular file")
        try:
            self._partial.touch(exist_ok=False)
            self._partial.unlink()
        except OSError as error:
            raise RedwarpError(f"cannot write the capture to {self._path}: {error.strerror}") from None
        return {
            configuration.CAPTURE.variable: self._kernel,
            configuration.CAPTURE_LAUNCH.variable: str(self._number),
            configuration.CAPTURE_FILE.variable: str(self._partial),
        }

    def __exit__(self, *_: object) -> None:
        self._partial.unlink(missing_ok=True)

    def finish(self, lines: Sequence[str]) -> bool:
        """Says how it went. False means that nothing was saved."""
        troubles = report.events_by_kind(lines)["trouble"]
        problem = next((event["text"] for event in troubles if event["kind"] == "capture"), None)
        if not problem and not self._partial.exists():
            problem = self._why_not_launched(report.summarize(lines)["launches_by_kernel"])
        try:
            kernel = "" if problem else read_capture(self._partial).launch.kernel
        except RedwarpError:
            problem = "the program ended while the file was being written"
        if problem:
            say(f"no launch of {self._kernel} was captured: {problem}")
            return False
        self._partial.replace(self._path)
        say(
            f"saved a launch of {printable(shortened(demangle(kernel)))} in {self._path} "
            f"({format_size(self._path.stat().st_size)}).\n"
            "Warning: it holds your data, as the kernel saw it, and the program's GPU code. "
            "Share it only if you may share those.\n"
            f"`redwarp replay {shlex.quote(str(self._path))}` runs it again."
        )
        return True

    def _why_not_launched(self, launches: dict[str, int]) -> str:
        if times := sum(number for name, number in launches.items() if self._kernel in spellings(name)):
            return f"no process launched it {count(self._number, 'time')}; there were {times:,} in all"
        if not launches:
            return "the program launched no kernel"
        names = [printable(shortened(demangle(name))) for name in launches]
        if len(names) > MOST_NAMED:
            names[MOST_NAMED:] = ["... (--report lists them all)"]
        return "\n".join(["the program launched only these:", *names])
