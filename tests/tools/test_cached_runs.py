"""The cache as a CUDA program meets it."""

import json
import re

import pytest

from support import scanned
from support.redwarp import REDWARP, redwarp, run_program


def counts(program):
    result = run_program(program)
    assert (result.returncode, result.stderr, result.report["launches"]) == (0, "", 2)
    return result.report["kernels_compiled"], result.report["kernels_cached"]


def entry_files(cache):
    return {path.name for path in cache.rglob("*") if re.match("[0-9a-f]{32}", path.name)}


@pytest.mark.parametrize("rdc", [False, True], ids=["whole", "rdc"])
def test_a_precompiled_program_compiles_nothing(empty_cache, rdc):
    program = scanned.program(rdc=rdc)
    assert redwarp("precompile", program).returncode == 0
    entries = entry_files(empty_cache)
    assert entries and counts(program) == (0, 2)
    assert entry_files(empty_cache) == entries, "the driver's request should find precompile's index"


def test_kernels_from_machine_code_are_counted_and_cached_apart(empty_cache):
    program, prefer = scanned.program(), {"REDWARP_PREFER": "sass"}
    assert redwarp("precompile", program, "--prefer", "sass").returncode == 0
    output = redwarp("run", "--gpu", "soft", "--prefer", "sass", "--report", "-", program).stdout
    for report in (json.loads(output), run_program(program, env=prefer).report):
        assert [report[f"kernels_{kind}"] for kind in ("lifted", "cached", "compiled")] == [2, 2, 0]
    report = run_program(program).report
    assert [report[f"kernels_{kind}"] for kind in ("lifted", "cached", "compiled")] == [0, 0, 2]


def test_a_damaged_entry_is_compiled_again(empty_cache):
    program = scanned.program()
    assert [counts(program), counts(program)] == [(2, 0), (0, 2)]
    [entry] = [
        path for path in empty_cache.glob("*/??/*") if f"{scanned.FILL_INT}.kd".encode() in path.read_bytes()
    ]
    entry.write_bytes(entry.read_bytes().replace(b"\x7fELF", b"\x7fELV"))
    assert [counts(program), counts(program)] == [(1, 1), (0, 2)]


def test_a_program_starts_a_new_daemon_for_the_same_cache(empty_cache):
    """The cache has a relative name, and the program leaves that directory."""
    script = '"$0" daemon stop && cd / && "$1"'
    relative = {"env": {"REDWARP_CACHE_DIR": empty_cache.name}, "cwd": empty_cache.parent}
    assert run_program("sh", "-c", script, REDWARP, scanned.program(), **relative).returncode == 0
    assert counts(scanned.program()) == (0, 2)
