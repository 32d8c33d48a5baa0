"""Turns 16 bytes into an instruction, or says that it cannot account for every bit of them."""

import functools
from collections.abc import Mapping
from typing import NamedTuple

from redwarp.sass.decode.encoding import KEY_BITS, PT, UPT, Operand, ones
from redwarp.sass.decode.opcodes import GENERATIONS, layouts

INSTRUCTION_BYTES = 16
TURING = 75
# Stall counts, scoreboards and reuse flags: they time an instruction, and do not change what it computes.
_SCHEDULING = ones(105, 21)


class Unliftable(Exception):
    """An instruction has no known meaning, or no exact translation. The lifter adds the place."""


class Decoded(NamedTuple):
    name: str
    is_uniform: bool
    operands: Mapping[str, Operand]
    numbers: Mapping[str, int]
    choices: Mapping[str, str]

    @property
    def is_guarded(self) -> bool:
        return not _is_true(self.operands["guard"])

    @property
    def is_control(self) -> bool:
        """Such an instruction may have a second guard, `if`."""
        return self.name in ("BRA", "CALL.REL", "RET", "EXIT")

    @property
    def is_conditional(self) -> bool:
        second = self.operands.get("if")
        return self.is_guarded or (self.is_control and second is not None and not _is_true(second))


def _is_true(predicate: Operand) -> bool:
    return predicate.number in (PT, UPT) and not predicate.negated


def decode(data: bytes, arch: int) -> Decoded:
    if len(data) != INSTRUCTION_BYTES:
        raise Unliftable("the code ends here")
    return _decode(int.from_bytes(data, "little") & ~_SCHEDULING, arch)


@functools.lru_cache(maxsize=1 << 16)
def _decode(word: int, arch: int) -> Decoded:
    layout = layouts(GENERATIONS[arch]).get(word & KEY_BITS)
    if layout is None:
        raise Unliftable(f"the opcode {word & 0xFFF:#05x} is not known")
    unexplained = word & ~layout.mask
    operands, numbers, choices = {}, {}, {}
    for name, mask, read in layout.fields:
        value = read(word)
        if value is None:
            unexplained |= mask
        elif isinstance(value, Operand):
            operands[name] = value
        elif isinstance(value, str):
            choices[name] = value
        elif name:
            numbers[name] = value
    if unexplained:
        bits = ", ".join(str(bit) for bit in range(128) if unexplained >> bit & 1)
        raise Unliftable(f"this {layout.name} has bits whose meaning is not known ({bits})")
    return Decoded(layout.name, layout.is_uniform, operands, numbers, choices)
