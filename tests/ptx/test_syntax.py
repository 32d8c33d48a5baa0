"""Each spelling is parsed to the tree that the ISA describes, and ptxas agrees that it is PTX."""

from pathlib import Path

import pytest

from redwarp.errors import RedwarpError
from redwarp.ptx.images import load_module, module_from_text
from redwarp.ptx.module import layout
from redwarp.ptx.printer import print_instruction
from redwarp.ptx.specials import SPECIAL_REGISTERS
from redwarp.ptx.tree import (
    Address,
    Arguments,
    Float,
    Integer,
    Label,
    Not,
    Pair,
    Register,
    Selected,
    Sink,
    Special,
    Symbol,
    Vector,
)
from support.nvidia import ptxas_complaint
from support.ptx_text import header, instructions, kernel_text, meaning

HANDWRITTEN = Path(__file__).with_name("handwritten.ptx").read_text()

R, S, D = Register("r", "b32"), Register("s", "b32"), Register("d", "b64")
P, Q, X, Y = Register("p", "pred"), Register("q", "pred"), Register("x", "f32"), Register("y", "f64")
TID = [Special(f"%tid.{axis}") for axis in "xyz"]

OPERANDS = {
    "mov.b32 r, 010": (R, Integer(8)),
    "mov.b32 r,-0x10": (R, Integer(-16)),
    "mov.b32 r, 0b101U": (R, Integer(5)),
    "mov.b32 r, WARP_SZ": (R, Integer(32)),
    "mov.b32 r, (WARP_SZ - 1) << 8 | 3": (R, Integer(0x1F03)),
    "mov.b64 d, 18446744073709551615": (D, Integer(2**64 - 1)),
    "mov.b64 d, -9223372036854775807 - 1": (D, Integer(-(2**63))),
    "mov.f32 x, 0F7f800001": (X, Float(0x7F800001, 32)),
    "mov.f32 x, 0f3F800000": (X, Float(0x3F800000, 32)),
    "mov.f32 x, .5": (X, Float(0x3FE0 << 48, 64)),
    "mov.f64 y, -1.e+0": (Y, Float(0xBFF0 << 48, 64)),
    "mov.f64 y, -0d0000000000000000": (Y, Float(1 << 63, 64)),
    "mov.u32 r, %tid.y": (R, TID[1]),
    "mov.u32 r, %tid.b": (R, TID[2]),
    "mov.u32 r, %tid.w": (R, Integer(0)),
    "mov.v4.u32 {r, s, _, _}, %tid": (Vector((R, S, Sink(), Sink())), Vector((*TID, Integer(0)))),
    "mov.u64 d, a": (D, Symbol("a")),
    "mov.u64 d, a + 4": (D, Symbol("a", 4)),
    "mov.u64 d, a[3]": (D, Symbol("a", 12)),
    "ld.global.u32 r, a[WARP_SZ / 16]": (R, Address(Symbol("a"), 8)),
    "ld.global.u32 r, [a+-4]": (R, Address(Symbol("a"), -4)),
    "ld.global.u32 r, [ d + 2 * 4 - 1 ]": (R, Address(D, 7)),
    "ld.global.u32 r, [d+010]": (R, Address(D, 8)),
    "ld.global.u32 r, [d].unified": (R, Address(D)),
    "ld.local.u32 r, [16]": (R, Address(None, 16)),
    "ld.param.u64 d, [in]": (D, Address(Symbol("in"))),
    "ld.global.L1::no_allocate.L2::128B.v2.u32 { r,s }, [d]": (Vector((R, S)), Address(D)),
    "mov.b64 d, {r, 1}": (D, Vector((R, Integer(1)))),
    "setp.lt.and.s32 p|q, r, s, !p": (Pair(P, Q), R, S, Not(P)),
    "shfl.sync.up.b32 r | p, s, 1, 0, -1": (Pair(R, P), S, Integer(1), Integer(0), Integer(-1)),
    "tex.2d.v4.f32.f32 {x,x,x,x}|p, [d, {x, x}]": (
        Pair(Vector((X,) * 4), P),
        Address(D, 0, (Vector((X, X)),)),
    ),
    "vmad.s32.s32.s32 r, -r.h1, s.b3, r": (R, Selected(R, "h1", True), Selected(S, "b3"), R),
    "vmad.s32.s32.s32 r, r, s, -r": (R, R, S, Selected(R, "", True)),
    "vadd4.u32.u32.u32 r.b31, r.b7654, s, r": (Selected(R, "b31"), Selected(R, "b7654"), S, R),
    "ret": (),
}

NEWER_OPERANDS = {
    "sm_90a": (
        "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {x,x,x,x}, d, d, p, 1, -1, 0, 0",
        (Vector((X,) * 4), D, D, P, Integer(1), Integer(-1), Integer(0), Integer(0)),
    ),
    "sm_90": (
        "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [r], [d, {r, s}], [s]",
        (Address(R), Address(D, 0, (Vector((R, S)),)), Address(S)),
    ),
    "sm_100a": ("tcgen05.ld.sync.aligned.32x32b.x1.b32 {r}, [s + 4]", (Vector((R,)), Address(S, 4))),
}


