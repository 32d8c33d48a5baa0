"""Keeps the sums of a long run of instructions in their block, at no cost.

LLVM sinks arithmetic to the block that uses it, but the loads that feed it cannot pass a barrier. All that
was loaded would wait in registers, in place of the few sums.
"""

from functools import cached_property

from redwarp.ir.code import Op
from redwarp.ir.uses import Uses
from redwarp.recompile.emit.builder import FLOAT_TYPES, Value
from redwarp.recompile.emit.frame import Frame

MOST_FREE_RESULTS = 128


def keep_here(value: Value) -> None:
    value.ir.declarations["llvm.fake.use"] = "declare void @llvm.fake.use(...)"
    value.ir.do(f"call void (...) @llvm.fake.use({value})")


def anchor(value: Value) -> None:
    computed = value.cast_from or value
    if computed.constant is None and computed.type in FLOAT_TYPES.values():
        keep_here(computed)


class Anchors:
    def __init__(self, frame: Frame) -> None:
        self.frame = frame
        self.run: list[Op] = []  # since the latest branch

    @cached_property
    def uses(self) -> Uses:
        return Uses(self.frame.routine)

    def end_run(self) -> None:
        written, inside = [value for op in self.run for value in op.writes], set(self.run)
        for value in written if len(written) > MOST_FREE_RESULTS else ():
            if not inside.issuperset(self.uses.readers[value]):
                anchor(self.frame.values[value])
        self.run = []
