"""A GPU in a process of its own, so that a crash, a hang or a sticky error costs one launch only."""

import ctypes
import os
import pickle
import select
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from redwarp.tools.conformance.driver import Device, Driver, Launch
from redwarp.tools.cuda import DriverError

if TYPE_CHECKING:
    from redwarp.tools.conformance.libraries.cases import Outcome

HANG_SECONDS = 300


class Gpu:
    """`launcher` is the command that the process runs under, such as `redwarp run --`."""

    def __init__(self, launcher: Sequence[str] = ()) -> None:
        self._command = [*launcher, sys.executable, "-m", __name__]
        self._process: subprocess.Popen[bytes] | None = None
        self._log = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        # What the driver and the kernel wrote during the last request.
        self.printed = ""

    def __enter__(self) -> "Gpu":
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()
        self._log.close()

    def device(self) -> Device:
        device: Device = self._ask("device")
        return device

    def run(self, launch: Launch) -> list[bytes]:
        buffers: list[bytes] = self._ask("run", launch)
        return buffers

    def check_library(self, name: str) -> "Outcome":
        outcome: Outcome = self._ask("check_library", name)
        return outcome

    def _ask(self, method: str, *arguments: object) -> Any:
        self._log.seek(0)
        self._log.truncate()
        answer = self._exchange((method, arguments))
        self._log.seek(0)
        self.printed = self._log.read().decode(errors="replace")
        if isinstance(answer, DriverError):
            self._stop()
            raise DriverError(f"{answer}\n{self.printed}".strip(), answer.code)
        return answer

    def _exchange(self, request: object) -> object:
        if self._process is None:
            pipe = subprocess.PIPE
            self._process = subprocess.Popen(self._command, stdin=pipe, stdout=pipe, stderr=self._log)
        requests, answers = self._process.stdin, self._process.stdout
        assert requests and answers
        try:
            pickle.dump(request, requests)
            requests.flush()
            if select.select([answers], [], [], HANG_SECONDS)[0]:
                return pickle.load(answers)
        except (EOFError, BrokenPipeError):
            return DriverError(f"the process ended with status {self._process.wait()}")
        self._process.kill()
        return DriverError(f"no answer in {HANG_SECONDS} seconds")

    def _stop(self) -> None:
        if self._process:
            try:
                self._process.communicate(timeout=10)
            except subprocess.TimeoutExpired:
                self._process.kill()
                self._process.communicate()
            self._process = None


def serve() -> None:
    """Answers requests until standard input ends. What kernels print goes to standard error."""
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    driver = None
    while True:
        try:
            method, arguments = pickle.load(sys.stdin.buffer)
        except EOFError:
            return
        try:
            driver = driver or Driver()
            answer = getattr(driver, method)(*arguments)
        except DriverError as error:
            answer = error
        ctypes.CDLL(None).fflush(None)
        pickle.dump(answer, answers)
        answers.flush()


if __name__ == "__main__":
    serve()
