"""Tells which shared addresses differ by a constant, so that lanes need exchange only one of them."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable, Mapping
from typing import NamedTuple

from redwarp.ptx.tree import TYPE_BITS, Integer, Operand, Register, Special, Symbol
from redwarp.recompile.analysis.flow import Block
from redwarp.recompile.passes.matrix.loops import Flow
from redwarp.recompile.passes.matrix.ops import Access
from redwarp.recompile.program import Op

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


class Values:
    """Where registers get their values. `parameters` are written by the caller."""

    def __init__(self, flow: Flow, access: Access, parameters: set[str]) -> None:
        self.flow, self.parameters = flow, parameters
        self.writes: dict[str, dict[Block, list[int]]] = defaultdict(lambda: defaultdict(list))
        for block in flow.blocks:
            for index, op in enumerate(block.ops):
                for name in op.writes:
                    self.writes[name][block].append(index)
        self.sums: dict[tuple[Op, bool], Sum | None] = {}

    def writers(self, register: Register) -> Mapping[Block, list[int]]:
        return self.writes[register.name]

    def last_write(self, operand: Operand, block: Block, index: int) -> int | None:
        """The latest write to a register before this place, in its block."""
        places = self.writers(operand).get(block, ()) if isinstance(operand, Register) else ()
        earlier = bisect_left(places, index)
        return places[earlier - 1] if earlier else None

    def only_write(self, register: Register, block: Block, index: int) -> tuple[Block, int] | None:
        """A register's one write, if every path to this place passes it."""
        places = [(where, at) for where, indices in self.writers(register).items() for at in indices[:2]]
        if len(places) != 1 or register.name in self.parameters:
            return None
        where, at = places[0]
        return places[0] if (at < index if where is block else self.flow.dominates(where, block)) else None

    def of(self, operand: Operand, block: Block, index: int, steps: int = 0, far: bool = False) -> Sum | None:
        """An operand's value at a place. From `far`, in another block, only single writes are known."""
        match operand:
            case Integer(number):
                return Sum(frozenset(), number)
            case Symbol(name, offset):
                return Sum(unknown(name).terms, offset)
            case Special(name) if name.startswith(("%tid", "%laneid")):
                return unknown(name)
            case Register() if TYPE_BITS[operand.type] >= 32:
                local = None if far else self.last_write(operand, block, index)
                write = self.only_write(operand, block, index) if local is None else (block, local)
                if write is None:
                    return None if far else unknown((operand.name, block))
                op = write[0].ops[write[1]]
                return self.result(op, *write, steps + 1, local is None) or unknown((operand.name, op))
        return None

    def result(self, op: Op, block: Block, index: int, steps: int, far: bool) -> Sum | None:
        opcode, *modifiers = op.kind.spelling.split(".")
        is_linear = opcode in ("mov", "cvt", "cvta", "add", "sub", "shl", "mul", "mad")
        if not is_linear or op.guard or steps > MOST_STEPS or not PLAIN_MODIFIERS.issuperset(modifiers):
            return None
        if (op, far) not in self.sums:
            sources = [self.of(source, block, index, steps, far) for source in op.sources]
            known = [source for source in sources if source]
            is_whole = isinstance(op.operands[0], Register) and len(known) == len(sources)
            self.sums[op, far] = combine(opcode, *known) if is_whole else None
        return self.sums[op, far]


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
