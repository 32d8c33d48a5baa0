"""Single and double arithmetic, and the approximations.

The compiler refines an approximation into a correctly rounded result in a way that is proven only for
NVIDIA's own approximation. Those steps are recognised, and give the correctly rounded result directly.
"""

import math
import struct
from typing import NamedTuple

from redwarp.sass.decode.decoder import Unliftable
from redwarp.sass.decode.encoding import PT, P
from redwarp.sass.lift.machine import Machine, lifts
from redwarp.sass.lift.pairs import pack
from redwarp.sass.lift.rules.integer import least_or_greatest, set_predicates
from redwarp.sass.lift.values import SIGN, Builder, Node, Value, match


def single(number: float) -> int:
    return int.from_bytes(struct.pack("<f", number), "little")


ONE, HALF, TURNS_PER_RADIAN = single(1), single(0.5), single(1 / math.tau)
_SCALES = {"D8": 1 / 8, "D4": 1 / 4, "D2": 1 / 2, "M2": 2, "M4": 4, "M8": 8}
_SIGNS = {"f32": SIGN, "f64": SIGN << 32, "f16x2": 0x80008000, "bf16x2": 0x80008000}
_FMA, _MUL = ("fma.rn.f32", "fma.rn.ftz.f32"), ("mul.rn.f32", "mul.rn.ftz.f32")
# Between these, no step of the short division overflows or underflows.
_SAFE_TO_DIVIDE = single(2.0**-48), single(2.0**48)


class Reciprocal(NamedTuple):
    """The origin of a refined reciprocal."""

    of: Value


def signed_as_told(machine: Machine, name: str, value: Value, kind: str) -> Value:
    operand, width = machine.operand(name), "b64" if kind == "f64" else "b32"
    if "XORSIGN" in machine:
        # Its result takes the signs from before the operands were made absolute, as in PTX.
        if operand.negated or not (operand.absolute or operand.kind == "immediate"):
            raise Unliftable("XORSIGN is known only for absolute operands")
        return value
    if isinstance(value, int):
        return (value & ~_SIGNS[kind] if operand.absolute else value) ^ _SIGNS[kind] * operand.negated
    for wanted, opcode in ((operand.absolute, "abs"), (operand.negated, "neg")):
        value = machine.code.pure(f"{opcode}.{kind}", value, kind=width) if wanted else value
    return value


def real(machine: Machine, name: str) -> Value:
    return signed_as_told(machine, name, machine.word(name), "f32")


def double(machine: Machine, name: str) -> Value:
    return signed_as_told(machine, name, machine.pair(name), "f64")


def flags(machine: Machine, *names: str) -> str:
    return "".join(f".{name}" for name in names if name.upper() in machine)


def _spelling(machine: Machine, kind: str) -> str:
    opcode = machine.instruction.name[1:].lower()
    return f"{opcode}.{machine['round'].lower()}{flags(machine, 'ftz', 'sat')}.{kind}"


@lifts("FADD", "FMUL")
def add_or_multiply(machine: Machine) -> Value:
    a, b = real(machine, "a"), real(machine, "b")
    if scale := machine.instruction.choices.get("scale"):
        a = machine.code.pure(f"mul.rn{flags(machine, 'ftz')}.f32", a, single(_SCALES[scale]))
    return machine.code.pure(_spelling(machine, "f32"), a, b)


@lifts("FFMA")
def fused(machine: Machine) -> Value:
    code, (a, b, c) = machine.code, (real(machine, name) for name in "abc")
    plain = code.pure(_spelling(machine, "f32"), a, b, c)
    if plain.spelling not in _FMA:
        return plain
    for first, second in ((a, b), (b, a)):
        if divisor := _refined_reciprocal(first, second, c):
            result = _where_regular(code, plain, code.pure("rcp.rn.f32", divisor))
            result.origin = Reciprocal(divisor)
            return result
        if square := _refined_root(first, second, c):
            return _where_regular(code, plain, code.pure("sqrt.rn.f32", square))
        division = _refined_quotient(first, second, c)
        if division and division in machine.lifting.division_checks:
            return _divide(machine, *division)
    return plain


