"""Chooses whether the kernel runs with f32 denormals flushed, which makes `.ftz` free.

PTX decides for each instruction and AMD for the whole wave. Flushing is chosen when most instructions ask
for it, and the others are of the few kinds that can switch the mode around themselves.
"""

from collections import Counter

from redwarp.ir.kinds import Kind
from redwarp.recompile.program import Program

SINGLE_TYPES = {"f32", "f32x2", "bf16", "bf16x2"}


def choose_float_mode(program: Program) -> None:
    flushing = keeping = 0
    for kind, count in Counter(op.kind for op in program.ops()).items():
        fields = kind.fields
        if SINGLE_TYPES.isdisjoint((fields.get("type"), fields.get("dtype"))):
            continue
        if "ftz" in fields and not fields["type"].startswith("bf16"):
            flushing += count
        elif "switches_mode" in kind.effects and "sat" not in fields:
            keeping += count
        elif not is_indifferent(kind):
            return
    program.flushes_denormals = flushing > keeping


def is_indifferent(kind: Kind) -> bool:
    """Whether its result is right in either mode. For atomics and conversions, the modifiers decide."""
    fields = kind.fields
    if "any_denormals" in kind.effects:
        return True
    if "writes" in kind.effects:
        return fields["type"] == "f32" and fields.get("space") == "global"
    if kind.form.opcode != "cvt":
        return False
    if "whole" in fields:
        return fields["whole"] in ("rni", "rzi")
    return "f64" not in fields.values() and "sat" not in fields and fields.get("round") not in ("rm", "rp")
