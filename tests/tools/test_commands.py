"""The command as a whole, and its `cache` and `daemon` verbs."""

import os
import re
import shlex
import subprocess

import pytest

from redwarp import __version__
from redwarp.tools.cli.output import print_table
from redwarp.tools.commands import VERBS, make_parser
from redwarp.version import describe_sources
from support.nvidia import ROOT
from support.redwarp import REDWARP


@pytest.mark.parametrize("verb", VERBS)
def test_every_verb_has_help_and_is_in_the_manual(command, verb):
    status, output, _ = command(verb, "--help")
    assert (status, output.split()[:3]) == (0, ["usage:", "redwarp", verb])
    assert f"redwarp {verb}" in (ROOT / "docs" / "commands.md").read_text()


def test_the_version(command):
    status, output, messages = command("--version")
    assert (status, messages) == (0, "")
    assert re.fullmatch(rf"redwarp {__version__} \((commit \w+, )?sources \w+\)\n", output)
    assert f"\n## {__version__}\n" in (ROOT / "CHANGELOG.md").read_text()


def test_any_change_to_the_sources_makes_another_build(tmp_path):
    def after_writing(name):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        with open(tmp_path / name, "a") as file:
            file.write("more")
        return describe_sources(tmp_path)

    builds = list(map(after_writing, ["ptx/a.py", "ptx/a.py", "interceptor/driver/a.c", "build_native.py"]))
    assert len(set(builds)) == 4
    assert set(map(after_writing, ["interceptor/lib/a.so", "ptx/__pycache__/a.pyc"])) == {builds[-1]}


@pytest.mark.parametrize("arguments", ["", "dance", "cache", "daemon dance", "inspect", "extract file"])
def test_wrong_usage_exits_2(command, arguments):
    status, output, messages = command(*arguments.split())
    assert (status, output) == (2, "")
    assert messages.startswith("usage: redwarp")


def test_a_closed_pipe_ends_the_command_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run([REDWARP, "cache", "stats"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert result.stderr == b""


@pytest.mark.parametrize("verb", VERBS)
def test_every_verb_has_examples_that_parse(command, verb):
    examples = re.findall(
        r"^  (?:\S+ )?redwarp (.*?)(?:  .*| [>|].*)?$", command(verb, "--help")[1], re.MULTILINE
    )
    assert examples
    for example in map(shlex.split, examples):
        make_parser(example[:1]).parse_args(example)


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("redwarp doc", ["doctor"]),
        ("redwarp run --kernel-t", ["--kernel-timeout"]),
        ("redwarp compile --target gfx80", ["gfx803"]),
        ("redwarp cache stat", ["stats"]),
        ("redwarp replay bl", ["blur.capture"]),
    ],
)
def test_bash_completes(command, tmp_path, typed, offered):
    (tmp_path / "blur.capture").touch()
    script = command("completion", "bash")[1]
    [function] = re.findall(r"^complete .*-F (\S+) redwarp$", script, re.MULTILINE)
    ask = f'COMP_WORDS=({typed}); COMP_CWORD={typed.count(" ")}; {function}; echo "${{COMPREPLY[@]}}"'
    assert subprocess.check_output(["bash"], input=f"{script}\n{ask}", text=True).split() == offered


def test_tables_align_quantities_to_the_right_and_wide_letters(capsys):
    print_table([("NAME", "SIZE", "NOTE"), ("画像", "1.5 KiB", "a"), ("blur_x", "12 B", "7")])
    assert capsys.readouterr().out.splitlines() == [
        "NAME       SIZE  NOTE",
        "画像    1.5 KiB  a",
        "blur_x     12 B  7",
    ]
