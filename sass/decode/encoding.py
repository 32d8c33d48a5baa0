"""The notation of the opcode table, and what it says about each of an instruction's 128 bits.

A row is a name, an opcode and a list of fields: `alu("IMNMX", 0x017, "d a b min=!P87 signed@73")`.

    d              the destination register       a b c      sources, placed by the form in bits 9 to 11
    a-|h           may be negated, made absolute, or have its halves selected
    x=R24 x=U32    a register, a uniform one      p=P81      a predicate; `!P87` has a negation bit after it
    x=K x=I        a constant, an immediate       @72:4=15   bits that must hold this value
    X@74           a flag                         n@40:24    a number; `:-24` is signed
    op@76=A|?|C    a choice, where `?` marks a value whose meaning is not known
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

# The four register files share one numbering. The last of each reads as zero, or as true.
R, UR, P, UP, REGISTERS = 0, 256, 320, 328, 336
RZ, URZ, PT, UPT = UR - 1, P - 1, UP - 1, REGISTERS - 1

UNIFORM_BIT = 91
KEY_BITS = 0xFFF | 1 << UNIFORM_BIT
_PLACED = re.compile(r"(\w+)=(!?)(R|UP|U|P|K|I)(\d*)")
_BITS = re.compile(r"(\w*)@(\d+)(?::(-?)(\d+))?(?:=(.*))?")
_FILES = {"R": (R, 8), "U": (UR, 6), "P": (P, 3), "UP": (UP, 3)}
_AS_UNIFORM = {"R": "U", "P": "UP"}
# For each form, what bits 32 to 63 hold, and which source that is.
_FORMS = {1: "Rb", 2: "Ic", 3: "Kc", 4: "Ib", 5: "Kb", 6: "Ub", 7: "Uc"}


class Operand(NamedTuple):
    kind: str  # "register", "immediate" or "constant"
    number: int  # the register, the immediate's bits, or the offset in the bank
    bank: int = 0
    negated: bool = False
    absolute: bool = False
    halves: int = 0


class Field(NamedTuple):
    name: str
    mask: int
    read: Callable[[int], Operand | int | str | None]  # None for bits that have no known meaning


@dataclass(frozen=True)
class Layout:
    name: str
    is_uniform: bool
    fields: tuple[Field, ...]
    mask: int


Row = tuple[int, Layout]


def ones(position: int, width: int) -> int:
    return (1 << width) - 1 << position


def signed(value: int, width: int) -> int:
    return value - (value >> width - 1 << width)


def _operand(name: str, kind: str, at: int, negate: int = 0, absolute: int = 0, halves: int = 0) -> Field:
    """The last three are the positions of those modifiers, or 0."""
    if kind == "I":
        return Field(name, ones(32, 32), lambda word: Operand("immediate", word >> 32 & 0xFFFFFFFF))
    first, width = _FILES.get(kind, (0, 21))
    at = 38 if kind == "K" else at
    negate_mask, absolute_mask = negate and 1 << negate, absolute and 1 << absolute
    halves_mask = halves and 3 << halves

    def read(word: int) -> Operand:
        number = word >> at & (1 << width) - 1
        modifiers = bool(word & negate_mask), bool(word & absolute_mask), (word & halves_mask) >> halves
        if kind == "K":
            return Operand("constant", number & 0xFFFF, number >> 16, *modifiers)
        return Operand("register", first + number, 0, *modifiers)

    return Field(name, ones(at, width) | negate_mask | absolute_mask | halves_mask, read)


def _field(text: str, uniform: bool) -> Field:
    if placed := _PLACED.fullmatch("d=R16" if text == "d" else text):
        name, negatable, kind, at = placed[1], placed[2], placed[3], int(placed[4] or 0)
        return _operand(
            name, _AS_UNIFORM.get(kind, kind) if uniform else kind, at, at + 3 if negatable else 0
        )
    parts = _BITS.fullmatch(text)
    assert parts, f"bad field in the opcode table: {text}"
    name, at, is_signed, width = parts[1], int(parts[2]), parts[3], int(parts[4] or 1)
    if not name:
        wanted, fixed = int(parts[5], 0) << at, ones(at, width)
        return Field("", fixed, lambda word: 0 if word & fixed == wanted else None)
    if parts[5] is not None:
        choices = {index: choice for index, choice in enumerate(parts[5].split("|")) if choice != "?"}
        mask = ones(at, parts[5].count("|").bit_length())
        return Field(name, mask, lambda word: choices.get((word & mask) >> at))
    mask = ones(at, width)
    if is_signed:
        return Field(name, mask, lambda word: signed((word & mask) >> at, width))
    return Field(name, mask, lambda word: (word & mask) >> at)


def _source(text: str, kind: str, at: int) -> Field:
    places = {24: (72, 73, 74), 32: (63, 62, 60), 64: (84, 83, 81) if "h" in text else (75, 74, 0)}[at]
    return _operand(
        text[0], kind, at, *(place * (sign in text) for sign, place in zip("-|h", places, strict=True))
    )


def _row(name: str, key: int, uniform: bool, fields: list[Field]) -> Row:
    fields = [_field("guard=!P12", uniform), *fields]
    mask = KEY_BITS
    for field in fields:
        assert not mask & field.mask, f"the field {field.name} of {name} overlaps another"
        mask |= field.mask
    return key, Layout(name, uniform, tuple(fields), mask)


def op(
    name: str, opcode: int, fields: str = "", *, bit91: bool = False, uniform: bool = False
) -> Iterator[Row]:
    """An instruction with one form, and a 12-bit opcode."""
    yield _row(
        name, opcode | bit91 << UNIFORM_BIT, uniform, [_field(text, uniform) for text in fields.split()]
    )


def alu(name: str, opcode: int, fields: str, *, twin: int = 0, second_only: bool = False) -> Iterator[Row]:
    """An instruction in all its forms. `twin` is the opcode that does the same on uniform registers.

    With `second_only`, the third source is always a register.
    """
    texts = fields.split()
    sources = {text[0]: text for text in texts if re.fullmatch(r"[abc][-|h]*", text)}
    for uniform in (False, True) if twin else (False,):
        register = "U" if uniform else "R"
        for form, holds in _FORMS.items():
            kind, is_third = holds[0], holds[1] == "c"
            if (second_only and is_third) or (uniform and kind in "KU"):
                continue
            wide, narrow = "cb" if "c" in sources and is_third else "bc"
            places = {
                "a": (register, 24),
                wide: (register if kind == "R" else kind, 32),
                narrow: (register, 64),
            }
            if wide in sources or form == 1:
                parsed = [
                    _source(text, *places[text[0]]) if text in sources.values() else _field(text, uniform)
                    for text in texts
                ]
                key = (twin if uniform else opcode) | form << 9 | (uniform or kind == "U") << UNIFORM_BIT
                yield _row(name, key, uniform, parsed)