@pytest.mark.parametrize("line", OPERANDS)
def test_operands(line):
    (instruction,) = instructions(kernel_text(f"{line};"))
    assert instruction.spelling == line.split()[0]
    assert instruction.operands == OPERANDS[line]


def test_ptxas_accepts_those_operands():
    assert ptxas_complaint(kernel_text(";\n".join(OPERANDS) + ";")) is None


@pytest.mark.parametrize("target", NEWER_OPERANDS)
def test_operands_of_newer_gpus(target):
    line, expected = NEWER_OPERANDS[target]
    text = kernel_text(f"{line};", target=target)
    assert ptxas_complaint(text, target) is None
    (instruction,) = instructions(text)
    assert (instruction.spelling, instruction.operands) == (line.split()[0], expected)


def test_ptxas_knows_the_special_registers_of_its_version():
    names = [name for name in SPECIAL_REGISTERS if not name.startswith("%perctamemory")]

    def read(name):
        if isinstance(SPECIAL_REGISTERS[name], Vector):
            return f"mov.u32 r, {name}.z;"
        if name == "%is_explicit_cluster":
            return f"mov.pred p, {name};"
        is_wide = name.endswith("64") or name in ("%gridid", "%globaltimer", "%current_graph_exec")
        return f"mov.u64 d, {name};" if is_wide else f"mov.u32 r, {name};"

    assert ptxas_complaint(kernel_text("\n".join(map(read, names)), target="sm_90"), "sm_90") is None


def test_guards_and_positions():
    first, second, third = instructions(kernel_text("@p ret; /* two\nlines */ @ ! q\n ret;\n\tL: exit;"))
    assert [(i.guard, i.line, i.column) for i in (first, second, third)] == [
        (P, 6, 1),
        (Not(Q), 7, 10),
        (None, 9, 5),
    ]


def test_inner_names_hide_outer_ones_until_their_block_ends():
    body = """
        .reg .b32 t<4>;
        L: mov.b32 r, t1; mov.b32 r, t3;
        { bra L; mov.b32 r, 0; .reg .b32 r, a, t<2>; mov.b32 r, t1; mov.b32 a, t03; L: }
        mov.b32 r, t1; mov.u64 d, a; bra L;
    """
    text = kernel_text(body)
    assert ptxas_complaint(text) is None
    assert [print_instruction(instruction) for instruction in instructions(text)] == [
        "mov.b32 r, t1;",
        "mov.b32 r, t3;",
        "bra L$2;",
        "mov.b32 r, 0;",
        "mov.b32 r$2, t1$2;",
        "mov.b32 a$2, t3;",
        "mov.b32 r, t1;",
        "mov.u64 d, a;",
        "bra L;",
    ]


def test_made_up_names_do_not_clash_with_written_ones():
    body = "{.reg .b32 r; mov.b32 r, 1;} .reg .b32 r$2, %laneid; mov.b32 r$2, r; mov.b32 %laneid, 3;"
    first, second, third = instructions(kernel_text(body))
    assert len({first.operands[0], *second.operands}) == 3
    assert third.operands[0] == Register("%laneid$2", "b32")


def test_the_same_declaration_in_two_blocks_makes_two_variables():
    block = "{ .reg .b32 t; .param .b32 param0; st.param.b32 [param0], t; }"
    function = module_from_text(kernel_text(block * 2)).function("k")
    assert [variable.name for variable in function.variables] == ["param0", "param0$2"]
    assert [print_instruction(instruction) for instruction in function.body] == [
        "st.param.b32 [param0], t;",
        "st.param.b32 [param0$2], t$2;",
    ]


def test_computed_operands_become_instructions():
    text = kernel_text("@p ld.u32 r, a[s + 1]; add.u32 r, s + 2, 3;")
    assert ptxas_complaint(text) is None
    assert [print_instruction(instruction) for instruction in instructions(text)] == [
        "mov.u64 %temporary, a+4;",
        "cvt.s64.s32 %temporary$2, s;",
        "mad.lo.s64 %temporary$3, %temporary$2, 4, %temporary;",
        "cvta.global.u64 %temporary$4, %temporary$3;",
        "@p ld.u32 r, [%temporary$4];",
        "add.s32 %temporary$5, s, 2;",
        "add.u32 r, %temporary$5, 3;",
    ]


def test_indirect_calls_and_branches():
    body = """
        .param .b32 back;
        shape: .callprototype (.param .b32 _) _ (.reg .b64 _, .param .align 8 .b8 _[12]);
        .param .align 8 .b8 bytes[12];
        call (back), d, (d, bytes), shape;
        callees: .calltargets f;
        call d, (), callees;
        places: .branchtargets L<2>;
        brx.idx r, places;
        L0: L1: ret;
    """
    text = kernel_text(body, ".func f() { ret; }")
    assert ptxas_complaint(text) is None
    function = module_from_text(text).function("k")
    assert function.body[0].operands == (
        Arguments((Symbol("back"),)),
        D,
        Arguments((D, Symbol("bytes"))),
        Label("shape"),
    )
    assert function.target_lists == {"callees": ("f",), "places": ("L0", "L1")}
    shape = function.prototypes["shape"]
    assert [(p.space, p.size, p.align) for p in shape.results + shape.parameters] == [
        ("param", 4, 4),
        ("reg", 8, 8),
        ("param", 12, 8),
    ]
    assert [item for item in function.body if isinstance(item, Label)] == [Label("L0"), Label("L1")]