def _divide(machine: Machine, a: Value, b: Value) -> Value:
    """The short way now suits all operands. Only the long one knows whether denormals are to be flushed."""
    code, check = machine.code, machine.lifting.division_checks[a, b]
    quotient = code.pure("div.rn.f32", a, b)
    has_denormal: Value = False
    for value in (a, b, quotient):
        has_denormal = code.logic("or", has_denormal, code.pure("testp.subnormal.f32", value, kind="pred"))
    for register in range(P, PT):
        if machine.registers[register] is check and machine.guard is True:
            machine.put(register, has_denormal)
    return quotient


def _where_regular(code: Builder, plain: Node, exact: Node) -> Node:
    """Hand-written code may use the same steps on zeros and infinities, and must get what they give."""
    return code.pure("selp.b32", exact, plain, code.compare("ne", "f32", plain, 0))


def _unsigned(value: Value) -> tuple[Value, bool]:
    """Without its negation, which may be an operand's or an instruction of its own."""
    if isinstance(value, int):
        return value & ~SIGN, value >= SIGN
    inner = match(value, "neg.f32")
    if not inner and SIGN in (terms := match(value, "add.rn.f32", "add.rn.ftz.f32")):
        return _unsigned(terms[terms[0] == SIGN])
    core, negated = _unsigned(inner[0]) if inner else (value, True)
    return core, not negated


def _subtracts(fma: Value, a: Value, b: Value) -> Value | None:
    """If the value is c - a * b, then c."""
    terms = match(fma, *_FMA)
    (x, x_sign), (y, y_sign), (p, p_sign), (q, q_sign) = map(_unsigned, (*(terms or (0, 0))[:2], a, b))
    return terms[2] if terms and {x, y} == {p, q} and x_sign ^ y_sign != p_sign ^ q_sign else None


def _refined_reciprocal(guess: Value, error: Value, addend: Value) -> Value | None:
    """guess + guess * (1 - b * guess)"""
    source = match(guess, "rcp.approx.ftz.f32")
    if not source or addend is not guess:
        return None
    core, negated = _unsigned(error)
    if not negated:
        return source[0] if _subtracts(core, source[0], guess) == ONE else None
    terms = match(core, *_FMA)
    return source[0] if terms and {*terms[:2]} == {source[0], guess} and terms[2] == ONE | SIGN else None


def _refined_root(error: Value, half_guess: Value, root: Value) -> Value | None:
    """root + (x - root * root) * guess / 2, where root = x * guess"""
    factors = match(half_guess, *_MUL)
    source = match(factors[0], "rsqrt.approx.ftz.f32") if factors[1:] == (HALF,) else ()
    is_root = source and {*match(root, *_MUL)} == {source[0], factors[0]}
    return source[0] if is_root and _subtracts(error, root, root) == source[0] else None


def _refined_quotient(inverse: Value, remainder: Value, quotient: Value) -> tuple[Value, Value] | None:
    """quotient + inverse * (a - b * quotient), where quotient = a * inverse"""
    if not isinstance(inverse, Node) or not isinstance(inverse.origin, Reciprocal):
        return None
    dividend, terms = _subtracts(remainder, inverse.origin.of, quotient), match(quotient, *_FMA)
    if dividend is None or terms[2:] != (0,) or {*terms[:2]} != {dividend, inverse}:
        return None
    return dividend, inverse.origin.of


@lifts("FCHK")
def check_division(machine: Machine) -> None:
    """Whether a division must take the long way. That suits all operands, so erring towards it is safe."""
    code, operands = machine.code, (real(machine, "a"), real(machine, "b"))
    sizes = [code.pure("abs.f32", value) for value in operands]
    least, greatest = (code.pure(f"{name}.f32", *sizes) for name in ("min", "max"))
    too_small = code.compare("lt", "f32", least, _SAFE_TO_DIVIDE[0])
    check = code.logic("or", too_small, code.compare("gt", "f32", greatest, _SAFE_TO_DIVIDE[1]))
    machine.lifting.division_checks[operands] = check
    machine.set("p", check)


