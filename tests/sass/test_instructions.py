"""The conformance suite's cases, assembled by ptxas and lifted again, give what PTX specifies."""

import dataclasses
import re
import struct

import pytest

from redwarp.ptx import isa
from redwarp.tools.conformance import kernel, suite
from redwarp.tools.conformance.driver import Launch
from support.ptx_runner import open_gpu
from support.ptx_text import header
from support.redwarp import GPU
from support.sass_builds import assemble

ARCH = 89
# Textures and wmma's own layouts are not lifted one to one. For cp.async.mbarrier, ptxas presumes one barrier
# for the warp, and for one-way fences it writes zeros. In the rest its code departs from the specification:
# docs/conformance.md.
LEFT_OUT = re.compile(
    r"tex|tld4|txq|istypep|su(ld|st|red|q)|wmma|v(add|sub|absdiff|min|max|shl|shr|set|mad)\."
    r"|bf[ei]\.[bsu]64|fns|cvt\.r[mp]\.ftz(\.sat)?\.f16\.f32|cvt\.rna|madc\.hi\.cc\.[su]64|st\.param"
    r"|cp\.async\.mbarrier|fence\.(acquire|release)"
)
ALWAYS = ["add.carry", "mad.integer", "shf", "div", "sqrt", "cvt.pack", "vote", "call"]
OPERATIONS = sorted({form.operation for form in isa.FORMS if 75 <= form.arch <= ARCH})


@pytest.fixture(scope="module")
def gpu():
    with open_gpu(GPU) as opened:
        yield opened


def cases_of(operations):
    forms = [form for form in isa.FORMS if form.operation in operations and 75 <= form.arch <= ARCH]
    spellings = [spelling for form in forms for spelling in suite.spellings_of(form, exhaustive=False)]
    kept = [spelling for spelling in spellings if not LEFT_OUT.match(str(spelling))]
    cases = [case for spelling in kept for case in suite.cases_of(spelling)]
    return [case for case in cases if 75 <= case.arch <= ARCH and not case.ending]


def check(gpu, cases):
    assert cases
    failures = []
    for batch in suite.packed(cases):
        launch = kernel.launch_of(batch.cases)
        _, outputs = gpu.run(dataclasses.replace(launch, ptx=assemble(launch.ptx, ARCH)))
        complaints = zip(batch.cases, kernel.complaints(batch.cases, outputs), strict=True)
        failures += [f"{case.name}: {complaint}" for case, complaint in complaints if complaint]
    assert failures == []


def test_a_few_operations(gpu):
    check(gpu, cases_of(ALWAYS))


def test_sparse_products(gpu):
    check(gpu, [case for case in cases_of(["mma.sp"]) if "ordered" not in case.name][::3])


def test_a_sparse_product_whose_metadata_is_a_constant(gpu):
    """A has ones in columns 2 and 3 of each four, which 0xE names. B has 2 in those rows, and else 1."""
    text = f"""{header()} .visible .entry test(.param .u64 cells) {{
        .reg .b64 at; .reg .b32 lane, a, b, e; .reg .f32 d<4>, zero; .reg .pred odd;
        ld.param.u64 at, [cells]; mov.u32 lane, %laneid; mad.wide.u32 at, lane, 16, at;
        and.b32 lane, lane, 1; setp.ne.u32 odd, lane, 0; selp.b32 b, 0x40004000, 0x3c003c00, odd;
        mov.b32 a, 0x3c003c00; mov.b32 e, 0xeeeeeeee; mov.f32 zero, 0.0;
        mma.sp::ordered_metadata.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32
            {{d0, d1, d2, d3}}, {{a, a}}, {{b, b}}, {{zero, zero, zero, zero}}, e, 0;
        st.global.v4.f32 [at], {{d0, d1, d2, d3}}; }}"""
    (cells,) = gpu.run(Launch(assemble(text), [bytearray(512)], block=(32, 1, 1)))
    assert struct.unpack("<128f", cells) == (8 * 2.0,) * 128


def test_only_the_scalar_video_instructions_are_left_out():
    names = {
        case.name.partition(".")[0] for case in cases_of([name for name in OPERATIONS if name[0] == "v"])
    }
    assert names >= {"vadd2", "vsub4", "vabsdiff4", "vset2"}


@pytest.mark.workload
def test_every_operation(gpu):
    check(gpu, cases_of(OPERATIONS))


def test_ptxas_widens_a_negated_short_wrongly(gpu):
    """Its code negates all 32 bits, and lifted code does what that says. Random programs can meet this."""
    text = f"""{header()} .visible .entry test(.param .u64 cell) {{ .reg .b64 at; .reg .b16 h; .reg .b32 w;
        ld.param.u64 at, [cell]; ld.global.u16 h, [at];
        neg.s16 h, h; cvt.s32.s16 w, h; st.global.u32 [at], w; }}"""
    for image, expected in ((text, -32768), (assemble(text), 32768)):
        (cell,) = gpu.run(Launch(image, [bytearray(struct.pack("<i", -32768))], block=(1, 1, 1)))
        assert struct.unpack("<i", cell) == (expected,)
