"""Lets a product be fused only when one instruction reads it.

LLVM would also fuse a product that stays in use, so that its readers saw two different values. PTX allows
that, but CUDA's maths library counts on it not happening.
"""

from redwarp.ir.code import Op
from redwarp.ir.graph import reach
from redwarp.ir.kinds import PHI, find_kind
from redwarp.ir.uses import Uses
from redwarp.ptx.tree import Operand
from redwarp.recompile.program import Program


def round_shared_products(program: Program) -> None:
    for routine in program.routines():
        if products := [op for op in routine.ops() if is_fusable_product(op)]:
            uses = Uses(routine)
            shared = {op for op in products if is_shared(op, uses)}
            for block in {uses.home[op] for op in shared}:
                block.ops = [rounded(op) if op in shared else op for op in block.ops]


def is_fusable_product(op: Op) -> bool:
    return op.operation == "arithmetic" and op.kind.form.opcode == "mul" and "round" not in op.kind.fields


def is_shared(product: Op, uses: Uses) -> bool:
    """LLVM may move a product to the other side of a phi, so the readers of that count too."""

    def passed_on(value: Operand) -> list[Operand]:
        readers = uses.readers[value]
        is_copied = len(readers) == 1 and (
            readers[0].kind is PHI or readers[0].operation == "mov" or value in readers[0].otherwise
        )
        return list(readers[0].writes) if is_copied and len(readers[0].writes) == 1 else []

    return any(len(uses.readers[value]) > 1 for value in reach(list[Operand](product.writes), passed_on))


def rounded(op: Op) -> Op:
    kind = find_kind("mul", ("rn", *op.kind.fields.values()), len(op.operands))
    return Op(kind, op.operands, op.file, op.line, op.guard, op.otherwise)
