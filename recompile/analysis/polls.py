"""Finds the instructions of a loop through which it may be waiting for another thread."""

from collections.abc import Collection, Hashable

from redwarp.ir.code import Block, Op
from redwarp.ir.kinds import SYNCS
from redwarp.ir.uses import origins
from redwarp.ptx.isa.form import Effect
from redwarp.ptx.tree import Integer, Not, Operand, Register
from redwarp.recompile.program import callee_of

PAUSES: frozenset[Effect] = frozenset(("fences", "sleeps"))
WAITING: frozenset[Effect] = SYNCS | PAUSES | {"observes"}
EQUALITIES = {"eq": True, "equ": True, "ne": False, "neu": False}


def may_wait(op: Op) -> bool:
    """Whether a routine that holds this instruction could make lanes wait for each other."""
    return not WAITING.isdisjoint(op.effects)


def find_polls(loop: set[Block], polling: Collection[str]) -> set[Op]:
    ops = {op: block for block in loop for op in block.ops if op.effects}
    # Older programs poll with a plain load, which may be in a function, and a fence.
    pauses = any(not PAUSES.isdisjoint(op.effects) or callee_of(op) in polling for op in ops)
    loads = (op for op in ops if pauses and "reads" in op.effects and op.kind.destination_count)
    return {
        op
        for op in (*loads, *(op for op in ops if "observes" in op.effects))
        if not is_retry(op, ops[op], loop)
    }


def is_retry(swap: Op, block: Block, loop: set[Block]) -> bool:
    """A retry with the value just seen, until that succeeds, waits for nobody: some lane always wins."""
    if swap.operation != "atom.cas":
        return False
    fresh = origins(swap.operands[2]) & {op for each in loop for op in each.ops}
    loads = {op for op in fresh if op.operation == "ld"}
    is_renewed = swap in fresh or any(load.operands[1] == swap.operands[1] for load in loads)
    if not is_renewed or fresh - loads - {swap}:
        return False
    values = AfterSuccess(swap)
    for op in block.ops:
        values.run(op)
    truth = values.of(block.choice)
    return isinstance(truth, bool) and block.successors[0 if truth else 1] not in loop


class AfterSuccess:
    """Values that are equal have the same token, and a known predicate is a `bool`."""

    def __init__(self, swap: Op) -> None:
        self.swap = swap
        self.tokens: dict[Operand | None, Hashable] = {}

    def of(self, operand: Operand | None) -> Hashable:
        if isinstance(operand, Not):
            return not truth if isinstance(truth := self.of(operand.predicate), bool) else object()
        return self.tokens.get(operand, operand)

    def run(self, op: Op) -> None:
        if not op.guard and len(op.writes) == 1 and (token := self.result(op)) is not None:
            self.tokens[op.writes[0]] = token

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
