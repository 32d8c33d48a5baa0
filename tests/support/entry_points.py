"""Reads the driver's table of entry points. As a program, it rewrites the list in docs/driver.md."""

import re
from collections import defaultdict
from dataclasses import dataclass

from support.nvidia import ROOT

TABLE = ROOT / "interceptor" / "common" / "entry_points.def"
PAGE = ROOT / "docs" / "driver.md"
HEADING = "## Functions\n"


@dataclass(frozen=True)
class Row:
    kind: str
    area: str
    name: str
    symbol: str
    version: int
    per_thread_ending: str | None
    rest: tuple[str, ...]


def read_rows():
    text = TABLE.read_text()
    reasons = dict(re.findall(r'^#define (NO_\w+) "(.*)"$', text, re.MULTILINE))
    area = ""
    for heading, kind, cells in re.findall(r"^// (.*)|^([A-Z]+)\(([^)]*)\)", text, re.MULTILINE):
        if heading:
            area = heading
        elif kind:
            name, suffix, version, *rest = (cell.strip() for cell in cells.split(","))
            streams = "ONE" if kind == "ANYTIME" else rest.pop(0)
            ending = None if streams == "ONE" else f"_{streams.lower()}"
            details = tuple(reasons.get(cell, cell) for cell in rest if cell)
            yield Row(kind, area, name, name + suffix, int(version), ending, details)


ROWS = list(read_rows())


def listing(names):
    return ", ".join(f"`{name}`" for name in names)


def describe_area(area, newest):
    done = [row.name for row in newest if row.kind != "MISSING"]
    missing = defaultdict(list)
    for row in newest:
        if row.kind == "MISSING":
            missing[row.rest[0]].append(row.name)
    lines = [f"### {area}", "", "| State | Functions |", "|---|---|"]
    lines += [f"| Implemented | {listing(done)} |"] if done else []
    lines += [f"| Not supported: {reason} | {listing(names)} |" for reason, names in missing.items()]
    return "\n".join(lines) + "\n"


def current_page():
    newest = {row.name: row for row in sorted(ROWS, key=lambda row: row.version)}
    areas = defaultdict(list)
    for row in ROWS:
        if newest[row.name] is row:
            areas[row.area].append(row)
    done = sum(row.kind != "MISSING" for row in newest.values())
    summary = (
        f"{done} of the {len(newest)} functions of CUDA 13.0 are implemented, counting a function's\n"
        "versions once. Older versions work too, except those from before CUDA 3.2, which take 32-bit\n"
        "addresses. The others return `CUDA_ERROR_NOT_SUPPORTED` and name themselves once on standard\n"
        "error.\n\n"
        "This section is generated from `interceptor/common/entry_points.def`, by\n"
        "`PYTHONPATH=tests python -m support.entry_points`.\n"
    )
    prose = PAGE.read_text().partition(HEADING)[0]
    return "\n".join([prose + HEADING, summary, *(describe_area(*area) for area in areas.items())])


if __name__ == "__main__":
    PAGE.write_text(current_page())
