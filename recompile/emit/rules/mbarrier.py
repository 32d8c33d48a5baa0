"""Barrier objects in shared memory. Each is one 64-bit word, which is also the state that an arrival returns.

An arrival is a single atomic addition. Whoever then finds nothing outstanding starts the next phase.
"""

from typing import NamedTuple

from redwarp.recompile.emit.builder import Cell, Value
from redwarp.recompile.emit.rules.memory import ORDERINGS
from redwarp.recompile.emit.rules.registry import Step, lowers

# A cluster is one block here, and only its own threads can reach its shared memory.
BLOCK = 'syncscope("workgroup")'


class Field(NamedTuple):
    """A count that is stored with `zero` added, so that it never borrows from its neighbour."""

    position: int
    bits: int
    zero: int

    def read(self, word: Value) -> Value:
        return word.field(self.position, self.bits).resize(32) - self.zero

    def amount(self, count: Value) -> Value:
        return count.resize(64) << self.position


EXPECTED = Field(0, 20, 0)
BYTES = Field(20, 21, 1 << 20)
PENDING = Field(41, 21, 1 << 20)
PHASE_BIT = 63  # where libcu++'s own barriers keep it
EMPTY = sum(field.zero << field.position for field in (EXPECTED, BYTES, PENDING))


def barrier_at(step: Step, pointer: Value) -> Value:
    shared = step.frame.spaces.shared
    return shared.pointer(shared.offset_of(pointer))


def is_complete(word: Value) -> Value:
    has_members = EXPECTED.read(word).compare("ne", 0)
    return PENDING.read(word).compare("sle", 0) & BYTES.read(word).compare("eq", 0) & has_members


def change(step: Step, pointer: Value, difference: Value, order: str) -> Value:
    """Adds to the word, ends the phase if that completes it, and gives the word as it was."""
    ir, barrier = step.ir, barrier_at(step, pointer)
    before = ir.emit("i64", f"atomicrmw add {barrier}, {difference} {BLOCK} {ORDERINGS[order]}")
    latest = Cell(before + difference)
    again = ir.loop_start()
    word = latest.get()
    with ir.when(is_complete(word)):
        renewed = (word ^ 1 << PHASE_BIT) + PENDING.amount(EXPECTED.read(word))
        pair = ir.emit("{ i64, i1 }", f"cmpxchg {barrier}, {word}, {renewed} {BLOCK} monotonic monotonic")
        found = ir.emit("i64", f"extractvalue {pair}, 0")
        latest.set(found.compare("eq", word).select(renewed, found))
    ir.branch(is_complete(latest.get()), again)
    return before


def complete_bytes(step: Step, pointer: Value, count: Value, order: str) -> None:
    change(step, pointer, 0 - BYTES.amount(count), order)


def arrival(step: Step, count: Value) -> Value:
    difference = 0 - PENDING.amount(count)
    return difference - EXPECTED.amount(count) if step["step"] == "arrive_drop" else difference


@lowers("mbarrier.init")
def initialise(step: Step, pointer: Value, count: Value) -> None:
    barrier_at(step, pointer).store(EXPECTED.amount(count) + PENDING.amount(count) + EMPTY)


@lowers("mbarrier.inval")
def invalidate(step: Step, pointer: Value) -> None:
    """The word is ordinary memory already."""


@lowers("mbarrier.arrive")
def arrive(step: Step, pointer: Value, count: Value | None = None) -> Value:
    return change(
        step, pointer, arrival(step, count or step.ir.constant("i32", 1)), step["order"] or "release"
    )


@lowers("mbarrier.arrive.expect_tx")
def arrive_expecting(step: Step, pointer: Value, count: Value) -> Value:
    return change(
        step, pointer, arrival(step, count.like(1)) + BYTES.amount(count), step["order"] or "release"
    )


@lowers("mbarrier.tx")
def count_bytes(step: Step, pointer: Value, count: Value) -> None:
    if step["step"] == "expect_tx":
        change(step, pointer, BYTES.amount(count), "relaxed")
    else:
        complete_bytes(step, pointer, count, "relaxed")


@lowers("mbarrier.wait")
def has_completed(step: Step, pointer: Value, phase: Value, patience: Value | None = None) -> Value:
    """`try_wait` may give up at any time, so it never waits."""
    order = ORDERINGS[step["order"] or "acquire"]
    word = step.ir.emit("i64", f"load atomic i64, {barrier_at(step, pointer)} {BLOCK} {order}, align 8")
    return word.field(PHASE_BIT, 1) ^ phase.field(0 if "parity" in step else PHASE_BIT, 1)


@lowers("mbarrier.pending_count")
def pending_count(step: Step, state: Value) -> Value:
    return PENDING.read(state)


@lowers("cp.async.mbarrier")
def arrive_after_copies(step: Step, pointer: Value) -> None:
    """The copies are done, so an increment and its arrival cancel out. They must still become visible."""
    if "noinc" in step:
        arrive(step, pointer)
    else:
        step.ir.do(f"fence {BLOCK} release")