def test_parameter_layout_ignores_the_alignment_of_what_is_pointed_at():
    parameters = """.param .u8 a, .param .u64 .ptr.global.align 1 b, .param .u16 c,
        .param .align 16 .b8 d[24], .param .u32 .ptr .shared .align 128 e"""
    module = module_from_text(f"{header()}.entry k({parameters}) {{ ret; }}")
    assert layout(module.kernels["k"].parameters) == ([0, 8, 16, 32, 56], 60)


def test_handwritten_file():
    assert ptxas_complaint(HANDWRITTEN) is None
    module = module_from_text(HANDWRITTEN)
    assert list(module.kernels) == ["typed"]
    assert module.function("typed").directives == {"maxntid": (64, 2), "minnctapersm": (2,)}
    assert [variable.name for variable in module.variables] == [
        "table",
        "alone",
        "halves",
        "pointers",
        "corner",
        "limit",
    ]
    assert (module.variable("dynamic").size, module.variable("dynamic").align) == (0, 16)
    assert module.variable("corner").managed
    assert [(p.name, p.size) for p in module.declaration("first").parameters] == [("count", 4), ("rest", 0)]

    add_pair = module.function("add_pair")
    names = [parameter.name for parameter in add_pair.signature.results + add_pair.signature.parameters]
    assert [register.name for register in add_pair.body[0].operands] == names
    (call,) = (
        instruction for instruction in instructions(HANDWRITTEN, "typed") if instruction.opcode == "call"
    )
    assert len(call.operands[2].items) == 2


RESAVED = {
    "crlf": HANDWRITTEN.replace("\n", "\r\n").encode(),
    "crlf twice": HANDWRITTEN.replace("\n", "\r\r\n").encode(),
    "cr in a comment": f"{HANDWRITTEN}\n// was:\r.global .u32 dropped;\n".encode(),
    "bom": HANDWRITTEN.encode("utf-8-sig"),
    "latin-1 comment": f"// d\u00e9j\u00e0 vu\n{HANDWRITTEN}".encode("latin-1"),
    "nul-terminated": HANDWRITTEN.encode() + b"\0left over",
    "line markers": f'# 1 "a.ptx"\n{HANDWRITTEN}#line 7 "b.ptx"'.encode(),
    "comments between tokens": HANDWRITTEN.replace(", %", ",/*;*/%").encode(),
    "a token a line": HANDWRITTEN.replace(" %", "\n%").replace(";\n", "\n;").encode(),
}


@pytest.mark.parametrize("way", RESAVED)
def test_the_way_a_file_is_saved_changes_nothing(way):
    assert meaning(load_module([RESAVED[way]])) == meaning(module_from_text(HANDWRITTEN))


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        pytest.param(HANDWRITTEN.encode("utf-16"), "PTX text in UTF-8", id="utf-16"),
        pytest.param(HANDWRITTEN.encode() + b"\x1a", r"module.ptx:\d+: .*\\x1a", id="ctrl-z"),
        pytest.param(f"// k\n{HANDWRITTEN}".replace("\n", "\r").encode(), "carriage return alone", id="cr"),
    ],
)
def test_what_cannot_be_read_is_named(image, cause):
    with pytest.raises(RedwarpError, match=cause):
        load_module([image])


def test_debug_lines_are_passed_over():
    body = """.loc 1 2 3
        ret; .loc 1 4 5, function_name $L__info_string0+2, inlined_at 1 2 3
        L: .loc 1 9 0 exit; .loc 1 1 1"""
    assert [instruction.opcode for instruction in instructions(kernel_text(body))] == ["ret", "exit"]


NEWEST = """.version 9.4
.target sm_86
.address_size 64
.entry k() .language "cuda c++", 3 .minperctamemory 2048 {
    .reg .b32 r;
    .loc 1 2 3
    .loc_intermediate 2 5 6
    mov.u32 r, %perctamemorysize;
}
.file 1 "k.cu"
.file 2 "k.ir"
.nv_intermediate_source_section { .code_block {
    .ir_name: "TileIR" .sourceFileName: 2
    .source_begin
        } an odd " and an open /* mean nothing here
    .source_end
} }
.entry last() { ret; }
"""


def test_directives_newer_than_the_pinned_ptxas():
    module = module_from_text(NEWEST)
    function = module.function("k")
    assert function.directives == {"minperctamemory": (2048,)}
    assert [move.operands[1] for move in function.body] == [Special("%perctamemorysize")]
    assert module.function("last").line == 18
