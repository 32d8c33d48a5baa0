"""Finds a warp's prefix sum of integers as CUB spells it, which DPP does without the LDS.

Only the last addition is replaced. LLVM drops the shuffles before it, unless something else reads them.
"""

from redwarp.ir.code import Op, constant, definition
from redwarp.ir.kinds import internal
from redwarp.ptx.tree import Operand, Pair
from redwarp.recompile.program import Program

SCAN = internal("scan", "d:b32, a:b32", does="syncs_warp crosses varies any_denormals")
DISTANCES = (16, 8, 4, 2, 1)
WHOLE_WARP = 0xFFFFFFFF


def summand_of(addition: Op | None, distance: int, block: set[Op]) -> Operand | None:
    """The value that this instruction adds to that of the lane so far below, in lanes that have one."""
    if not addition or addition.kind.spelling not in ("add.s32", "add.u32"):
        return None
    shuffle = definition(addition.guard)
    if not shuffle or shuffle.kind.spelling != "shfl.sync.up.b32" or shuffle.guard or shuffle not in block:
        return None
    results, own, *settings = shuffle.operands
    assert isinstance(results, Pair)
    known = [None if number is None else number & WHOLE_WARP for number in map(constant, settings)]
    # A lane with none below reads itself.
    keeps_own = addition.otherwise in ((results.first,), (own,))
    is_step = keeps_own and set(addition.sources) == {results.first, own}
    return own if is_step and known == [distance, 0, WHOLE_WARP] else None


def as_scan(last: Op, block: set[Op]) -> Op:
    step: Op | None = last
    for distance in DISTANCES:
        if not (summand := summand_of(step, distance, block)):
            return last
        step = definition(summand)
    assert summand
    return last.beside(SCAN, last.operands[0], summand)


def use_scans(program: Program) -> None:
    for routine in program.routines() if program.is_tuned else ():
        for block in routine.blocks:
            together = set(block.ops)
            block.ops = [as_scan(op, together) if op.guard else op for op in block.ops]
