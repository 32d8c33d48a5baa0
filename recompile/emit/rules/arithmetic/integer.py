"""Integer arithmetic."""

from redwarp.recompile.emit.builder import Value
from redwarp.recompile.emit.rules.registry import Result, Step, lowers


@lowers("add.integer", "sub.integer")
def add_or_subtract(step: Step, a: Value, b: Value) -> Value:
    return step.ir.intrinsic(f"s{step.opcode}.sat", a, b) if "sat" in step else a.apply(step.opcode, b)


def product(step: Step, a: Value, b: Value) -> Value:
    # In a chain the high half is mostly wanted too, and one 64-bit multiplication gives both.
    if step["half"] == "lo" and (step.op.operation != "mad.carry" or a.bits > 32):
        return step.frame.launch.bounded(a * b, a, b)
    bits = a.bits
    whole = a.resize(2 * bits, step.signed) * b.resize(2 * bits, step.signed)
    if step["half"] == "wide":
        return step.frame.launch.bounded(whole, a, b)
    return whole.field(bits if step["half"] == "hi" else 0, bits)


def plus(step: Step, a: Value, b: Value | None) -> Value:
    if b is None:
        return a
    return step.ir.intrinsic("sadd.sat", a, b) if "sat" in step else a + b


@lowers("mul.integer", "mad.integer")
def multiply(step: Step, a: Value, b: Value, c: Value | None = None) -> Value:
    return plus(step, product(step, a, b), c)


@lowers("mul24", "mad24")
def multiply_24_bits(step: Step, a: Value, b: Value, c: Value | None = None) -> Value:
    first, second = (factor.resize(24).resize(64, step.signed) for factor in (a, b))
    return plus(step, (first * second).field(16 if step["half"] == "hi" else 0, 32), c)


@lowers("sad")
def sum_of_absolute_difference(step: Step, a: Value, b: Value, c: Value) -> Value:
    return c + a.compare("slt" if step.signed else "ult", b).select(b - a, a - b)


@lowers("div.integer", "rem")
def divide(step: Step, a: Value, b: Value) -> Value:
    # A zero divisor and an overflow are undefined behaviour to LLVM, but in PTX the thread goes on.
    by_zero = b.compare("eq", 0)
    unsafe = by_zero | a.compare("eq", 1 << a.bits - 1) & b.compare("eq", -1) if step.signed else by_zero
    result = a.apply(("s" if step.signed else "u") + step.opcode, unsafe.select(1, b))
    return by_zero.select(-1, result)


@lowers("abs.integer")
def absolute(step: Step, a: Value) -> Value:
    return step.ir.intrinsic("abs", a, step.ir.constant("i1", 0))


@lowers("neg.integer")
def negate(step: Step, a: Value) -> Value:
    return 0 - a


@lowers("minmax.integer")
def minimum_or_maximum(step: Step, a: Value, b: Value) -> Value:
    result = step.ir.intrinsic(step["type"][0] + step.opcode, a, b)
    return step.ir.intrinsic("smax", result, 0) if "relu" in step else result


def add_with_carry(step: Step, a: Value, b: Value, carry: Value) -> Value | tuple[Value, Value]:
    partial = a + b
    total = partial + carry.resize(a.bits)
    return (total, partial.compare("ult", a) | total.compare("ult", partial)) if "cc" in step else total


@lowers("add.carry")
def add_in_chain(step: Step, a: Value, b: Value, carry: Value | None = None) -> Result:
    return add_with_carry(step, a, b, carry or step.ir.constant("i1", 0))


@lowers("sub.carry")
def subtract_in_chain(step: Step, a: Value, b: Value, carry: Value | None = None) -> Result:
    """The flag holds "no borrow", as in NVIDIA's hardware."""
    return add_with_carry(step, a, ~b, carry or step.ir.constant("i1", 1))


@lowers("mad.carry")
def multiply_and_add_in_chain(step: Step, a: Value, b: Value, c: Value, carry: Value | None = None) -> Result:
    return add_in_chain(step, product(step, a, b), c, carry)
