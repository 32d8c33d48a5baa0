"""Works around a crash in LLVM 22 on a generic pointer to the stack, after it has coalesced registers.

Only a kernel that does crash is compiled again without coalescing, since that gives slower code.
"""

import re

from redwarp.errors import ToolchainError

DISABLE = ["-mllvm", "-join-liveintervals=0"]
SEGMENTATION_FAULT = re.compile(r"exit code 139|exit status -11$")
STACK_TO_GENERIC = re.compile(r"addrspacecast(?: ptr addrspace\(5\)|\.nonnull\.p0\.p5)")


def may_explain(error: ToolchainError, ir: str) -> bool:
    return bool(SEGMENTATION_FAULT.search(str(error)) and STACK_TO_GENERIC.search(ir))
