"""Bad PTX gets one message that says where and why."""

import tracemalloc

import pytest

from redwarp.errors import InvalidPtx, NoTranslatableCode
from redwarp.ptx import limits
from redwarp.ptx.images import load_module, module_from_text
from support.nvidia import ptxas_complaint
from support.ptx_text import header, kernel_text

BAD_BODIES = {
    "mov.b32 nobody, 1;": "'nobody' is not declared",
    "mov.b32 r, %tidx;": "'%tidx' is not declared",
    "mov.b32 r, late; .reg .b32 late;": "'late' is not declared",
    ".reg .b32 t<4>; mov.b32 t4, 0;": "'t4' is not declared",
    ".reg .b32 t<4>; mov.b32 t, 0;": "'t' is not declared",
    "{ .reg .b32 t<4>; mov.b32 t1, 0; } mov.b32 t1, 0;": "'t1' is not declared",
    "{ L: } bra L;": "'L' is not declared",
    "L: ret; L: ret;": "'L' is declared twice",
    ".reg .b32 r;": "'r' is declared twice",
    ".reg .b32 in;": "'in' is declared twice",
    ".reg .b32 t; .reg .b32 t;": "'t' is declared twice",
    ".reg .b32 t<4>, t3;": "'t3' is declared twice",
    ".reg .b32 t<4>, t<5>;": "'t' is declared twice",
    "mov.b32 r, 1 mov.b32 s, 2;": "expected ',' or ';', found 'mov'",
    "mov.b32 r, ;": "expected an operand, found ';'",
    "mov..b32 r, 1;": "'mov..b32' is not a well-formed instruction",
    "ret": "expected a statement that ends in ';', found 'ret'",
    "mov.b32 r, 09;": "'09' is not a valid number",
    "mov.f32 x, 1.0f;": "'1.0f' is not a valid number",
    "mov.f32 x, 0f3F80;": "'0f3F80' is not a valid number",
    "mov.f32 x, 1e999;": "'1e999' is not a valid number",
    "mov.f32 x, 1.0 + 1;": "expected an integer",
    "mov.b32 r, 1 / 0;": "divides by zero",
    "mov.b32 r, r.x;": "'r' has no part '.x'",
    ".reg .v2 .b32 v; mov.b32 r, v.q;": "'v' has no part '.q'",
    "mov.b64 d, {r, {s}};": "expected an operand, found '{'",
    "ld.u32 r, [d;": "expected ']'",
    "@r ret;": "the guard 'r' is not a predicate",
    ".reg .b33 t;": "'.b33' is unknown",
    ".reg .b32 t[2];": "cannot be an array",
    ".shared .align 3 .b8 t[2];": "not a power of two",
    ".shared .b8 t[];": "needs a size",
    ".local .b32 t = 1;": "cannot have an initial value",
    ".global .b32 t[1] = {1, 2};": "has 2 items for an array of 1",
    ".branchtargets L; L:": "needs a label before it",
    "T: .branchtargets r;": "'r' is not a label",
    "T: .calltargets a;": "'a' is not a function",
}

BAD_DECLARATIONS = {
    ".global .u32 v; .global .u32 v;": "'v' is already defined at bad.ptx:4",
    ".global .u32 v; .func v() { ret; }": "'v' is a function here, but a .global variable",
    ".global .u64 v = nobody;": "'nobody' is not declared",
    ".shared .u32 t; .global .u64 v = t;": "'t' is not a defined .global or .const variable",
    ".global .f32 v = 1;": "an integer cannot initialise a .f32",
    ".global .u8 v = 0xF0(1);": "one whole byte",
    ".global .pred v;": "a predicate must be a register",
    ".reg .b32 v;": "outside any function",
    ".entry k() { ret;": "this '{' is never closed",
    ".entry k() ret;": "expected '{', found 'ret'",
    ".entry k(.reg .b32 v) { ret; }": "a kernel takes only .param parameters",
    ".func f(); .func g(); .alias f, g;": "'g' is not a function defined in this file",
    '.pragma "nounroll;': "this string is never closed",
    "#include <other.ptx>": "expected a directive, found '#'",
    "}": "expected a directive, found '}'",
}

PAST_LIMITS = {
    "blocks": "{" * (limits.MAX_BLOCK_DEPTH + 1) + "}" * (limits.MAX_BLOCK_DEPTH + 1),
    "parentheses": f"mov.b32 r, {'(' * 100_000}1{')' * 100_000};",
    "signs": f"mov.b32 r, {'-' * 100_000}1;",
    "conditionals": f"mov.b32 r, {'0 ? 0 : ' * 100_000}1;",
    "digits": f"mov.b32 r, {'9' * 100_000};",
    "registers": f".reg .b32 t<{limits.MAX_REGISTER_RANGE + 1}>;",
    "variables": f".local .b32 t<2>, u<{limits.MAX_NAMES_IN_RANGES - 1}>;",
    "long names": f".local .b32 {'t' * 1000}<{limits.MAX_NAMES_IN_RANGES}>;",
    "targets": f"T: .branchtargets L<{limits.MAX_NAMES_IN_RANGES + 1}>;",
    "dimensions": f".local .b8 t{'[1]' * 100_000};",
    "size": f".local .b8 t[{limits.MAX_VARIABLE_BYTES + 1}];",
    "padding": f".global .b8 t[2][{limits.MAX_INITIAL_BYTES}] = {{{{1}}, {{1}}}};",
}


