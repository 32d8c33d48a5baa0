"""The launch ABI is written once. The C headers and the manual must follow it."""

import re
from pathlib import Path

import pytest

from redwarp.recompile import abi
from redwarp.recompile.abi.headers import ROOT, generated_files
from redwarp.recompile.abi.layout import Record

PAGE = ROOT / "docs" / "internals" / "launch-abi.md"


@pytest.mark.parametrize("path", generated_files(), ids=lambda path: path.name)
def test_a_generated_file_is_current(path: Path) -> None:
    assert path.read_text() == generated_files()[path], "run python -m redwarp.recompile.abi.headers"


@pytest.mark.parametrize(
    "record", [abi.TRAILER_RECORD, abi.RUNTIME_BLOCK, abi.STATUS_RECORD], ids=lambda r: r.name
)
def test_the_manual_gives_each_member_its_place(record: Record) -> None:
    rows = re.findall(r"^\| (\d+) \| (?:(\d) . )?u(\d+) \| `(\w+)` \|", PAGE.read_text(), re.MULTILINE)
    stated = {name: (int(offset), int(count or 1) * int(bits) // 8) for offset, count, bits, name in rows}
    offset = 0
    for member in record.members:
        assert stated[member.name] == (offset, member.size)
        offset += member.size
