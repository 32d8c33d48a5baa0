import mmap
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from redwarp.errors import BadImage
from redwarp.ptx import limits
from redwarp.ptx.fatbin import find_fatbins, read_fatbins, without_machine_code
from support.fatbins import CHIP_SPECIFIC, CUBIN, FAMILY_SPECIFIC, LTO, LZ4, ZSTD, entry, fatbin, group
from support.nvidia import nvcc

SOURCE = Path(__file__).with_name("library.cu")
TEXT = b"some text " * 20
MIXED = fatbin(
    entry(TEXT, name=b"a.cu"),
    entry(TEXT, flags=LZ4),
    entry(TEXT, flags=ZSTD),
    group([(TEXT, 75, b"b.cu")] * 2),
)


def payloads(data):
    return [entry.payload() for found in read_fatbins(data) for entry in found.entries]


@pytest.mark.parametrize(
    ("flag", "compression"), [("--no-compress", "none"), ("--compress-mode=speed", "lz4"), ("-O2", "zstd")]
)
def test_what_nvcc_writes(flag, compression):
    targets = "-gencode=arch=compute_90a,code=[compute_90a,sm_90a]"
    data = nvcc("-fatbin", "-rdc=true", "-lineinfo", targets, flag, SOURCE, suffix=".fatbin").read_bytes()
    (found,) = read_fatbins(data)
    entries = {entry.kind: entry for entry in found.entries}
    ptx = entries["ptx"]
    assert found.data == data
    assert (ptx.arch, ptx.target, ptx.version, ptx.compression) == (90, "sm_90a", (9, 0), compression)
    assert ptx.source_name.endswith("library.cu")
    assert "--compile-only" in ptx.options
    assert b".entry other(" in ptx.payload()
    assert b"\0" not in ptx.payload()
    assert entries["cubin"].payload().startswith(b"\x7fELF")
    assert len(entries["cubin"].payload()) == entries["cubin"].size


def test_every_way_of_storing_gives_the_same_payload():
    assert payloads(MIXED) == [TEXT] * 5


def test_the_members_of_a_group_are_entries():
    members = [(b"one", 75, b"8 bytes."), (b"two!", 80, b""), (b"three", 90, b"c.cu")]
    (found,) = read_fatbins(fatbin(group(members)))
    assert [(e.payload(), e.arch, e.source_name.encode()) for e in found.entries] == members


def test_targets_and_kinds():
    entries = (
        entry(b"", 100, flags=FAMILY_SPECIFIC),
        entry(b"", 90, LTO, CHIP_SPECIFIC),
        entry(b"", 86, kind=77),
    )
    (found,) = read_fatbins(fatbin(*entries))
    assert [(e.kind, e.target) for e in found.entries] == [
        ("ptx", "sm_100f"),
        ("lto", "sm_90a"),
        ("other", "sm_86"),
    ]


def test_names_are_safe_to_show():
    (found,) = read_fatbins(fatbin(entry(TEXT, name=b"\x1b[2J\n.cu")))
    assert found.entries[0].source_name == r"\x1b[2J\n.cu"


def test_back_to_back_with_padding_and_an_empty_one():
    found = read_fatbins(fatbin() + MIXED + bytes(8) + MIXED + bytes(3))
    assert [(each.offset, len(each.entries)) for each in found] == [(0, 0), (16, 5), (24 + len(MIXED), 5)]


def test_searching_a_mapped_file_passes_over_lookalikes(tmp_path):
    start = b"junk" + MIXED[:40] + b"\xff" * 100
    (tmp_path / "file").write_bytes(start + MIXED + b"more" + MIXED[:12])
    with open(tmp_path / "file", "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        (found,) = find_fatbins(data)
    assert (found.offset, found.data) == (len(start), MIXED)


def test_every_truncation_is_noticed():
    for length in range(1, len(MIXED)):
        with pytest.raises(BadImage, match="truncated"):
            read_fatbins(MIXED[:length])


@pytest.mark.parametrize("flags", [LZ4, ZSTD])
@pytest.mark.parametrize("error", [-1, 1])
def test_a_wrong_decompressed_size_is_noticed(flags, error):
    with pytest.raises(BadImage, match="damaged"):
        payloads(fatbin(entry(TEXT, flags=flags, unpacked=len(TEXT) + error)))


def test_limits():
    with pytest.raises(BadImage, match="past the limit"):
        payloads(fatbin(entry(TEXT, flags=ZSTD, unpacked=limits.MAX_TEXT_BYTES + 1)))
    with pytest.raises(BadImage, match="more entries than the limit"):
        read_fatbins(fatbin(entry(b"") * (limits.MAX_ENTRIES + 1)))
    with pytest.raises(BadImage, match="more damaged fatbinaries than the limit"):
        find_fatbins(MIXED[:8] * (limits.MAX_FALSE_STARTS + 1))


def test_something_else_is_not_a_fatbinary():
    with pytest.raises(BadImage, match=f"no fatbinary at byte {len(MIXED)}"):
        read_fatbins(MIXED + b"something else entirely")


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.dictionaries(st.integers(0, len(MIXED) - 1), st.integers(0, 255), max_size=4))
def test_damage_gives_a_clean_error_or_payloads_within_their_stated_size(changes):
    data = bytes(changes.get(position, byte) for position, byte in enumerate(MIXED))
    with suppress(BadImage):
        for found in read_fatbins(data):
            assert all(len(entry.payload()) <= entry.size for entry in found.entries)


def test_cubins_are_left_out_only_beside_ptx():
    ptx, cubin, other = entry(TEXT, flags=LZ4), entry(b"code", kind=CUBIN), entry(b"IR", kind=LTO)
    assert without_machine_code(fatbin(cubin, ptx, cubin, other)) == fatbin(ptx, other)
    assert without_machine_code(fatbin(cubin, other)) is None
    assert without_machine_code(fatbin(ptx)) is None
