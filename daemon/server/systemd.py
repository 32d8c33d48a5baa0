"""The daemon's side of systemd's interfaces: sd_listen_fds(3), sd_notify(3) and the journal's prefixes."""

import contextlib
import logging
import os
import socket
import sys

from redwarp.errors import RedwarpError
from redwarp.terminal import printable

FIRST_DESCRIPTOR = 3
SYSLOG_LEVELS = {logging.CRITICAL: 2, logging.ERROR: 3, logging.WARNING: 4, logging.INFO: 6}


def inherited_socket() -> socket.socket | None:
    pid, count = os.environ.pop("LISTEN_PID", ""), os.environ.pop("LISTEN_FDS", "0")
    os.environ.pop("LISTEN_FDNAMES", None)
    if pid != str(os.getpid()) or count == "0":
        return None
    listening = socket.socket(fileno=FIRST_DESCRIPTOR)
    listening.set_inheritable(False)
    is_listening = listening.getsockopt(socket.SOL_SOCKET, socket.SO_ACCEPTCONN)
    if (count, listening.family, listening.type, is_listening) != (
        "1",
        socket.AF_UNIX,
        socket.SOCK_STREAM,
        1,
    ):
        raise RedwarpError("the socket unit must pass one Unix stream socket, with Accept=no")
    return listening


class Notifier:
    def __init__(self) -> None:
        self._address = os.environ.pop("NOTIFY_SOCKET", "")  # so that workers do not inherit it

    def send(self, message: str) -> None:
        if self._address.startswith(("/", "@")):
            address = "\0" + self._address[1:] if self._address[0] == "@" else self._address
            with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as link:
                link.sendto(message.encode(), socket.MSG_DONTWAIT, address)


class _OneLine(logging.Formatter):
    """Messages quote strangers' binaries, which must not be able to forge a line."""

    def __init__(self) -> None:
        super().__init__()
        status = os.fstat(sys.stderr.fileno())
        self._is_journal = os.environ.get("JOURNAL_STREAM") == f"{status.st_dev}:{status.st_ino}"

    def format(self, record: logging.LogRecord) -> str:
        level = SYSLOG_LEVELS.get(record.levelno, 7)
        prefix = f"<{level}>" if self._is_journal else f"{self.formatTime(record)} redwarp daemon: "
        return prefix + printable(super().format(record))


def start_logging(level: int) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_OneLine())
    logging.basicConfig(level=level, handlers=[handler])
    logging.raiseExceptions = False  # as when the log's disk is full
