"""Proves that a value is a multiple of the warp's size, by counting its trailing zero bits."""

from collections.abc import Callable, Mapping
from typing import TypeGuard

from redwarp.ptx.tree import Integer, Operand, Register, Special
from redwarp.recompile.program import Op, register_names

WARP_BITS = 5
# From the trailing zeros of the sources to those of the result.
RULES: dict[str, Callable[[list[int]], int]] = {
    **dict.fromkeys(("mov", "cvt", "add", "sub", "neg", "shl", "or", "xor", "min", "max"), min),
    "and": max,
    "mul": sum,
    "mad": lambda zeros: min(zeros[0] + zeros[1], zeros[2]),
    "selp": lambda zeros: min(zeros[:2]),
}


def is_exact_integer(op: Op) -> bool:
    """Whether the result is one integer, whose low bits follow from those of the sources alone."""
    words = op.kind.spelling.split(".")[1:]
    return type(op.operands[0]) is Register and all(
        word in ("lo", "wide", "cc") or (word[0] in "bsu" and word[1:].isdigit()) for word in words
    )


def is_followed(op: Op | None) -> TypeGuard[Op]:
    return op is not None and op.kind.form.opcode in RULES and is_exact_integer(op)


class Multiples:
    def __init__(self, writers: Mapping[str, list[Op | None]], whole_rows: bool) -> None:
        self.writers = writers
        self.zeros = {"%ntid.x": WARP_BITS * whole_rows}

    def is_multiple(self, operand: Operand) -> bool:
        self.solve(register_names((operand,)))
        return self.of(operand) == WARP_BITS

    def is_product_multiple(self, a: Operand, b: Operand) -> bool:
        self.solve(register_names((a, b)))
        return self.of(a) + self.of(b) >= WARP_BITS

    def of(self, operand: Operand) -> int:
        if isinstance(operand, Integer):
            bits = operand.value | 1 << WARP_BITS
            return (bits & -bits).bit_length() - 1
        return self.zeros.get(operand.name, 0) if isinstance(operand, Register | Special) else 0

    def result(self, op: Op | None) -> int:
        if not is_followed(op):
            return 0
        if op.kind.form.opcode != "shl":
            return RULES[op.kind.form.opcode](list(map(self.of, op.sources)))
        value, count = op.sources
        return self.of(value) + (count.value & 0xFFFFFFFF if isinstance(count, Integer) else 0)

    def solve(self, pending: list[str]) -> None:
        """Starts from the best, so that a counter which steps by whole warps is proved too."""
        fresh = []
        while pending:
            if (name := pending.pop()) not in self.zeros:
                self.zeros[name] = WARP_BITS
                fresh.append(name)
                for op in self.writers.get(name, ()):
                    pending += register_names(op.sources) if is_followed(op) else ()
        changed = True
        while changed:
            changed = False
            for name in reversed(fresh):
                zeros = min(map(self.result, self.writers.get(name, ())), default=0)
                if zeros < self.zeros[name]:
                    self.zeros[name], changed = zeros, True
