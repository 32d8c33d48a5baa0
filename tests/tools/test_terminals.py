"""Nothing in a program's file can command the terminal, whichever verb shows it."""

import os
import pty
import subprocess
from pathlib import Path

import pytest

from redwarp.tools.cli.output import print_table
from support.nvidia import nvcc
from support.redwarp import REDWARP, redwarp, run_program

# It clears the screen, rings, starts lines, and has C1's CSI.
HOSTILE = "\x1b[2J\x07\x9b\r\nforged\t".encode()


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    source = Path(__file__).with_name("programs") / "odd_name.cu"
    built = nvcc(source, "-gencode=arch=compute_86,code=sm_86", "--no-compress").read_bytes()
    path = tmp_path_factory.mktemp("odd") / "odd\x1b[2J"
    path.write_bytes(built.replace(b"x" * len(HOSTILE), HOSTILE))
    path.chmod(0o755)
    assert run_program(path).report["launches"] == 1
    return path


@pytest.mark.parametrize(
    "command",
    [
        "inspect {}",
        "compile {} --emit asm -o -",
        "compile {} --emit llvm -o -",
        "compile {} -o out/",
        "extract {} -o out",
        "run --gpu soft --sync {}",
        "run --gpu soft --capture absent {}",
        "cache list --kernel odd_",
        "cache show odd_",
        "cache show odd_ --ptx --llvm --asm",
    ],
)
def test_names_stay_text(program, tmp_path, command):
    assert "odd_" in shown_as_text(*(word.format(program) for word in command.split()), cwd=tmp_path)


def test_names_stay_text_in_a_list_of_matches(program, tmp_path, empty_cache):
    for target in ("gfx1030", "gfx1100"):
        assert redwarp("precompile", program, "--target", target).returncode == 0
    assert "matches several entries" in shown_as_text("cache", "show", "odd_", cwd=tmp_path)


def shown_as_text(*words, cwd):
    result = redwarp(*words, cwd=cwd, errors=None)
    shown = (result.stdout + result.stderr).decode()
    assert shown.replace("\n", "").replace("\t", "").isprintable()
    assert not any(line.strip().startswith("forged") for line in shown.split("\n"))
    return shown


def test_a_dumb_terminal_gets_whole_rows(monkeypatch, capsys):
    monkeypatch.setenv("TERM", "dumb")
    monkeypatch.setenv("FORCE_COLOR", "1")
    print_table([["a" * 70, "b" * 70]])
    assert capsys.readouterr().out == f"{'a' * 70}  {'b' * 70}\n"


def test_a_code_object_is_not_written_to_a_terminal(program):
    ours, theirs = pty.openpty()
    result = subprocess.run([REDWARP, "compile", program, "-o", "-"], stdout=theirs, stderr=subprocess.PIPE)
    os.close(ours)
    os.close(theirs)
    assert (result.returncode, b"redirect it" in result.stderr) == (2, True)
