"""Finds out whether a kernel can learn what others write while it runs.

One that cannot is as right with a line from a cache as with memory, so its wide `.cg` accesses may be plain
ones, which LLVM can overlap. The analysis ignores the order of instructions.
"""

from collections import defaultdict
from collections.abc import Hashable
from enum import IntEnum

from redwarp.ir.code import Op, registers_in
from redwarp.ir.graph import reach
from redwarp.ptx.tree import Address
from redwarp.recompile.program import Program

SPACES = ("global", "shared", "local", "param")
CONTROL = "control"


class Listening(IntEnum):
    NEVER = 0
    BY_ACQUIRING = 1  # which empties the caches
    RELAXED = 2


def listening(program: Program) -> Listening:
    found = max(map(listening_of, program.ops()), default=Listening.NEVER)
    return Listening.RELAXED if found < Listening.RELAXED and polls_by_cache_operator(program) else found


def listening_of(op: Op) -> Listening:
    fields = op.kind.fields
    is_narrow = fields.get("scope") == "cta"
    if "fences" in op.effects:
        # A block's fence empties no cache, but orders a flag's load before those of its data.
        return Listening.RELAXED if is_narrow else Listening.BY_ACQUIRING
    is_strong = "observes" in op.effects and op.writes and not is_cached_globally(op)
    if not is_strong or fields.get("space", "global") != "global":
        return Listening.NEVER
    acquires = fields.get("order") in ("acquire", "acq_rel") and not is_narrow
    return Listening.BY_ACQUIRING if acquires else Listening.RELAXED


def is_cached_globally(op: Op) -> bool:
    return "observes" in op.effects and op.kind.fields.get("cache") == "cg"


def spaces_of(op: Op) -> list[str]:
    """The memory that it may read or write."""
    if "calls" in op.effects:
        return list(SPACES)
    if "nc" in op.kind.fields or not any(isinstance(operand, Address) for operand in op.operands):
        return []
    named = [value.partition("::")[0] for group, value in op.kind.fields.items() if group.endswith("space")]
    return named or ["global", "shared", "local"]


def polls_by_cache_operator(program: Program) -> bool:
    """Whether what a `.cg` load returns can decide a branch or an address, through registers or memory."""
    if any(is_cached_globally(op) for function in program.functions.values() for op in function.ops()):
        return True
    loaded: list[Hashable] = [
        value for op in program.kernel.ops() if is_cached_globally(op) for value in op.writes
    ]
    flows: dict[Hashable, list[Hashable]] = defaultdict(list)
    for op in program.kernel.ops() if loaded else ():
        spaces = spaces_of(op)
        results: list[Hashable] = [*op.writes, *(spaces if "writes" in op.effects else ())]
        for source in (*op.reads, *(spaces if "reads" in op.effects else ())):
            flows[source] += results if op.effects.isdisjoint(("calls", "jumps")) else [CONTROL]
        addresses = [at for at in op.sources if isinstance(at, Address)]
        for value in registers_in([*addresses, op.guard] if op.guard else addresses):
            flows[value].append(CONTROL)
    return CONTROL in reach(loaded, flows.__getitem__)
