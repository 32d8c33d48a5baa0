"""Proves that lanes leave a loop as soon as its compare-and-swap succeeds."""

from collections.abc import Hashable

from redwarp.ptx.tree import Integer, Not, Operand, Register
from redwarp.recompile.analysis.flow import Block
from redwarp.recompile.program import Op

EQUALITIES = {"eq": True, "equ": True, "ne": False, "neu": False}


class AfterSuccess:
    """Values that are equal have the same token, and a known predicate is a `bool`."""

    def __init__(self, swap: Op) -> None:
        self.swap = swap
        self.tokens: dict[str, Hashable] = {}

    def of(self, operand: Operand | None) -> Hashable:
        if isinstance(operand, Not):
            return not truth if isinstance(truth := self.of(operand.predicate), bool) else object()
        return self.tokens.get(operand.name, operand) if isinstance(operand, Register) else operand

    def run(self, op: Op) -> None:
        token = None if op.guard or len(op.writes) != 1 else self.result(op)
        self.tokens |= {name: object() if token is None else token for name in op.writes}

    def result(self, op: Op) -> Hashable:
        opcode, given = op.kind.form.opcode, list(map(self.of, op.sources))
        if op is self.swap:
            return given[1]
        if opcode == "mov" and isinstance(op.sources[0], Register | Integer):
            return given[0]
        if opcode == "selp" and isinstance(given[2], bool):
            return given[0 if given[2] else 1]
        if opcode == "not" and isinstance(given[0], bool):
            return not given[0]
        if opcode in ("and", "or") and any(token is (opcode == "or") for token in given):
            return opcode == "or"
        if opcode == "setp" and len(given) == 2 and given[0] == given[1]:
            return EQUALITIES.get(op.kind.fields["test"])
        return None


def leaves_on_success(swap: Op, block: Block, loop: set[Block]) -> bool:
    values = AfterSuccess(swap)
    for op in block.ops:
        values.run(op)
    truth = values.of(block.choice)
    return isinstance(truth, bool) and block.successors[0 if truth else 1] not in loop
