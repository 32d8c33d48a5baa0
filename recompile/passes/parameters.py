"""Makes registers of the variables that passed arguments to spliced functions, where that is plain.

The analyses can then follow an argument. The routine is out of SSA form meanwhile.
"""

from collections import defaultdict
from itertools import pairwise

from redwarp.ir.code import Op, Routine, Value, leaves
from redwarp.ptx.tree import TYPE_BITS, Address, Float, Integer, Operand, Register, Symbol


def promote_parameters(routine: Routine) -> None:
    routine.refresh()
    pieces: dict[str, dict[Op, tuple[int, int] | None]] = defaultdict(dict)
    for op in routine.ops():
        for leaf in leaves(op.operands):
            if isinstance(leaf, Symbol):
                pieces[leaf.name][op] = piece_of(op, leaf)
    moves = {}
    for variable in routine.variables:
        accesses = pieces[variable.name]
        places = sorted(set(filter(None, accesses.values())))
        is_apart = all(start + size <= later for (start, size), (later, _) in pairwise(places))
        if variable.space == "param" and is_apart and all(accesses.values()):
            registers: dict[object, Operand] = {
                place: Value(variable.name, f"b{8 * place[1]}") for place in places
            }
            for op, place in accesses.items():
                operands = (registers[place] if isinstance(item, Address) else item for item in op.operands)
                moves[op] = op.beside(f"mov.{op.kind.fields['type']}", *operands, guard=op.guard)
    for block in routine.blocks:
        block.ops = [moves.get(op, op) for op in block.ops]


def piece_of(op: Op, symbol: Symbol) -> tuple[int, int] | None:
    """The offset and the size, if the instruction moves a whole register to or from the variable."""
    if op.operation not in ("ld", "st") or "vector" in op.kind.fields:
        return None
    bits, (data, place) = TYPE_BITS[op.kind.fields["type"]], op.operands[:: 1 if op.operation == "ld" else -1]
    is_whole = (
        TYPE_BITS[data.type] == bits if isinstance(data, Register) else isinstance(data, Integer | Float)
    )
    return (
        (symbol.offset + place.offset, bits // 8)
        if is_whole and bits > 8 and isinstance(place, Address)
        else None
    )
