"""Traces addresses back to the stack variable that they point into.

Such a register holds only the offset from its variable, and an access through it is a `getelementptr`. LLVM
can then keep the variable in registers, which an address that has been through integers prevents.
"""

from collections.abc import Collection, Mapping
from typing import NamedTuple, TypeGuard

from redwarp.ptx.tree import Register, Symbol
from redwarp.recompile.program import Op

CARRYING = frozenset(("mov", "add.integer", "sub.integer", "cvta", "cvta.to"))


class Base(NamedTuple):
    variable: str
    generic: bool


def trace_stack_addresses(
    writers: Mapping[str, list[Op | None]], variables: Collection[str]
) -> dict[str, Base]:
    bases: dict[str, Base] = {}
    if not variables:
        return bases
    writers = {name: ops for name, ops in writers.items() if carries_address(ops[0])}
    size = -1
    while size != len(bases):
        size = len(bases)
        for name, ops in writers.items():
            if name not in bases and (
                base := next(filter(None, (derive(op, bases, variables) for op in ops)), None)
            ):
                bases[name] = base
    while doubtful := [
        name
        for name, base in bases.items()
        if any(derive(op, bases, variables) != base for op in writers[name])
    ]:
        for name in doubtful:
            del bases[name]
    return bases


def carries_address(op: Op | None) -> TypeGuard[Op]:
    return (
        op is not None
        and op.operation in CARRYING
        and op.kind.fields["type"] in ("b64", "u64", "s64")
        and isinstance(op.operands[0], Register)
    )


def derive(op: Op | None, bases: Mapping[str, Base], variables: Collection[str]) -> Base | None:
    """The base of the instruction's result, if it only moves an address or adds to one."""
    if not carries_address(op):
        return None
    found = [
        bases.get(source.name)
        if isinstance(source, Register)
        else Base(source.name, False)
        if isinstance(source, Symbol) and source.name in variables
        else None
        for source in op.sources
    ]
    if op.operation == "add.integer" and found[0] is None:
        found.reverse()
    base, *others = found
    if base is None or any(others):
        return None
    if op.operation.startswith("cvta"):
        to_generic = op.operation == "cvta"
        fits = op.kind.fields["space"] == "local" and base.generic != to_generic
        return Base(base.variable, to_generic) if fits else None
    return base
