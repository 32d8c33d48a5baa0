"""Removing things from a cache whose disk has no room at all."""

import os
import subprocess
import sys

import pytest

from redwarp.cache.entry import Entry
from redwarp.cache.store import Store

# The disk exists only in this namespace. A user's entries are removed as the system's service does it.
ON_A_FULL_DISK = """
import os, subprocess, sys
from pathlib import Path
from redwarp.cache.store import Store
from redwarp.tools.main import main

disk, cache = map(Path, sys.argv[1:3])
subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1m", "full", disk], check=True)
subprocess.run(["cp", "-r", cache, disk / "cache"], check=True)
os.environ["REDWARP_CACHE_DIR"] = str(disk / "cache")
store = Store(disk / "cache")
exec(sys.argv[3])
subprocess.run(f"cat /dev/zero > {disk}/filler", shell=True, stderr=subprocess.DEVNULL)
assert not store.has_room()
assert not eval(sys.argv[4])
print(len(list(store.files)), len(store.ask(lambda listed: listed.sizes())))
(disk / "filler").unlink()
assert store.has_room()
"""
NAMESPACE = ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() else [])]
KEYS = [f"{number:064x}" for number in range(4)]


@pytest.mark.parametrize(
    ("before", "action", "left"),
    [
        ("", "main(['cache', 'prune', '--kernel', 'k2'])", 3),
        ("store.discard_catalogue()", "main(['cache', 'prune', '--kernel', 'k2'])", 3),
        ("", f"store.remove({KEYS[:1]}, user=7)", 3),
        ("", "main(['cache', 'clear'])", 0),
        (f"store.files.remove({KEYS[0]!r})", "main(['cache', 'verify', '--repair'])", 3),
    ],
    ids=["prune", "no catalogue", "a user's", "clear", "repair"],
)
def test_removing_needs_no_room(tmp_path, before, action, left):
    if subprocess.run([*NAMESPACE, "true"]).returncode:
        pytest.skip("it takes a mount namespace to make a disk")
    for number, key in enumerate(KEYS):
        Store(tmp_path / "cache").put(key, Entry({"kind": "kernel", "kernel": f"k{number}"}, b"code"), user=7)
    (tmp_path / "disk").mkdir()
    command = [sys.executable, "-c", ON_A_FULL_DISK, tmp_path / "disk", tmp_path / "cache", before, action]
    result = subprocess.run([*NAMESPACE, *command], capture_output=True, text=True)
    assert (result.returncode, result.stdout.splitlines()[-1:]) == (0, [f"{left} {left}"]), result.stderr
