"""Works around a miscompilation in LLVM 22's folding of machine operands.

It folds `x | -1` to `x`. Earlier passes remove such an operation, unless it is half of a 64-bit `or` and the
ones appear only after instruction selection, as in `x | ~(u64)word`. So such operands are hidden from it.
"""

import re

from redwarp.recompile.llvm.listing import NAME, rewrite_functions

HALF = 0xFFFFFFFF
WITH_CONSTANT = re.compile(rf"^  (%{NAME}) = (?:xor|or|or disjoint) i64 %{NAME}, (-?\d+)$", re.MULTILINE)
OR = re.compile(rf"^  %{NAME} = or (?:disjoint )?i64 (%{NAME}), (%{NAME})$", re.MULTILINE)


def shield_function(function: str) -> str:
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


def shield(ir: str) -> str:
    """Takes IR from which only instruction selection and the passes just before it remain to be run."""
    return rewrite_functions(ir, shield_function) if "or i64 " in ir or "or disjoint i64 " in ir else ir
