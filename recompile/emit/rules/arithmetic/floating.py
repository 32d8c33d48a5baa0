"""Floating-point arithmetic with an exact result."""

import struct
from collections.abc import Sequence

from redwarp.recompile.emit.builder import Value
from redwarp.recompile.emit.rules.arithmetic import numbers
from redwarp.recompile.emit.rules.arithmetic.numbers import (
    canonical_nan,
    elementwise,
    flushed,
    flushed_input,
    in_mode,
    is_class,
    is_nan,
    magnitude,
    narrow,
    redirect,
)
from redwarp.recompile.emit.rules.registry import Step, lowers

FINITE = numbers.NORMAL | numbers.SUBNORMAL | numbers.ZERO
CLASSES = {
    "finite": FINITE,
    "infinite": numbers.INFINITE,
    "number": FINITE | numbers.INFINITE,
    "notanumber": numbers.NAN,
    "normal": numbers.NORMAL | numbers.ZERO,  # PTX counts the zeros as normal
    "subnormal": numbers.SUBNORMAL,
}


def lands_on_integers(operands: Sequence[Value]) -> bool:
    """Whether `a * b + c` is known to lie where every f32 is an integer, as in CUDA's `expf`."""
    if len(operands) != 3 or operands[0].type != "float" or not operands[0].is_saturated:
        return False
    if operands[1].constant is None or operands[2].constant is None:
        return False
    b, c = struct.unpack("<2f", struct.pack("<2I", operands[1].constant, operands[2].constant))
    return bool(b >= 1 and b.is_integer() and c >= 2**23 and b + c <= 2**24)


def round_down_to_integer(a: Value, b: Value, c: Value) -> Value:
    """Needs no change of mode: the error of the nearest result is at most a half, and its sign is exact."""
    ir = a.ir
    nearest = ir.intrinsic("fma", a, b, c)
    error = ir.intrinsic("fma", a, b, c.apply("fsub", nearest))
    return nearest.apply("fadd", ir.intrinsic("floor", error))


def operate(step: Step, operands: Sequence[Value], rounding: str) -> Value:
    operation = "fma" if len(operands) == 3 else step.opcode
    keep_denormals = "ftz" not in step
    if rounding in ("rm", "rz") and lands_on_integers(operands):
        return round_down_to_integer(*operands)
    if rounding != "rn" or (keep_denormals and numbers.hardware_flushes(step, operands[0])):
        return in_mode(step, operation, rounding, operands, keep_denormals)
    operands = [operand.unflushed or operand for operand in operands]  # lets LLVM see a product to fuse
    if operation == "fma":
        return step.ir.intrinsic("fma", *operands)
    # Only an instruction that names no rounding may be fused.
    return operands[0].apply(f"f{operation}" if "round" in step else f"f{operation} contract", operands[1])


def rounded_to_odd(step: Step, operands: Sequence[Value]) -> Value:
    down, up = operate(step, operands, "rm"), operate(step, operands, "rp")
    return down.field(0, 1).select(down, up)


def scalar_arithmetic(step: Step, *operands: Value) -> Value:
    inputs = [flushed_input(step, operand) for operand in operands]
    if step["type"].startswith("bf16") and step.opcode in ("mul", "fma"):
        result = rounded_to_odd(step, inputs)
    else:
        result = flushed(step, operate(step, inputs, step["round"] or "rn"))
    if "sat" in step or step["clamp"] == "sat":
        return numbers.saturate(result)
    return numbers.rectify(result) if step["clamp"] == "relu" else result


@lowers("arithmetic")
def arithmetic(step: Step, *operands: Value) -> Value:
    if step["type"] == "f16x2" and step.fields.keys() <= {"type", "round"}:
        return operate(step, operands, "rn")
    if step["type"] == "f32":
        return scalar_arithmetic(step, *operands)
    return elementwise(step, operands, lambda *items: scalar_arithmetic(step, *items))


@lowers("arithmetic.mixed")
def mixed_arithmetic(step: Step, *operands: Value) -> Value:
    *halves, last = operands
    widened = [
        half.cast("fpext", "float") if half.type == "half" else numbers.from_bfloat(half) for half in halves
    ]
    return scalar_arithmetic(step, *widened, last)


