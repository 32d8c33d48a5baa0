"""The rule for each operation of the instruction table.

A rule is called with the instruction and its source operands, already read as their slots say: a `Value`, a
list for a vector, a pointer for an address, an `int` for a constant, the operand itself for `~`, and nothing
for one that was left out. It returns the destination's value: a list for a vector, a tuple for a pair.
Since sources are read before destinations are written, the two may overlap.
"""

from collections.abc import Callable
from typing import TypeVar

from redwarp.ir.code import Op
from redwarp.ptx.tree import Pair
from redwarp.recompile.emit.builder import Value
from redwarp.recompile.emit.frame import Frame

Result = Value | list[Value] | tuple[Value, Value] | None
Rule = TypeVar("Rule", bound=Callable[..., Result])

RULES: dict[str, Callable[..., Result]] = {}


class Step:
    """An instruction in its function. `step["round"]` is a modifier or empty; `"ftz" in step` is a test."""

    __slots__ = ("fields", "frame", "ir", "op")

    def __init__(self, frame: Frame, op: Op) -> None:
        self.frame = frame
        self.op = op
        self.ir = frame.ir
        self.fields = op.kind.fields

    def __getitem__(self, group: str) -> str:
        return self.fields.get(group, "")

    def __contains__(self, group: str) -> bool:
        return group in self.fields

    @property
    def opcode(self) -> str:
        return self.op.kind.form.opcode

    @property
    def signed(self) -> bool:
        return self.fields["type"][0] == "s"

    @property
    def has_two_destinations(self) -> bool:
        return isinstance(self.op.operands[0], Pair)


def lowers(*operations: str) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        RULES.update(dict.fromkeys(operations, rule))
        return rule

    return register
