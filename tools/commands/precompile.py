"""Fills the cache with every kernel of some programs and their libraries, or of the files in some folders.
It can be interrupted: what is in the cache is not compiled again.
Kernels that are refused are listed with their reasons, and make the exit status 1.

examples:
  redwarp precompile ./program
  redwarp precompile /opt/app ~/bin/render --target gfx1100
"""

import argparse
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from redwarp.daemon.client import precompile
from redwarp.daemon.client.link import NoDaemon
from redwarp.daemon.protocol.messages import LoadFlags
from redwarp.errors import RedwarpError
from redwarp.interceptor.scan.dependencies import find_libraries
from redwarp.interceptor.scan.files import candidates_in, open_input
from redwarp.terminal import say
from redwarp.tools.cli.options import (
    add_json_option,
    add_prefer_option,
    add_target_option,
    blaming,
    chosen_target,
)
from redwarp.tools.cli.output import Progress, count, describe_failure, print_json

FORMAT_VERSION = 1


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="+", type=Path, metavar="PATH", help="a program, a library, PTX, or a folder of them"
    )
    add_target_option(parser)
    add_prefer_option(parser)
    add_json_option(parser)


def main(options: argparse.Namespace) -> int:
    work = Precompilation(chosen_target(options), LoadFlags.PREFER_SASS if options.prefer == "sass" else 0)
    work.run(options.paths)
    if options.json:
        print_json(work.summary())
    else:
        compiled, cached, refused = work.counts["compiled"], work.counts["cached"], len(work.refused)
        print(
            f"{count(compiled + cached + refused, 'kernel')} for {work.target}: "
            f"{compiled:,} compiled, {cached:,} already cached, {refused:,} refused"
        )
    return 1 if work.refused or work.errors else 0


class Precompilation:
    """A bad file, module or kernel is reported, and the rest go on."""

    def __init__(self, target: str, flags: int) -> None:
        self.target = target
        self.counts = Counter[str]()
        self.refused: list[dict[str, str]] = []
        self.errors: list[str] = []
        self._flags = flags
        # By real path, whether each file had GPU code or a fault.
        self._was_of_note: dict[str, bool] = {}

    def summary(self) -> dict[str, Any]:
        return {
            "format_version": FORMAT_VERSION,
            "target": self.target,
            "kernels_compiled": self.counts["compiled"],
            "kernels_cached": self.counts["cached"],
            "refused": self.refused,
            "errors": self.errors,
        }

    def run(self, paths: Sequence[Path]) -> None:
        for path in paths:
            files = list(self._files_of(path))
            for number, file in enumerate(files, start=1):
                label = f"{file.name} (file {number:,} of {len(files):,})" if len(files) > 1 else file.name
                if (real := os.path.realpath(file)) not in self._was_of_note:
                    self._was_of_note[real] = self._precompile(file, label)
            if not any(self._was_of_note[os.path.realpath(file)] for file in files):
                say(f"{path} holds no GPU code")

    def _files_of(self, path: Path) -> Iterator[Path]:
        if os.path.isdir(path) and os.access(path, os.R_OK | os.X_OK):
            yield from candidates_in(path)
            return
        yield path
        for library in find_libraries(path):
            if library.path and not library.is_nvidias:
                yield library.path
            elif not library.is_nvidias:
                say(f"{library.name}, which {library.needed_by} needs, was not found and is left out")

    def _precompile(self, path: Path, label: str) -> bool:
        with Progress(0, "kernel", label) as progress:
            try:
                with blaming(path):
                    open_input(path).close()
                    return self._follow(path, progress)
            except NoDaemon:
                raise
            except RedwarpError as error:
                self._complain(str(error), progress)
                return True

    def _follow(self, path: Path, progress: Progress) -> bool:
        has_code = False
        for step in precompile.precompile(path, self.target, self._flags):
            if step.event == "modules":
                has_code = step.count > 0
            elif step.event == "indexed":
                progress.extend(step.count)
            elif step.event == "bad_module":
                self._complain(f"{path}: {step.reason}", progress)
            else:
                self.counts[step.event] += 1
                if step.event in ("refused", "failed"):
                    self.refused.append({"file": str(path), "kernel": step.kernel, "reason": step.reason})
                    progress.say(f"{path}: {describe_failure(step.kernel, step.reason)}")
                progress.advance()
        return has_code

    def _complain(self, message: str, progress: Progress) -> None:
        self.errors.append(message)
        progress.say(message)
