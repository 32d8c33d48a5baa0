"""Ends a daemon, whatever state it is in."""

import contextlib
import socket
import time
from pathlib import Path

import psutil

from redwarp.daemon.client import link
from redwarp.daemon.client.link import Link, SilentDaemon
from redwarp.daemon.config import places
from redwarp.daemon.protocol import frames

EXIT_SECONDS = 5


def _wait_for_close(connection: Link) -> None:
    """It closes when the daemon ends, which takes as long as its requests do."""
    while True:
        with contextlib.suppress(TimeoutError):
            if not socket.socket.recv(connection, frames.HEADER.size):
                return
        connection.wake()


def _stop_at(path: Path, asks_again: bool = True) -> bool:
    connection = link.connect(path)
    if not connection:
        return False
    with connection, contextlib.suppress(ConnectionError, psutil.Error):
        try:
            pid = frames.Fields(frames.call(connection, frames.Kind.STOP)).u32()
        except SilentDaemon:
            if not connection.kill():
                raise
            pid = frames.peer(connection)[0]
        except ConnectionError:  # It was leaving anyway, and may have a successor.
            if asks_again:
                _stop_at(path, asks_again=False)
            return True
        with contextlib.suppress(ConnectionError):
            _wait_for_close(connection)
        process, deadline = psutil.Process(pid), time.monotonic() + EXIT_SECONDS
        # In a container nobody may collect the orphan, so a zombie counts as gone.
        while process.status() != psutil.STATUS_ZOMBIE and time.monotonic() < deadline:
            time.sleep(0.01)
    return True


def stop_daemons() -> bool:
    """The private ones, and the first service. Returns whether any was running."""
    private = list(map(_stop_at, places.all_private_sockets()))
    return any(map(_stop_at, places.service_sockets())) or any(private)
