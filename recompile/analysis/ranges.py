"""Bounds the offsets at which a kernel reaches shared memory, from the shape of its block."""

import math
from collections.abc import Callable, Mapping
from typing import NamedTuple

from redwarp.ir.code import Op, Value, constant, leaves
from redwarp.ptx.tree import TYPE_BITS, Operand, Special, Symbol
from redwarp.recompile.targets import WARP_SIZE

MOST_STEPS = 60
LARGEST = (1 << 31) - 1
PLAIN_MODIFIERS = {"b32", "u32", "s32", "b64", "u64", "s64", "lo", "wide", "shared", "to"}


class Span(NamedTuple):
    """A register holds one of these numbers, wrapped to its size, plus so many starts of shared memory."""

    low: int
    high: int
    windows: int = 0

    @property
    def is_natural(self) -> bool:
        """Then signed and unsigned instructions read the same."""
        return not self.windows and self.low >= 0 and self.high <= LARGEST


def plus(a: Span, b: Span) -> Span:
    return Span(a.low + b.low, a.high + b.high, a.windows + b.windows)


def minus(a: Span, b: Span) -> Span:
    return Span(a.low - b.high, a.high - b.low, a.windows - b.windows)


def times(a: Span, b: Span) -> Span | None:
    corners = [x * y for x in a[:2] for y in b[:2]]
    return None if a.windows or b.windows else Span(min(corners), max(corners))


def either(*spans: Span) -> Span | None:
    lows, highs, windows = zip(*spans, strict=True)
    return Span(min(lows), max(highs), windows[0]) if len(set(windows)) == 1 else None


def all_bits(a: Span, b: Span) -> Span:
    return Span(0, min(a.high + b.high, (1 << max(a.high, b.high).bit_length()) - 1))


# Each takes the spans of its sources, which must be natural numbers.
OF_NATURALS: Mapping[str, Callable[..., Span | None]] = {
    "shr": lambda a, b: Span(a.low >> b.high, a.high >> b.low),
    "div": lambda a, b: Span(a.low // b.high, a.high // b.low) if b.low else None,
    "rem": lambda a, b: Span(0, min(a.high, b.high - 1)) if b.low else None,
    "or": all_bits,
    "xor": all_bits,
    "min": lambda a, b: Span(min(a.low, b.low), min(a.high, b.high)),
    "max": lambda a, b: Span(max(a.low, b.low), max(a.high, b.high)),
}
# These wrap like the numbers themselves.
OF_ANY: Mapping[str, Callable[..., Span | None]] = {
    "mov": either,
    "cvt": either,
    "add": plus,
    "sub": minus,
    "mul": times,
    "mad": lambda a, b, c: (product := times(a, b)) and plus(product, c),
    "shl": lambda a, b: times(a, Span(1 << b.low, 1 << b.high)) if b.is_natural and b.high < 32 else None,
}


class Ranges:
    def __init__(self, bound: tuple[int, ...], is_exact: bool, offsets: Mapping[str, int]) -> None:
        """`bound` is the block's shape, or else a shape with as many threads as the largest block."""
        sizes = bound if is_exact else (math.prod(bound),) * 3
        self.specials = {f"%tid.{axis}": Span(0, size - 1) for axis, size in zip("xyz", sizes, strict=True)}
        self.specials["%laneid"] = Span(0, WARP_SIZE - 1)
        self.offsets = offsets
        self.known: dict[Value, Span | None] = {}

    def of(self, operand: Operand, steps: int = 0) -> Span | None:
        if isinstance(operand, Value):
            if operand not in self.known:
                op = operand.op
                is_known = steps < MOST_STEPS and not op.guard and op.operands[0] is operand
                span = self.result(op, steps + 1) if is_known else None
                # Such bounds tell nothing, and products of them would grow without end.
                self.known[operand] = span if span and max(-span.low, span.high) < 1 << 64 else None
            return self.known[operand]
        if isinstance(operand, Symbol):
            start = self.offsets.get(operand.name)
            return None if start is None else Span(start + operand.offset, start + operand.offset)
        if isinstance(operand, Special):
            return self.specials.get(operand.name)
        number = constant(operand)
        return None if number is None else Span(number, number)

    def result(self, op: Op, steps: int) -> Span | None:
        opcode, *modifiers = op.kind.spelling.split(".")
        if op.operation == "opaque":
            return self.of(op.sources[0], steps)
        if op.operation == "matrix.fetch":
            return self.fetched(op, steps)
        is_known = opcode in (*OF_ANY, *OF_NATURALS, "and", "cvta")
        if (
            not is_known
            or not PLAIN_MODIFIERS.issuperset(modifiers)
            or len(leaves(op.sources)) > len(op.sources)
        ):
            return None
        if opcode == "cvt" and TYPE_BITS[op.writes[0].type] != TYPE_BITS[modifiers[0]]:
            return None
        found = [self.of(source, steps) for source in op.sources]
        if opcode == "and":
            highs = [span.high for span in found if span and span.is_natural]
            return Span(0, min(highs)) if highs else None
        spans = list(filter(None, found))
        if len(spans) < len(found):
            return None
        if opcode == "cvta":
            return plus(spans[0], Span(0, 0, -1 if "to" in modifiers else 1))
        if opcode in OF_NATURALS:
            return OF_NATURALS[opcode](*spans) if all(span.is_natural for span in spans) else None
        widens = "wide" in modifiers or (
            opcode == "cvt" and TYPE_BITS[modifiers[0]] > TYPE_BITS[modifiers[1]]
        )
        least = -LARGEST if modifiers[-1][0] == "s" else 0
        if widens and any(span.windows or span.low < least or span.high > LARGEST for span in spans[:2]):
            return None
        return OF_ANY[opcode](*spans)

    def fetched(self, op: Op, steps: int) -> Span | None:
        sources, choices, _, offsets = (leaves((operand,)) for operand in op.sources)
        windows = -int(op.kind.fields["space"] == "generic")
        spans = []
        for choice, offset in set(zip(map(constant, choices), map(constant, offsets), strict=True)):
            if not (span := self.of(sources[choice or 0], steps)):
                return None
            spans.append(plus(span, Span(offset or 0, offset or 0, windows)))
        return either(*spans)
