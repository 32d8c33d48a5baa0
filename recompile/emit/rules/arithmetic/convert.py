"""Conversions."""

from typing import NamedTuple

from redwarp.ptx.tree import TYPE_BITS
from redwarp.recompile.emit.builder import FLOAT_TYPES, Value, suffix_of
from redwarp.recompile.emit.rules.arithmetic import numbers
from redwarp.recompile.emit.rules.arithmetic.numbers import is_nan, is_negative, magnitude, narrow, round_off
from redwarp.recompile.emit.rules.registry import Step, lowers

TO_WHOLE = {"rni": "roundeven", "rzi": "trunc", "rmi": "floor", "rpi": "ceil"}
DROPPED_BITS = {"bf16": 16, "tf32": 13}
LARGEST = {"f16": 65504.0, "bf16": (2 - 2.0**-7) * 2.0**127, "tf32": (2 - 2.0**-10) * 2.0**127}
DOUBLE_PRECISION = 53


class Fp8(NamedTuple):
    fraction_bits: int
    bias: int
    largest: float


FP8 = {"e4m3x2": Fp8(3, 7, 448.0), "e5m2x2": Fp8(2, 15, 57344.0)}


def clamp_integer(value: Value, signed: bool, kind: str) -> Value:
    """Limits an integer to the range of a type such as `s8`, and gives it that width."""
    bits, to_signed = int(kind[1:]), kind[0] == "s"
    highest = (1 << bits - to_signed) - 1
    if highest < (1 << value.bits - signed) - 1:
        value = value.ir.intrinsic("smin" if signed else "umin", value, highest)
    if signed and (not to_signed or bits < value.bits):
        value = value.ir.intrinsic("smax", value, -highest - 1 if to_signed else 0)
    return value.resize(bits, signed)


@lowers("cvt.integer")
def integer_to_integer(step: Step, a: Value) -> Value:
    if "sat" in step:
        return clamp_integer(a, step.signed, step["dtype"])
    return a.resize(TYPE_BITS[step["dtype"]], step.signed)


@lowers("cvt.pack")
def pack_integers(step: Step, a: Value, b: Value, rest: Value | None = None) -> Value:
    bits = int(step["dtype"][1:])
    high, low = (clamp_integer(value, True, step["dtype"]).resize(32) for value in (a, b))
    packed = high << bits | low
    return packed if rest is None else rest << 2 * bits | packed


def integer_to_double(a: Value, signed: bool, rounding: str) -> Value:
    ir = a.ir
    if a.bits <= 32 or rounding == "rn":
        return a.cast("sitofp" if signed else "uitofp", "double")
    size = ir.intrinsic("abs", a, ir.constant("i1", 0)) if signed else a
    excess = ir.intrinsic(
        "usub.sat", a.like(64 - DOUBLE_PRECISION), ir.intrinsic("ctlz", size, ir.constant("i1", 0))
    )
    kept = size >> excess << excess
    truncated = kept.cast("uitofp", "double")
    if signed:
        truncated = ir.intrinsic("copysign", truncated, a.bitcast("double"))
    return numbers.redirect(truncated, ir.constant("i1", 0), kept.compare("ne", size), rounding)


@lowers("cvt.from_integer")
def integer_to_float(step: Step, a: Value) -> Value:
    kind, rounding = step["dtype"], step["round"]
    if rounding == "rn" and kind in FLOAT_TYPES:
        result = a.cast("sitofp" if step.signed else "uitofp", FLOAT_TYPES[kind])
    else:
        result = round_to(
            step, integer_to_double(a, step.signed, rounding if kind == "f64" else "odd"), kind, rounding
        )
    return numbers.saturate(result) if "sat" in step else result


def source_of(step: Step, a: Value) -> Value:
    """`.ftz` on a conversion concerns only its f32 side."""
    if step["type"] == "bf16":
        return numbers.from_bfloat(a)
    return numbers.flushed_input(step, a) if a.type == "float" else a


