"""Runs a CUDA program on an AMD GPU, or on the software GPU.
Its standard streams, signals and exit status pass through.

examples:
  redwarp run -- ./program --size 100
  redwarp run --gpu soft --report report.json -- ./start.sh
  redwarp run --kernel-timeout 5 -- ./program       which kernel hangs?
  redwarp run --sync -- ./program                   which kernel fails?
  redwarp run --capture blur -- ./program           save a launch for `redwarp replay`
"""

import argparse

from redwarp.tools.cli.options import add_gpu_option, add_prefer_option, add_timeout_option
from redwarp.tools.commands.run.program import run


def _ordinal(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) < 1 << 63:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1 on")
    return int(text)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [OPTION ...] -- PROGRAM [ARGUMENT ...]"
    parser.allow_abbrev = False  # argparse would try the program's own options too.
    add_gpu_option(parser)
    add_prefer_option(parser)
    parser.add_argument("--report", metavar="FILE", help="write what was launched and compiled, as JSON")
    parser.add_argument(
        "--sync", action="store_true", help="wait for each kernel, and name the one that fails or hangs"
    )
    add_timeout_option(parser)
    parser.add_argument(
        "--capture", metavar="KERNEL", help="save one launch of this kernel with its data, for replay"
    )
    parser.add_argument("--capture-file", metavar="FILE", help="where to save it (default: KERNEL.capture)")
    parser.add_argument(
        "--capture-launch", type=_ordinal, metavar="N", help="which of its launches to save (default: 1)"
    )
    parser.add_argument("command", nargs=argparse.REMAINDER, metavar="PROGRAM", help="and its arguments")


def main(options: argparse.Namespace) -> None:
    if options.command[:1] == ["--"]:
        del options.command[0]
    if not options.command:
        options.usage_error("name the program to run")
    if not options.capture and (options.capture == "" or options.capture_file or options.capture_launch):
        options.usage_error("name the kernel to save, with --capture KERNEL")
    run(options)
