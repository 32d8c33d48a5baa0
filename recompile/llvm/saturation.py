"""Turns a saturating conversion to a 32-bit integer into the one instruction that does just that.

LLVM 22 spends seven on it. Its plain conversion gives that instruction but promises nothing out of range. So
it goes in only after the optimiser has run, with its operand hidden from instruction selection's own folds.
"""

import re

from redwarp.recompile.llvm.listing import NAME

CONVERSION = re.compile(
    rf"^  (%{NAME}) = [^@\n]*@llvm\.(fpto[su]i)\.sat\.i32\.f\d+\((float|double) [^%\n]*(%{NAME})\).*",
    re.MULTILINE,
)


def use_hardware(ir: str) -> str:
    def rewrite(call: re.Match[str]) -> str:
        result, operation, kind, operand = call.groups()
        hidden = f"%converted.{call.start()}"
        return (
            f'  {hidden} = call {kind} asm "", "=v,0"({kind} {operand}) memory(none) nounwind\n'
            f"  {result} = {operation} {kind} {hidden} to i32"
        )

    return CONVERSION.sub(rewrite, ir) if "i.sat.i32.f" in ir else ir
