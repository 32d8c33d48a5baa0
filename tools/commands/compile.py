"""Translates the kernels of a PTX file, a fatbinary or a program, without the daemon or the cache.
PATH is a file for one kernel. For several, or when it is a folder or ends in /, each gets a file in it.
A refused kernel is named with its reason and makes the exit status 1; the others are still written.

examples:
  redwarp compile kernels.ptx --target gfx1100 -o objects/
  redwarp compile ./program --target gfx1100 --kernel blur --emit asm -o -
"""

import argparse
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from redwarp.errors import NoTranslatableCode, RedwarpError
from redwarp.interceptor.scan.files import scan_file
from redwarp.names import demangle, spellings
from redwarp.ptx.module import Module
from redwarp.recompile import translate
from redwarp.recompile.targets import Target, find_target
from redwarp.terminal import printable_code, say
from redwarp.tools.cli.options import (
    add_file_argument,
    add_prefer_option,
    add_target_option,
    blaming,
    chosen_target,
)
from redwarp.tools.cli.output import Folder, Progress, describe_failure

MAX_NAMES_SHOWN = 20


class Format(NamedTuple):
    suffix: str
    emit: Callable[[Module, str, Target], bytes]


class Kernel(NamedTuple):
    module: Module
    name: str


def _text_format(suffix: str, emit: Callable[[Module, str, Target], str]) -> Format:
    return Format(
        suffix, lambda module, name, target: printable_code(emit(module, name, target), name).encode()
    )


FORMATS = {
    "hsaco": Format(".hsaco", lambda *kernel: translate.compile_kernel(*kernel).code_object),
    "llvm": _text_format(".ll", translate.emit_llvm),
    "asm": _text_format(".s", translate.emit_assembly),
}


def configure(parser: argparse.ArgumentParser) -> None:
    add_file_argument(parser)
    add_target_option(parser)
    add_prefer_option(parser)
    parser.add_argument("--kernel", metavar="NAME", help="only this kernel, mangled or as in its source")
    parser.add_argument(
        "--emit", choices=FORMATS, default="hsaco", help="a code object (the default), LLVM IR or assembly"
    )
    parser.add_argument(
        "-o", "--output", required=True, metavar="PATH", help="a file or a folder; - for standard output"
    )


def main(options: argparse.Namespace) -> int:
    target = find_target(chosen_target(options))
    kernels, left_out = _find_kernels(options.file, options.kernel, options.prefer == "sass")
    if os.path.exists(options.output) and options.file.samefile(options.output):
        options.usage_error("the output would replace the input")
    if options.output == "-" and len(kernels) > 1:
        options.usage_error(f"standard output takes one kernel, not {len(kernels)}: pick one with --kernel")
    if options.output == "-" and options.emit == "hsaco" and sys.stdout.isatty():
        options.usage_error("a code object is not text: redirect it, or use --emit asm")
    failed = bool(left_out) and options.kernel is None
    if failed:
        say(f"{options.file}: some kernels are left out: {left_out[0]}")
    output_format = FORMATS[options.emit]
    write = _writer(options.output, len(kernels), output_format.suffix)
    with Progress(len(kernels), "kernel") as progress:
        for module, name in kernels:
            try:
                content = output_format.emit(module, name, target)
            except RedwarpError as error:
                progress.say(describe_failure(name, error))
                failed = True
            else:
                progress.hide()
                write(name, content)
            progress.advance()
    return 1 if failed else 0


def _find_kernels(
    path: Path, wanted: str | None, prefer_sass: bool
) -> tuple[list[Kernel], list[NoTranslatableCode]]:
    """Also returns why other modules' kernels cannot be had."""
    kernels, left_out = [], []
    modules = scan_file(path).modules
    with blaming(path):
        for found in modules:
            try:
                module = found.load(prefer_sass)
            except NoTranslatableCode as problem:
                left_out += [problem] if found.has_machine_code() else []
            else:
                kernels += [Kernel(module, name) for name in module.kernels]
        if not kernels:
            raise left_out[0] if left_out else NoTranslatableCode("it holds no kernels")
    return (kernels if wanted is None else [_choose(kernels, wanted)]), left_out


def _choose(kernels: Sequence[Kernel], wanted: str) -> Kernel:
    matches = [kernel for kernel in kernels if kernel.name == wanted]
    matches = matches or [kernel for kernel in kernels if wanted in spellings(kernel.name)]
    # A template that several source files use is in each of their modules.
    if len({kernel.name for kernel in matches}) == 1:
        return matches[0]
    problem = f"{wanted!r} fits several kernels:" if matches else f"no kernel is named {wanted!r}; there are:"
    names = list(dict.fromkeys(demangle(kernel.name) for kernel in matches or kernels))
    if len(names) > MAX_NAMES_SHOWN:
        names[MAX_NAMES_SHOWN:] = ["... (`redwarp inspect` lists them all)"]
    raise RedwarpError("\n".join([problem, *names]))


def _writer(output: str, kernel_count: int, suffix: str) -> Callable[[str, bytes], object]:
    if output == "-":
        return lambda _name, content: sys.stdout.buffer.write(content)
    if kernel_count == 1 and not output.endswith("/") and not os.path.isdir(output):
        return lambda _name, content: Path(output).write_bytes(content)
    folder = Folder(Path(output))
    return lambda name, content: folder.write(name, suffix, content)
