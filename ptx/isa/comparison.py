"""Comparison and selection."""

from redwarp.ptx.isa.form import Form, form, pure

ORDERED = "test=eq|ne|lt|le|gt|ge"
FLOAT_TESTS = f"{ORDERED}|equ|neu|ltu|leu|gtu|geu|num|nan"
BITS = "test=eq|ne {} type=b16|b32|b64"
SIGNED = ORDERED + " {} type=s16|s32|s64"
UNSIGNED = ORDERED + "|lo|ls|hi|hs {} type=u16|u32|u64"
SINGLE = FLOAT_TESTS + " ftz? {} type=f32"
DOUBLE = FLOAT_TESTS + " {} type=f64"
SELECTABLE = "b16|b32|b64|u16|u32|u64|s16|s32|s64|f32|f64"


def with_and_without_combining(opcode: str, syntax: str, operands: str, arch: int = 86) -> list[Form]:
    test, rest = syntax.split(maxsplit=1)
    return [
        pure(opcode, f"{opcode} {syntax}", operands, arch=arch),
        pure(opcode, f"{opcode} {test} combine=and|or|xor {rest}", f"{operands}, c:pred", arch=arch),
    ]


def setp(syntax: str, destination: str = "p:pred|q:pred", arch: int = 86) -> list[Form]:
    return with_and_without_combining("setp", syntax.format(""), f"{destination}, a, b", arch)


def set_to(results: str, syntax: str, arch: int = 86) -> list[Form]:
    return with_and_without_combining("set", syntax.format(f"dtype={results}"), "d:dtype, a, b", arch)


FORMS = [
    *(row for syntax in (BITS, SIGNED, UNSIGNED, SINGLE, DOUBLE) for row in setp(syntax)),
    *setp(FLOAT_TESTS + " ftz? type=f16", "p:pred"),
    *setp(FLOAT_TESTS + " ftz? type=f16x2"),
    *setp(FLOAT_TESTS + " type=bf16", "p:pred", arch=90),
    *setp(FLOAT_TESTS + " type=bf16x2", arch=90),
    *(
        row
        for syntax in (BITS, SIGNED, UNSIGNED, SINGLE, DOUBLE)
        for row in (*set_to("u32|s32|f32|f16", syntax), *set_to("bf16", syntax, arch=90))
    ),
    *set_to("f16|u16|s16|u32|s32", FLOAT_TESTS + " ftz? {} type=f16"),
    *set_to("f16x2|u32|s32", FLOAT_TESTS + " ftz? {} type=f16x2"),
    *set_to("bf16", FLOAT_TESTS + " {} type=f16", arch=90),
    *set_to("bf16|u16|s16|u32|s32", FLOAT_TESTS + " {} type=bf16", arch=90),
    *set_to("bf16x2|u32|s32", FLOAT_TESTS + " {} type=bf16x2", arch=90),
    form("selp", f"selp type={SELECTABLE}", "d, a, b, c:pred", does="any_denormals"),
    pure("slct", f"slct dtype={SELECTABLE} type=s32", "d:dtype, a:dtype, b:dtype, c"),
    pure("slct", f"slct ftz? dtype={SELECTABLE} type=f32", "d:dtype, a:dtype, b:dtype, c"),
]
