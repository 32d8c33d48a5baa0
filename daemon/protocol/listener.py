"""Taking and giving up a socket's path, so that only one of many daemons that start at once gets it."""

import contextlib
import fcntl
import os
import socket
import struct
from collections.abc import Iterator
from pathlib import Path

# Connecting waits only while the queue is full, as it becomes when nobody accepts.
CONNECT_TIMEOUT = struct.pack("ll", 10, 0)


@contextlib.contextmanager
def _locked(directory: Path) -> Iterator[None]:
    descriptor = os.open(directory, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def connect(path: Path) -> socket.socket | None:
    """Returns None when nobody listens there."""
    connection = socket.socket(socket.AF_UNIX)
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDTIMEO, CONNECT_TIMEOUT)
    try:
        connection.connect(bytes(path))
    except (FileNotFoundError, NotADirectoryError, ConnectionRefusedError, PermissionError, BlockingIOError):
        connection.close()
        return None
    return connection


def claim(path: Path, mode: int = 0o600) -> socket.socket | None:
    """Listens at `path`, or returns None when somebody else already does."""
    with _locked(path.parent):
        if existing := connect(path):
            existing.close()
            return None
        if path.is_socket():
            path.unlink()
        listener = socket.socket(socket.AF_UNIX)
        listener.bind(bytes(path))
        path.chmod(mode)
        listener.listen(socket.SOMAXCONN)
        return listener


def release(listener: socket.socket) -> None:
    """Stops listening, and removes the path unless a successor has taken it."""
    path = Path(listener.getsockname())
    listener.close()
    with contextlib.suppress(OSError), _locked(path.parent):
        if successor := connect(path):
            successor.close()
        else:
            path.unlink()
