"""Cuts long runs of straight code into regions that LLVM schedules one at a time.

nvcc unrolls loops into thousands of instructions. Given them all at once, LLVM's scheduler takes quadratic
time, and moves so many loads to the front that registers spill.
"""

import re

from redwarp.recompile.llvm.listing import Block, rewrite_blocks

REGION_INSTRUCTIONS = 256
BOUNDARY = "  call void @llvm.amdgcn.sched.barrier(i32 0)\n"
WORK = re.compile(r"  (?:%\S+ = )(?:tail call|call|load|f?add|f?mul)\b")


def divide_block(block: Block) -> Block:
    lines = block.work.splitlines(keepends=True)
    index = REGION_INSTRUCTIONS
    while index < len(lines) - REGION_INSTRUCTIONS // 2:
        if WORK.match(lines[index]):
            lines[index] = BOUNDARY + lines[index]
            index += REGION_INSTRUCTIONS
        index += 1
    block.work = "".join(lines)
    return block


def divide(ir: str) -> str:
    return rewrite_blocks(ir, lambda blocks: list(map(divide_block, blocks)))
