"""Changes to a routine's blocks that keep it in SSA form."""

from collections.abc import Callable

from redwarp.ir.code import Block, Op, Routine, Value, substitute
from redwarp.ir.kinds import BRANCH, PHI
from redwarp.ir.uses import feeding
from redwarp.ptx.isa.form import Effect

# An instruction that does no more than this is needed only for its results.
REMOVABLE: frozenset[Effect] = frozenset(
    (
        "reads",
        "varies",
        "crosses",
        "syncs_warp",
        "takes_carry",
        "sets_carry",
        "any_denormals",
        "switches_mode",
    )
)


def hand_over(block: Block, heir: Block) -> None:
    """`heir` takes the block's end and its place among the origins of phis."""
    heir.end, heir.successors = block.end, block.successors
    for successor in block.successors:
        successor.origins = [heir if origin is block else origin for origin in successor.origins]


def split_edge(source: Block, target: Block) -> Block:
    added = Block(successors=[target])
    source.successors = [added if other is target else other for other in source.successors]
    target.origins = [added if origin is source else origin for origin in target.origins]
    return added


def isolate(routine: Routine, wanted: Callable[[Op], bool]) -> None:
    """Gives each such instruction a block of its own, and turns its guard into a branch."""
    for block in routine.blocks:
        if not any(map(wanted, block.ops)):
            continue
        ops, last, block.ops = block.ops, Block(), []
        hand_over(block, last)
        for op in ops:
            if not wanted(op):
                block.ops.append(op)
                continue
            own, after = Block(), Block()
            block.end = op.beside(BRANCH, op.guard) if op.guard else None
            block.successors = [own, after] if op.guard else [own]
            if op.guard:
                op = unguarded(op, after)
                after.origins = [own, block] if after.phis else []
            if "jumps" in op.effects:
                own.end = op
            else:
                own.ops, own.successors = [op], [after]
            block = after
        hand_over(last, block)
    routine.refresh()


def unguarded(op: Op, join: Block) -> Op:
    fresh = {value: Value(value.name, value.type) for value in op.writes if op.otherwise}
    join.phis = [
        op.beside(PHI, *pair, other) for pair, other in zip(fresh.items(), op.otherwise, strict=True)
    ]
    return op.beside(op.kind, *substitute(op.operands, lambda leaf: fresh.get(leaf, leaf)))  # type: ignore[arg-type]


def merge_blocks(routine: Routine) -> None:
    """Joins each block to the one before, where nothing else leads from that or to it."""
    predecessors, merged = routine.graph.predecessors, set()
    for block in routine.blocks:
        while block not in merged and not block.end and len(predecessors[later := block.successors[0]]) == 1:
            merged.add(later)
            block.ops += [*(phi.move(phi.writes[0], phi.operands[1]) for phi in later.phis), *later.ops]
            hand_over(later, block)
    routine.refresh()


def remove_dead_code(routine: Routine) -> None:
    needed = feeding(op for op in routine.ops() if not (op.writes and op.effects <= REMOVABLE))
    for block in routine.blocks:
        block.phis, block.ops = ([op for op in ops if op in needed] for ops in (block.phis, block.ops))
