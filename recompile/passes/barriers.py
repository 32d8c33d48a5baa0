"""Decides which of PTX's sixteen barriers the GPU's one can serve: those that the whole block joins.

The others are kept in the LDS, by device/barriers.c. Where two warps share a wave, one of them must be able
to run while the other waits, so such a barrier becomes an arrival and a loop that the next pass sees.
"""

from redwarp.ir.code import Block, Op, Value, constant
from redwarp.ir.edit import isolate
from redwarp.ir.kinds import BRANCH, internal
from redwarp.ptx.tree import Integer, Operand
from redwarp.recompile.abi import Needs
from redwarp.recompile.analysis.waves import is_paired, may_unpair
from redwarp.recompile.program import Program

BARRIER_COUNT = 16
# The size of `struct barriers` in device/barriers.c, rounded up so that what follows is well aligned.
STATE_BYTES = 8 * BARRIER_COUNT + 48
WHICH = "number:u32, count:u32"
# An arrival gives the barrier's generation. A test gives the votes once that has passed, and before that -1.
ARRIVE = internal("barrier.arrive", f"d:u32, {WHICH}, vote:pred, mask:b32", does="syncs_mask crosses writes")
TEST = internal("barrier.test", f"d:s32, {WHICH}, generation:u32", does="reads observes")
LEAVE = internal("barrier.leave", does="writes", space="shared")


def count_of(op: Op) -> Operand | None:
    return next(
        (item for slot, item in zip(op.kind.slots, op.operands, strict=False) if slot.name == "count"), None
    )


def is_in_software(program: Program, op: Op) -> bool:
    if not program.software_barriers or "syncs_block" not in op.effects:
        return False
    return (constant(op.sources[0]) or 0) % BARRIER_COUNT in program.software_barriers


def arrange_barriers(program: Program) -> None:
    kernel = program.kernel
    numbers = {op: constant(op.sources[0]) for op in kernel.ops() if "syncs_block" in op.effects}
    counted = {(number or 0) % BARRIER_COUNT for op, number in numbers.items() if count_of(op)}
    program.software_barriers = frozenset(
        range(BARRIER_COUNT) if counted and None in numbers.values() else counted
    )
    program.barrier_bytes = STATE_BYTES if counted or any(op.kind.destination_count for op in numbers) else 0
    if any(is_in_software(program, op) and not count_of(op) for op in numbers):
        # These do not wait for the threads that have ended.
        for routine in program.routines():
            for block in routine.blocks:
                if (
                    block.end
                    and not block.successors
                    and (routine.is_kernel or block.end.operation == "exit")
                ):
                    block.ops.append(block.end.beside(LEAVE))
    if counted and is_paired(program) and may_unpair(program):
        program.needs |= Needs.ONE_WARP_PER_WAVE
    elif counted and is_paired(program):
        isolate(kernel, lambda op: is_in_software(program, op))
        for block in kernel.blocks:
            if block.ops and is_in_software(program, block.ops[0]):
                expand(block)
        kernel.refresh()


def expand(block: Block) -> None:
    [op], [after] = block.ops, block.successors
    which, update = (op.sources[0], count_of(op) or Integer(0)), op.kind.fields.get("update")
    generation, votes, vote, waits = (
        Value("generation", "u32"),
        Value("votes", "s32"),
        Value("vote", "pred"),
        Value("waits", "pred"),
    )
    block.ops = [
        op.beside(
            "not.pred" if update == "and" else "mov.pred", vote, op.sources[-1] if update else Integer(0)
        ),
        op.beside(ARRIVE, generation, *which, vote, Integer(-1)),
    ]
    if "arrive" in op.kind.fields:
        return
    loop = Block(
        [op.beside(TEST, votes, *which, generation), op.beside("setp.lt.s32", waits, votes, Integer(0))]
    )
    passed = Block(successors=[after])
    if update == "popc":
        passed.ops.append(op.beside("mov.u32", op.operands[0], votes))
    elif update:
        passed.ops.append(
            op.beside(f"setp.{'eq' if update == 'and' else 'ne'}.s32", op.operands[0], votes, Integer(0))
        )
    block.successors, loop.successors, loop.end = [loop], [loop, passed], op.beside(BRANCH, waits)
    after.origins = [passed if origin is block else origin for origin in after.origins]
