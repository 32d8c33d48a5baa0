"""Reads fatbinaries, the containers in which nvcc packs PTX and machine code for several GPUs."""

import mmap
import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Literal, NamedTuple

import lz4.block
import zstandard

from redwarp.errors import BadImage
from redwarp.ptx.limits import MAX_ENTRIES, MAX_FALSE_STARTS, MAX_TEXT_BYTES
from redwarp.terminal import printable

Buffer = bytes | bytearray | memoryview | mmap.mmap
Kind = Literal["ptx", "cubin", "lto", "other"]
Compression = Literal["none", "lz4", "zstd"]

MAGIC = b"\x50\xed\x55\xba"
_NOT_ZERO = re.compile(rb"[^\0]")
_SIGNATURE = re.compile(MAGIC + b"\x01\x00\x10\x00")  # with version 1 and a header of 16 bytes
_HEADER = struct.Struct("<4sHHQ")
_ENTRY_HEADER = struct.Struct("<H2xIQIIHHIIIQ8xQ")
_TWO_WORDS = struct.Struct("<II")
_ALIGNMENT = 8
_LONGEST_STRING = 4096
_BEST_LZ4_RATIO = 256

_KINDS: dict[int, Kind] = {1: "ptx", 2: "cubin", 8: "lto"}
_GROUP_KIND = 0x100
_COMPRESSION_FLAGS: dict[int, Compression] = {0x2000: "lz4", 0x8000: "zstd"}
_TARGET_SUFFIX_FLAGS = {0x100000: "a", 0x200000: "f"}


class _EntryHeader(NamedTuple):
    """Offsets count from the start of the header."""

    kind: int
    payload_offset: int  # in a group's member, the offset in the group's decompressed payload
    padded_size: int
    compressed_size: int
    options_offset: int  # in a group, the offset of its table of members
    minor_version: int
    major_version: int
    arch: int
    name_offset: int
    name_length: int
    flags: int
    decompressed_size: int


@dataclass(frozen=True, slots=True)
class _Stored:
    """A payload as it lies in the file."""

    data: memoryview
    compression: Compression
    size: int

    def unpack(self) -> bytes:
        if self.compression == "none":
            return bytes(self.data)
        if self.size > MAX_TEXT_BYTES:
            raise BadImage(
                f"a fatbinary entry unpacks to {self.size} bytes, past the limit of {MAX_TEXT_BYTES}"
            )
        try:
            data = self._unpack_lz4() if self.compression == "lz4" else self._unpack_zstd()
        except (lz4.block.LZ4BlockError, zstandard.ZstdError) as error:
            if "Allocation error" in str(error):  # This may pass, and damage is remembered.
                raise MemoryError from error
            raise _damaged(f"its {self.compression} data cannot be decompressed") from error
        if len(data) != self.size:
            raise _damaged(f"an entry does not unpack to its stated {self.size} bytes")
        return data

    def _unpack_lz4(self) -> bytes:
        room = min(self.size, _BEST_LZ4_RATIO * len(self.data))
        data: bytes = lz4.block.decompress(self.data, uncompressed_size=room)
        return data

    def _unpack_zstd(self) -> bytes:
        """Streams, because the frame's own idea of its size is not to be trusted either."""
        with zstandard.ZstdDecompressor().stream_reader(self.data) as reader:
            return reader.read(self.size + 1)


@dataclass(frozen=True, slots=True)
class Entry:
    """One image in a fatbinary. `size` is that of its payload, decompressed."""

    kind: Kind
    arch: int
    target: str
    version: tuple[int, int]
    compression: Compression
    size: int
    source_name: str  # empty unless the file was built for debugging; control characters are escaped
    options: str  # the flags meant for ptxas; `--compile-only` marks a member of an -rdc link
    _stored: _Stored = field(repr=False)
    _offset: int = field(repr=False)

    @property
    def unpacked_size(self) -> int:
        """The bytes that `payload` has to unpack: more than `size` for a member of a group."""
        return self._stored.size

    def payload(self) -> bytes:
        """The image, decompressed. PTX comes without the NULs that end it."""
        data = self._stored.unpack()[self._offset : self._offset + self.size]
        return data.partition(b"\0")[0] if self.kind == "ptx" else data


@dataclass(frozen=True, slots=True)
class Fatbin:
    offset: int  # in the data that it was read from
    data: bytes = field(repr=False)
    entries: tuple[Entry, ...]


def read_fatbins(data: Buffer) -> list[Fatbin]:
    """The fatbinaries that lie back to back in `data`. Zeros may pad them."""
    fatbins: list[Fatbin] = []
    position = 0
    while start := _NOT_ZERO.search(data, position):
        fatbins.append(_read_fatbin(data, start.start()))
        position = fatbins[-1].offset + len(fatbins[-1].data)
    return fatbins


def find_fatbins(data: Buffer) -> list[Fatbin]:
    """The fatbinaries anywhere in `data`. What only starts like one is passed over."""
    fatbins = []
    position = false_starts = 0
    while start := _SIGNATURE.search(data, position):
        try:
            fatbins.append(_read_fatbin(data, start.start()))
            position = start.start() + len(fatbins[-1].data)
        except BadImage:
            position = start.end()
            false_starts += 1
        if false_starts > MAX_FALSE_STARTS:
            raise BadImage(f"there are more damaged fatbinaries than the limit of {MAX_FALSE_STARTS}")
    return fatbins


