"""The folder for a user's sockets and links. `redwarp run` imports this: keep it light."""

import os
import stat
from pathlib import Path

from redwarp.errors import RedwarpError

# A socket's path holds 107 bytes, of which this much is left for the runtime directory.
MAX_RUNTIME_PATH_BYTES = 70
# Before $TMPDIR, which often differs between two shells of one user.
SHARED_TEMPORARY_DIRECTORY = Path("/tmp")
# For when the disk has no room for a folder.
MEMORY_DIRECTORY = Path("/dev/shm")


def xdg_directory(variable: str) -> Path | None:
    value = os.environ.get(variable, "")
    return Path(value) if os.path.isabs(value) else None


def _make_private(directory: Path) -> None:
    directory.mkdir(mode=0o700, exist_ok=True)
    status = directory.lstat()
    if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.geteuid() or status.st_mode & 0o077:
        raise PermissionError(0, "it is not a directory that only you can enter")
    if status.st_mode & 0o700 != 0o700:  # The umask took too much.
        directory.chmod(0o700)


def runtime_directory() -> Path:
    """A directory with a short path that only this user can enter."""
    shared_name = f"redwarp-{os.geteuid()}"
    candidates = [
        parent / name
        for parent, name in (
            (xdg_directory("XDG_RUNTIME_DIR"), "redwarp"),
            (SHARED_TEMPORARY_DIRECTORY, shared_name),
            (xdg_directory("TMPDIR"), shared_name),
            (MEMORY_DIRECTORY, shared_name),
        )
        if parent and len(bytes(parent / name)) <= MAX_RUNTIME_PATH_BYTES
    ]
    reasons = []
    for directory in candidates:
        try:
            _make_private(directory)
        except OSError as error:
            reasons.append(f"{directory}: {error.strerror}")
        else:
            return directory
    raise RedwarpError(f"no place for the daemon's socket ({'; '.join(reasons)}); set XDG_RUNTIME_DIR")
