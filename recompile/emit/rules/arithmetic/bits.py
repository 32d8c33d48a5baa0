"""Logic, shifts and bit fields."""

from redwarp.recompile.emit.builder import Cell, Value
from redwarp.recompile.emit.rules.registry import Step, lowers

# The generic selector that each named mode of `prmt` stands for, by the low two bits of its operand.
PERMUTE_MODES = {
    "f4e": (0x3210, 0x4321, 0x5432, 0x6543),
    "b4e": (0x5670, 0x6701, 0x7012, 0x0123),
    "rc8": (0x0000, 0x1111, 0x2222, 0x3333),
    "ecl": (0x3210, 0x3211, 0x3222, 0x3333),
    "ecr": (0x0000, 0x1110, 0x2210, 0x3210),
    "rc16": (0x1010, 0x3232, 0x1010, 0x3232),
}


@lowers("logic")
def logic(step: Step, a: Value, b: Value) -> Value:
    return a.apply(step.opcode, b)


@lowers("not")
def invert(step: Step, a: Value) -> Value:
    return ~a


@lowers("cnot")
def is_zero(step: Step, a: Value) -> Value:
    return a.compare("eq", 0).resize(a.bits)


def by_table(table: int, inputs: list[Value], zero: Value) -> Value:
    """The function with this truth table, in which the first input is the highest bit of the index."""
    if not inputs:
        return zero.like(-table)
    first, *others = inputs
    half = 1 << len(others)
    low, high = table % (1 << half), table >> half
    if low == high:
        return by_table(low, others, zero)
    return by_table(low, others, zero) ^ first & by_table(low ^ high, others, zero)


@lowers("lop3")
def three_input_logic(step: Step, a: Value, b: Value, c: Value, table: int) -> Value:
    return by_table(table & 0xFF, [a, b, c], a.like(0))


@lowers("lop3.predicate")
def three_input_logic_and_test(
    step: Step, a: Value, b: Value, c: Value, table: int, q: Value
) -> tuple[Value, Value]:
    result = three_input_logic(step, a, b, c, table)
    return result, result.compare("ne", 0).apply(step["combine"], q)


def shift(value: Value, operation: str, count: Value) -> Value:
    """PTX clamps the count to the width, where LLVM would make the result poison."""
    bits = value.bits
    if count.constant is not None:
        if count.constant < bits or operation == "ashr":
            return value.apply(operation, min(count.constant, bits - 1))
        return value.like(0)
    if operation == "ashr":
        return value.apply(operation, value.ir.intrinsic("umin", count, bits - 1).resize(bits))
    return count.compare("ult", bits).select(value.apply(operation, count.resize(bits)), 0)


@lowers("shl")
def shift_left(step: Step, a: Value, count: Value) -> Value:
    return shift(a, "shl", count)


@lowers("shr")
def shift_right(step: Step, a: Value, count: Value) -> Value:
    return shift(a, "ashr" if step.signed else "lshr", count)


@lowers("shf")
def funnel_shift(step: Step, low: Value, high: Value, count: Value) -> Value:
    wrapped = step.ir.intrinsic("fsh" + step["direction"], high, low, count)
    if step["mode"] == "wrap":
        return wrapped
    return count.compare("ult", 32).select(wrapped, low if step["direction"] == "l" else high)


@lowers("popc")
def count_ones(step: Step, a: Value) -> Value:
    return step.ir.intrinsic("ctpop", a).resize(32)


@lowers("clz")
def count_leading_zeros(step: Step, a: Value) -> Value:
    return step.ir.intrinsic("ctlz", a, step.ir.constant("i1", 0)).resize(32)


@lowers("bfind")
def find_highest_bit(step: Step, a: Value) -> Value:
    if step.signed:
        a ^= a.shift_right(a.bits - 1, signed=True)
    zeros = count_leading_zeros(step, a)
    return a.compare("eq", 0).select(-1, zeros) if "shiftamt" in step else (a.bits - 1) - zeros


@lowers("fns")
def find_nth_set_bit(step: Step, mask: Value, base: Value, offset: Value) -> Value:
    ir, base = step.ir, base & 31
    backwards = offset.compare("slt", 0)
    ahead = backwards.select(ir.intrinsic("bitreverse", mask) >> (31 - base), mask >> base)
    remaining = Cell(offset.compare("eq", 0).select(ahead & 1, ahead))
    wanted = Cell(backwards.select(0 - offset, offset))
    again = ir.loop_start()
    bits, count = remaining.get(), wanted.get()
    remaining.set(bits & (bits - 1))
    wanted.set(count - 1)
    ir.branch(count.compare("ugt", 1) & bits.compare("ne", 0), again)
    distance = ir.intrinsic("cttz", bits, ir.constant("i1", 0))
    return bits.compare("eq", 0).select(-1, backwards.select(base - distance, base + distance))


@lowers("brev")
def reverse_bits(step: Step, a: Value) -> Value:
    return step.ir.intrinsic("bitreverse", a)


def low_ones(model: Value, length: Value) -> Value:
    return ~shift(model.like(-1), "shl", length)


def low_bits(a: Value, length: Value, signed: bool) -> Value:
    """The low `length` bits, extended. Any length is allowed."""
    ones = low_ones(a, length)
    if not signed:
        return a & ones
    sign = ones ^ ones >> 1
    return ((a & ones) ^ sign) - sign


@lowers("bfe")
def extract_field(step: Step, a: Value, position: Value, length: Value) -> Value:
    return low_bits(shift_right(step, a, position & 0xFF), length & 0xFF, step.signed)


@lowers("bfi")
def insert_field(step: Step, a: Value, b: Value, position: Value, length: Value) -> Value:
    position &= 0xFF
    field = shift(low_ones(a, length & 0xFF), "shl", position)
    return shift(a, "shl", position) & field | b & ~field


def in_mode(step: Step, count: Value) -> Value:
    return count & 31 if step["mode"] == "wrap" else count


@lowers("szext")
def extend(step: Step, a: Value, length: Value) -> Value:
    return low_bits(a, in_mode(step, length), step.signed)


@lowers("bmsk")
def bit_mask(step: Step, position: Value, length: Value) -> Value:
    return shift(low_ones(length, in_mode(step, length)), "shl", in_mode(step, position))


@lowers("prmt")
def permute_bytes(step: Step, a: Value, b: Value, selector: Value) -> Value:
    ir = step.ir
    if "mode" in step:
        table = sum(entry << 16 * index for index, entry in enumerate(PERMUTE_MODES[step["mode"]]))
        selector = (ir.constant("i64", table) >> ((selector & 3) << 4).resize(64)).resize(32)
    known = selector.constant
    if known is not None:
        spread = selector.like(sum((known >> 4 * index & 15) << 8 * index for index in range(4)))
    else:
        spread = (selector & 0xFF) | (selector & 0xFF00) << 8
        spread = (spread | spread << 4) & 0x0F0F0F0F
    picked = ir.call("i32", "llvm.amdgcn.perm", b, a, spread & 0x07070707)
    if "mode" in step or (known is not None and not known & 0x8888):
        return picked
    # A selector's top bit asks for the sign of its byte instead.
    signs = (picked >> 7 & 0x01010101) * 0xFF
    wanted = (spread >> 3 & 0x01010101) * 0xFF
    return signs & wanted | picked & ~wanted
