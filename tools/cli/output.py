"""What the verbs put out: tables, JSON, progress and files.

`rich` is imported only where it is used, since `redwarp run` needs the rest.
"""

import json
import os
import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from redwarp.errors import RedwarpError
from redwarp.names import demangle
from redwarp.terminal import printable, say

if TYPE_CHECKING:
    import rich.progress

# A long line is left for the terminal to wrap, so that no name is cut.
UNLIMITED_WIDTH = 1 << 30
BAR_WIDTH = 24
MAX_FILE_STEM = 200
MAX_NAME_WIDTH = 120
QUANTITY = re.compile(r"|-|-?[0-9][0-9,.]*( ?(%|[KMGT]i?B|B|[mµ]?s))?")


def print_json(document: object) -> None:
    print(json.dumps(document, indent=2))


def print_table(rows: Iterable[Sequence[object]], indent: str = "") -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    cells = [[printable(str(cell)) for cell in row] for row in rows]
    table = Table.grid(padding=(0, 2))
    for column in zip(*cells, strict=True):
        table.add_column(justify="right" if _holds_quantities(column) else "left", no_wrap=True)
    for row in cells:
        table.add_row(*map(Text, row))
    console = Console(width=UNLIMITED_WIDTH, height=1)  # With no height, a dumb terminal has 80 columns.
    for line in console.render_lines(table, pad=False) if cells else ():
        print(indent + "".join(segment.text for segment in line).rstrip())


def _holds_quantities(column: Sequence[str]) -> bool:
    """With or without a heading."""
    values = column[1:] if not QUANTITY.fullmatch(column[0]) and column[0].isupper() else column
    return any(values) and all(map(QUANTITY.fullmatch, values))


def format_size(size: int) -> str:
    for power, unit in ((30, "GiB"), (20, "MiB"), (10, "KiB")):
        if size >= 1 << power:
            return f"{size / (1 << power):.1f} {unit}"
    return f"{size} B"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def shortened(name: str) -> str:
    """Without the middle of a long name, as templates have."""
    half = MAX_NAME_WIDTH // 2
    return name if len(name) <= MAX_NAME_WIDTH else f"{name[:half]}...{name[-half:]}"


def describe_failure(kernel: str, error: RedwarpError | str) -> str:
    """The reason, with the kernel's name unless it has that already."""
    return str(error) if f"(kernel {kernel})" in str(error) else f"{error} (kernel {demangle(kernel)})"


def safe_stem(name: str) -> str:
    return re.sub(r"[^\w.+-]|^[.-]", "_", name, flags=re.ASCII)[:MAX_FILE_STEM]


class Folder:
    """Writes files whose names come from a stranger's binary, and prints their paths."""

    def __init__(self, path: Path) -> None:
        if path.exists() and not path.is_dir():
            raise RedwarpError(f"{path} is a file, but there may be several outputs: name a folder")
        self._path = path
        self.names: set[str] = set()

    def write(self, stem: str, suffix: str, content: bytes) -> None:
        stem = safe_stem(stem)
        name, copies = stem + suffix, 1
        while name in self.names:
            copies += 1
            name = f"{stem}-{copies}{suffix}"
        self.names.add(name)
        self._path.mkdir(parents=True, exist_ok=True)
        (self._path / name).write_bytes(content)
        print(printable(os.fspath(self._path / name)))


def _progress_bar() -> "rich.progress.Progress":
    import rich.progress
    from rich.console import Console

    bar = rich.progress.Progress(
        rich.progress.BarColumn(BAR_WIDTH),
        rich.progress.TextColumn("{task.description}", markup=False),
        console=Console(stderr=True),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    bar.add_task("")
    return bar


class Progress:
    """One line on standard error that rewrites itself. Nothing is shown unless that is a terminal."""

    def __init__(self, total: int, noun: str, label: str = "") -> None:
        self._label = printable(label)
        self._total = total
        self._noun = noun
        self._done = 0
        self._bar = _progress_bar() if sys.stderr.isatty() else None

    def __enter__(self) -> "Progress":
        self._draw()
        return self

    def __exit__(self, *_: object) -> None:
        self.hide()

    def hide(self) -> None:
        """Makes room for other output, until the next step."""
        if self._bar:
            self._bar.live.stop()

    def advance(self) -> None:
        self._done += 1
        self._draw()

    def extend(self, more: int) -> None:
        self._total += more
        self._draw()

    def say(self, message: str) -> None:
        self.hide()
        say(message)
        self._draw()

    def _draw(self) -> None:
        if self._bar:
            text = f"{self._done:,} of {count(self._total, self._noun)}  {self._label}"
            [task] = self._bar.task_ids
            self._bar.update(task, total=max(self._total, 1), completed=self._done, description=text)
            if not self._bar.live.is_started:
                self._bar.live.start()
                self._bar.console.show_cursor()  # A signal would leave it hidden.
            self._bar.refresh()
