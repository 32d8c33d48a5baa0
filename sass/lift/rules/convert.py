"""Conversions."""

from redwarp.sass.decode.decoder import Unliftable
from redwarp.sass.lift.machine import Machine, lifts
from redwarp.sass.lift.rules.floating import double, flags, real, signed_as_told
from redwarp.sass.lift.rules.halves import half_of
from redwarp.sass.lift.values import Value

# By I2IP's width and spacing: the lowest bit of its third operand that fills the rest of the word.
_REST_OF_PACKING = {("16", 0): 0, ("8", 0): 0, ("8", 1): 16, ("4", 2): 0, ("2", 3): 0}


def _float_type(width: str) -> str:
    if width == "8":
        raise Unliftable("a float of 8 bits is not known here")
    return "bf16" if width == "BF16" else f"f{width}"


def _float_source(machine: Machine) -> Value:
    width, selector = machine["from"], machine.operand("b").halves
    if selector > (width in ("16", "BF16")):
        raise Unliftable("its choice of a half is not known")
    if width in ("32", "64"):
        return real(machine, "b") if width == "32" else double(machine, "b")
    return half_of(machine.code, signed_as_told(machine, "b", machine.word("b"), "f16x2"), selector)


def _convert(machine: Machine, rounding: str, to: str, source: str, value: Value) -> Value | list[Value]:
    flushes = flags(machine, "ftz") if "f32" in (to, source) else ""
    spelling = f"cvt{rounding}{flushes}.{to}.{source}"
    code = machine.code
    return code.halves(code.wide(spelling, value)) if machine["to"] == "64" else code.pure(spelling, value)


def _rounding(machine: Machine) -> str:
    return f".{machine['round'].lower()}"


@lifts("F2F")
def float_to_float(machine: Machine) -> Value | list[Value]:
    to, source = _float_type(machine["to"]), _float_type(machine["from"])
    is_exact = int(to[-2:]) > int(source[-2:]) or to == source
    return _convert(machine, "" if is_exact else _rounding(machine), to, source, _float_source(machine))


@lifts("FRND")
def to_whole_number(machine: Machine) -> Value | list[Value]:
    if machine["to"] != machine["from"]:
        raise Unliftable("rounding to another type is not known")
    kind = _float_type(machine["to"])
    return _convert(machine, f"{_rounding(machine)}i", kind, kind, _float_source(machine))


@lifts("F2I")
def to_integer(machine: Machine) -> Value | list[Value]:
    """A NaN gives zero with `.NTZ`, and else the sign bit. PTX chooses between these by the types."""
    if ("NTZ" in machine) == ("64" in (machine["to"], machine["from"])):
        raise Unliftable("PTX has no conversion that treats NaN in this way")
    to, source = _integer_type(machine, machine["to"]), _float_type(machine["from"])
    return _convert(machine, f"{_rounding(machine)}i", to, source, _float_source(machine))


@lifts("I2F")
def from_integer(machine: Machine) -> Value | list[Value]:
    width, selector = int(machine["from"]), machine.operand("b").halves
    if selector and width * selector >= 32:
        raise Unliftable("its choice of a part is not known")
    value = (
        machine.pair("b") if width == 64 else machine.code.shift_right(machine.word("b"), width * selector)
    )
    source = _integer_type(machine, machine["from"])
    return _convert(machine, _rounding(machine), _float_type(machine["to"]), source, value)


@lifts("F2FP")
def pack_floats(machine: Machine) -> Value:
    code, source, clamps = machine.code, machine["from"], flags(machine, "relu")
    if "UNPACK" in machine and source.startswith("E") and machine["to"] == "F16":
        pair = half_of(code, machine.word("b"), machine.number("H1"))
        return code.pure(f"cvt.rn{clamps}.f16x2.{source.lower()}x2", pair)
    if "UNPACK" in machine or "H1" in machine or ("FP8" in machine) != ("FINITE8" in machine):
        raise Unliftable("this kind of packing is not known")
    start = f"cvt{_rounding(machine)}{clamps}{flags(machine, 'satfinite')}"
    if "FP8" in machine and source in ("F32", "F16") and ("MERGE" in machine) == (source == "F32"):
        sources = [real(machine, "a"), real(machine, "b")] if source == "F32" else [machine.word("b")]
        to = "e4m3x2" if machine["to"] == "BF16" else "e5m2x2"
        low = code.pure(f"{start}.{to}.{'f32' if source == 'F32' else 'f16x2'}", *sources, kind="b16")
    elif source != "F32" or "FP8" in machine:
        raise Unliftable("this kind of packing is not known")
    elif "MERGE" in machine or machine.word("a") == 0 == machine.operand("a").negated:
        low = code.pure(f"{start}.{machine['to'].lower()}.f32", real(machine, "b"), kind="b16")
        if "MERGE" not in machine:
            return code.pure("cvt.u32.u16", low)
    else:
        return code.pure(f"{start}.{machine['to'].lower()}x2.f32", real(machine, "a"), real(machine, "b"))
    return code.pure("mov.b32", (low, half_of(code, machine.word("c"), 0)))


def _integer_type(machine: Machine, width: str) -> str:
    return ("s" if "signed" in machine else "u") + width


@lifts("I2I")
def saturate(machine: Machine) -> Value:
    return machine.code.pure(f"cvt.sat.{_integer_type(machine, machine['to'])}.s32", machine.word("b"))


def _pack_integers(machine: Machine, width: str, a: Value, b: Value, rest_from: int = 0) -> Value:
    spelling = f"cvt.pack.sat.{_integer_type(machine, width)}.s32"
    if width == "16":
        return machine.code.pure(spelling, a, b)
    return machine.code.pure(f"{spelling}.b32", a, b, machine.code.shift_right(machine.word("c"), rest_from))


@lifts("I2IP")
def pack_integers(machine: Machine) -> Value:
    rest_from = _REST_OF_PACKING.get((machine["to"], machine.number("spacing")))
    if rest_from is None:
        raise Unliftable("this kind of packing is not known")
    return _pack_integers(machine, machine["to"], machine.word("a"), machine.word("b"), rest_from)


@lifts("F2IP")
def pack_floats_as_bytes(machine: Machine) -> Value:
    a, b = (machine.code.pure(f"cvt{_rounding(machine)}i.s32.f32", real(machine, name)) for name in "ab")
    return _pack_integers(machine, "8", a, b)
