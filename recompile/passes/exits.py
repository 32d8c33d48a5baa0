"""Gives each call of a function that may end its thread a branch, so that later passes see that way out.

Ending the wave would end the other lanes too, so such a function returns, and each caller in turn.
"""

from redwarp.ir.code import Block, Value
from redwarp.ir.edit import isolate, merge_blocks
from redwarp.ir.kinds import BRANCH, internal
from redwarp.recompile.program import Calls, Program, callee_of

HAS_EXITED = internal("has_exited", "p:pred", does="varies")


def expose_exits(program: Program) -> None:
    exiting = Calls(program).holding(lambda op: op.operation == "exit")
    for routine in program.routines() if exiting else ():
        isolate(routine, lambda op: callee_of(op) in exiting)
        for block in routine.blocks:
            if block.ops and callee_of(call := block.ops[0]) in exiting:
                block.ops.append(call.beside(HAS_EXITED, exited := Value("exited", "pred")))
                block.end = call.beside(BRANCH, exited)
                block.successors.insert(0, Block(end=call.beside("exit")))
        routine.refresh()
        merge_blocks(routine)
