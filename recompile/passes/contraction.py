"""Lets a product be fused only when one instruction reads it.

LLVM would also fuse a product that stays in use, so that its readers saw two different values. PTX allows
that, but CUDA's maths library counts on it not happening.
"""

from collections import Counter

from redwarp.ptx.tree import Register
from redwarp.recompile.program import Op, Program, find_kind, register_names


def round_shared_products(program: Program) -> None:
    for routine in program.routines():
        products = [op for op in routine.ops() if op.operation == "arithmetic" and is_fusable_product(op)]
        if not products:
            continue
        reads = Counter(register_names([source for op in routine.ops() for source in op.sources]))
        for op in products:
            if isinstance(result := op.operands[0], Register) and reads[result.name] > 1:
                op.kind = find_kind("mul", ("rn", *op.kind.fields.values()), len(op.operands))


def is_fusable_product(op: Op) -> bool:
    return op.kind.form.opcode == "mul" and "round" not in op.kind.fields
