"""Moves values between lanes in a pattern that is known beforehand.

A general shuffle computes an address and goes through the LDS. Most programs name constant patterns, which
DPP and `permlanex16` do in the ALU, and `ds_swizzle` without an address. As with a general shuffle, a lane
that reads an inactive one gets 0.
"""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from redwarp.recompile.emit.builder import Value
from redwarp.recompile.emit.frame import Frame
from redwarp.recompile.targets import WARP_SIZE, Has

ROW = 16
ALL_ROWS = ALL_BANKS = 0xF
UPPER_ROWS = 0xA  # of each warp
OWN_LANE, ROW_SHIFT_RIGHT, END_OF_ROW_BEFORE = 0xE4, 0x110, 0x142
# For each lane of a warp, the lane that it reads, or None if its result does not matter.
Pattern = tuple[int | None, ...]


class Move(NamedTuple):
    intrinsic: str
    settings: tuple[int, ...]


def dpp_controls(has_row_permutes: bool) -> Iterator[tuple[int, Callable[[int], int]]]:
    """Each control word, and the place in its row that a lane then reads."""
    for quad in range(256):
        yield quad, functools.partial(lambda quad, place: place & 12 | quad >> 2 * (place & 3) & 3, quad)
    by_amount: dict[int, Callable[[int, int], int]] = {
        0x100: lambda amount, place: place + amount,
        ROW_SHIFT_RIGHT: lambda amount, place: place - amount,
        0x120: lambda amount, place: (place - amount) % ROW,
    }
    if has_row_permutes:
        by_amount |= {0x150: lambda amount, place: amount, 0x160: lambda amount, place: place ^ amount}
    for first, source in by_amount.items():
        for amount in range(0 if first == 0x150 else 1, ROW):
            yield first + amount, functools.partial(source, amount)
    yield 0x140, lambda place: place ^ 15
    yield 0x141, lambda place: place ^ 7


def by_dpp(reads: dict[int, int], has_row_permutes: bool) -> Move | None:
    if all(lane // ROW == source // ROW for lane, source in reads.items()):
        for control, place_of in dpp_controls(has_row_permutes):
            if all(place_of(lane % ROW) == source % ROW for lane, source in reads.items()):
                return Move("update.dpp.i32", (control, ALL_ROWS, ALL_BANKS))
    return None


def across_rows(reads: dict[int, int]) -> Move | None:
    places = {lane % ROW: source % ROW for lane, source in reads.items()}
    if any(source != (lane & ROW ^ ROW) + places[lane % ROW] for lane, source in reads.items()):
        return None
    selectors = sum(places.get(place, place) << 4 * place for place in range(ROW))
    return Move("permlanex16.i32", (selectors & 0xFFFFFFFF, selectors >> 32))


def by_swizzle(reads: dict[int, int]) -> Move | None:
    """Each bit of the source lane is that of the reader, or a constant, and is then inverted or not."""
    reader, source = next(iter(reads.items()))
    kept = 0
    for other in reads.values():
        kept |= other ^ source
    inverted = source ^ reader & kept
    if any(lane & kept ^ inverted != wanted for lane, wanted in reads.items()):
        return None
    return Move("ds.swizzle", (kept | inverted << 10,))


@functools.cache
def find_move(pattern: Pattern, has_row_permutes: bool) -> Move | None:
    reads = {lane: source for lane, source in enumerate(pattern) if source is not None}
    if not reads:
        return None
    in_alu = by_dpp(reads, has_row_permutes) or (across_rows(reads) if has_row_permutes else None)
    return in_alu or by_swizzle(reads)


def read_pattern(frame: Frame, word: Value, sources: Sequence[int | None]) -> Value | None:
    """A 32-bit value as these lanes hold it, or None if no one instruction does that."""
    ir, target = frame.ir, frame.unit.target
    if target.wave_size == WARP_SIZE and len(lanes := set(sources) - {None}) == 1:
        return frame.lanes.broadcast(word, ir.constant("i32", lanes.pop() or 0))
    move = find_move(tuple(sources), Has.ROW_PERMUTES in target.has)
    if move is None:
        return None
    arguments = [word.as_integer(), *(ir.constant("i32", setting) for setting in move.settings)]
    if move.intrinsic != "ds.swizzle":
        fetch_inactive = [ir.constant("i1", 0)] if move.intrinsic.startswith("permlane") else []
        arguments = [Value(ir, "i32", "poison"), *arguments, *fetch_inactive, ir.constant("i1", 1)]
    return ir.call("i32", f"llvm.amdgcn.{move.intrinsic}", *arguments).bitcast(word.type)


def prefix_sum(frame: Frame, word: Value) -> Value:
    """The sum of a 32-bit integer over the warp's lanes up to this one: along each row, and then across."""
    ir = frame.ir

    def or_zero(source: Value, control: int, rows: int) -> Value:
        settings = (ir.constant("i32", setting) for setting in (control, rows, ALL_BANKS))
        zero, zeroes_beyond_row = source.like(0), ir.constant("i1", rows == ALL_ROWS)
        return ir.call("i32", "llvm.amdgcn.update.dpp.i32", zero, source, *settings, zeroes_beyond_row)

    for distance in (1, 2, 4, 8):
        word += or_zero(word, ROW_SHIFT_RIGHT + distance, ALL_ROWS)
    if Has.ROW_PERMUTES not in frame.unit.target.has:
        return word + or_zero(word, END_OF_ROW_BEFORE, UPPER_ROWS)
    lower_row = read_pattern(frame, word, [None] * ROW + [ROW - 1] * ROW)
    assert lower_row
    return word + or_zero(lower_row, OWN_LANE, UPPER_ROWS)


def shuffle_source(mode: str, lane: int, b: int, c: int) -> int | None:
    """The lane that `shfl` reads, or None if that is out of range."""
    distance, segment = b & 31, c >> 8 & 31
    bound = lane & segment | c & 31 & ~segment
    source = {
        "idx": lane & segment | distance & ~segment,
        "up": lane - distance,
        "down": lane + distance,
        "bfly": lane ^ distance,
    }[mode]
    return source if (source >= bound if mode == "up" else source <= bound) else None


def shuffle_by_pattern(frame: Frame, mode: str, a: Value, b: Value, c: Value) -> tuple[Value, Value] | None:
    """Both results of a `shfl`, if its pattern is constant and one instruction can follow it."""
    if b.constant is None or c.constant is None or not frame.unit.program.is_tuned:
        return None
    sources = [shuffle_source(mode, lane, b.constant, c.constant) for lane in range(WARP_SIZE)]
    moved = read_pattern(frame, a, sources)
    if moved is None:
        return None
    if None not in sources:
        return moved, frame.ir.constant("i1", 1)
    size = frame.unit.target.wave_size
    mask = sum(1 << lane for lane in range(size) if sources[lane % WARP_SIZE] is not None)
    in_range = frame.ir.call("i1", f"llvm.amdgcn.inverse.ballot.i{size}", frame.ir.constant(f"i{size}", mask))
    return in_range.select(moved, a), in_range
