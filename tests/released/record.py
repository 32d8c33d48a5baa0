"""Has a released redwarp write what users keep, and stores that as text for `test_release.py`.

    CHECKOUT/.venv/bin/python tests/released/record.py CHECKOUT tests/released/VERSION

Every byte is written by that release's own code. The one built binary, a kernel's code object, is first
replaced with a line of text, through that release's own store. The catalogue is kept as SQL.
"""

import argparse
import binascii
import importlib
import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from pathlib import Path

from redwarp.cache.entry import Entry
from redwarp.cache.store import Store

HERE = Path(__file__).resolve().parent
RUN = ("run", "--gpu", "soft")
PROGRAM = ("--", sys.executable, HERE / "program.py")
SETTINGS = """\
cache_size = "1.5G"
workers = 3
worker_memory = "2G"
compile_seconds = "5m"
compile_ahead = 4
idle_seconds = 60
drain_seconds = 0.5
watch = ["/opt/software", "/srv/apps"]
watch_targets = ["gfx1030"]
watch_seconds = "1h"
shared_url = "valkey://cache.example.org:6379"
shared_key_file = "/etc/redwarp/site.key"
shared_password_file = "/etc/redwarp/password"
shared_seconds = 3
"""


def redwarp(*arguments):
    return subprocess.check_output([sys.executable, "-P", "-m", "redwarp", *arguments], text=True)


def ask(*arguments):
    return json.loads(redwarp(*arguments, "--json"))


def as_text(path):
    return binascii.b2a_qp(Path(path).read_bytes(), istext=False, quotetabs=False)


def leave_out_code_objects(store):
    for key in list(store.files):
        description, payload = store.get(key)
        front, is_elf, _ = payload.partition(b"\x7fELF")
        if is_elf:
            code = b"The code object stood here."
            store.put(key, Entry(description, front[:-4] + len(code).to_bytes(4, "little") + code))
    store.flush()


def commands(parser, words=()):
    """Each command with its options."""
    yield " ".join(words), sorted(parser._option_string_actions)
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for name, inner in action.choices.items():
                yield from commands(inner, (*words, name))


def interface(checkout):
    verbs = importlib.import_module("redwarp.tools.verbs")  # where 0.1.0 has them
    pages = "\n".join(path.read_text() for path in [checkout / "README.md", *checkout.glob("docs/*.md")])
    imports = re.findall(r"^from (redwarp\S+) import (\w+)$", pages, re.MULTILINE)
    named = re.findall(r"`(redwarp\.\w+(?:\.\w+)+)`", pages)
    return {
        "commands": dict(commands(verbs.make_parser(list(verbs.VERBS)))),
        "variables": sorted(set(re.findall(r"REDWARP_[A-Z_]+", pages))),
        "programs": sorted(set(re.findall(r"-m (redwarp\.[\w.]*\w)", pages))),
        "names": sorted({*map(".".join, imports), *named}),
    }


def record(checkout, output):
    os.environ["REDWARP_CACHE_DIR"] = os.path.abspath("cache")
    redwarp(*RUN, "--report", output / "report.json", *PROGRAM)
    redwarp(*RUN, "--capture", "scale", *PROGRAM)
    redwarp("daemon", "stop")
    leave_out_code_objects(Store(Path("cache")))
    redwarp("cache", "export", "cache.bundle")
    Path("settings.toml").write_text(SETTINGS)
    answers = {
        "list": ask("cache", "list")["entries"],
        "refused": ask("cache", "list", "--refused")["entries"],
        "show": ask("cache", "show", "scale"),
        "stats": ask("cache", "stats"),
        "settings": ask("daemon", "settings", "--settings", "settings.toml")["settings"],
    }
    for answer in (answers["show"], answers["stats"]):
        answer.pop("directory", None)
    for name, document in {"answers": answers, "interface": interface(checkout)}.items():
        (output / f"{name}.json").write_text(json.dumps(document, indent=1) + "\n")
    [catalogue] = Path("cache").glob("*/*.sqlite")
    database = sqlite3.connect(catalogue)
    [version] = database.execute("PRAGMA user_version").fetchone()
    place = output / catalogue.parent
    place.mkdir(parents=True)
    statements = [*database.iterdump(), f"PRAGMA user_version = {version};", ""]
    (place / f"{catalogue.name}.sql").write_text("\n".join(statements))
    for path in map(Path, ["scale.capture", "cache.bundle", *Path("cache").glob("*/??/*")]):
        (output / path).parent.mkdir(exist_ok=True)
        Path(f"{output / path}.qp").write_bytes(as_text(path))
    shutil.copy("settings.toml", output)
    # What that release's `bench --json` printed, and its CI compared with.
    counts = json.loads((checkout / "tests" / "tools" / "bench_counts.json").read_text())
    (output / "bench.json").write_text(json.dumps(counts) + "\n")


if __name__ == "__main__":
    checkout, output = (Path(argument).resolve() for argument in sys.argv[1:])
    output.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        record(checkout, output)
