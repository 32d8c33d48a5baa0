"""Proves that a value is a multiple of the warp's size, by counting its trailing zero bits."""

from collections.abc import Callable

from redwarp.ir.code import Op, Value, definition
from redwarp.ir.uses import feeding
from redwarp.ptx.tree import Integer, Operand, Special

WARP_BITS = 5
# From the trailing zeros of the sources to those of the result.
RULES: dict[str, Callable[[list[int]], int]] = {
    **dict.fromkeys(("phi", "mov", "cvt", "add", "sub", "neg", "shl", "or", "xor", "min", "max"), min),
    "and": max,
    "mul": sum,
    "mad": lambda zeros: min(zeros[0] + zeros[1], zeros[2]),
    "selp": lambda zeros: min(zeros[:2]),
}


def is_exact_integer(op: Op) -> bool:
    """Whether the result is one integer, whose low bits follow from those of the sources alone."""
    words = op.kind.spelling.split(".")[1:]
    return isinstance(op.operands[0], Value) and all(
        word in ("lo", "wide") or (word[0] in "bsu" and word[1:].isdigit()) for word in words
    )


def is_followed(op: Op) -> bool:
    return op.kind.form.opcode in RULES and is_exact_integer(op)


class Multiples:
    def __init__(self, whole_rows: bool) -> None:
        self.specials = {"%ntid.x": WARP_BITS * whole_rows}
        self.zeros: dict[Op, int] = {}

    def is_multiple(self, *factors: Operand) -> bool:
        """It starts from the best, so that a counter which steps by whole warps is proved too."""
        found = feeding(
            filter(None, map(definition, factors)), lambda op: op not in self.zeros and is_followed(op)
        )
        fresh, changed = found - self.zeros.keys(), True
        self.zeros |= dict.fromkeys(fresh, WARP_BITS)
        while changed:
            changed = False
            for op in fresh:
                if (zeros := min([self.result(op), *map(self.of, op.otherwise)])) < self.zeros[op]:
                    self.zeros[op], changed = zeros, True
        return sum(map(self.of, factors)) >= WARP_BITS

    def of(self, operand: Operand) -> int:
        if isinstance(operand, Integer):
            bits = operand.value | 1 << WARP_BITS
            return (bits & -bits).bit_length() - 1
        if isinstance(operand, Value):
            return self.zeros.get(operand.op, 0)
        return self.specials.get(operand.name, 0) if isinstance(operand, Special) else 0

    def result(self, op: Op) -> int:
        if not is_followed(op):
            return 0
        if op.kind.form.opcode != "shl":
            return RULES[op.kind.form.opcode](list(map(self.of, op.sources)))
        value, count = op.sources
        return self.of(value) + (count.value & 0xFFFFFFFF if isinstance(count, Integer) else 0)
