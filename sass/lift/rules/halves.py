"""Pairs of halves, and of bfloats."""

from redwarp.sass.decode.decoder import TURING, Unliftable
from redwarp.sass.lift.machine import Machine, lifts
from redwarp.sass.lift.rules.floating import extreme_modifiers, flags, signed_as_told
from redwarp.sass.lift.rules.integer import least_or_greatest, set_predicates
from redwarp.sass.lift.values import Builder, Value

_HALF_ONE, _HALF_INFINITY, _MINUS_ZEROS = 0x3C00, 0x7C00, 0x80008000
_SINGLE = 1  # in place of a choice of halves


def _kind(machine: Machine) -> str:
    return "bf16x2" if "BF16" in machine else "f16x2"


def half_of(code: Builder, pair: Value, index: int) -> Value:
    return code.pure("cvt.u16.u32", code.shift_right(pair, 16 * index), kind="b16")


def _narrowed(machine: Machine, name: str) -> Value:
    """Turing can take a single for both halves. ptxas folds `cvt.rz.f16.f32` into that, and only that."""
    if machine.kernel.arch != TURING or machine.instruction.name == "HFMA2" or "BF16" in machine:
        raise Unliftable("a single among these halves is not known")
    return machine.code.pure("cvt.rz.f16.f32", machine.word(name), kind="b16")


def _pair(machine: Machine, name: str) -> Value:
    value, selector = machine.word(name), machine.operand(name).halves
    if selector == _SINGLE:
        value = machine.code.pure("mov.b32", (_narrowed(machine, name),) * 2)
    elif selector and isinstance(value, int):
        value = (value >> 16 * (selector & 1) & 0xFFFF) * 0x10001
    elif selector:
        value = machine.code.pure("mov.b32", (half_of(machine.code, value, selector & 1),) * 2)
    return signed_as_told(machine, name, value, _kind(machine))


def _widened(machine: Machine, name: str) -> Value:
    code, index = machine.code, machine.operand(name).halves == 3
    if machine.operand(name).halves == _SINGLE:
        raise Unliftable("widening a single is not known")
    single = code.pure("cvt.f32.f16", half_of(code, machine.word(name), index))
    return signed_as_told(machine, name, single, "f32")


def _are_numbers(pair: Value) -> bool:
    return isinstance(pair, int) and all(pair >> shift & 0x7FFF <= _HALF_INFINITY for shift in (0, 16))


@lifts("HADD2", "HMUL2", "HFMA2")
def arithmetic(machine: Machine) -> Value:
    code, opcode = machine.code, machine.instruction.name[1:4].lower()
    names = [name for name in "abc" if machine.has(name)]
    if machine.number("enable") != 7 * machine.number("RELU"):
        raise Unliftable("a predicate on its clamping is not known")
    if "F32" in machine:
        if "BF16" in machine or "FTZ" in machine:
            raise Unliftable("this way of widening is not known")
        # Adding minus zero is how the compiler widens a half.
        terms = [_widened(machine, name) for name in names if _pair(machine, name) != _MINUS_ZEROS]
        if len(terms) == 1 and "SAT" not in machine:
            return terms[0]
        return code.pure(f"add.rn{flags(machine, 'sat')}.f32", *[*terms, 1 << 31, 1 << 31][:2])
    sources = [_pair(machine, name) for name in names]
    modifiers = flags(machine, "ftz", "sat", "relu")
    # A way to load a constant with an idle unit.
    if opcode == "fma" and sources[:2] == [_MINUS_ZEROS, 0] and not modifiers and _are_numbers(sources[2]):
        return sources[2]
    return code.pure(f"{opcode}.rn{modifiers}.{_kind(machine)}", *sources)


@lifts("HMNMX2")
def extreme(machine: Machine) -> Value:
    modifiers = extreme_modifiers(machine, _kind(machine))
    return least_or_greatest(machine, modifiers, _pair(machine, "a"), _pair(machine, "b"))


def _tests(machine: Machine) -> list[Value]:
    code, test, pairs = machine.code, machine["test"].lower(), (_pair(machine, "a"), _pair(machine, "b"))
    if test in ("f", "t"):
        return [test == "t"] * 2
    test += flags(machine, "ftz")
    return [code.compare(test, "f16", *(half_of(code, pair, index) for pair in pairs)) for index in (0, 1)]


@lifts("HSETP2")
def compare(machine: Machine) -> None:
    low, high = _tests(machine)
    if "H_AND" in machine:
        set_predicates(machine, machine.code.logic("and", low, high))
    else:
        set_predicates(machine, low, high)


@lifts("HSET2")
def compare_to_numbers(machine: Machine) -> Value:
    code, true = machine.code, _HALF_ONE if "BF" in machine else 0xFFFF
    low, high = (
        code.logic(machine["combine"].lower(), test, machine.test("with")) for test in _tests(machine)
    )
    return code.bitwise("or", code.select(low, true, 0), code.select(high, true << 16, 0))
