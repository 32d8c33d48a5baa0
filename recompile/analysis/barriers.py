"""Decides which of PTX's sixteen barriers the GPU's one can serve: those that the whole block joins."""

from typing import NamedTuple

from redwarp.ptx.tree import Integer
from redwarp.recompile.program import Op, Program

BARRIER_COUNT = 16
# The size of `struct barriers` in device/barriers.c, rounded up so that what follows is well aligned.
STATE_BYTES = 8 * BARRIER_COUNT + 16


class BarrierPlan(NamedTuple):
    in_software: frozenset[int]
    lds_bytes: int


def has_count(op: Op) -> bool:
    return any(slot.name == "count" for slot in op.kind.slots[: len(op.operands)])


def plan_barriers(program: Program) -> BarrierPlan:
    barriers = [op for op in program.ops() if op.kind.form.meeting == "barrier"]
    counted = [op.sources[0] for op in barriers if has_count(op)]
    if counted and not all(isinstance(op.sources[0], Integer) for op in barriers):
        return BarrierPlan(frozenset(range(BARRIER_COUNT)), STATE_BYTES)
    numbers = frozenset(number.value % BARRIER_COUNT for number in counted if isinstance(number, Integer))
    return BarrierPlan(
        numbers, STATE_BYTES if counted or any(op.operation == "bar.red" for op in barriers) else 0
    )
