"""Integer arithmetic, logic and bit fields."""

from redwarp.ptx.isa.form import form, pure

INTEGER = "type=u16|u32|u64|s16|s32|s64"
WORDS = "type=u32|u64|s32|s64"
BITS = "type=b16|b32|b64"
PACKED = "type=u16x2|s16x2"

FORMS = [
    pure("add.integer", f"add {INTEGER}", "d, a, b"),
    pure("add.integer", "add sat type=s32", "d, a, b"),
    pure("add.integer", f"add {PACKED}", "d, a, b", arch=90),
    pure("sub.integer", f"sub {INTEGER}", "d, a, b"),
    pure("sub.integer", "sub sat type=s32", "d, a, b"),
    pure("mul.integer", f"mul half=lo|hi {INTEGER}", "d, a, b"),
    pure("mul.integer", "mul half=wide type=u16|u32|s16|s32", "d:wide, a, b"),
    pure("mad.integer", f"mad half=lo|hi {INTEGER}", "d, a, b, c"),
    pure("mad.integer", "mad half=hi sat type=s32", "d, a, b, c"),
    pure("mad.integer", "mad half=wide type=u16|u32|s16|s32", "d:wide, a, b, c:wide"),
    pure("mul24", "mul24 half=lo|hi type=u32|s32", "d, a, b"),
    pure("mad24", "mad24 half=lo|hi type=u32|s32", "d, a, b, c"),
    pure("mad24", "mad24 half=hi sat type=s32", "d, a, b, c"),
    pure("sad", f"sad {INTEGER}", "d, a, b, c"),
    pure("div.integer", f"div {INTEGER}", "d, a, b"),
    pure("rem", f"rem {INTEGER}", "d, a, b"),
    pure("abs.integer", "abs type=s16|s32|s64", "d, a"),
    pure("neg.integer", "neg type=s16|s32|s64", "d, a"),
    *(pure("minmax.integer", f"{opcode} {INTEGER}", "d, a, b") for opcode in ("min", "max")),
    *(pure("minmax.integer", f"{opcode} {PACKED}", "d, a, b", arch=90) for opcode in ("min", "max")),
    *(
        pure("minmax.integer", f"{opcode} relu type=s16x2|s32", "d, a, b", arch=90)
        for opcode in ("min", "max")
    ),
    pure("dp4a", "dp4a atype=u32|s32 btype=u32|s32", "d:b32, a:atype, b:btype, c:b32"),
    pure("dp2a", "dp2a half=lo|hi atype=u32|s32 btype=u32|s32", "d:b32, a:atype, b:btype, c:b32"),
    # Carry chains
    *(
        row
        for first, later, operands in (
            ("add", "addc", "d, a, b"),
            ("sub", "subc", "d, a, b"),
            ("mad half=lo|hi", "madc half=lo|hi", "d, a, b, c"),
        )
        for row in (
            form(f"{first[:3]}.carry", f"{first} cc {WORDS}", operands, does="sets_carry"),
            form(f"{first[:3]}.carry", f"{later} cc? {WORDS}", operands, does="takes_carry"),
        )
    ),
    # Logic and shifts
    *(pure("logic", f"{opcode} {BITS}|pred", "d, a, b") for opcode in ("and", "or", "xor")),
    pure("not", f"not {BITS}|pred", "d, a"),
    pure("cnot", f"cnot {BITS}", "d, a"),
    pure("lop3", "lop3 type=b32", "d, a, b, c, #table"),
    pure("lop3.predicate", "lop3 combine=and|or type=b32", "d|p:pred, a, b, c, #table, q:pred"),
    pure("shf", "shf direction=l|r mode=clamp|wrap type=b32", "d, a, b, c:u32"),
    pure("shl", f"shl {BITS}", "d, a, b:u32"),
    pure("shr", f"shr {INTEGER}|b16|b32|b64", "d, a, b:u32"),
    # Bit fields
    pure("popc", "popc type=b32|b64", "d:u32, a"),
    pure("clz", "clz type=b32|b64", "d:u32, a"),
    pure("bfind", f"bfind shiftamt? {WORDS}", "d:u32, a"),
    pure("fns", "fns type=b32", "d, a, base:u32, offset:s32"),
    pure("brev", "brev type=b32|b64", "d, a"),
    pure("bfe", f"bfe {WORDS}", "d, a, position:u32, length:u32"),
    pure("bfi", "bfi type=b32|b64", "d, a, b, position:u32, length:u32"),
    pure("szext", "szext mode=clamp|wrap type=u32|s32", "d, a, length:u32"),
    pure("bmsk", "bmsk mode=clamp|wrap type=b32", "d, position:u32, length:u32"),
    pure("prmt", "prmt type=b32 mode=f4e|b4e|rc8|ecl|ecr|rc16?", "d, a, b, c"),
]
