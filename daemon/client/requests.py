"""Talks to the daemon, and starts it when none is listening."""

import contextlib
import json
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from redwarp.daemon.client import link
from redwarp.daemon.client.link import Link, NoDaemon, SilentDaemon
from redwarp.daemon.client.start import connect_or_start
from redwarp.daemon.config import places
from redwarp.daemon.protocol import frames
from redwarp.daemon.protocol.frames import Fields, Kind, UnknownModule
from redwarp.daemon.protocol.messages import KernelRequest

ATTEMPTS = 20
PAUSE_SECONDS = 0.01


def attempts() -> Iterator[int]:
    """For a request that is sent again when the daemon hangs up, as it does when it is replaced."""
    for attempt in range(ATTEMPTS):
        yield attempt
        time.sleep(PAUSE_SECONDS * attempt)
    path = places.socket_path()
    log = places.log_path(path) if path in places.private_sockets() else "`journalctl -u redwarp`"
    raise NoDaemon(f"the daemon keeps closing the connection (see {log})")


class Client:
    """One connection, for one thread. It is opened when needed, and again when the daemon went away."""

    def __init__(self) -> None:
        self.path = places.socket_path()
        self._connection: Link | None = None

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def call(self, kind: Kind, body: bytes = b"") -> bytes:
        for _ in attempts():
            try:
                if not self._connection:
                    self._connection = connect_or_start()
                    self.path = self._connection.path
                return frames.call(self._connection, kind, body)
            except (ConnectionError, SilentDaemon):
                self.close()
        raise AssertionError

    def get_kernel(self, request: KernelRequest, load_request: bytes) -> bytes:
        """Loads the module again if the daemon has lost it."""
        for _ in range(ATTEMPTS):
            try:
                return self.call(Kind.KERNEL, request.encode())
            except UnknownModule:
                self.call(Kind.LOAD, load_request)
        return self.call(Kind.KERNEL, request.encode())


def status_at(path: Path) -> dict[str, Any] | None:
    """Returns None when no daemon runs there. A service that waits on its socket is started."""
    for _ in attempts():
        connection = link.connect(path, wakes=False)
        if not connection:
            break
        with connection, contextlib.suppress(ConnectionError):
            status: dict[str, Any] = json.loads(Fields(frames.call(connection, Kind.STATUS)).text())
            return status
    return None


def daemon_status() -> dict[str, Any] | None:
    """That of the daemon that serves this process, or else of a confined one."""
    return next(filter(None, map(status_at, places.service_sockets() + places.all_private_sockets())), None)