@pytest.mark.parametrize("body", BAD_BODIES)
def test_a_bad_body_fails_only_its_own_function(body):
    text = kernel_text(body) + ".entry fine() { ret; }"
    assert ptxas_complaint(text)
    module = module_from_text(text, "bad.ptx")
    assert module.function("fine").body
    with pytest.raises(InvalidPtx, match=r"^bad\.ptx:6: ") as caught:
        module.function("k")
    assert BAD_BODIES[body] in str(caught.value)


@pytest.mark.parametrize("declaration", BAD_DECLARATIONS)
def test_a_bad_declaration_fails_the_module(declaration):
    assert ptxas_complaint(header() + declaration)
    with pytest.raises(InvalidPtx, match=r"^bad\.ptx:4: ") as caught:
        module_from_text(header() + declaration, "bad.ptx")
    assert BAD_DECLARATIONS[declaration] in str(caught.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "1: expected '.version', but the text ends"),
        ("\n__global__ void k() {}", "2: expected '.version', found '__global__'"),
        (".version 8.0\n.entry k() {}", "2: expected '.target'"),
        (".version 8.0\n.target gfx1100", "2: expected a target such as sm_86"),
        (".version 8.0\n/* \n", "2: this comment is never closed"),
        ("\x1b[2J", r"found '\\x1b'"),
    ],
)
def test_text_that_is_not_ptx(text, message):
    with pytest.raises(InvalidPtx, match=message):
        module_from_text(text)


def test_an_unknown_directive_fails_only_its_own_function():
    module = module_from_text(header() + ".entry k() .fastest 3 { ret; } .entry fine() { ret; }")
    assert module.function("fine").body
    with pytest.raises(InvalidPtx, match=r":4: '\.fastest' is not a function directive"):
        module.function("k")


def test_32_bit_programs_are_refused():
    with pytest.raises(NoTranslatableCode, match=r"module\.ptx:3: .*32-bit"):
        module_from_text(header().replace("64", "32"))


def test_lines_are_right_far_into_a_file():
    with pytest.raises(InvalidPtx, match=":30006: "):
        module_from_text(kernel_text("ret; // one\n/* two\n*/\n" * 10_000 + "bra nowhere;")).function("k")


@pytest.mark.parametrize("what", PAST_LIMITS)
def test_limits(what):
    with pytest.raises(InvalidPtx, match=r"module\.ptx:6: .* the limit of \d+"):
        module_from_text(kernel_text(PAST_LIMITS[what])).function("k")


def test_input_at_the_limits_is_accepted():
    last = limits.MAX_REGISTER_RANGE - 1
    one = "(" * limits.MAX_EXPRESSION_DEPTH + "1" + ")" * limits.MAX_EXPRESSION_DEPTH
    body = f".reg .b32 t<{last + 1}>; mov.b32 t{last}, {one};"
    text = kernel_text("{" * limits.MAX_BLOCK_DEPTH + body + "}" * limits.MAX_BLOCK_DEPTH)
    (move,) = module_from_text(text).function("k").body
    assert (move.operands[0].name, move.operands[1].value) == (f"t{last}", 1)


def peak_bytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("start", ["", ".global .b8 hoisted;"])
def test_deep_nesting_is_refused_before_it_takes_memory(start):
    text = kernel_text(start + "{" * 4_000_000 + "}" * 4_000_000)

    def parse():
        with pytest.raises(InvalidPtx, match="blocks nest deeper"):
            module_from_text(text).function("k")

    assert peak_bytes(parse) < 4 * len(text)


@pytest.mark.parametrize("body", ["{}" * 20_000, ".target a" + ",a" * 20_000], ids=["blocks", "targets"])
def test_what_leaves_nothing_in_the_tree_takes_no_memory(body):
    text = kernel_text(body)
    assert peak_bytes(lambda: module_from_text(text).function("k")) < 4 * len(text)


def test_the_files_of_a_module_share_the_limit_on_ranges():
    text = header() + f".global .b8 {'t' * 100_000}<100>;"
    assert len(load_module([text.encode()]).variables) == 100
    with pytest.raises(InvalidPtx, match="more characters than the limit"):
        load_module([text.encode()] * 2)


def test_a_functions_verdict_does_not_depend_on_those_parsed_before_it():
    body = f"() {{ .local .b8 {'t' * 100_000}<100>; }}"
    module = module_from_text(header() + f".entry a{body} .entry b{body}")
    assert [len(module.function(name).variables) for name in "aba"] == [100] * 3


@pytest.mark.parametrize("padding", [0, 1, 2047, 2048, 5000])
@pytest.mark.parametrize("lines_before", [0, 1, 3000])
def test_columns_are_right_far_into_a_line(padding, lines_before):
    text = header().replace("\n", " ") + "\n" * lines_before + " " * padding + ".entry k() { ret; }"
    [last] = module_from_text(text).function("k").body
    assert (last.line, last.column) == (lines_before + 1, text.rpartition("\n")[2].index("ret") + 1)
