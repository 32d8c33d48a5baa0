"""Makes sure that a daemon is listening, and that it answers."""

import contextlib
import os
import socket
import sys
import time
from pathlib import Path

from redwarp.daemon.client import link
from redwarp.daemon.client.link import Link, NoDaemon, SilentDaemon
from redwarp.daemon.config import inheritance, places
from redwarp.daemon.protocol import listener
from redwarp.terminal import say

ATTEMPTS = 20
PAUSE_SECONDS = 0.01
# How long a private daemon that another client is starting may take.
START_SECONDS = 60


def spawn(listening: socket.socket) -> None:
    """The daemon inherits the socket, so clients can queue up while it starts."""
    import subprocess

    log = places.log_path(Path(listening.getsockname()))
    with open(log, "a+b") as output:
        os.fchmod(output.fileno(), 0o600)  # whatever the umask
        start = output.tell()
        status = subprocess.call(
            [sys.executable, "-P", "-m", "redwarp.daemon.server.background"],
            stdin=listening.fileno(),
            stdout=output,
            stderr=output,
            env=inheritance.kept_environment() | places.daemon_settings(),
            start_new_session=True,
        )
        if status > 0:  # One that was killed is simply started again.
            output.seek(start)
            last_line = output.read().decode(errors="replace").strip().rpartition("\n")[2]
            raise NoDaemon(f"the daemon could not start: {last_line} (see {log})")


def connect_if_listening(wakes: bool = True) -> Link | None:
    return next(filter(None, (link.connect(path, wakes) for path in places.sockets())), None)


def _is_answering(path: Path) -> bool:
    for _ in range(ATTEMPTS):
        connection = link.connect(path)
        if not connection:
            break
        with connection, contextlib.suppress(ConnectionError):
            try:
                connection.ping()
                return True
            except SilentDaemon:
                # A service may be finishing its requests, and is not ours to replace.
                if path in places.service_sockets() or not connection.kill():
                    raise
    return False


def _answering_service() -> Path | None:
    for path in places.service_sockets():
        try:
            if _is_answering(path):
                return path
        except SilentDaemon as error:
            say(f"{error}. Another daemon takes its place; `redwarp doctor` checks it")
    return None


def ensure_daemon() -> Path:
    places.require_named_settings()
    if path := _answering_service():
        return path
    deadline = time.monotonic() + START_SECONDS
    for attempt in range(ATTEMPTS):
        try:
            if path := next(filter(_is_answering, places.private_sockets()), None):
                return path
        except SilentDaemon:
            if time.monotonic() > deadline:
                raise
        if listening := listener.claim(places.private_socket()):
            with listening:
                spawn(listening)
        time.sleep(PAUSE_SECONDS * attempt)
    raise NoDaemon(f"no daemon stays listening at {places.private_socket()}")


def connect_or_start() -> Link:
    if connection := link.connect(ensure_daemon()):
        return connection
    raise ConnectionRefusedError  # It has just left, and the caller tries again.