@lowers("sign")
def absolute_or_negative(step: Step, a: Value) -> Value:
    if step["type"].startswith("bf16"):
        signs = 0x80008000 % (1 << a.bits)
        return a & ~signs if step.opcode == "abs" else a ^ signs

    def change(value: Value) -> Value:
        return magnitude(value) if step.opcode == "abs" else step.ir.emit(value.type, f"fneg {value}")

    return elementwise(step, [a], lambda item: change(flushed(step, item))) if "ftz" in step else change(a)


@lowers("copysign")
def copy_sign(step: Step, sign: Value, size: Value) -> Value:
    return step.ir.intrinsic("copysign", size, sign)


@lowers("testp")
def test_class(step: Step, a: Value) -> Value:
    return is_class(a, CLASSES[step["test"]])


@lowers("minmax")
def minimum_or_maximum(step: Step, *operands: Value) -> Value:
    def choose(*items: Value) -> Value:
        inputs = [flushed_input(step, magnitude(item) if "abs" in step else item) for item in items]
        # LLVM fuses two of these into one instruction that would let a signalling NaN win.
        result, *others = (step.ir.intrinsic("canonicalize", item) for item in inputs)
        for other in others:
            result = step.ir.intrinsic(f"{step.opcode}imumnum", result, other)
        if "xorsign" in step:
            sign = (items[0].as_integer() ^ items[1].as_integer()).bitcast(result.type)
            result = is_nan(result).select(result, copy_sign(step, sign, result))
        for item in items if "NaN" in step else ():
            result = is_nan(item).select(canonical_nan(result), result)
        return result

    return elementwise(step, operands, choose)


def fraction_and_exponent(value: Value) -> tuple[Value, Value]:
    ir = value.ir
    return ir.intrinsic("amdgcn.frexp.mant", value), ir.call("i32", "llvm.amdgcn.frexp.exp.i32.f64", value)


def scale(value: Value, exponent: Value) -> Value:
    return value.ir.call("double", "llvm.ldexp.f64.i32", value, exponent)


def by_residual(nearest: Value, factor: Value, other: Value, wanted: Value, rounding: str) -> Value:
    """Directs a result by the sign of `factor * other - wanted`: NaN or 0 for special values."""
    excess = nearest.ir.intrinsic("fma", factor, other, wanted.ir.emit("double", f"fneg {wanted}"))
    return redirect(nearest, excess.compare("ogt", 0), excess.compare("olt", 0), rounding)


def quotient(a: Value, b: Value, rounding: str) -> Value:
    if rounding == "rn":
        return a.apply("fdiv", b)
    if a.type == "float":
        # An inexact quotient of two f32 is never so near an f32 that rounding it to f64 reaches one.
        return narrow(a.cast("fpext", "double").apply("fdiv", b.cast("fpext", "double")), "float", rounding)
    nearest = a.apply("fdiv", b)
    # Scaled to about 1, the residual cannot underflow.
    (top, top_exponent), (bottom, bottom_exponent) = map(fraction_and_exponent, (magnitude(a), magnitude(b)))
    return by_residual(
        nearest, scale(magnitude(nearest), bottom_exponent - top_exponent), bottom, top, rounding
    )


@lowers("div")
def divide(step: Step, a: Value, b: Value) -> Value:
    a, b = flushed(step, a), flushed(step, b)
    return flushed(step, quotient(a, b, step["round"] or "rn"))


@lowers("rcp")
def reciprocal(step: Step, a: Value) -> Value:
    return divide(step, a.like(1), a)


@lowers("sqrt")
def square_root(step: Step, a: Value) -> Value:
    a, rounding = flushed(step, a), step["round"]
    if rounding == "rn":
        return step.ir.intrinsic("sqrt", a)
    if a.type == "float":
        return narrow(step.ir.intrinsic("sqrt", a.cast("fpext", "double")), "float", rounding)
    nearest = step.ir.intrinsic("sqrt", a)
    shift = 0 - fraction_and_exponent(nearest)[1]
    root = scale(nearest, shift)
    return by_residual(nearest, root, root, scale(a, shift + shift), rounding)
