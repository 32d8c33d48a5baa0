"""What a cubin says about its code: symbols, relocations, and the attributes of each function."""

import struct
from collections import defaultdict
from collections.abc import Iterator
from enum import IntEnum
from typing import Any, NamedTuple

from redwarp.errors import NoTranslatableCode
from redwarp.ptx.cubin import Cubin, Names, Section, damaged

LIFTABLE = (75, 80, 86, 89)
CODE_PREFIX = ".text."

_SYMBOL = struct.Struct("<IBBHQQ")
_RELOCATIONS: dict[str | int, struct.Struct] = {
    "SHT_REL": struct.Struct("<QII"),
    "SHT_RELA": struct.Struct("<QIIq"),
}
_ATTRIBUTE = struct.Struct("<BBH")
_WITH_CONTENT = 4  # the other formats hold their value in place of the size
_FUNCTION, _SECTION = 2, 3
_KERNEL, _MANAGED = 0x10, 0x04


class Attribute(IntEnum):
    MAX_THREADS = 0x05
    PARAMETER_BANK = 0x0A
    REQUIRED_THREADS = 0x10
    FRAME_SIZE = 0x11
    STACK_SIZE = 0x12
    PARAMETER = 0x17
    BRANCH_TARGETS = 0x34
    LARGE_PARAMETER = 0x45


class Symbol(NamedTuple):
    name: str
    type: int
    flags: int
    section: int  # 0 when it is not defined
    offset: int
    size: int

    @property
    def is_function(self) -> bool:
        return self.type == _FUNCTION

    @property
    def is_variable(self) -> bool:
        return self.type not in (_FUNCTION, _SECTION) and self.size > 0

    @property
    def is_kernel(self) -> bool:
        return self.is_function and bool(self.flags & _KERNEL and self.section)

    @property
    def is_managed(self) -> bool:
        return bool(self.flags & _MANAGED)


class Relocation(NamedTuple):
    type: int
    symbol: Symbol
    addend: int | None  # None when it is in the place itself


def require_liftable(arch: int) -> None:
    if arch not in LIFTABLE:
        raise not_liftable([f"machine code for sm_{arch}"])


def not_liftable(contents: list[str]) -> NoTranslatableCode:
    targets = ", ".join(f"sm_{arch}" for arch in LIFTABLE)
    return NoTranslatableCode(
        f"the image holds no PTX, only {', '.join(contents)}; machine code can be lifted from {targets}"
    )


def unpacked(layout: str, data: bytes | bytearray, offset: int = 0) -> tuple[int, ...]:
    try:
        return struct.unpack_from(layout, data, offset)
    except struct.error:
        raise damaged("a record is too short") from None


class Contents:
    def __init__(self, cubin: Cubin) -> None:
        self.cubin = cubin
        self.numbers = {section.name: number for number, section in enumerate(cubin.sections)}
        names = Names(self.content(".strtab"))
        self.symbols = [
            Symbol(names.at(name), info & 15, flags, section, offset, size)
            for name, info, flags, section, offset, size in _records(_SYMBOL, self.content(".symtab"))
        ]
        if any(
            symbol.section >= len(cubin.sections)
            for symbol in self.symbols
            if symbol.size or symbol.is_function
        ):
            raise damaged("a symbol lies in no section")
        self.functions = [symbol for symbol in self.symbols if symbol.is_function and symbol.section]
        self._relocation_tables: dict[int, list[Section]] = defaultdict(list)
        for section in cubin.sections:
            if section.type in _RELOCATIONS:
                self._relocation_tables[section.info].append(section)

    def section(self, name: str) -> Section | None:
        return self.cubin.sections[self.numbers[name]] if name in self.numbers else None

    def content(self, name: str) -> bytes:
        section = self.section(name)
        return self.cubin.content(section) if section else b""

    def symbol(self, number: int) -> Symbol:
        if number >= len(self.symbols):
            raise damaged("it refers to a symbol that it lacks")
        return self.symbols[number]

    def relocations(self, section: int) -> dict[int, Relocation]:
        """By the offset that each applies to."""
        return {
            offset: Relocation(kind, self.symbol(symbol), addend[0] if addend else None)
            for table in self._relocation_tables.get(section, ())
            for offset, kind, symbol, *addend in _records(_RELOCATIONS[table.type], self.cubin.content(table))
        }

    def attributes(self, section: str) -> dict[int, list[bytes]]:
        data, position = self.content(section), 0
        found = defaultdict(list)
        while position < len(data):
            form, attribute, size = unpacked(_ATTRIBUTE.format, data, position)
            position += _ATTRIBUTE.size
            if form == _WITH_CONTENT:
                found[attribute].append(data[position : position + size])
                position += size
        return found


def _records(layout: struct.Struct, data: bytes) -> Iterator[tuple[Any, ...]]:
    if len(data) % layout.size:
        raise damaged("a table ends within a record")
    return layout.iter_unpack(data)