def without_machine_code(data: bytes) -> bytes | None:
    """A sound fatbinary less its cubins, if it has both those and PTX. The driver cuts it the same way."""
    _, version, header_size, size = _HEADER.unpack_from(data)
    kinds, kept, rest = set(), [], memoryview(data)[header_size : header_size + size]
    while rest:
        header = _entry_header(rest)
        length = header.payload_offset + header.padded_size
        kinds.add(kind := _KINDS.get(header.kind))
        kept += [] if kind == "cubin" else [rest[:length]]
        rest = rest[length:]
    body = b"".join(kept)
    return _HEADER.pack(MAGIC, version, _HEADER.size, len(body)) + body if kinds >= {"ptx", "cubin"} else None


def _damaged(reason: str) -> BadImage:
    return BadImage(f"the fatbinary is damaged: {reason}")


def _require(present: int, needed: int, what: str) -> None:
    if present < needed:
        raise BadImage(
            f"the fatbinary is truncated or damaged: {what} needs {needed} bytes and has {present}"
        )


def _part(data: memoryview, offset: int, size: int, what: str) -> memoryview:
    _require(len(data[offset:]), size, what)
    return data[offset : offset + size]


def _read_fatbin(data: Buffer, start: int) -> Fatbin:
    """The result holds a copy of its own bytes only, so a mapped file can be closed afterwards."""
    header = bytes(data[start : start + _HEADER.size])
    if not MAGIC.startswith(header[: len(MAGIC)]):
        raise BadImage(f"there is no fatbinary at byte {start}: the magic number is wrong")
    _require(len(header), _HEADER.size, "its header")
    _, version, header_size, size = _HEADER.unpack(header)
    if version != 1 or header_size < _HEADER.size:
        raise _damaged(f"it claims version {version} and a header of {header_size} bytes")
    _require(len(data) - start, header_size + size, "it")
    own = bytes(data[start : start + header_size + size])
    entries = tuple(islice(_entries(memoryview(own)[header_size:]), MAX_ENTRIES + 1))
    if len(entries) > MAX_ENTRIES:
        raise BadImage(f"a fatbinary has more entries than the limit of {MAX_ENTRIES}")
    return Fatbin(start, own, entries)


def _entry_header(data: memoryview) -> _EntryHeader:
    return _EntryHeader(*_ENTRY_HEADER.unpack(_part(data, 0, _ENTRY_HEADER.size, "an entry's header")))


def _entries(rest: memoryview) -> Iterator[Entry]:
    while rest:
        header = _entry_header(rest)
        if header.payload_offset < _ENTRY_HEADER.size:
            raise _damaged(f"an entry claims a header of {header.payload_offset} bytes")
        stored = _stored(header, _part(rest, header.payload_offset, header.padded_size, "an entry"))
        whole_header = rest[: header.payload_offset]
        if header.kind == _GROUP_KIND:
            yield from _members(whole_header[header.options_offset :], stored)
        else:
            yield _entry(header, whole_header, stored, 0, stored.size)
        rest = rest[header.payload_offset + header.padded_size :]


def _stored(header: _EntryHeader, payload: memoryview) -> _Stored:
    for flag, compression in _COMPRESSION_FLAGS.items():
        if header.flags & flag:
            data = _part(payload, 0, header.compressed_size, "an entry's compressed data")
            return _Stored(data, compression, header.decompressed_size)
    return _Stored(payload, "none", len(payload))


def _members(table: memoryview, stored: _Stored) -> Iterator[Entry]:
    """The entries of a group, which share one payload."""
    count, size = _TWO_WORDS.unpack(_part(table, 0, _TWO_WORDS.size, "a group's table"))
    if not count:
        raise _damaged("a group is empty")
    rest = table[_TWO_WORDS.size :][:size]
    for _ in range(count):
        header = _entry_header(rest)
        if header.payload_offset + header.padded_size > stored.size:
            raise _damaged("a member lies outside its group")
        yield _entry(header, rest, stored, header.payload_offset, header.padded_size)
        rest = rest[_member_header_size(header, rest) :]


def _member_header_size(header: _EntryHeader, data: memoryview) -> int:
    """It is not stored: the header ends after its last string."""
    strings = ((header.name_offset, header.name_length), _options_span(header, data))
    end = max(_ENTRY_HEADER.size, *(offset + length + 1 for offset, length in strings))
    return end + -end % _ALIGNMENT


def _options_span(header: _EntryHeader, data: memoryview) -> tuple[int, int]:
    if not header.options_offset:
        return 0, 0
    return _TWO_WORDS.unpack(_part(data, header.options_offset, _TWO_WORDS.size, "an options record"))


def _string(data: memoryview, offset: int, length: int) -> str:
    text = bytes(_part(data, offset, length, "a string in an entry")[:_LONGEST_STRING])
    return printable(text.partition(b"\0")[0].decode(errors="replace"))


def _entry(header: _EntryHeader, data: memoryview, stored: _Stored, offset: int, size: int) -> Entry:
    suffix = next((letter for flag, letter in _TARGET_SUFFIX_FLAGS.items() if header.flags & flag), "")
    return Entry(
        kind=_KINDS.get(header.kind, "other"),
        arch=header.arch,
        target=f"sm_{header.arch}{suffix}",
        version=(header.major_version, header.minor_version),
        compression=stored.compression,
        size=size,
        source_name=_string(data, header.name_offset, header.name_length),
        options=_string(data, *_options_span(header, data)).strip(),
        _stored=stored,
        _offset=offset,
    )
