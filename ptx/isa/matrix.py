"""Matrices that a warp holds in its registers."""

from redwarp.ptx.isa.form import Form, form

TILES = "sync aligned shape=m8n8 count=x1|x2|x4 trans? space=shared|shared::cta? type=b16"
ROW_BY_COLUMN = "alayout=row blayout=col"
ANY_LAYOUTS = "alayout=row|col blayout=row|col"
ROUND = "round=rn|rz|rm|rp?"
BIT_OPERATION = "bit=xor|and popc"
WMMA_SHAPES = "m16n16k16|m8n32k16|m32n8k16"


def types(inputs: str, accumulators: str) -> str:
    return f"dtype={accumulators} atype={inputs} btype={inputs} ctype={accumulators}"


HALVES = (types("f16", "f16"), types("f16", "f32"))
BFLOATS = types("bf16", "f32")
TENSOR_FLOATS = types("tf32", "f32")
DOUBLES = types("f64", "f64")
BYTES = types("u8|s8", "s32")
NIBBLES = types("u4|s4", "s32")
BITS = types("b1", "s32")


def register_type(syntax: str) -> str:
    return "f64" if "f64" in syntax else "b32"


def product(operation: str, syntax: str, more: str = "", arch: int = 86) -> Form:
    fragments = ", ".join(f"{name}:{register_type(syntax)}*" for name in "dabc")
    return form(
        operation, syntax, f"{fragments} {more}", does="syncs_warp crosses varies any_denormals", arch=arch
    )


def dense(shapes: str, rest: str, arch: int = 86, layouts: str = ROW_BY_COLUMN) -> Form:
    return product("mma", f"mma sync aligned shape={shapes} {layouts} {rest}", arch=arch)


def sparse(shapes: str, rest: str, arch: int = 86) -> Form:
    syntax = f"mma sparse=sp|sp::ordered_metadata sync aligned shape={shapes} {ROW_BY_COLUMN} {rest}"
    return product("mma.sp", syntax, "e:b32, #f", arch)


def wmma(shapes: str, rest: str, layouts: str = ANY_LAYOUTS, bit_operation: str = "") -> Form:
    return product("wmma.mma", f"wmma mma {bit_operation} sync aligned? {layouts} shape={shapes} {rest}")


def transfer(matrix: str, shapes: str, kinds: str, layouts: str = "row|col") -> Form:
    direction, fragment = "store" if matrix == "d" else "load", f"{register_type(kinds)}*"
    return form(
        f"wmma.{direction}",
        f"wmma {direction} matrix={matrix} sync aligned? layout={layouts} shape={shapes} "
        f"space=global|shared|shared::cta? type={kinds}",
        f"[a], r:{fragment}, stride:u32?" if matrix == "d" else f"d:{fragment}, [a], stride:u32?",
        does=f"syncs_warp any_denormals {'writes' if matrix == 'd' else 'reads varies'}",
    )


FORMS = [
    form("ldmatrix", f"ldmatrix {TILES}", "d:b32*, [a]", does="syncs_warp reads crosses varies"),
    form("stmatrix", f"stmatrix {TILES}", "[a], r:b32*", does="syncs_warp writes crosses", arch=90),
    form(
        "movmatrix",
        "movmatrix sync aligned shape=m8n8 trans type=b16",
        "d:b32, a:b32",
        does="syncs_warp crosses varies",
    ),
    *(
        dense("m8n8k4", halves, layouts=ANY_LAYOUTS)
        for halves in (*HALVES, "dtype=f32 atype=f16 btype=f16 ctype=f16")
    ),
    *(dense("m16n8k8|m16n8k16", rest) for rest in (*HALVES, BFLOATS)),
    dense("m16n8k4|m16n8k8", TENSOR_FLOATS),
    *(
        dense("m16n8k16|m16n8k32", types("e4m3|e5m2", accumulators), arch=89)
        for accumulators in ("f16", "f32")
    ),
    dense("m8n8k4", f"{ROUND} {DOUBLES}"),
    dense("m16n8k4|m16n8k8|m16n8k16", f"{ROUND} {DOUBLES}", arch=90),
    dense("m8n8k16|m16n8k16|m16n8k32", f"satfinite? {BYTES}"),
    dense("m8n8k32|m16n8k32|m16n8k64", f"satfinite? {NIBBLES}"),
    dense("m8n8k128|m16n8k128|m16n8k256", f"{BITS} {BIT_OPERATION}"),
    *(sparse("m16n8k16|m16n8k32", rest) for rest in (*HALVES, BFLOATS)),
    sparse("m16n8k8|m16n8k16", TENSOR_FLOATS),
    sparse("m16n8k64", types("e4m3|e5m2", "f32"), arch=89),
    sparse("m16n8k32|m16n8k64", f"satfinite? {BYTES}"),
    sparse("m16n8k64|m16n8k128", f"satfinite? {NIBBLES}"),
    transfer("a|b", WMMA_SHAPES, "f16|bf16|s8|u8"),
    transfer("a|b", "m16n16k8", "tf32"),
    transfer("a|b", "m8n8k4", "f64"),
    *(
        transfer(matrix, shape, kinds, layout)
        for shape, kinds in (("m8n8k32", "s4|u4"), ("m8n8k128", "b1"))
        for matrix, layout in (("a", "row"), ("b", "col"))
    ),
    *(
        transfer(matrix, shapes, kinds)
        for matrix in "cd"
        for shapes, kinds in (
            (WMMA_SHAPES, "f16|f32|s32"),
            ("m16n16k8", "f32"),
            ("m8n8k4", "f64"),
            ("m8n8k32|m8n8k128", "s32"),
        )
    ),
    # PTX 6.5 withdrew .satfinite from this form.
    wmma(WMMA_SHAPES, "dtype=f16|f32 ctype=f16|f32 satfinite?"),
    wmma(WMMA_SHAPES, BFLOATS),
    wmma("m16n16k8", TENSOR_FLOATS),
    wmma("m8n8k4", f"{ROUND} {DOUBLES}"),
    *(wmma(WMMA_SHAPES, f"{types(kind, 's32')} satfinite?") for kind in ("s8", "u8")),
    *(wmma("m8n8k32", f"{types(kind, 's32')} satfinite?", ROW_BY_COLUMN) for kind in ("s4", "u4")),
    wmma("m8n8k128", BITS, ROW_BY_COLUMN, BIT_OPERATION),
]
