"""What the verbs put out: tables, JSON, progress and files."""

import json
import os
import re
import shutil
import sys
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path

from redwarp.errors import RedwarpError
from redwarp.names import demangle
from redwarp.terminal import printable, say

# Wider cells, such as the names of templates, overflow instead of widening every row.
MAX_COLUMN_WIDTH = 60
MAX_FILE_STEM = 200
MAX_NAME_WIDTH = 120
QUANTITY = re.compile(r"|-|-?[0-9][0-9,.]*( ?(%|[KMGT]i?B|B|[mµ]?s))?")


def print_json(document: object) -> None:
    print(json.dumps(document, indent=2))


def print_table(rows: Iterable[Sequence[object]], indent: str = "") -> None:
    cells = [[printable(str(cell)) for cell in row] for row in rows]
    columns = [_aligned(column) for column in zip(*cells, strict=True)]
    for row in zip(*columns, strict=True):
        print(indent + "  ".join(row).rstrip())


def _width(text: str) -> int:
    """On a terminal, where a Chinese letter takes two cells and an accent none."""
    if text.isascii():
        return len(text)
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") - bool(unicodedata.combining(c)) for c in text)


def _aligned(column: Sequence[str]) -> list[str]:
    """A column of quantities, with or without a heading, goes to the right."""
    values = column[1:] if not QUANTITY.fullmatch(column[0]) and column[0].isupper() else column
    to_right = any(values) and all(map(QUANTITY.fullmatch, values))
    width = min(max(map(_width, column)), MAX_COLUMN_WIDTH)
    paddings = (" " * (width - _width(cell)) for cell in column)
    return [pad + cell if to_right else cell + pad for cell, pad in zip(column, paddings, strict=True)]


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


class Progress:
    """One line on standard error that rewrites itself. Nothing is shown unless that is a terminal."""

    BAR_WIDTH = 24

    def __init__(self, total: int, noun: str, label: str = "") -> None:
        self._label = printable(label)
        self._total = total
        self._noun = noun
        self._done = 0

    def __enter__(self) -> "Progress":
        self._draw()
        return self

    def __exit__(self, *_: object) -> None:
        self.hide()

    def hide(self) -> None:
        """Makes room for other output, until the next step."""
        self._show("")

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
        bar = "#" * (self.BAR_WIDTH * self._done // max(self._total, 1))
        self._show(
            f"[{bar:<{self.BAR_WIDTH}}] {self._done:,} of {count(self._total, self._noun)}  {self._label}"
        )

    def _show(self, line: str) -> None:
        if sys.stderr.isatty():
            print(
                f"\r\033[K{line[: shutil.get_terminal_size().columns - 1]}",
                end="",
                file=sys.stderr,
                flush=True,
            )
