"""Chooses whether the kernel runs with f32 denormals flushed, which makes `.ftz` free.

PTX decides for each instruction and AMD for the whole wave. Flushing is chosen when most instructions ask
for it, and the others are of the few kinds that can switch the mode around themselves.
"""

from collections import Counter

from redwarp.recompile.program import Kind, Program

SINGLE_TYPES = {"f32", "f32x2", "bf16", "bf16x2"}
SWITCHING = ("arithmetic", "arithmetic.mixed")
# These move bits, give the same for a denormal as for zero, or leave denormals unspecified.
INDIFFERENT = {
    *("mov", "mov.vector", "ld", "st", "selp", "sign", "copysign", "testp", "cvt.from_integer", "cvt.to_fp8"),
    *("sin.approx", "cos.approx", "tanh.approx"),
}


def choose_float_mode(program: Program) -> None:
    flushing = keeping = 0
    for kind, count in Counter(op.kind for op in program.ops()).items():
        fields = kind.fields
        if SINGLE_TYPES.isdisjoint((fields.get("type"), fields.get("dtype"))):
            continue
        if "ftz" in fields and not fields["type"].startswith("bf16"):
            flushing += count
        elif kind.form.operation in SWITCHING and "sat" not in fields:
            keeping += count
        elif not is_indifferent(kind):
            return
    program.flushes_denormals = flushing > keeping


def is_indifferent(kind: Kind) -> bool:
    fields, operation = kind.fields, kind.form.operation
    if operation in INDIFFERENT or kind.form.meeting or kind.form.opcode in ("tex", "tld4"):
        return True
    if operation == "atom":
        return fields["type"] == "f32" and fields.get("space") == "global"
    if operation not in ("cvt.float", "cvt.to_integer"):
        return False
    if "whole" in fields:
        return fields["whole"] in ("rni", "rzi")
    return "f64" not in fields.values() and "sat" not in fields and fields.get("round") not in ("rm", "rp")
