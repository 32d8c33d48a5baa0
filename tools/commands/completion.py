"""Prints a script that completes redwarp's commands, options, targets and files in a shell.

examples:
  redwarp completion bash > ~/.local/share/bash-completion/completions/redwarp
  redwarp completion zsh > ~/.zfunc/_redwarp
  source <(redwarp completion bash)
"""

import argparse
from collections.abc import Iterator

import shtab

from redwarp.recompile.targets import TARGETS
from redwarp.tools.commands import VERBS, make_parser

PATHS = {"FILE": shtab.FILE, "PATH": shtab.FILE, "PROGRAM": shtab.FILE, "DIR": shtab.DIRECTORY}
CHOICES = {
    "--target": list(TARGETS),
    "--gpu": ["auto", "amd", "soft", *(f"soft:{name}" for name in TARGETS)],
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=shtab.SUPPORTED_SHELLS)


def _arguments_of(parser: argparse.ArgumentParser) -> Iterator[argparse.Action]:
    for action in parser._actions:
        yield action
        if isinstance(action, argparse._SubParsersAction):
            for subparser in action.choices.values():
                yield from _arguments_of(subparser)


def main(options: argparse.Namespace) -> int:
    parser = make_parser(list(VERBS))
    for action in _arguments_of(parser):
        if action.metavar in PATHS:
            vars(action)["complete"] = PATHS[str(action.metavar)]
        for flag in CHOICES.keys() & action.option_strings:
            action.choices = CHOICES[flag]
    print(shtab.complete(parser, shell=options.shell))
    return 0
