"""Notices when redwarp is upgraded, or its settings are edited, under a running daemon."""

import hashlib
import logging
import os
import time
from collections.abc import Iterator
from pathlib import Path

from redwarp import cache, daemon, ir, ptx, recompile, sass
from redwarp.daemon.config import settings
from redwarp.errors import RedwarpError, ToolchainError
from redwarp.recompile.fingerprint import fingerprint
from redwarp.recompile.llvm import compiler

RECENT_SECONDS = 1

log = logging.getLogger(__name__)


class Outdated(Exception):
    """The files are newer than this daemon, so the request is for its successor."""


def _describe_files(folder: str) -> Iterator[tuple[str, int, int]]:
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.startswith((".", "__pycache__")):
                continue
            if entry.is_dir():
                yield from _describe_files(entry.path)
            else:
                status = entry.stat()
                yield entry.path, status.st_size, status.st_ctime_ns


def _snapshot() -> set[object]:
    """Far cheaper than the fingerprint, and changes whenever that does."""
    folders = [folder for package in (ptx, ir, sass, recompile, cache, daemon) for folder in package.__path__]
    try:
        return {compiler.identity(), *(file for folder in folders for file in _describe_files(folder))}
    except (OSError, ToolchainError):
        return set()


def translator_fingerprint() -> str:
    """Covers the code that encodes the payloads too, which `recompile` knows nothing of."""
    worker = Path(__file__).parents[1] / "worker"
    sources = ((worker / name).read_bytes() for name in ("indexing.py", "translation.py"))
    return hashlib.sha256(fingerprint().encode() + b"".join(sources)).hexdigest()


def _stamp(path: Path | None) -> tuple[int, int] | None:
    try:
        return (path.stat().st_ino, path.stat().st_ctime_ns) if path else None
    except OSError:
        return None


class UpgradeMonitor:
    def __init__(self, settings_path: Path | None = None) -> None:
        self._settings_path = settings_path
        self._settings_stamp = _stamp(settings_path)
        self.settings_problem: str | None = None
        self.is_outdated = False
        self._files = _snapshot()
        self._checked = time.monotonic()
        # After the snapshot, so that an edit in between counts as a change.
        self.fingerprint = translator_fingerprint()

    def has_changed(self) -> bool:
        return _snapshot() != self._files

    def require_current(self) -> None:
        if self.has_changed() or self._has_new_settings():
            self.is_outdated = True
            raise Outdated
        self._checked = time.monotonic()

    def require_recent(self) -> None:
        """For hits, which are right even if they are not the newest translator's."""
        if time.monotonic() - self._checked > RECENT_SECONDS:
            self.require_current()

    def _has_new_settings(self) -> bool:
        stamp = _stamp(self._settings_path)
        if stamp == self._settings_stamp:
            return False
        try:
            settings.load(self._settings_path)
        except RedwarpError as error:  # A successor would have to do without them.
            log.warning("keeping the old settings: %s", error)
            self.settings_problem = str(error)
            self._settings_stamp = stamp
            return False
        return True
