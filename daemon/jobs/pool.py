"""The worker processes, as the daemon sees them. A crash or a hang in one fails one request."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeVar

import psutil

from redwarp.daemon.config.settings import Settings
from redwarp.daemon.jobs.scheduler import Caller, Priority
from redwarp.daemon.protocol import frames
from redwarp.daemon.protocol.frames import Kind, ProtocolError
from redwarp.errors import RedwarpError

WORKER_COMMAND = (sys.executable, "-P", "-m", "redwarp.daemon.worker.main")
IDLE_WORKER_SECONDS = 30
# Niceness cannot be taken back, and a program may come to wait for the work, so it is moderate.
NICENESS = {Priority.PROGRAM: 0, Priority.GUESS: 0, Priority.PRECOMPILE: 5, Priority.BACKGROUND: 10}
# These come from outside, so they say nothing about the kernel, and it is tried again.
KILLS = (signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
ATTEMPTS = 10
SCRATCH_PLACES = ("/tmp", "/dev/shm", "/var/tmp")
ENOUGH_SCRATCH_BYTES = 64 << 20

Result = TypeVar("Result")


class Killed(RedwarpError):
    pass


class Role(NamedTuple):
    """A worker keeps its role for life, so that no user's input meets a process that compiles another's."""

    user: int
    niceness: int
    scratch_place: str


def _scratch_place() -> str:
    """The first with room, so that a full disk does not stop the compiler."""
    room = {}
    for place in (os.environ.get("TMPDIR", ""), *SCRATCH_PLACES):
        with contextlib.suppress(OSError):
            if os.path.isabs(place) and os.access(place, os.W_OK | os.X_OK):
                room[place] = min(shutil.disk_usage(place).free, ENOUGH_SCRATCH_BYTES)
    return max(room, key=room.__getitem__, default=SCRATCH_PLACES[0])


class Worker:
    """Speaks the daemon's own protocol, over a socket that is its standard input."""

    def __init__(self, command: Sequence[str], settings: Settings, role: Role) -> None:
        self.role = role
        self.last_module = b""
        self.last_used = time.monotonic()
        self._time_limit = settings.compile_seconds
        # The worker makes it, and removes it if the daemon dies.
        self._scratch = os.path.join(role.scratch_place, f"redwarp-worker-{os.urandom(8).hex()}")
        self._connection, theirs = socket.socketpair()
        self._connection.settimeout(self._time_limit)
        with theirs:
            # In a group of its own, so that the compiler can be killed along with it.
            arguments = [*command, self._scratch, str(settings.worker_memory)]
            self._process = subprocess.Popen(arguments, stdin=theirs.fileno(), process_group=0)
        with contextlib.suppress(psutil.Error):
            process = psutil.Process(self._process.pid)
            process.nice(min(process.nice() + role.niceness, 19))

    def call(self, kind: Kind, body: bytes) -> bytes:
        with self._explaining():
            return frames.call(self._connection, kind, body)

    def collect(self, kind: Kind, body: bytes, descriptor: int) -> list[bytes]:
        with self._explaining():
            return list(frames.stream(self._connection, kind, body, descriptor))

    @contextlib.contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except TimeoutError:
            self.kill()
            raise RedwarpError(
                f"translation took more than {self._time_limit:g} s (compile_seconds sets the limit)"
            ) from None
        except ProtocolError:
            self.kill()
            raise
        except OSError:
            # An exit closes the socket first, and our own kill must not be taken for its cause.
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(timeout=5)
            self.kill()
            status = self._process.returncode
            cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
            error = Killed if -status in KILLS else RedwarpError
            raise error(f"the translator's process died ({cause}); the daemon's log may say why") from None

    def is_alive(self) -> bool:
        return self._process.poll() is None

    def send_signal(self, number: int) -> None:
        """Reaches the compiler too, and may come from any thread."""
        if self._process.returncode is None:
            with contextlib.suppress(OSError):
                os.killpg(self._process.pid, number)

    def kill(self) -> None:
        if self._connection.fileno() >= 0:
            # The compiler may outlive the worker. While it does, nobody else can get the group's number.
            with contextlib.suppress(OSError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
            self._connection.close()
            shutil.rmtree(self._scratch, ignore_errors=True)


class Pool:
    """Starts workers as they are needed. The scheduler limits how many are busy."""

    def __init__(self, settings: Settings, command: Sequence[str] = WORKER_COMMAND) -> None:
        self._settings = settings
        self._command = command
        self._lock = threading.Lock()
        self._idle: list[Worker] = []  # the longest idle first
        self._busy: dict[Worker, Caller] = {}
        self._closed = False

    def __len__(self) -> int:
        with self._lock:
            return len(self._idle) + len(self._busy)

    def run(self, caller: Caller, work: Callable[[Worker], Result], module: bytes = b"") -> Result:
        """Prefers a worker that has parsed `module`. Raises ConnectionAbortedError if the caller leaves."""
        deadline = time.monotonic() + self._settings.compile_seconds
        for attempt in range(1, ATTEMPTS + 1):
            if caller.has_left():
                raise ConnectionAbortedError
            worker = self._take(caller, module)
            try:
                return work(worker)
            except Killed:
                if attempt == ATTEMPTS or time.monotonic() > deadline:
                    raise
            finally:
                worker.last_used = time.monotonic()
                with self._lock:
                    del self._busy[worker]
                    self._idle.append(worker)
        raise AssertionError

    def interrupt_abandoned(self) -> None:
        """Ends the work that nobody waits for any more."""
        with self._lock:
            for worker, caller in self._busy.items():
                if caller.has_left():
                    worker.send_signal(signal.SIGKILL)

    def resume(self) -> None:
        with self._lock:
            for worker in (*self._idle, *self._busy):
                worker.send_signal(signal.SIGCONT)

    def dismiss_idle(self) -> None:
        """Gives back the memory of workers that have had nothing to do for a while."""
        with self._lock:
            self._prune(used_after=time.monotonic() - IDLE_WORKER_SECONDS)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for worker in (*self._idle, *self._busy):
                worker.kill()

    def _prune(self, used_after: float = 0) -> None:
        for worker in list(self._idle):
            is_surplus = len(self._idle) > 2 * self._settings.workers
            if is_surplus or worker.last_used < used_after or not worker.is_alive():
                self._idle.remove(worker)
                worker.kill()

    def _take(self, caller: Caller, module: bytes) -> Worker:
        role = Role(caller.user, NICENESS[caller.priority], _scratch_place())
        with self._lock:
            if self._closed:
                raise RedwarpError("the daemon is stopping")
            self._prune()
            if fitting := [worker for worker in self._idle if worker.role == role]:
                worker = max(fitting, key=lambda idle: (idle.last_module == module, idle.last_used))
                self._idle.remove(worker)
            else:
                try:
                    worker = Worker(self._command, self._settings, role)
                except OSError as error:
                    raise RedwarpError(f"cannot start the translator's process: {error.strerror}") from None
            self._busy[worker] = caller
            return worker