@lifts("MUFU")
def approximate(machine: Machine) -> Value:
    code, function, operand = machine.code, machine["function"].lower(), machine.operand("b")
    if "F16" in machine:
        if function not in ("ex2", "tanh") or operand.halves > 1:
            raise Unliftable(f"{function} of a half is not known")
        pair = signed_as_told(machine, "b", machine.word("b"), "f16x2")
        half = code.pure("cvt.u16.u32", code.shift_right(pair, 16 * operand.halves), kind="b16")
        return code.pure("cvt.u32.u16", code.pure(f"{function}.approx.f16", half, kind="b16"))
    if operand.halves:
        raise Unliftable("it selects a half of a single")
    value = real(machine, "b")
    opcode = function.removesuffix("64h").replace("rsq", "rsqrt")
    if function.endswith("64h"):
        return code.high(code.wide(f"{opcode}.approx.ftz.f64", pack(code, 0, value)))
    if function in ("sin", "cos"):
        # The machine counts in turns.
        factors = match(value, "mul.rz.f32", "mul.rz.ftz.f32")
        is_converted = factors[1:] == (TURNS_PER_RADIAN,)
        value = factors[0] if is_converted else code.pure("mul.rn.ftz.f32", value, single(math.tau))
    return code.pure(f"{opcode}.approx{'.ftz' * (function != 'tanh')}.f32", value)


@lifts("FSEL")
def select(machine: Machine) -> Value:
    chosen = machine.code.select(machine.test("if"), real(machine, "a"), real(machine, "b"))
    return machine.code.pure("add.rn.ftz.f32", chosen, SIGN) if "FTZ" in machine else chosen


def extreme_modifiers(machine: Machine, kind: str) -> str:
    return f"{flags(machine, 'ftz', 'NaN')}{'.xorsign.abs' * ('XORSIGN' in machine)}.{kind}"[1:]


@lifts("FMNMX")
def extreme(machine: Machine) -> Value:
    return least_or_greatest(
        machine, extreme_modifiers(machine, "f32"), real(machine, "a"), real(machine, "b")
    )


def _test(machine: Machine, kind: str, a: Value, b: Value) -> Value:
    test = machine["test"].lower()
    return (
        test == "t" if test in ("f", "t") else machine.code.compare(test + flags(machine, "ftz"), kind, a, b)
    )


@lifts("FSETP")
def compare(machine: Machine) -> None:
    set_predicates(machine, _test(machine, "f32", real(machine, "a"), real(machine, "b")))


@lifts("FSET")
def compare_to_number(machine: Machine) -> Value:
    holds = _test(machine, "f32", real(machine, "a"), real(machine, "b"))
    return machine.code.select(
        machine.code.logic(machine["combine"].lower(), holds, machine.test("with")), ONE, 0
    )


@lifts("DADD", "DMUL", "DFMA")
def double_arithmetic(machine: Machine) -> list[Value]:
    sources = (double(machine, name) for name in "abc" if machine.has(name))
    return machine.code.halves(machine.code.wide(_spelling(machine, "f64"), *sources))


@lifts("DSETP")
def compare_doubles(machine: Machine) -> None:
    code, a, b = machine.code, double(machine, "a"), double(machine, "b")
    if machine["test"] not in ("MIN", "MAX"):
        set_predicates(machine, _test(machine, "f64", a, b))
        return
    # Whether the first is the one to choose, and whether both are NaN.
    chosen = code.wide(f"{machine['test'].lower()}.f64", a, b)
    set_predicates(machine, code.compare("eq", "b64", chosen, a), code.compare("nan", "f64", chosen, chosen))
