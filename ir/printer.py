"""A routine as text. Values are numbered in running order, and show their type where they are written."""

from collections.abc import Iterator

from redwarp.ir.code import Op, Routine, substitute
from redwarp.ptx.printer import print_header, print_operand, print_variable
from redwarp.ptx.tree import Operand, Register
from redwarp.terminal import printable


def print_routine(routine: Routine) -> str:
    numbers = {value: number for number, value in enumerate(w for op in routine.ops() for w in op.writes)}
    labels = {block: f"b{number}" for number, block in enumerate(routine.blocks)}

    def listed(operands: tuple[Operand, ...], typed: bool = False) -> list[str]:
        def named(leaf: Operand) -> Operand:
            if not isinstance(leaf, Register):
                return leaf
            return Register(f"%{numbers.get(leaf, '?')}" + f":{leaf.type}" * typed, leaf.type)

        return list(map(print_operand, substitute(operands, named)))

    def line(op: Op) -> str:
        operands = listed(op.operands[: op.kind.destination_count], typed=True) + listed(op.sources)
        guard = f"@{listed((op.guard,))[0]} " if op.guard else ""
        otherwise = f" else {', '.join(listed(op.otherwise))}" if op.otherwise else ""
        return f"    {guard}{op.kind.spelling} {', '.join(operands)}".rstrip() + otherwise

    def lines() -> Iterator[str]:
        yield f"{'.entry' if routine.is_kernel else '.func'} {print_header(routine.name, routine.signature)}"
        yield from (f"    {print_variable(variable)}" for variable in routine.variables)
        for block, label in labels.items():
            origins = " ".join(labels.get(origin, "?") for origin in block.origins)
            yield f"{label}:" + f" from {origins}" * bool(block.phis) + " rolled" * block.is_rolled
            yield from map(line, block.code())
            if block.successors:
                yield "    -> " + " ".join(labels.get(successor, "?") for successor in block.successors)

    return "".join(printable(text) + "\n" for text in lines())
