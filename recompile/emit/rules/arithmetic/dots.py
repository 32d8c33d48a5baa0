"""Integer dot products, each by the best instruction that the target has. All of them wrap on overflow."""

from typing import NamedTuple

from redwarp.recompile.emit.builder import Value
from redwarp.recompile.emit.rules.registry import Step, lowers
from redwarp.recompile.targets import Has, Target


class Packed(NamedTuple):
    """A 32-bit word of integers."""

    word: Value
    signed: bool

    def elements(self, width: int) -> list[Value]:
        return [self.word.field(place, width).resize(32, self.signed) for place in range(0, 32, width)]


def by_multiplying(a: list[Value], b: list[Value], total: Value) -> Value:
    for first, second in zip(a, b, strict=True):
        total += first * second
    return total


def machine_dot(name: str, *operands: Value) -> Value:
    ir = operands[0].ir
    return ir.call("i32", f"llvm.amdgcn.{name}", *operands, ir.constant("i1", 0))


def packed_dot(target: Target, a: Packed, b: Packed, total: Value, width: int) -> Value:
    """Adds the products of two words' elements, which have 8 or 4 bits."""
    ir, count = total.ir, 32 // width
    if Has.MIXED_DOT in target.has:
        a_flag, b_flag = (ir.constant("i1", operand.signed) for operand in (a, b))
        return machine_dot(f"sudot{count}", a_flag, a.word, b_flag, b.word, total)
    if Has.SIGNED_DOT | Has.UNSIGNED_DOT not in target.has:
        return by_multiplying(a.elements(width), b.elements(width), total)
    if a.signed == b.signed:
        return machine_dot(f"{'s' if a.signed else 'u'}dot{count}", a.word, b.word, total)
    # An unsigned element is its value with the top bit flipped, less that bit's signed value.
    signed, unsigned = (a.word, b.word) if a.signed else (b.word, a.word)
    top_bits = total.like(sum(1 << place for place in range(width - 1, 32, width)))
    flipped = machine_dot(f"sdot{count}", signed, unsigned ^ top_bits, total)
    return flipped - machine_dot(f"sdot{count}", signed, top_bits, total.like(0))


def operands_of(step: Step, a: Value, b: Value) -> tuple[Packed, Packed]:
    return Packed(a, step["atype"] == "s32"), Packed(b, step["btype"] == "s32")


@lowers("dp4a")
def dot_product_of_bytes(step: Step, a: Value, b: Value, c: Value) -> Value:
    return packed_dot(step.frame.unit.target, *operands_of(step, a, b), c, 8)


@lowers("dp2a")
def dot_product_of_halves_and_bytes(step: Step, a: Value, b: Value, c: Value) -> Value:
    halves, all_bytes = operands_of(step, a, b)
    chosen = all_bytes.elements(8)[2:] if step["half"] == "hi" else all_bytes.elements(8)[:2]
    # Either kind of byte fits a signed half, but a signed byte does not fit an unsigned one.
    if Has.SHORT_DOT not in step.frame.unit.target.has or (all_bytes.signed and not halves.signed):
        return by_multiplying(halves.elements(16), chosen, c)
    widened = step.ir.vector([element.resize(16) for element in chosen])
    return machine_dot("sdot2" if halves.signed else "udot2", a.bitcast(widened.type), widened, c)
