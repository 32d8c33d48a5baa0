"""The approximations, each within the error that PTX states. AMD's own flush denormals, as `.ftz` does."""

import math
from collections.abc import Callable

from redwarp.recompile.emit.builder import Value
from redwarp.recompile.emit.rules.arithmetic.numbers import (
    elementwise,
    flush,
    flushed,
    flushed_input,
    is_nan,
    magnitude,
)
from redwarp.recompile.emit.rules.registry import Step, lowers

SMALLEST_NORMAL = 2.0**-126
BOOST = 2.0**24


def times(a: Value, b: Value | float) -> Value:
    return a.apply("fmul", b)


def machine(step: Step, name: str, a: Value) -> Value:
    # LLVM folds these on constants without flushing.
    result = step.ir.intrinsic(f"amdgcn.{name}", a if a.constant is None or "ftz" not in step else flush(a))
    result.is_flushed = a.constant is None
    return result


def boost_if_denormal(a: Value) -> tuple[Value, Value]:
    small = magnitude(a).compare("olt", SMALLEST_NORMAL)
    return small, small.select(a.like(BOOST), 1)


def through_single(step: Step, a: Value, compute: Callable[[Value], Value]) -> Value:
    def scalar(item: Value) -> Value:
        return (
            compute(item.cast("fpext", "float")).cast("fptrunc", "half")
            if item.type == "half"
            else compute(item)
        )

    return elementwise(step, [a], scalar)


@lowers("rcp.approx")
def reciprocal(step: Step, a: Value) -> Value:
    if "ftz" in step:
        return flushed(step, machine(step, "rcp", a))
    return step.ir.emit("float", f"fdiv {a.like(1)}, {a.text}, !fpmath !{{float 1.0}}")


@lowers("div.approx")
def divide(step: Step, a: Value, b: Value) -> Value:
    if "ftz" not in step:
        _, boost = boost_if_denormal(b)
        a, b = times(a, boost), times(b, boost)
    inverse = machine(step, "rcp", b)
    # Past 2^126 the inverse is a denormal, and PTX promises zero.
    return flushed(step, times(flushed_input(step, a), flush(inverse)))


@lowers("sqrt.approx", "rsqrt.approx")
def root(step: Step, a: Value) -> Value:
    name, power = ("sqrt", -0.5) if step.opcode == "sqrt" else ("rsq", 0.5)
    if "ftz" in step:
        return machine(step, name, a)
    # A negative number that is boosted stays negative, so the test needs no magnitude.
    small = a.compare("olt", SMALLEST_NORMAL)
    result = machine(step, name, small.select(times(a, BOOST), a))
    return small.select(times(result, BOOST**power), result)


@lowers("sin.approx", "cos.approx")
def sine_or_cosine(step: Step, a: Value) -> Value:
    turns = times(flushed_input(step, a), 1 / math.tau)  # AMD's count turns, not radians
    if largest := step.frame.unit.target.largest_angle:
        turns = (
            magnitude(turns).compare("olt", largest).select(turns, step.ir.intrinsic("amdgcn.fract", turns))
        )
    return flushed(step, step.ir.intrinsic(f"amdgcn.{step.opcode}", turns))


@lowers("lg2.approx")
def logarithm(step: Step, a: Value) -> Value:
    return machine(step, "log", a) if "ftz" in step else step.ir.intrinsic("log2", a)


@lowers("ex2.approx")
def power_of_two(step: Step, a: Value) -> Value:
    if "ftz" in step:
        return through_single(step, a, lambda item: flush(machine(step, "exp2", item)))
    return through_single(step, a, lambda item: step.ir.intrinsic("exp2", item))


@lowers("tanh.approx")
def hyperbolic_tangent(step: Step, a: Value) -> Value:
    def tanh(x: Value) -> Value:
        ir, size = step.ir, magnitude(x)
        grown = machine(step, "exp2", times(size, 2 / math.log(2)))
        far = ir.intrinsic("fma", machine(step, "rcp", grown.apply("fadd", 1)), -2, 1)
        # Near zero that subtraction cancels, and two terms of the series are enough.
        near = ir.intrinsic("fma", times(times(x, x), -1 / 3), x, x)
        result = size.compare("olt", 2.0**-4).select(near, ir.intrinsic("copysign", far, x))
        return size.compare("olt", 2.0**-13).select(x, result)

    return through_single(step, a, tanh)


@lowers("coarse.f64")
def coarse_double(step: Step, a: Value) -> Value:
    """Works on the upper word alone, and flushes denormals."""
    upper = -1 << 32
    source = flush((a.as_integer() & upper).bitcast("double"))
    result = flush(step.ir.intrinsic("amdgcn.rcp" if step.opcode == "rcp" else "amdgcn.rsq", source))
    rounded = result.as_integer() + (1 << 31) & upper
    return (is_nan(a) | is_nan(result)).select(0x7FFFFFFF << 32, rounded).bitcast("double")


@lowers("rsqrt.f64")
def double_inverse_root(step: Step, a: Value) -> Value:
    return a.like(1).apply("fdiv", step.ir.intrinsic("sqrt", a))
