"""Reads what the driver in each running program says that it waits for: driver/context/activity.c."""

import contextlib
import os
import stat
import struct
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

VERSION = 1
LINK = "/memfd:redwarp-activity (deleted)"
HEADER = struct.Struct("<II32s")
WAIT = struct.Struct("<Q40s1024s1024s1024s")
MAX_WAITS = 32
RECORD_BYTES = HEADER.size + MAX_WAITS * WAIT.size


class Wait(NamedTuple):
    call: str
    last_kernels: list[str]
    seconds: float


class Activity(NamedTuple):
    pid: int
    target: str
    waits: list[Wait]


def _text(field: bytes) -> str:
    return field.partition(b"\0")[0].decode(errors="backslashreplace")


def _own_pid(process: Path) -> int:
    """As the process itself sees it, which in a container is another number."""
    lines = (process / "status").read_bytes().splitlines()
    return next((int(line.split()[-1]) for line in lines if line.startswith(b"NSpid:")), int(process.name))


def _read_record(link: Path) -> bytes:
    descriptor = os.open(link, os.O_RDONLY | os.O_NONBLOCK)
    try:
        return os.read(descriptor, RECORD_BYTES) if stat.S_ISREG(os.fstat(descriptor).st_mode) else b""
    finally:
        os.close(descriptor)


def _records_of(process: Path) -> Iterator[bytes]:
    for link in (process / "fd").iterdir():
        with contextlib.suppress(OSError):
            if os.readlink(link) == LINK:
                yield _read_record(link)


def _activity_of(process: Path) -> Activity | None:
    for record in _records_of(process):
        if len(record) != RECORD_BYTES:
            continue
        version, pid, target = HEADER.unpack_from(record)
        # A forked child inherits its parent's record.
        if version == VERSION and pid == _own_pid(process):
            waits = [
                Wait(
                    _text(call),
                    [_text(name) for name in kernels if name[0]],
                    max(time.monotonic() - since / 1e9, 0),
                )
                for since, call, *kernels in WAIT.iter_unpack(record[HEADER.size :])
                if since
            ]
            return Activity(int(process.name), _text(target), waits)
    return None


def running_programs() -> Iterator[Activity]:
    """Those that have opened a GPU through redwarp: the caller's own, or everyone's for root."""
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if activity := _activity_of(process):
                yield activity
