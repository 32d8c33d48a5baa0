"""Works around a miscompilation in LLVM 22's sinking of machine instructions.

It moves a load down to the block that uses its value unless a store lies between, and does not take a fence
for one. So a load can pass a barrier and read what other waves wrote next. Each fence gets an empty piece of
assembly that claims to write memory.
"""

import re

from redwarp.recompile.llvm.listing import expect

FENCE = re.compile(r"\n  fence .*")
ANY_FENCE = re.compile(r"fence (?:syncscope|acquire|release|acq_rel|seq_cst)")
AS_IF_STORING = '\n  call void asm sideeffect "", "~{memory}"() nounwind'


def mark_fences(ir: str) -> str:
    marked, count = FENCE.subn(lambda fence: fence[0] + AS_IF_STORING, ir)
    expect(count == len(ANY_FENCE.findall(ir)), "a fence")
    return marked
