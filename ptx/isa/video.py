"""Arithmetic on the bytes and halves of a register. Operands may carry selectors, as in `r1.b2`."""

from redwarp.ptx.isa.form import pure

SOURCES = "atype=u32|s32 btype=u32|s32"
TYPES = f"dtype=u32|s32 {SOURCES}"
TEST = "test=eq|ne|lt|le|gt|ge"
ARITHMETIC = ("vadd", "vsub", "vabsdiff", "vmin", "vmax")
SCALAR = (
    *(f"{opcode} {TYPES} sat?" for opcode in ARITHMETIC),
    *(f"{opcode} dtype=u32|s32 atype=u32|s32 btype=u32 sat? mode=clamp|wrap" for opcode in ("vshl", "vshr")),
    f"vset {SOURCES} {TEST}",
)

FORMS = [
    *(pure("video", f"{syntax} second=add|min|max?", "~d, ~a, ~b, ~c?") for syntax in SCALAR),
    pure("vmad", f"vmad {TYPES} po? sat? scale=shr7|shr15?", "~d, ~a, ~b, ~c"),
    *(
        pure("video.simd", f"{opcode}{parts} {rest}", "~d, ~a, ~b, ~c")
        for parts in (2, 4)
        for opcode, rest in (
            *((opcode, f"{TYPES} finish=sat|add?") for opcode in (*ARITHMETIC, "vavrg")),
            ("vset", f"{SOURCES} {TEST} finish=add?"),
        )
    ),
]
