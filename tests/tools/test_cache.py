"""`redwarp cache`. With no daemon running it reads the cache itself."""

import json
import os
import time

import pytest

from redwarp.cache.entry import Entry, keyed, make_key
from redwarp.cache.store import Store
from redwarp.daemon.jobs.upgrades import translator_fingerprint
from support import samples
from support.caches import fetch
from support.redwarp import redwarp

KERNELS = [
    # kernel, demangled, program, target, payload's size, hits, days since its last use
    ("_Z4blurPf", "blur(float*)", "paint", "gfx1100", 3000, 5, 1),
    ("_Z4fillIiEvPT_", "void fill<int>(int*)", "paint", "gfx1030", 1000, 9, 40),
    ("step", "step", "nbody", "gfx1100", 2000, 0, 3),
]


@pytest.fixture
def store(empty_cache, monkeypatch):
    store, now = Store(empty_cache), time.time()
    for kernel, demangled, program, target, size, hits, days in KERNELS:
        translator = "older" if kernel == "step" else translator_fingerprint()
        inputs = {"kind": "kernel", "kernel": kernel, "target": target, "translator": translator}
        details = {"demangled": demangled, "lifted": kernel == "step"}
        with monkeypatch.context() as patch:
            patch.setattr(time, "time", lambda days=days: now - days * 86400)
            store.put(make_key(inputs), Entry(keyed(inputs) | details, bytes(size)))
            store.note_use(make_key(inputs), os.geteuid(), program, hits)
    store.flush()
    return store


@pytest.fixture
def ask(command):
    def ask(*arguments, status=0):
        result = command("cache", *arguments, "--json")
        assert result[0] == status, result
        return json.loads(result[1])

    return ask


def left(ask, *options):
    """Each kernel's place in KERNELS."""
    names = [kernel[0] for kernel in KERNELS]
    return [names.index(entry["kernel"]) for entry in ask("list", *options)["entries"]]


def test_looking_at_an_absent_cache_creates_nothing(ask, empty_cache):
    assert ask("list")["entries"] == ask("verify")["problems"] == []
    assert ask("stats")["size_bytes"] == ask("prune")["entries"] == ask("clear")["entries"] == 0
    assert not empty_cache.exists()


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", [0, 2, 1]),
        ("--reverse", [1, 2, 0]),
        ("--sort hits", [1, 0, 2]),
        ("--sort size --limit 1 --offset 1", [2]),
        ("--sort name --target gfx1100", [0, 2]),
        ("--program pain", [0, 1]),
        ("--kernel fill<int>", [1]),
        ("--kernel _Z4*Pf", [0]),
        ("--kernel '%[", []),
        ("--lifted", [2]),
    ],
)
def test_filters_and_sorting(ask, store, options, expected):
    assert left(ask, *options.split()) == expected


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", [0, 2, 1]),
        ("--older-than 30d", [0, 2]),
        ("--older-than 30d --dry-run", [0, 2, 1]),
        ("--older-than 2d --program nbody", [0, 1]),
        ("--outdated", [0, 1]),
        ("--max-size 4K", [0]),
    ],
)
def test_pruning(ask, store, options, expected):
    ask("prune", *options.split())
    assert left(ask) == expected
    assert len(list(store.files)) == len(expected)


def test_verifying_finds_and_repairs(ask, store, empty_cache):
    damaged, missing, _ = sorted(empty_cache.glob("*/??/*"))
    damaged.write_bytes(damaged.read_bytes()[:-1] + b"?")
    missing.unlink()
    expected = [(damaged.name, "its checksum is wrong"), (missing.name, "its file is missing")]
    for result in (ask("verify", status=1), ask("verify", "--repair")):
        assert [(problem["key"], problem["problem"]) for problem in result["problems"]] == expected
    assert (ask("verify")["problems"], ask("stats")["entries"]) == ([], 1)
    next(empty_cache.glob("*/catalogue*")).write_text("damage" * 100)
    assert "catalogue" in ask("verify", status=1)["problems"][0]["problem"]
    assert ask("verify", "--repair")["repaired"]
    assert (ask("verify")["problems"], ask("stats")["entries"]) == ([], 1)


def test_a_bundle_holds_the_chosen_kernels(ask, store):
    assert ask("export", "bundle", "--target", "gfx1100")["entries"] == 2
    assert ask("clear")["entries"] == 3
    counts = [ask("import", "bundle") for _ in range(2)]
    assert [(one["entries"], one["already_cached"], one["outdated"]) for one in counts] == [
        (2, 0, 1),
        (0, 2, 1),
    ]
    assert left(ask, "--program", "paint") == [0]


def test_a_compiled_kernel_is_counted_shown_and_carried_to_another_cache(
    command, ask, empty_cache, monkeypatch
):
    _, code = fetch()
    fetch()
    stats, shown = ask("stats"), ask("show", "first")
    assert [stats[name] for name in ("entries", "module_indexes", "hits", "misses")] == [1, 1, 1, 1]
    assert stats["size_bytes"] == sum(path.stat().st_size for path in empty_cache.glob("*/??/*"))
    assert stats["saved_seconds"] == stats["compile_seconds"] == shown["compile_seconds"] > 0
    assert (shown["program"], shown["hits"], shown["lds_bytes"], shown["scratch_bytes"]) == ("test", 1, 0, 0)
    assert "time saved" in command("cache", "stats", "--zero")[1]
    assert (ask("stats")["hits"], ask("stats")["entries"]) == (0, 1)
    assert "registers" in command("cache", "show", shown["key"][:6])[1]

    bundle = redwarp("cache", "export", "-", errors=None).stdout
    monkeypatch.setenv("REDWARP_CACHE_DIR", f"{empty_cache}-2")
    assert redwarp("cache", "import", "-", input=bundle, errors=None).returncode == 0
    assert fetch() == (False, code)
    stages = ask("show", "first", "--ptx", "--ir", "--asm")
    assert samples.kernel("first").splitlines()[5].split()[0] in stages["ptx"]
    assert "amdgpu_kernel" in stages["llvm"]
    assert f".vgpr_count:     {shown['registers']}\n" in stages["asm"]


def test_showing_needs_one_match(command, store):
    assert "several entries" in command("cache", "show", "_Z4")[2]
    assert "no kernel in the cache" in command("cache", "show", "absent")[2]
    assert "does not hold this kernel's module" in command("cache", "show", "step", "--ptx")[2]


def test_a_name_in_the_cache_cannot_command_the_terminal(command, empty_cache):
    description = {"kind": "kernel", "kernel": "a\x1b[2J", "program": "b\nc", "target": "gfx1100"}
    Store(empty_cache).put(make_key(description), Entry(description, b""))
    _heading, row = command("cache", "list")[1].splitlines()
    assert row.isprintable()
    assert r"a\x1b[2J" in row
