"""Who reads each value, and in which block each instruction is. A value itself knows who writes it."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from redwarp.ir.code import Block, Op, Routine, definition, is_move
from redwarp.ir.graph import reach
from redwarp.ir.kinds import PHI
from redwarp.ptx.tree import Operand


class Uses:
    def __init__(self, routine: Routine) -> None:
        self.home: dict[Op, Block] = {}
        self.readers: dict[Operand, list[Op]] = defaultdict(list)  # once for each operand
        for block in routine.blocks:
            for op in block.code():
                self.home[op] = block
                for value in op.reads:
                    self.readers[value].append(op)


def feeding(ops: Iterable[Op], passes: Callable[[Op], bool] = lambda op: True) -> set[Op]:
    """These instructions and all that they depend on, up to those that do not pass."""
    return reach(ops, lambda op: filter(None, map(definition, op.reads)) if passes(op) else ())


def origins(operand: Operand) -> set[Op]:
    """The instructions whose result may arrive in this operand, through any number of copies and phis."""

    def copied(op: Op) -> Iterable[Op]:
        is_copy = op.kind is PHI or op.operation == "mov"
        return filter(None, map(definition, (*op.sources, *op.otherwise) if is_copy else op.otherwise))

    found = reach(filter(None, [definition(operand)]), copied)
    return {op for op in found if op.kind is not PHI and not (is_move(op) and op.reads)}
