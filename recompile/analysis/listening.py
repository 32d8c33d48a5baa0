"""Finds out whether a kernel can learn what others write while it runs.

One that cannot is as right with a line from a cache as with memory, so its wide `.cg` accesses may be plain
ones, which LLVM can overlap. The analysis ignores the order of instructions.
"""

from collections import defaultdict
from enum import IntEnum

from redwarp.ptx.tree import Address
from redwarp.recompile.program import Op, Program, register_names

LOADS = ("ld", "suld")
ATOMICS = ("atom", "atom.cas")
SPACES = ("global", "shared", "local", "param")
CONTROL = " control"  # no register has this name, and one named like a space only adds flows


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
    if op.operation == "fence":
        # A block's fence empties no cache, but orders a flag's load before those of its data.
        return Listening.RELAXED if is_narrow else Listening.BY_ACQUIRING
    is_strong = op.operation in LOADS and (
        "volatile" in fields or "order" in fields or fields.get("cache") == "cv"
    )
    if (
        not (is_strong or (op.operation in ATOMICS and op.writes))
        or fields.get("space", "global") != "global"
    ):
        return Listening.NEVER
    acquires = fields.get("order") in ("acquire", "acq_rel") and not is_narrow
    return Listening.BY_ACQUIRING if acquires else Listening.RELAXED


def is_cached_globally(op: Op) -> bool:
    return op.operation in LOADS and op.kind.fields.get("cache") == "cg" and "nc" not in op.kind.fields


def spaces_of(op: Op) -> list[str]:
    """The memory that it may read or write."""
    if op.operation == "call":
        return list(SPACES)
    if "nc" in op.kind.fields or not any(isinstance(operand, Address) for operand in op.operands):
        return []
    named = [value.partition("::")[0] for group, value in op.kind.fields.items() if group.endswith("space")]
    return named or ["global", "shared", "local"]


def polls_by_cache_operator(program: Program) -> bool:
    """Whether what a `.cg` load returns can decide a branch or an address, through registers or memory."""
    if any(is_cached_globally(op) for function in program.functions.values() for op in function.ops()):
        return True
    pending = [name for op in program.kernel.ops() if is_cached_globally(op) for name in op.writes]
    flows: dict[str, set[str]] = defaultdict(set)
    for op in program.kernel.ops() if pending else ():
        spaces = spaces_of(op)
        results = [*op.writes, *([] if op.operation in LOADS else spaces)]
        for name in (*register_names(op.sources), *([] if op.operation in ("st", "sust") else spaces)):
            flows[name].update([CONTROL] if op.operation in ("call", "brx") else results)
        for name in register_names([op.guard, *(at for at in op.sources if isinstance(at, Address))]):
            flows[name].add(CONTROL)
    reached = set(pending)
    while pending:
        fresh = flows[pending.pop()] - reached
        reached |= fresh
        pending += fresh
    return CONTROL in reached
