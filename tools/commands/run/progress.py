"""Tells the user at a terminal that a program is not frozen, but waits for the compiler.

It prints whole lines, and few: a line that rewrote itself would erase the program's own output.
`redwarp run` imports this: keep it light.
"""

import contextlib
import threading
import time
from collections import Counter
from collections.abc import Callable

from redwarp.terminal import say

# A cached kernel comes back well within this.
PATIENCE_SECONDS = 0.25
TICK_SECONDS = 0.1
SECONDS_BETWEEN_LINES = 5
COMPILED_NOW = b'"compiled":true'


class CompileProgress:
    def __init__(self, read_events: Callable[[], bytes], clock: Callable[[], float] = time.monotonic) -> None:
        self._read_events = read_events
        self._clock = clock
        self._unfinished_line = b""
        self._requests = Counter[str]()
        self._asked_at: dict[str, float] = {}
        self._compiled = 0
        self._latest = ""
        self._last_spoke: float | None = None
        self._turn = threading.Lock()

    def start(self) -> None:
        with contextlib.suppress(RuntimeError):  # No thread is to be had.
            threading.Thread(target=self._keep_updating, daemon=True).start()

    def _keep_updating(self) -> None:
        while True:
            time.sleep(TICK_SECONDS)
            with self._turn:
                self.update()

    def update(self) -> None:
        compiled_before = self._compiled
        self._take(self._read_events())
        now = self._clock()
        if self._last_spoke is not None and now - self._last_spoke < SECONDS_BETWEEN_LINES:
            return
        slow = [name for name, since in self._asked_at.items() if now - since >= PATIENCE_SECONDS]
        if slow or self._compiled > compiled_before:
            is_first = self._last_spoke is None
            news = "compiling kernels, which only a first run has to do"
            self._speak(
                news if is_first else f"still compiling, {self._compiled:,} done", [*slow, self._latest][0]
            )
            self._last_spoke = now

    def finish(self) -> None:
        """Stops the updates for good, and speaks if the run was over before there was time to."""
        self._turn.acquire()
        events = self._read_events()
        if self._last_spoke is None and COMPILED_NOW in events:
            self._take(events)
            self._speak("compiled kernels, which only a first run has to do", self._latest)

    def _take(self, events: bytes) -> None:
        from redwarp.interceptor.run.report import read_events

        *lines, self._unfinished_line = (self._unfinished_line + events).split(b"\n")
        for event in read_events(line.decode(errors="backslashreplace") for line in lines):
            if event["event"] == "asking":
                self._requests[event["kernel"]] += 1
                self._asked_at.setdefault(event["kernel"], self._clock())
            elif event["event"] in ("kernel", "refused"):
                self._answered(event["kernel"], event.get("compiled", False))

    def _answered(self, kernel: str, was_compiled: bool) -> None:
        self._requests -= Counter([kernel])
        if kernel not in self._requests:
            self._asked_at.pop(kernel, None)
        if was_compiled:
            self._compiled += 1
            self._latest = kernel

    def _speak(self, news: str, kernel: str) -> None:
        from redwarp.names import demangle
        from redwarp.tools.cli.output import shortened

        with contextlib.suppress(OSError):  # The terminal may have gone, and the program goes on.
            say(f"{news}: {shortened(demangle(kernel))}")
