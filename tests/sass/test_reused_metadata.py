"""Sparse products in a row, as every real kernel has them, keep their metadata in the operand cache."""

import numpy as np
import pytest

from redwarp.sass.listing import listing
from redwarp.tools.conformance.driver import Launch
from support.ptx_runner import open_gpu
from support.redwarp import GPU
from support.sass_builds import assemble

KERNEL = """.version 8.7
.target sm_89
.address_size 64
.visible .entry test(.param .u64 cells) {{
    .reg .b64 at; .reg .b32 lane, a<4>, b<4>, e<2>, d<16>;
    ld.param.u64 at, [cells]; mov.u32 lane, %tid.x; mad.wide.u32 at, lane, 112, at;
    ld.global.v4.b32 {{a0, a1, a2, a3}}, [at]; ld.global.v4.b32 {{b0, b1, b2, b3}}, [at+16];
    ld.global.v2.b32 {{e0, e1}}, [at+32];
    {}
}}"""
SUMS = [f"{{d{at}, d{at + 1}, d{at + 2}, d{at + 3}}}" for at in range(0, 16, 4)]
EVEN_ROWS, ODD_ROWS = 0x88888888, 0xDDDDDDDD


@pytest.mark.slow
@pytest.mark.parametrize(
    ("depth", "kind", "ones", "ones_and_twos"),
    [(32, "f16", 0x3C003C00, 0x40003C00), (64, "e4m3", 0x38383838, 0x40384038)],
)
def test_each_product_takes_the_rows_of_its_metadata(depth, kind, ones, ones_and_twos):
    product = f"mma.sp::ordered_metadata.sync.aligned.m16n8k{depth}.row.col.f32.{kind}.{kind}.f32"
    factors = "{a0, a1, a2, a3}, {b0, b1, b2, b3}"
    body = [f"ld.global.v4.b32 {d}, [at+{48 + 16 * i}];" for i, d in enumerate(SUMS)]
    body += [f"{product} {d}, {factors}, {d}, e{i // 2}, 0;" for i, d in enumerate(SUMS)]
    body += [f"st.global.v4.b32 [at+{48 + 16 * i}], {d};" for i, d in enumerate(SUMS)]
    cubin = assemble(KERNEL.format("\n".join(body)), 89)
    assert "reuse=0x1" in listing(cubin)
    cells = np.uint32([[ones] * 4 + [ones_and_twos] * 4 + [EVEN_ROWS, ODD_ROWS] + [0] * 18] * 32)
    with open_gpu(GPU) as gpu:
        (memory,) = gpu.run(Launch(cubin, [bytearray(cells.tobytes())], block=(32, 1, 1)))
    found = np.frombuffer(memory, np.float32).reshape(cells.shape)[:, 12:]
    np.testing.assert_array_equal(found, [[depth // 2] * 8 + [depth] * 8] * 32)
