"""Conversions."""

from redwarp.ptx.isa.form import form, pure

INTEGERS = "u8|u16|u32|u64|s8|s16|s32|s64"
FLOATS = "f16|f32|f64"
ROUND = "round=rn|rz|rm|rp"
TO_WHOLE = "whole=rni|rzi|rmi|rpi"
FP8 = "e4m3x2|e5m2x2"
ONE = "d:dtype, a:type"
TWO = "d:dtype, a:type, b:type"

FORMS = [
    pure("cvt.integer", f"cvt sat? dtype={INTEGERS} type={INTEGERS}", ONE),
    form(
        "cvt.from_integer", f"cvt {ROUND} ftz? sat? dtype={FLOATS} type={INTEGERS}", ONE, does="any_denormals"
    ),
    form("cvt.from_integer", f"cvt {ROUND} dtype=bf16 type={INTEGERS}", ONE, does="any_denormals", arch=90),
    pure("cvt.to_integer", f"cvt {TO_WHOLE} ftz? sat? dtype={INTEGERS} type={FLOATS}", ONE),
    pure("cvt.to_integer", f"cvt {TO_WHOLE} dtype={INTEGERS} type=bf16", ONE, arch=90),
    *(
        pure("cvt.float", f"cvt {TO_WHOLE}? ftz? sat? dtype={kind} type={kind}", ONE)
        for kind in ("f16", "f32", "f64")
    ),
    pure("cvt.float", f"cvt {TO_WHOLE}? dtype=bf16 type=bf16", ONE, arch=90),
    pure("cvt.float", "cvt ftz? sat? dtype=f32|f64 type=f16", ONE),
    pure("cvt.float", "cvt ftz? sat? dtype=f64 type=f32", ONE),
    pure("cvt.float", "cvt dtype=f32 type=bf16", ONE),
    pure("cvt.float", "cvt ftz dtype=f32 type=bf16", ONE, arch=90),
    pure("cvt.float", f"cvt {ROUND} ftz? sat? dtype=f16|f32 type=f64", ONE),
    pure("cvt.float", f"cvt {ROUND} ftz? sat? dtype=f16 type=f32", ONE),
    pure("cvt.float", "cvt round=rn|rz relu? satfinite? dtype=f16|bf16 type=f32", ONE),
    pure("cvt.float", "cvt round=rn|rz relu? satfinite? dtype=f16x2|bf16x2 type=f32", TWO),
    pure("cvt.float", "cvt round=rna satfinite? dtype=tf32 type=f32", ONE),
    pure("cvt.float", "cvt round=rn|rz relu? satfinite? dtype=tf32 type=f32", ONE, arch=100),
    pure("cvt.float", f"cvt {ROUND} ftz? dtype=bf16 type=f32|f64", ONE, arch=90),
    pure("cvt.float", f"cvt {ROUND}? dtype=bf16 type=f16", ONE, arch=90),
    pure("cvt.float", f"cvt {ROUND}? dtype=f16|f32|f64 type=bf16", ONE, arch=90),
    form(
        "cvt.to_fp8", f"cvt round=rn satfinite relu? dtype={FP8} type=f32", TWO, does="any_denormals", arch=89
    ),
    form(
        "cvt.to_fp8",
        f"cvt round=rn satfinite relu? dtype={FP8} type=f16x2",
        ONE,
        does="any_denormals",
        arch=89,
    ),
    pure("cvt.from_fp8", f"cvt round=rn relu? dtype=f16x2 type={FP8}", ONE, arch=89),
    pure("cvt.pack", "cvt pack sat dtype=u16|s16 type=s32", "d:b32, a, b"),
    pure("cvt.pack", "cvt pack sat dtype=u2|s2|u4|s4|u8|s8 type=s32 ctype=b32", "d:b32, a, b, c:b32"),
]
