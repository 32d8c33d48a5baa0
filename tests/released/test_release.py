"""What users stored with 0.1.0 (commit 7e1bf4f) opens whole, and what its docs showed still works.

That release wrote the files of `0.1.0/`, and its own answers about them: see `record.py`.
"""

import argparse
import binascii
import contextlib
import importlib.util
import json
import pkgutil
import sqlite3
import sys
from pathlib import Path

import pytest

from redwarp import configuration
from redwarp.tools.benchmarks.kernels import costs
from redwarp.tools.commands import VERBS, bench, make_parser
from support.caches import json_of
from support.nvidia import ROOT
from support.redwarp import redwarp, run_program

STORED = Path(__file__).with_name("0.1.0")
ANSWERS, INTERFACE = (json.loads((STORED / f"{name}.json").read_text()) for name in ("answers", "interface"))
CHANGELOG = (ROOT / "CHANGELOG.md").read_text()
ENTRIES = 4  # a kernel, a refusal, and their module's index and source


@pytest.fixture
def files(empty_cache):
    """The files as that release left them, beside and in this test's cache."""
    folder = empty_cache.parent
    for path in [*STORED.rglob("*.qp"), *STORED.rglob("*.sql")]:
        restored = folder / path.relative_to(STORED).with_suffix("")
        restored.parent.mkdir(parents=True, exist_ok=True)
        if path.suffix == ".qp":
            restored.write_bytes(binascii.a2b_qp(path.read_bytes()))
        else:
            with contextlib.closing(sqlite3.connect(restored)) as database:
                database.executescript(path.read_text())
    (empty_cache / "entries-v1").chmod(0o700)
    return folder


def ask(*arguments):
    return json_of(redwarp(*arguments, "--json"))


def assert_holds(found, earlier, but=()):
    """Later versions may add fields."""
    expected = {name: value for name, value in earlier.items() if name not in but}
    assert {name: found.get(name) for name in expected} == expected


def assert_cache_is_whole(but=()):
    outdated = {"outdated": True}
    [kernel], [refusal] = ask("cache", "list")["entries"], ask("cache", "list", "--refused")["entries"]
    assert_holds(kernel, ANSWERS["list"][0] | outdated, but)
    assert_holds(refusal, ANSWERS["refused"][0] | outdated, but)
    assert_holds(ask("cache", "show", "scale"), ANSWERS["show"] | outdated, but)
    assert "%pm0 is not supported" in ask("cache", "show", "count_events")["reason"]
    assert "mul.lo.u32" in ask("cache", "show", "scale", "--ptx")["ptx"]
    assert_holds(ask("cache", "verify"), {"checked": ENTRIES, "problems": []})


def test_a_cache(files):
    assert_cache_is_whole()
    assert_holds(ask("cache", "stats"), ANSWERS["stats"])


def test_a_run_adds_to_an_old_cache_and_reports_as_before(files):
    run = run_program(sys.executable, Path(__file__).with_name("program.py"), gpu="soft")
    assert run.returncode == 0, run.stderr
    earlier = json.loads((STORED / "report.json").read_text())
    assert_holds(run.report, earlier, but=["refused"])
    assert [(sorted(one), one["kernel"]) for one in run.report["refused"]] == [
        (sorted(one), one["kernel"]) for one in earlier["refused"]
    ]
    assert sorted(entry["outdated"] for entry in ask("cache", "list")["entries"]) == [False, True]
    assert ask("cache", "prune", "--outdated")["entries"] == 1
    assert [entry["outdated"] for entry in ask("cache", "list")["entries"]] == [False]


def test_a_bundle(files):
    ask("cache", "clear")
    assert_holds(ask("cache", "import", files / "cache.bundle"), {"entries": 1, "outdated": 1})
    assert_cache_is_whole(but=["hits", "last_used"])  # A bundle does not carry its entries' use.


def test_a_capture(files):
    replayed = ask("replay", files / "scale.capture", "--gpu", "soft")
    assert replayed["agree"]
    assert [(run["name"], run["error"]) for run in replayed["runs"]] == [
        (name, None) for name in ("captured run", "software GPU", "unoptimised")
    ]


def test_a_settings_file(monkeypatch):
    monkeypatch.chdir(STORED)
    shown = ask("daemon", "settings", "--settings", "settings.toml")
    assert_holds(shown["settings"], ANSWERS["settings"])


def test_a_bench_file():
    document = json.loads((STORED / "bench.json").read_text())
    setting = {"version": bench.FORMAT_VERSION, "target": "gfx1100", "input": "ptx", "scale": 1}
    earlier = bench.earlier_results(STORED / "bench.json", setting)
    assert earlier.keys() == document["kernels"].keys()
    assert list(costs.regressions(document["kernels"], earlier)) == []
    document["kernels"]["fourier"]["redwarp"]["instructions"] += 1
    assert len(list(costs.regressions(document["kernels"], earlier))) == 1


@pytest.mark.parametrize("command", INTERFACE["commands"])
def test_each_command_has_its_options(command):
    parser = make_parser(command.split()[:1] or list(VERBS))
    for word in command.split():
        [inner] = [action for action in parser._actions if isinstance(action, argparse._SubParsersAction)]
        parser = inner.choices[word]
    assert set(INTERFACE["commands"][command]) <= parser._option_string_actions.keys()


def test_each_variable_is_still_known():
    assert set(INTERFACE["variables"]) <= {row.variable for row in configuration.ROWS}


@pytest.mark.parametrize("module", INTERFACE["programs"])
def test_each_module_that_was_run_is_still_a_program(module):
    assert 'if __name__ == "__main__":' in Path(importlib.util.find_spec(module).origin).read_text()
    importlib.import_module(module)


@pytest.mark.parametrize("name", INTERFACE["names"])
def test_each_python_name_is_there_or_in_the_changelog(name):
    assert f"`{name}`" in CHANGELOG or callable(pkgutil.resolve_name(name))
