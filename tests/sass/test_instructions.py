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
# Textures, sparse products and wmma's own layouts are not lifted one to one. For cp.async.mbarrier, ptxas
# presumes one barrier for the warp, and for one-way fences it writes zeros. In the rest its code departs from
# the specification: docs/conformance.md.
LEFT_OUT = re.compile(
    r"tex|tld4|txq|istypep|su(ld|st|red|q)|wmma|mma\.sp|v(add|sub|absdiff|min|max|shl|shr|set|mad)"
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
