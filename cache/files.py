"""Entries as plain files, named by their keys. These files are the cache: the catalogue only lists them."""

import contextlib
import errno
import os
import re
import shutil
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from redwarp.cache import entry
from redwarp.cache.entry import DamagedEntry, Description, Entry

KEY = re.compile(r"[0-9a-f]{64}")
# Backup programs skip a folder that holds this file (the Cache Directory Tagging Specification).
BACKUP_TAG = "Signature: 8a477f597d28d172789f06886806bc55\n"
# No living writer takes this long over one file.
ABANDONED_SECONDS = 600


def _children(folder: Path) -> list[Path]:
    try:
        return list(folder.iterdir())
    except OSError:
        return []


class EntryFiles:
    def __init__(self, directory: Path) -> None:
        self._directory = directory
        # Each format has a folder of its own, so that two versions can share a directory, and so that
        # clearing never touches what else the user keeps there.
        self.root = directory / f"entries-v{entry.FORMAT_VERSION}"
        self._partial = self.root / "partial"

    def read(self, key: str) -> Entry:
        """Raises DamagedEntry or OSError."""
        with open(self._path(key), "rb", buffering=0) as file:
            return entry.decode(key, file.read())

    def describe(self, key: str) -> tuple[Description, os.stat_result]:
        """Leaves the payload unread, and so the checksum unchecked."""
        with open(self._path(key), "rb") as file:
            return entry.read_description(file), os.fstat(file.fileno())

    def write(self, key: str, encoded: bytes) -> None:
        path = self._path(key)
        partial = self._partial / os.urandom(8).hex()
        try:
            self.make_root()
            for folder in (self._partial, path.parent):
                folder.mkdir(mode=0o700, exist_ok=True)
            partial.write_bytes(encoded)
            partial.replace(path)
        except OSError:
            with contextlib.suppress(OSError):
                partial.unlink()
            raise

    def try_writing(self, size: int) -> None:
        """Raises OSError, and leaves nothing."""
        with tempfile.TemporaryFile(dir=self.root) as file:
            file.write(os.urandom(size))

    def remove(self, key: str) -> None:
        with contextlib.suppress(DamagedEntry):
            self._path(key).unlink(missing_ok=True)

    def __contains__(self, key: str) -> bool:
        return bool(KEY.fullmatch(key)) and os.path.isfile(self._path(key))

    def __iter__(self) -> Iterator[str]:
        for folder in _children(self.root):
            names = (path.name for path in _children(folder))
            yield from (name for name in names if KEY.fullmatch(name) and name[:2] == folder.name)

    def make_root(self) -> None:
        if not self.root.is_dir():
            # The cache holds code that will run, so only its owner may enter.
            self._directory.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.root.mkdir(mode=0o700, exist_ok=True)
            (self.root / "CACHEDIR.TAG").write_text(BACKUP_TAG)

    def clear(self) -> None:
        # One rename empties the cache at once, even while a daemon is writing to it.
        try:
            self.root.rename(self.root.with_name(f"{self.root.name}.removed-{os.urandom(8).hex()}"))
        except FileNotFoundError:
            pass
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise
            shutil.rmtree(self.root)  # There is no room for the longer name.
        self.sweep()

    def sweep(self) -> None:
        """Removes what a process left when it was killed in the middle of writing or clearing."""
        for path in _children(self._directory):
            if path.name.startswith(f"{self.root.name}.removed-"):
                shutil.rmtree(path, ignore_errors=True)
        for partial in _children(self._partial):
            with contextlib.suppress(OSError):
                if partial.stat().st_mtime < time.time() - ABANDONED_SECONDS:
                    partial.unlink()

    def _path(self, key: str) -> Path:
        if not KEY.fullmatch(key):
            raise DamagedEntry("its key is malformed")
        return self.root.joinpath(key[:2], key)
