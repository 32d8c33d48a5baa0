"""A client's connection, which tells a daemon that is busy from one that is suspended or stuck."""

import contextlib
import os
import socket
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from redwarp.daemon.protocol import frames, listener
from redwarp.errors import RedwarpError
from redwarp.terminal import say

if TYPE_CHECKING:
    import psutil

# After one pause the daemon is asked for signs of life, which it then gives every second.
PAUSE_SECONDS = 1.0
SILENT_PAUSES = 10

Result = TypeVar("Result")


class NoDaemon(RedwarpError):
    """The daemon cannot be started or reached, whatever the request."""


class SilentDaemon(NoDaemon):
    def __init__(self, path: Path) -> None:
        super().__init__(f"the daemon at {path} does not answer: it is suspended or stuck")


class Link(socket.socket):
    """Raises SilentDaemon in place of waiting for ever. With `wakes`, it resumes a suspended daemon."""

    def __init__(self, connection: socket.socket, path: Path, wakes: bool) -> None:
        super().__init__(fileno=connection.detach())
        self.settimeout(PAUSE_SECONDS)
        self.path = path
        self._wakes = wakes
        self._has_pinged = False

    def sendall(self, data: Any, flags: int = 0) -> None:
        rest = memoryview(data)
        while rest:
            rest = rest[self._patiently(self.send, rest, flags) :]
        self._has_pinged = False

    def recv(self, size: int, flags: int = 0) -> bytes:
        return self._patiently(self._receive_or_ping, size, flags)

    def ping(self) -> None:
        frames.send(self, frames.Kind.PING)
        self._has_pinged = True
        self.recv(frames.HEADER.size)

    def daemon(self) -> "psutil.Process | None":
        """None while it is starting, when the socket's credentials are those of its starter or of systemd."""
        import psutil

        with contextlib.suppress(psutil.Error):
            process = psutil.Process(frames.peer(self)[0])
            words = process.cmdline()
            if "redwarp.daemon.server.background" in words or {"daemon", "serve"} <= set(words):
                return process
        return None

    def wake(self) -> None:
        import psutil

        with contextlib.suppress(psutil.Error):
            if (process := self.daemon()) and process.status() == psutil.STATUS_STOPPED:
                process.resume()
                say(f"resumed the daemon (process {process.pid}), which was suspended")

    def kill(self) -> bool:
        """Returns whether it could. The daemon's clients send their requests to the next one."""
        import psutil

        with contextlib.suppress(psutil.Error):
            if (process := self.daemon()) and process.pid != os.getpid():
                process.kill()
                say(f"killed the daemon (process {process.pid}), which did not answer")
                return True
        return False

    def _receive_or_ping(self, size: int, flags: int) -> bytes:
        try:
            return super().recv(size, flags)
        except TimeoutError:
            if not self._has_pinged:
                with contextlib.suppress(ConnectionError):  # Its reply may be here by now.
                    frames.send(self, frames.Kind.PING)
                self._has_pinged = True
            raise

    def _patiently(self, transfer: Callable[..., Result], *arguments: object) -> Result:
        for _ in range(SILENT_PAUSES):
            with contextlib.suppress(TimeoutError):
                return transfer(*arguments)
            if self._wakes:
                self.wake()
        raise SilentDaemon(self.path)


def connect(path: Path, wakes: bool = True) -> Link | None:
    """Returns None when nobody listens there."""
    connection = listener.connect(path)
    return Link(connection, path, wakes) if connection else None
