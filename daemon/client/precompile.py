"""Hands the daemon a file's descriptor to fill the cache from, and follows its progress."""

import contextlib
import json
import os
from collections.abc import Iterator
from pathlib import Path

from redwarp.daemon.client.link import SilentDaemon
from redwarp.daemon.client.requests import attempts
from redwarp.daemon.client.start import connect_or_start
from redwarp.daemon.protocol import frames
from redwarp.daemon.protocol.frames import Kind
from redwarp.daemon.protocol.messages import PrecompileRequest, Progress

__all__ = ["Progress", "precompile"]


def _parse(body: bytes) -> Progress:
    fields = json.loads(body)
    return Progress(**{name: fields[name] for name in Progress._fields})


def precompile(path: Path, target: str, flags: int = 0) -> Iterator[Progress]:
    """Raises RedwarpError for a bad file. If the daemon goes away, the next one carries on."""
    # Opening a pipe must not wait for a writer.
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
    try:
        request = PrecompileRequest(path.name, path.resolve().name, target, flags)
        told: set[str] = set()
        patience = attempts()
        while next(patience) is not None:
            with contextlib.suppress(ConnectionError, SilentDaemon), connect_or_start() as connection:
                for body in frames.stream(connection, Kind.PRECOMPILE, request.encode(), descriptor):
                    progress = _parse(body)
                    if progress.step not in told:
                        told.add(progress.step)
                        patience = attempts()
                        yield progress
                return
    finally:
        os.close(descriptor)
