"""Finds the fatbinaries in a host ELF file, and the part that each plays."""

import re
import struct
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import lief

from redwarp.errors import BadImage
from redwarp.ptx.fatbin import Fatbin, read_fatbins

PLAIN_SECTION = ".nv_fatbin"
RELOCATABLE_SECTION = "__nv_relfatbin"
# What the CUDA runtime is handed at start-up: a magic number, a version and a pointer to the fatbinary.
WRAPPER = re.compile(rb"\xb1\x43\x62\x46([\x01\x02])\0\0\0")
DEVICE_LINK_WRAPPER = b"\x02"
WRAPPER_POINTER_OFFSET = 8
FATBIN_HEADER = struct.Struct("<8xQ")
POINTER_BYTES = 8
MAX_CONSTRUCTORS = 1 << 14


class Wrapper(NamedTuple):
    address: int
    fatbin_offset: int
    is_device_link: bool
    # There the same bytes may be instructions, so it counts only if it is seen to be registered.
    among_code: bool


def parse(source: bytes) -> lief.ELF.Binary:
    lief.logging.disable()
    config = lief.ELF.ParserConfig()
    config.parse_notes = config.parse_overlay = False
    config.parse_symbol_versions = config.parse_symtab_symbols = False
    binary = lief.ELF.parse(source, config)
    if binary is None:
        raise _damaged("its headers cannot be read")
    return binary


class HostElf:
    def __init__(self, data: bytes) -> None:
        binary = parse(data)
        self.data = data
        self._binary = binary
        self._segments = [part for part in binary.segments if part.type == lief.ELF.Segment.TYPE.LOAD]
        if not self._segments and not binary.sections:
            raise _damaged("it has neither segments nor sections")
        for segment in self._segments:
            self._require(segment.file_offset + segment.physical_size)

    @property
    def kind(self) -> str:
        if not self._segments:
            return "object file"
        is_library = (
            self._binary.header.file_type == lief.ELF.Header.FILE_TYPE.DYN and not self._binary.is_pie
        )
        return "shared library" if is_library else "executable"

    @property
    def soname(self) -> str:
        entry = self._binary.get(lief.ELF.DynamicEntry.TAG.SONAME)
        return _as_text(entry.name) if isinstance(entry, lief.ELF.DynamicSharedObject) else ""

    @property
    def libraries(self) -> list[str]:
        return [_as_text(name) for name in self._binary.libraries]

    def fatbins_in(self, section_name: str) -> list[Fatbin]:
        """Raises BadImage when the section holds anything but sound fatbinaries."""
        return [
            fatbin
            for section in self._binary.sections
            if section.name == section_name and section.type != lief.ELF.Section.TYPE.NOBITS
            for fatbin in read_fatbins(self._bytes_at(section.offset, section.size))
        ]

    @property
    def has_sections(self) -> bool:
        return len(self._binary.sections) > 1

    def dynamic_symbols(self) -> tuple[set[str], set[str]]:
        """Those that it cannot do without, and those that it defines."""
        imports, exports = set(), set()
        for symbol in self._binary.dynamic_symbols:
            if symbol.shndx:
                exports.add(_as_text(symbol.name))
            elif symbol.binding != lief.ELF.Symbol.BINDING.WEAK:
                imports.add(_as_text(symbol.name))
        return imports, exports

    def wrappers(self) -> Iterator[Wrapper]:
        """What looks like one, and points into the file. This needs no section headers."""
        for segment in self._segments:
            start = segment.file_offset
            for found in WRAPPER.finditer(self.data, start, start + segment.physical_size):
                address = segment.virtual_address + found.start() - start
                offset = self._offset_of(self.pointer_at(address + WRAPPER_POINTER_OFFSET))
                if offset and address % POINTER_BYTES == 0:
                    among_code = segment.has(lief.ELF.Segment.FLAGS.X)
                    yield Wrapper(address, offset, found[1] == DEVICE_LINK_WRAPPER, among_code)

    def constructors(self) -> list[int]:
        tags = lief.ELF.DynamicEntry.TAG
        start, size = (self._binary.get(tag) for tag in (tags.INIT_ARRAY, tags.INIT_ARRAYSZ))
        if start is None or size is None:
            return []
        slots = range(start.value, start.value + size.value, POINTER_BYTES)[:MAX_CONSTRUCTORS]
        return list(dict.fromkeys(filter(None, map(self.pointer_at, slots))))

    def read(self, address: int, size: int) -> bytes:
        offset = self._offset_of(address)
        return b"" if offset is None else self.data[offset : offset + size]

    def pointer_at(self, address: int) -> int:
        if address in self._relocated:
            return self._relocated[address]
        return int.from_bytes(self.read(address, POINTER_BYTES), "little")

    @cached_property
    def _relocated(self) -> dict[int, int]:
        """The pointers that the loader fills in, as if the file were loaded at address 0."""
        return {
            relocation.address: relocation.addend + (relocation.symbol.value if relocation.symbol else 0)
            for relocation in (*self._binary.dynamic_relocations, *self._binary.pltgot_relocations)
            if relocation.is_rela
        }

    @cached_property
    def _extents(self) -> list[tuple[int, int, int]]:
        return [(part.virtual_address, part.physical_size, part.file_offset) for part in self._segments]

    def _offset_of(self, address: int) -> int | None:
        for start, size, offset in self._extents:
            if 0 <= address - start < size:
                return offset + address - start
        return None

    def fatbin_at(self, offset: int) -> Fatbin:
        """Raises BadImage for one that a plain search would pass over."""
        [size] = FATBIN_HEADER.unpack(self._bytes_at(offset, FATBIN_HEADER.size))
        return read_fatbins(self.data[offset : offset + FATBIN_HEADER.size + size])[0]

    def _bytes_at(self, offset: int, size: int) -> bytes:
        self._require(offset + size)
        return self.data[offset : offset + size]

    def _require(self, length: int) -> None:
        if length > len(self.data):
            raise _damaged(f"it has {len(self.data)} bytes and needs {length}")


def _damaged(reason: str) -> BadImage:
    return BadImage(f"the ELF file is truncated or damaged: {reason}")


def _as_text(name: str | bytes) -> str:
    return name if isinstance(name, str) else name.decode(errors="backslashreplace")
