"""How much stack a thread gets, which follows `cudaLimitStackSize`: docs/internals/translation.md."""

from typing import NamedTuple

from redwarp.errors import Refused
from redwarp.ir.code import Op, Routine, constant
from redwarp.ir.kinds import STACK_TOP
from redwarp.recompile.abi import DEFAULT_STACK_BYTES, stack_limit
from redwarp.recompile.program import Calls, Program
from redwarp.recompile.targets import Target

# Under the default limit. Raising the limit adds as much to this.
ALLOCA_BYTES = 16 * 1024
# AMD's calling convention saves more registers in a frame than NVIDIA's.
FRAME_GROWTH = 8
# For the kernel's own spills, when the reserve takes all the scratch that there is.
SPILL_BYTES = 4096


class Stack(NamedTuple):
    recursive: frozenset[str]  # the functions that may call themselves
    reserve_bytes: int  # for `alloca`, or for the stack of lifted code
    recursion_bytes: int  # for the frames of recursive calls
    padding_bytes: int  # what aligning one frame of each function may take

    @property
    def may_overflow(self) -> bool:
        return bool(self.recursive or self.reserve_bytes)

    def layout(self, kernel_frame: int, frames: list[int], target: Target) -> tuple[int, int]:
        """A lane's scratch, and the highest address at which a recursive function's frame may lie."""
        # From one check to the next, a thread enters each function at most once.
        margin = sum(frames) + max(frames, default=0) + 2 * self.padding_bytes
        scratch = min(kernel_frame + margin + self.recursion_bytes + 15, target.local_bytes) & -16
        if kernel_frame + margin > scratch:
            raise Refused(f"its functions' frames are past the limit of {scratch} bytes of local memory")
        return scratch, scratch - margin


NO_STACK = Stack(frozenset(), 0, 0, 0)


def local_bytes(routine: Routine) -> int:
    return sum(variable.size for variable in routine.variables)


def least_reserve(op: Op) -> int:
    if op.kind is STACK_TOP:
        return constant(op.operands[1]) or 0
    return ALLOCA_BYTES if op.operation == "alloca" else 0


def plan_stack(program: Program) -> Stack:
    limit, recursive = stack_limit(program.variant), Calls(program).recursive
    if reserve := max(map(least_reserve, program.ops()), default=0):
        room = program.target.local_bytes - SPILL_BYTES - sum(map(local_bytes, program.routines()))
        reserve = max(reserve, min(reserve + limit - DEFAULT_STACK_BYTES, room // 2 if recursive else room))
    padding = sum(
        max((variable.align for variable in function.variables), default=0)
        for function in program.functions.values()
    )
    return Stack(recursive, reserve & -16, FRAME_GROWTH * limit if recursive else 0, padding)
