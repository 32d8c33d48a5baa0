"""Works around a miscompilation in LLVM 22's sinking of machine instructions.

It moves a load down to the block that uses its value unless a store lies between, and does not take a fence
for one. So a load can pass a barrier and read what other waves wrote next. Each fence gets an empty piece of
assembly that claims to write memory.
"""

import re

FENCE = re.compile(r"\n  fence .*")
AS_IF_STORING = '\n  call void asm sideeffect "", "~{memory}"() nounwind'


def shield(ir: str) -> str:
    return FENCE.sub(lambda fence: fence[0] + AS_IF_STORING, ir)
