"""Turing's half instructions can read a single, into which ptxas folds `cvt.rz.f16.f32`."""

import numpy as np
import pytest

from redwarp.errors import Refused
from redwarp.sass.images import load_module
from redwarp.sass.listing import listing
from redwarp.tools.conformance.driver import Launch
from support.ptx_runner import open_gpu
from support.redwarp import GPU
from support.sass_builds import assemble

KERNEL = """.version 7.0
.target sm_75
.address_size 64
.visible .entry test(.param .u64 cells) {{
    .reg .b64 at; .reg .b32 index, pair, other; .reg .f32 x; .reg .b16 h, cut, low; .reg .pred p;
    ld.param.u64 at, [cells]; mov.u32 index, %tid.x; mad.wide.u32 at, index, 8, at;
    ld.global.f32 x, [at]; ld.global.b16 h, [at+4];
    {}
    st.global.b16 [at+6], h;
}}"""
CUT = "cvt.rz.f16.f32 cut, x;"
# From the single, cut to a half, and the other half. Doubles hold each sum and product exactly.
CASES = {
    "cvt.rz.f16.f32 h, x;": lambda cut, h: cut,
    f"{CUT} add.f16 h, cut, h;": lambda cut, h: cut + h,
    f"{CUT} sub.f16 h, h, cut;": lambda cut, h: h - cut,
    f"abs.f32 x, x; {CUT} add.f16 h, cut, h;": lambda cut, h: abs(cut) + h,
    f"{CUT} mul.f16 h, cut, h;": lambda cut, h: cut * h,
    f"{CUT} set.gt.f16.f16 h, cut, h;": lambda cut, h: cut > h,
    f"{CUT} setp.le.f16 p, cut, h; selp.b16 h, h, 0, p;": lambda cut, h: np.where(cut <= h, h, 0),
    f"{CUT} mov.b32 pair, {{cut, cut}}; ld.global.b32 other, [at+4]; add.f16x2 pair, pair, other;"
    "mov.b32 {low, h}, pair;": lambda cut, h: cut + h,
    "mov.b16 h, 0xc3e0;": lambda cut, h: np.full_like(h, -3.9375),
}
SINGLES = np.float32(
    [1.0009, -1.0009, 2049, 2051, 65519, 1e9, -1e9, 1e-7, -5e-8, 1e-40, np.inf, np.nan, 3.14159]
)


@pytest.fixture(scope="module")
def gpu():
    with open_gpu(GPU) as opened:
        yield opened


def toward_zero(singles):
    nearest = singles.astype(np.float16)
    return np.where(abs(nearest) > abs(singles), np.nextafter(nearest, np.float16(0)), nearest)


@pytest.mark.parametrize("body", CASES)
@np.errstate(all="ignore")
def test_the_single_is_cut_to_a_half_first(gpu, body):
    cubin = assemble(KERNEL.format(body), 75)
    assert any(word.endswith(".H1") for word in listing(cubin).split())
    cells = np.zeros(len(SINGLES), [("single", "<f4"), ("half", "<f2"), ("result", "<f2")])
    cells["single"], cells["half"] = SINGLES, np.resize([1, -1.5, 0.333], len(SINGLES))
    cells["result"] = cells["half"]
    (memory,) = gpu.run(Launch(cubin, [bytearray(cells.tobytes())], block=(len(cells), 1, 1)))
    expected = CASES[body](toward_zero(SINGLES).astype(float), cells["half"].astype(float))
    np.testing.assert_array_equal(np.frombuffer(memory, cells.dtype)["result"], expected.astype(np.float16))


def test_later_gpus_are_not_known_to_do_the_same():
    cubin = bytearray(assemble(KERNEL.format(f"{CUT} add.f16 h, cut, h;"), 80))
    [at] = [at for at in range(0, len(cubin), 16) if cubin[at : at + 2] == b"\x30\x72"]  # HADD2 of registers
    cubin[at + 9] = cubin[at + 9] & ~0x0C | 0x04
    with pytest.raises(Refused, match="a single among these halves is not known"):
        load_module([bytes(cubin)]).lift("test")
