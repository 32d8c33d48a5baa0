"""Works around a miscompilation in LLVM 22's folding of machine operands.

It folds `x | -1` to `x`. Earlier passes remove such an operation, unless it is half of a 64-bit `or` and the
ones appear only after instruction selection, as in `x | ~(u64)word`. So such operands are hidden from it.
"""

import re

from redwarp.recompile.llvm.listing import NAME, expect, rewrite_functions

HALF = 0xFFFFFFFF
END = r"(?=(?:, !.*)?$)"
WITH_CONSTANT = re.compile(rf"^  (%{NAME}) = x?or (?:disjoint )?i64 %{NAME}, (-?\d+){END}", re.MULTILINE)
OR = re.compile(rf"^  %{NAME} = or (?:disjoint )?i64 (%{NAME}), (%{NAME}){END}", re.MULTILINE)
UNKNOWN_FLAG = re.compile(r" = x?or (?!(?:disjoint )?(?:i\d|<))")


def hide_in_function(function: str) -> str:
    suspects = {
        name
        for name, constant in WITH_CONSTANT.findall(function)
        if HALF in (int(constant) & HALF, int(constant) >> 32 & HALF)
    }

    def rewrite(operation: re.Match[str]) -> str:
        lines, operands = [], list(operation.groups())
        for index, operand in enumerate(operands):
            if operand in suspects:
                operands[index] = f"%hidden.{operation.start()}.{index}"
                lines.append(f'  {operands[index]} = call i64 asm "", "=v,0"(i64 {operand})\n')
        head = function[operation.start() : operation.start(1)]
        return "".join(lines) + head + ", ".join(operands)

    return OR.sub(rewrite, function) if suspects else function


def hide_operands(ir: str) -> str:
    expect(not UNKNOWN_FLAG.search(ir), "an `or`")
    return rewrite_functions(ir, hide_in_function) if "or i64 " in ir or "or disjoint i64 " in ir else ir