@lowers("cvt.to_integer")
def float_to_integer(step: Step, a: Value) -> Value:
    kind, ir = step["dtype"], step.ir
    a = source_of(step, a)
    if a.type == "half":
        a = a.cast("fpext", "float")
    whole = a if step["whole"] == "rzi" else ir.intrinsic(TO_WHOLE[step["whole"]], a)
    bits = TYPE_BITS[kind]
    name = "fptosi" if kind[0] == "s" else "fptoui"
    result = ir.call(f"i{bits}", f"llvm.{name}.sat.i{bits}.{suffix_of(a.type)}", whole)
    return is_nan(a).select(1 << bits - 1, result) if bits == 64 or a.type == "double" else result


def round_to(step: Step, value: Value, kind: str, rounding: str) -> Value:
    if kind in DROPPED_BITS:
        if value.type != "float":
            value = narrow(value, "float", "odd") if value.type == "double" else value.cast("fpext", "float")
        if kind == "bf16":
            return numbers.to_bfloat(step, value, rounding)
        return round_off(value, DROPPED_BITS[kind], rounding)
    wanted = FLOAT_TYPES[kind]
    if TYPE_BITS[kind] < value.bits:
        return narrow(value, wanted, rounding)
    return value if wanted == value.type else value.cast("fpext", wanted)


def limited(value: Value, largest: float) -> Value:
    limit = value.ir.intrinsic("copysign", value.like(largest), value)
    return magnitude(value).compare("ogt", largest).select(limit, value)


def float_element(step: Step, a: Value, kind: str) -> Value:
    value = source_of(step, a)
    if "ftz" in step and step["type"] == "f32" and kind in ("f32", *DROPPED_BITS):
        value = numbers.flushed(step, value)  # these may become no instruction at all
    if "whole" in step:
        value = step.ir.intrinsic(TO_WHOLE[step["whole"]], value)
    if "relu" in step:
        value = numbers.rectify(value)
    if "satfinite" in step:
        value = limited(value, LARGEST[kind])
    result = round_to(step, value, kind, step["round"] or "rn")
    if kind == "f16" and "relu" in step:
        result = is_nan(value).select(numbers.canonical_nan(result), result)
    if kind == "f32" and step["type"] in ("f64", "bf16") and "ftz" in step:
        result = numbers.flush(result)
    return numbers.saturate(result) if "sat" in step else result


@lowers("cvt.float")
def float_to_float(step: Step, *operands: Value) -> Value:
    # Of two operands, the first goes in the upper half.
    kind = step["dtype"].removesuffix("x2")
    return step.ir.vector([float_element(step, operand, kind) for operand in reversed(operands)])


def to_fp8(step: Step, value: Value) -> Value:
    ir, (fraction_bits, bias, largest) = step.ir, FP8[step["dtype"]]
    if "relu" in step:
        value = numbers.rectify(value)
    size = magnitude(limited(value, largest))
    dropped = 23 - fraction_bits
    normal = (round_off(size, dropped, "rn") >> dropped) - (127 - bias << fraction_bits)
    in_units = ir.intrinsic("roundeven", size.apply("fmul", 2.0 ** (bias - 1 + fraction_bits)))
    code = size.compare("olt", 2.0 ** (1 - bias)).select(in_units.cast("fptoui", "i32"), normal)
    return is_nan(value).select(0x7F, code | is_negative(value).resize(32) << 7).resize(8)


@lowers("cvt.to_fp8")
def floats_to_fp8(step: Step, *operands: Value) -> Value:
    if len(operands) == 2:
        return step.ir.pack([to_fp8(step, operand) for operand in reversed(operands)])
    return step.ir.pack([to_fp8(step, half.cast("fpext", "float")) for half in operands[0].elements()])


def fp8_to_half(code: Value, kind: str) -> Value:
    fraction_bits, bias, _ = FP8[kind]
    size = code.resize(16) & 0x7F
    moved = (size << 10 - fraction_bits | (code.resize(16) & 0x80) << 8).bitcast("half")
    value = moved.apply("fmul", 2.0 ** (15 - bias))
    return (size.compare("eq", 0x7F) | is_nan(value)).select(numbers.canonical_nan(value), value)


@lowers("cvt.from_fp8")
def fp8_to_halves(step: Step, a: Value) -> Value:
    halves = [fp8_to_half(code, step["type"]) for code in a.split(8)]
    return step.ir.vector(list(map(numbers.rectify, halves)) if "relu" in step else halves)
