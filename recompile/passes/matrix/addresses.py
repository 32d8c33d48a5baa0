"""Tells which shared addresses differ by a constant, so that lanes need exchange only one of them."""

from collections.abc import Hashable
from typing import NamedTuple

from redwarp.ir.code import Op, Value
from redwarp.ptx.tree import TYPE_BITS, Integer, Operand, Special, Symbol

MOST_STEPS = 12
WORD = (1 << 32) - 1
WIDE_INTEGERS = ("b32", "u32", "s32", "b64", "u64", "s64")
PLAIN_MODIFIERS = {*WIDE_INTEGERS, "lo", "wide", "shared"}


class Sum(NamedTuple):
    """Unknown values, each times a factor, and a constant. Only the low 32 bits count."""

    terms: frozenset[tuple[Hashable, int]]
    constant: int

    def times(self, factor: int) -> "Sum":
        return Sum(
            frozenset((term, count * factor & WORD) for term, count in self.terms), self.constant * factor
        )

    def plus(self, other: "Sum") -> "Sum":
        counts = dict(self.terms)
        for term, count in other.terms:
            counts[term] = counts.get(term, 0) + count & WORD
        return Sum(frozenset(counts.items()), self.constant + other.constant)


def as_signed(number: int) -> int:
    return (number + (1 << 31) & WORD) - (1 << 31)


def unknown(identity: Hashable) -> Sum:
    return Sum(frozenset({(identity, 1)}), 0)


class Sums:
    def __init__(self) -> None:
        self.known: dict[Operand, Sum] = {}

    def of(self, operand: Operand, steps: int = 0) -> Sum | None:
        match operand:
            case Integer(number):
                return Sum(frozenset(), number)
            case Symbol(name, offset):
                return Sum(unknown(name).terms, offset)
            case Special(name) if name.startswith(("%tid", "%laneid")):
                return unknown(name)
            case Value() if TYPE_BITS[operand.type] >= 32:
                if operand not in self.known:
                    self.known[operand] = self.result(operand.op, steps + 1) or unknown(operand)
                return self.known[operand]
        return None

    def result(self, op: Op, steps: int) -> Sum | None:
        opcode, *modifiers = op.kind.spelling.split(".")
        is_linear = opcode in ("mov", "cvt", "cvta", "add", "sub", "shl", "mul", "mad")
        if not is_linear or op.guard or steps > MOST_STEPS or not PLAIN_MODIFIERS.issuperset(modifiers):
            return None
        known = [found for source in op.sources if (found := self.of(source, steps))]
        return (
            combine(opcode, *known)
            if isinstance(op.operands[0], Value) and len(known) == len(op.sources)
            else None
        )


def combine(opcode: str, a: Sum, b: Sum | None = None, c: Sum | None = None) -> Sum | None:
    if b is None:
        return a.plus(unknown(" shared window")) if opcode == "cvta" else a
    if opcode in ("add", "sub"):
        return a.plus(b.times(1 if opcode == "add" else -1))
    if opcode == "shl":
        return a.times(1 << b.constant) if not b.terms and 0 <= b.constant < 32 else None
    if a.terms and b.terms:
        return None
    scaled = a.times(b.constant) if a.terms else b.times(a.constant)
    return scaled.plus(c) if c else scaled
