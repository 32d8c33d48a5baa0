"""Tells two builds of one version apart. `setup.py` uses this too, so it needs only the standard library."""

import contextlib
import hashlib
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

FOLDERS = ["ptx", "ir", "sass", "recompile", "cache", "softgpu", "interceptor", "daemon", "tools"]
# An installed redwarp has neither its C nor its history, so the build leaves their description here.
STAMP_NAME = "build.txt"


def _sources(root: Path) -> Iterator[Path]:
    yield from root.glob("build_native.py")
    for top in ("redwarp", *FOLDERS):
        for folder, inner, names in os.walk(root / top):
            inner[:] = sorted(name for name in inner if name not in ("lib", "__pycache__"))
            yield from (Path(folder, name) for name in sorted(names) if not name.startswith("."))


def _commit(root: Path) -> str:
    if (root / ".git").exists():
        with contextlib.suppress(OSError):
            command = ["git", "-C", str(root), "rev-parse", "--short", "HEAD"]
            return subprocess.run(command, capture_output=True, text=True).stdout.strip()
    return ""


def describe_sources(root: Path) -> str:
    """The digest also covers changes that are not committed."""
    digest = hashlib.sha256()
    for path in _sources(root):
        digest.update(bytes(path.relative_to(root)) + b"\0" + hashlib.sha256(path.read_bytes()).digest())
    commit = _commit(root)
    return f"commit {commit}, " * bool(commit) + f"sources {digest.hexdigest()[:12]}"


def build() -> str:
    stamp = Path(__file__).resolve().with_name(STAMP_NAME)
    return stamp.read_text() if stamp.exists() else describe_sources(stamp.parents[1])
