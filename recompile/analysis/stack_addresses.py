"""Traces addresses back to the stack variable that they point into.

Such a value is emitted as only the offset from its variable, and an access through it is a `getelementptr`.
LLVM can then keep the variable in registers, which an address that has been through integers prevents.
"""

from collections.abc import Collection
from typing import NamedTuple

from redwarp.ir.code import Op, Routine, Value, definition
from redwarp.ir.kinds import PHI, UNDEFINED
from redwarp.ptx.tree import TYPE_BITS, Operand, Symbol

ARITHMETIC = frozenset(("phi", "mov", "add.integer", "sub.integer", "cvta", "cvta.to"))


class Base(NamedTuple):
    variable: str
    generic: bool


def trace_stack_addresses(routine: Routine, variables: Collection[str]) -> dict[Operand, Base]:
    """A first guess takes a phi for its first address. Then every guess that does not hold is dropped."""
    bases: dict[Operand, Base] = {}

    def base_of(operand: Operand) -> Base | None:
        if isinstance(operand, Symbol) and operand.name in variables:
            return Base(operand.name, False)
        return bases.get(operand)

    def choices(op: Op) -> list[Base | None]:
        written = (
            item for item in (op.sources if op.kind is PHI else op.otherwise) if not is_undefined(item)
        )
        return [*([] if op.kind is PHI else [derive(op, *map(base_of, op.sources))]), *map(base_of, written)]

    ops = [op for op in routine.ops() if op.operation in ARITHMETIC and is_wide(op)] if variables else []
    size = -1
    while size != len(bases):
        size = len(bases)
        for op in ops:
            if op.operands[0] not in bases and (base := next(filter(None, choices(op)), None)):
                bases[op.operands[0]] = base
    while doubtful := [
        op for op in ops if op.operands[0] in bases and set(choices(op)) != {bases[op.operands[0]]}
    ]:
        for op in doubtful:
            del bases[op.operands[0]]
    return bases


def is_undefined(operand: Operand) -> bool:
    return (op := definition(operand)) is not None and op.kind is UNDEFINED


def is_wide(op: Op) -> bool:
    result = op.operands[0]
    return (
        isinstance(result, Value)
        and TYPE_BITS[result.type] == TYPE_BITS[op.kind.fields.get("type", "b64")] == 64
    )


def derive(op: Op, *found: Base | None) -> Base | None:
    """The base of the instruction's result, if it only moves an address or adds to one."""
    base, *others = reversed(found) if op.operation == "add.integer" and found[0] is None else found
    if base is None or any(others):
        return None
    if op.operation.startswith("cvta"):
        to_generic = op.operation == "cvta"
        fits = op.kind.fields["space"] == "local" and base.generic != to_generic
        return Base(base.variable, to_generic) if fits else None
    return base
