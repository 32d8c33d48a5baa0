"""The verbs, and the parser of the command line.

A verb is a module of this folder, or the `command.py` of a folder in it, with `configure(parser)` and
`main(options) -> int`. Its docstring is its help. Only the chosen one is imported.
"""

import argparse
import importlib
import os
from collections.abc import Sequence
from types import ModuleType

from redwarp import __version__

VERBS = {
    "run": "run a CUDA program",
    "inspect": "show what GPU code a file holds, and whether it will run",
    "extract": "write out a file's PTX and cubins",
    "compile": "translate a file's kernels offline",
    "precompile": "fill the cache ahead of time",
    "cache": "look into the cache, or clear it",
    "ps": "show what running programs are waiting for",
    "replay": "run a captured launch again, and name the first difference",
    "doctor": "check the set-up, and say how to mend it",
    "selftest": "check this machine's GPU against the PTX specification, and the libraries",
    "bench": "compare translated kernels with native HIP builds of the same source",
    "daemon": "start, stop or check the daemon that translates kernels",
    "completion": "print a script that completes these commands in your shell",
}
EXAMPLES = """examples:
  redwarp inspect ./program       will it run?
  redwarp run -- ./program ARGS
  redwarp doctor                  is this machine set up?

Each command has a --help of its own."""
HELP_WIDTH = 100


class _ShowVersion(argparse.Action):
    """argparse's own would have every command work out the build."""

    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from redwarp.version import build

        print(f"redwarp {__version__} ({build()})")
        parser.exit()


def _formatter(prog: str) -> argparse.HelpFormatter:
    # Left to find the width itself, argparse imports shutil, which is slow.
    columns = os.get_terminal_size(1).columns if os.isatty(1) else 0
    return argparse.RawDescriptionHelpFormatter(prog, width=min(columns or HELP_WIDTH, HELP_WIDTH) - 2)


def _module_of(verb: str) -> ModuleType:
    module = importlib.import_module(f"redwarp.tools.commands.{verb}")
    return importlib.import_module(f"{module.__name__}.command") if hasattr(module, "__path__") else module


def make_parser(wanted: Sequence[str]) -> argparse.ArgumentParser:
    """Has the `wanted` verbs in full. With none, it has the names of all."""
    parser = argparse.ArgumentParser(
        prog="redwarp",
        description="Runs unmodified CUDA programs on AMD GPUs.",
        epilog=EXAMPLES,
        formatter_class=_formatter,
    )
    parser.add_argument(
        "-V", "--version", action=_ShowVersion, nargs=0, help="show the version and the build"
    )
    verbs = parser.add_subparsers(title="commands", metavar="COMMAND", required=True, prog="redwarp")
    for name in wanted or VERBS:
        verb = verbs.add_parser(name, help=VERBS[name], formatter_class=_formatter)
        if wanted:
            module = _module_of(name)
            description, blank, examples = (module.__doc__ or "").partition("\n\nexample")
            verb.description, verb.epilog = description, blank.lstrip() + examples
            verb.set_defaults(main=module.main, usage_error=verb.error)
            module.configure(verb)
    return parser


def parse(arguments: Sequence[str]) -> argparse.Namespace:
    parser = make_parser([name for name in arguments[:1] if name in VERBS])
    if not arguments:
        parser.exit(2, parser.format_help())
    return parser.parse_args(arguments)
