"""What the floating-point rules share: denormals, rounding, clamps and packed types."""

from collections.abc import Callable, Sequence

from redwarp.recompile.emit.builder import Value, split_vector, suffix_of
from redwarp.recompile.emit.rules.registry import Step
from redwarp.recompile.targets import Has

# Masks of `llvm.is.fpclass`
NAN, INFINITE, NORMAL, SUBNORMAL, ZERO = 0x003, 0x204, 0x108, 0x090, 0x060

ROUNDING_MODES = {"rn": 0, "rp": 1, "rm": 2, "rz": 3}
KEEP_ALL_DENORMALS, FLUSH_SINGLE_DENORMALS = 15, 12
MACHINE_OPERATIONS = {
    "add": "v_add_{0} $0, $1, $2",
    "sub": "v_add_{0} $0, $1, -$2",
    "mul": "v_mul_{0} $0, $1, $2",
    "fma": "v_fma_{0} $0, $1, $2, $3",
}


def is_class(value: Value, classes: int) -> Value:
    ir = value.ir
    return ir.call("i1", f"llvm.is.fpclass.{suffix_of(value.type)}", value, ir.constant("i32", classes))


def is_nan(value: Value) -> Value:
    return value.compare("uno", value)


def is_negative(value: Value) -> Value:
    return value.as_integer().compare("slt", 0)


def magnitude(value: Value) -> Value:
    return value.ir.intrinsic("fabs", value)


def canonical_nan(model: Value) -> Value:
    return model.ir.from_bits(model.type, (1 << model.bits - 1) - 1)


def flush(value: Value) -> Value:
    """Turns a denormal into a zero of its sign, whatever the wave's mode."""
    if value.is_flushed:
        return value
    if value.type == "float" and value.constant is not None:
        return value if value.constant & 0x7F800000 else value.ir.from_bits("float", value.constant & 1 << 31)
    zero = value.ir.intrinsic("copysign", value.like(0), value)
    result = is_class(value, SUBNORMAL).select(zero, value)
    result.is_flushed = True
    return result


def hardware_flushes(step: Step, value: Value) -> bool:
    return value.type == "float" and step.frame.unit.program.flushes_denormals


def flushed_input(step: Step, value: Value) -> Value:
    """Applies `.ftz` to the operand of a machine instruction, which may do the flushing."""
    # LLVM computes with constants itself, and then does not flush.
    left_to_hardware = hardware_flushes(step, value) and value.constant is None
    return flush(value) if "ftz" in step and not left_to_hardware else value


def flushed(step: Step, value: Value) -> Value:
    """Applies `.ftz` to any value."""
    if "ftz" not in step or not hardware_flushes(step, value):
        return flushed_input(step, value)
    # LLVM may fold `x * 1.0` to x even in this mode. After a real operation this costs nothing.
    result = step.ir.intrinsic("canonicalize", value)
    result.unflushed = value
    return result


def saturate(value: Value) -> Value:
    """Clamps to [0, 1], with NaN giving +0."""
    result = value.ir.intrinsic("minimumnum", value.ir.intrinsic("maximumnum", value, 0), 1)
    result.is_saturated = True
    return result


def rectify(value: Value) -> Value:
    """`.relu`. It compares bits, so that a denormal is kept in any mode."""
    return is_nan(value).select(canonical_nan(value), is_negative(value).select(0, value))


def in_mode(
    step: Step, operation: str, rounding: str, operands: Sequence[Value], keep_denormals: bool
) -> Value:
    """One operation with the wave's mode switched around it.

    It is one block of assembly because LLVM moves plain operations across changes of mode.
    """
    switch, kind = step.frame.unit.target.mode_switch, operands[0].type
    switches = []
    if rounding != "rn":
        mode = ROUNDING_MODES[rounding] << (2 if kind == "double" else 0)
        switches.append((switch.set_rounding.format(mode), switch.set_rounding.format(0)))
    if keep_denormals and hardware_flushes(step, operands[0]):
        keep, restore = map(switch.set_denormals.format, (KEEP_ALL_DENORMALS, FLUSH_SINGLE_DENORMALS))
        switches.append((keep, restore))
    work = MACHINE_OPERATIONS[operation].format(suffix_of(kind))
    code = "\\0A".join([switch.settle, *(on for on, _ in switches), work, *(off for _, off in switches)])
    return step.ir.assembly(kind, code, "=v" + ",v" * len(operands), *operands)


def redirect(nearest: Value, too_large: Value, too_small: Value, rounding: str) -> Value:
    """Turns a result rounded to nearest into a directed one, given how its magnitude errs.

    The rounding `odd` keeps a trace of inexactness, so that rounding again gives what rounding once would.
    """
    bits = nearest.as_integer()
    truncated = bits - too_large.resize(bits.bits)
    inexact = too_large | too_small
    if rounding == "odd":
        truncated |= inexact.resize(bits.bits)
    elif rounding != "rz":
        outward = is_negative(nearest) if rounding == "rm" else ~is_negative(nearest)
        truncated += (inexact & outward).resize(bits.bits)
    return truncated.bitcast(nearest.type)


def narrow(value: Value, kind: str, rounding: str) -> Value:
    nearest = value.cast("fptrunc", kind)
    if rounding == "rn":
        return nearest
    back, exact = magnitude(nearest.cast("fpext", value.type)), magnitude(value)
    return redirect(nearest, back.compare("ogt", exact), back.compare("olt", exact), rounding)


def round_off(value: Value, dropped: int, rounding: str) -> Value:
    """The bits of an f32 with its lowest ones rounded away: a bf16 or a tf32, still in the upper bits."""
    bits, unit = value.as_integer(), 1 << dropped
    if rounding == "rn":
        bits += (bits >> dropped & 1) + (unit // 2 - 1)
    elif rounding == "rna":
        bits += unit // 2
    elif rounding != "rz":
        outward = is_negative(value) if rounding == "rm" else ~is_negative(value)
        bits += outward.select(bits.like(unit - 1), 0)
    return is_nan(value).select(0x7FFFFFFF, bits) & -unit


def to_bfloat(step: Step, value: Value, rounding: str = "rn") -> Value:
    unit = step.frame.unit
    if rounding == "rn" and Has.BFLOAT_CONVERSION in unit.target.has and not unit.program.flushes_denormals:
        return is_nan(value).select(0x7FFF, value.cast("fptrunc", "bfloat").as_integer())
    return round_off(value, 16, rounding).field(16, 16)


def from_bfloat(value: Value) -> Value:
    return (value.resize(32) << 16).bitcast("float")


def unpack(value: Value, kind: str) -> list[Value]:
    """The elements of a PTX value, with each bf16 widened to f32."""
    return list(map(from_bfloat, value.split(16))) if kind.startswith("bf16") else value.elements()


def elementwise(step: Step, operands: Sequence[Value], compute: Callable[..., Value]) -> Value:
    """Applies a scalar rule across the instruction's type. bf16 is computed in f32, then rounded."""
    kind = step["type"]
    if split_vector(operands[0].type)[0] == 1 and not kind.startswith("bf16"):
        return compute(*operands)
    results = [
        compute(*items) for items in zip(*(unpack(operand, kind) for operand in operands), strict=True)
    ]
    if kind.startswith("bf16"):
        return step.ir.pack([to_bfloat(step, result) for result in results])
    return step.ir.vector(results)
