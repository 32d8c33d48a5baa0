"""The video instructions: parts of registers are widened, combined, and narrowed again."""

import re

from redwarp.ir.kinds import Malformed
from redwarp.ptx.tree import Operand, Selected
from redwarp.recompile.emit.builder import Value
from redwarp.recompile.emit.rules.registry import Step, lowers

PART_BITS = {"b": 8, "h": 16}
SCALAR_SELECTOR = "b[0-3]|h[01]"
SCALAR_BITS = 64  # holds every sum and difference of two 32-bit values
PRODUCT_BITS = 128
# By the number of parts: what a source may select, what a destination may, and the defaults of a, b and d
SIMD_SELECTORS = {
    2: ("h[0-3]{2}", "h(?=.)1?0?", ("h10", "h32", "h10")),
    4: ("b[0-7]{4}", "b(?=.)3?2?1?0?", ("b3210", "b7654", "b3210")),
}


def selection(step: Step, operand: Operand, allowed: str) -> tuple[Operand, str]:
    """An operand without its selector, and the selector."""
    if not isinstance(operand, Selected):
        return operand, ""
    if operand.selector and not re.fullmatch(allowed, operand.selector):
        raise Malformed(f"{step.op.kind.spelling} does not take the selector .{operand.selector} there")
    if operand.negated and (step.opcode != "vmad" or "po" in step):
        raise Malformed(f"{step.op.kind.spelling} does not take a negated operand")
    return operand.register, operand.selector


def is_negated(operand: Operand) -> bool:
    return isinstance(operand, Selected) and operand.negated


def read_whole(step: Step, operand: Operand) -> Value:
    return step.frame.read(selection(step, operand, "")[0], "b32")


def read_part(step: Step, operand: Operand, kind: str, bits: int) -> Value:
    plain, selector = selection(step, operand, SCALAR_SELECTOR)
    value = step.frame.read(plain, "b32")
    if selector:
        width = PART_BITS[selector[0]]
        value = value.field(width * int(selector[1]), width)
    return value.resize(bits, signed=kind == "s32")


def clamp(value: Value, bits: int, signed: bool) -> Value:
    least = -(1 << bits - 1) if signed else 0
    return value.ir.intrinsic("smin", value.ir.intrinsic("smax", value, least), least + (1 << bits) - 1)


def merge(whole: Value, part: Value, index: int, bits: int) -> Value:
    mask = (1 << bits) - 1 << bits * index
    return whole & ~mask | part.resize(32) << bits * index & mask


def combine(step: Step, operation: str, a: Value, b: Value) -> Value:
    """`a` and `b` are signed, and wide enough for the result."""
    ir = step.ir
    match operation:
        case "add" | "sub":
            return a.apply(operation, b)
        case "min" | "max":
            return ir.intrinsic(f"s{operation}", a, b)
        case "absdiff":
            return ir.intrinsic("smax", a, b) - ir.intrinsic("smin", a, b)
        case "avrg":
            total = a + b
            return (total + total.compare("sge", 0).resize(total.bits)).shift_right(1, signed=True)
        case "set":
            test = step["test"]
            return a.compare(test if test in ("eq", "ne") else f"s{test}", b).resize(a.bits)
    count = ir.intrinsic("umin", b, 32) if step["mode"] == "clamp" else b & 31
    return a << count if operation == "shl" else a.shift_right(count, signed=True)


@lowers("video")
def scalar(step: Step, d: Operand, a: Operand, b: Operand, c: Operand | None = None) -> None:
    destination, selector = selection(step, d, SCALAR_SELECTOR)
    if (c is not None) != (bool(selector) + ("second" in step) == 1) or (selector and "second" in step):
        raise Malformed(
            f"{step.op.kind.spelling} takes a fourth operand to merge with, or for a second operation"
        )
    signed, width = step["dtype"] == "s32", PART_BITS[selector[0]] if selector else 32
    bits = PRODUCT_BITS if step.opcode == "vshl" else SCALAR_BITS
    sources = read_part(step, a, step["atype"], bits), read_part(step, b, step["btype"], bits)
    result = combine(step, step.opcode[1:], *sources)
    if "sat" in step:
        result = clamp(result, width, signed)
    if c is not None and selector:
        result = merge(read_whole(step, c), result, int(selector[1]), width)
    elif c is not None:
        result = combine(step, step["second"], result, read_whole(step, c).resize(bits, signed))
    step.frame.write(destination, result.resize(32), "b32")


@lowers("vmad")
def multiply_and_add(step: Step, d: Operand, a: Operand, b: Operand, c: Operand) -> None:
    negates_product = is_negated(a) != is_negated(b)
    if negates_product and is_negated(c):
        raise Malformed("vmad negates the product or the addend, not both")
    signed = "s32" in (step["atype"], step["btype"]) or negates_product or is_negated(c)
    product = read_part(step, a, step["atype"], PRODUCT_BITS) * read_part(
        step, b, step["btype"], PRODUCT_BITS
    )
    addend = read_whole(step, c).resize(PRODUCT_BITS, signed)
    total = (0 - product if negates_product else product).apply("sub" if is_negated(c) else "add", addend)
    total = (total + int("po" in step)).shift_right(int(step["scale"][3:] or 0), signed=True)
    result = clamp(total, 32, signed) if "sat" in step else total
    step.frame.write(selection(step, d, "")[0], result.resize(32), "b32")


@lowers("video.simd")
def each_part(step: Step, d: Operand, a: Operand, b: Operand, c: Operand) -> None:
    count = int(step.opcode[-1])
    width, (source_pattern, mask_pattern, defaults) = 32 // count, SIMD_SELECTORS[count]
    operands = [selection(step, a, source_pattern), selection(step, b, source_pattern)]
    operands.append(selection(step, d, mask_pattern))
    # A selector lists the highest part first.
    from_a, from_b, written = (
        [int(digit) for digit in reversed((selector or default)[1:])]
        for (_, selector), default in zip(operands, defaults, strict=True)
    )
    parts = [part for source, _ in operands[:2] for part in step.frame.read(source, "b32").split(width)]
    result = read_whole(step, c)
    for index in written:
        first = parts[from_a[index]].resize(32, step["atype"] == "s32")
        second = parts[from_b[index]].resize(32, step["btype"] == "s32")
        value = combine(step, step.opcode[1:-1], first, second)
        if step["finish"] == "sat":
            value = clamp(value, width, step["dtype"] == "s32")
        result = result + value if step["finish"] == "add" else merge(result, value, index, width)
    step.frame.write(operands[2][0], result, "b32")
