"""Chooses the part of a block's shared memory that the LDS holds, when it cannot hold all of it."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from redwarp.ir.code import Op, leaves
from redwarp.ir.kinds import CALL, plain_space
from redwarp.ptx.tree import Address, Symbol
from redwarp.recompile.abi import MAX_SHARED_BYTES
from redwarp.recompile.analysis.ranges import LARGEST, Ranges, Span, plus
from redwarp.recompile.analysis.waves import max_threads
from redwarp.recompile.program import Program, callee_of

# Each of their accesses makes its own pointer, and is aligned to its size.
SINGLE_ACCESSES = ("ld", "st", "cp.async", "ldmatrix", "stmatrix", "matrix.fetch")
GRANULE, LAPS_OF_A_LOOP = 256, 8


class Window(NamedTuple):
    start: int
    size: int
    place: int  # in the LDS
    ranges: Ranges

    def holds(self, span: Span | None) -> bool:
        return bool(
            span and is_offset(span) and self.start <= max(span.low, 0) <= span.high < self.start + self.size
        )

    def misses(self, span: Span | None) -> bool:
        return bool(
            span and is_offset(span) and (span.high < self.start or span.low >= self.start + self.size)
        )


def is_offset(span: Span) -> bool:
    """Then a valid address has not wrapped."""
    return not span.windows and span.low > -LARGEST and span.high < LARGEST


def can_split(program: Program) -> bool:
    """Whether every access to shared memory can choose between the LDS and the arena."""

    def spaces_of(op: Op) -> set[str]:
        return {plain_space(slot.type) for slot in op.kind.slots if slot.shape == "address"}

    def reads_generic(op: Op) -> bool:
        is_external = op.kind is CALL and callee_of(op) not in program.functions
        return is_external or ("generic" in spaces_of(op) and op.operation not in ("ldmatrix", "stmatrix"))

    ops = list(program.ops())
    has_generic_addresses = program.module.lifted or any(
        op.kind.form.opcode == "cvta" and "shared" in op.kind.spelling for op in ops
    )
    others = [op for op in ops if op.operation not in SINGLE_ACCESSES and spaces_of(op)]
    names = {leaf.name for op in others for leaf in leaves(op.sources) if isinstance(leaf, Symbol)}
    if any("shared" in spaces_of(op) for op in others) or not names.isdisjoint(program.shared_variables):
        return False
    return not (has_generic_addresses and any(map(reads_generic, ops)))


def accesses(program: Program, ranges: Ranges) -> Iterator[tuple[Span, int]]:
    """Those whose span is known, each with a guess at how often it runs."""
    loops = program.kernel.graph.loops.values()
    for block in program.kernel.blocks:
        laps = LAPS_OF_A_LOOP ** sum(block in loop for loop in loops)
        for op in block.ops:
            for slot, address in zip(op.kind.slots, op.operands, strict=False):
                if not isinstance(address, Address) or plain_space(slot.type) != "shared":
                    continue
                if address.base and (span := ranges.of(address.base)):
                    yield plus(span, Span(address.offset, address.offset)), laps


def choose_window(program: Program, offsets: Mapping[str, int]) -> Window | None:
    """The one that is sure to hold the most accesses."""
    if not can_split(program):
        return None
    ranges = Ranges(program.block or (max_threads(program),), bool(program.block), offsets)
    place = -(-program.barrier_bytes // GRANULE) * GRANULE
    size, weights = program.target.lds_bytes - place, Counter[Span]()
    for span, laps in accesses(program, ranges):
        weights[span] += laps
    ends = {(span.high // GRANULE + 1) * GRANULE for span in weights if size <= span.high < MAX_SHARED_BYTES}
    windows = [Window(end - size, size, place, ranges) for end in (size, *sorted(ends))]
    return max(windows, key=lambda window: sum(weights[span] for span in weights if window.holds(span)))
