"""Runtime services, clocks, matrices and launch bounds, where the obvious translation goes wrong."""

import struct

import pytest

from redwarp.tools.conformance.driver import Launch
from redwarp.tools.conformance.kernel import header
from redwarp.tools.cuda import DriverError
from support.ptx_runner import f32


def text(name, string):
    return f".global .b8 {name}[{len(string) + 1}] = {{{', '.join(map(str, string.encode()))}, 0}};"


def half(value):
    return struct.unpack("<H", struct.pack("<e", value))[0]


def test_vprintf_reads_naturally_aligned_arguments_and_copies_strings(run):
    """The string is overwritten before the host can look at it."""
    run(
        """.local .align 8 .b8 arguments[32], word[4];
        st.local.b32 [word], 0x00636261; cvta.local.u64 %d0, word;
        st.local.b32 [arguments], -7; st.local.f64 [arguments+8], 2.5; st.local.b64 [arguments+16], %d0;
        st.local.b32 [arguments+24], 0x41;
        cvta.global.u64 %d1, format; cvta.local.u64 %d2, arguments;
        { .param .b64 a, b; .param .b32 count; st.param.b64 [a], %d1; st.param.b64 [b], %d2;
        call (count), vprintf, (a, b); }
        st.volatile.b32 [%d0], 0x007A7A7A;""",
        ".extern .func (.param .b32 count) vprintf(.param .b64 format, .param .b64 arguments);"
        + text("format", "[%d %.2f %5s %c]\n"),
    )
    assert run.gpu.printed == "[-7 2.50   abc A]\n"


def test_a_failed_assert_fails_the_launch_and_says_where(run):
    with pytest.raises(DriverError, match=r"where\.cu:12: what.*\[3,0,0\].*why") as failure:
        run(
            """setp.ne.u32 %p0, %t, 3; @%p0 ret;
            cvta.global.u64 %d0, message; cvta.global.u64 %d1, file; cvta.global.u64 %d2, function;
            { .param .b64 a, b, d, e; .param .b32 c;
            st.param.b64 [a], %d0; st.param.b64 [b], %d1; st.param.b32 [c], 12; st.param.b64 [d], %d2;
            st.param.b64 [e], 1; call __assertfail, (a, b, c, d, e); }""",
            """.extern .func __assertfail(.param .b64 message, .param .b64 file, .param .b32 line,
            .param .b64 function, .param .b64 size);"""
            + text("message", "why")
            + text("file", "where.cu")
            + text("function", "what"),
            threads=8,
        )
    assert failure.value.code == 710


def test_malloc_gives_each_thread_aligned_memory_of_its_own(run):
    addresses, read_back = run(
        """{ .param .b64 size, block; st.param.b64 [size], 24; call (block), malloc, (size);
        ld.param.b64 %d0, [block]; }
        st.b32 [%d0+20], %t; bar.sync 0; ld.b32 %r0, [%d0+20]; emit.b64 %d0; emit %r0; bar.sync 0;
        { .param .b64 block; st.param.b64 [block], %d0; call free, (block); }""",
        ".extern .func (.param .b64 block) malloc(.param .b64 size); .extern .func free(.param .b64 block);",
        threads=64,
    )
    assert read_back == list(range(64))
    assert len(set(addresses)) == 64
    assert all(address and address % 16 == 0 for address in addresses)


def test_a_delay_loop_longer_than_twenty_bits_of_cycles_ends(run):
    [[cycles], [nanoseconds]] = run(
        """mov.u64 %d3, %globaltimer; mov.u64 %d0, %clock64;
        wait: mov.u64 %d1, %clock64; sub.s64 %d2, %d1, %d0; setp.lt.s64 %p0, %d2, 3000000; @%p0 bra wait;
        mov.u64 %d4, %globaltimer; sub.s64 %d4, %d4, %d3; emit.b64 %d2; emit.b64 %d4;"""
    )
    assert 3_000_000 <= cycles < 2**62
    # No GPU runs at 10 GHz.
    assert cycles / 10 < nanoseconds < 2**62


def test_the_grid_counts_blocks_and_every_block_is_on_a_multiprocessor(run):
    assert run(
        """mov.u32 %r0, %nctaid.x; emit %r0;
        mov.u32 %r0, %smid; mov.u32 %r1, %nsmid; setp.lt.u32 %p0, %r0, %r1; emit.pred %p0;""",
        threads=3,
        blocks=200,
    ) == [[200] * 600, [1] * 600]


def test_fragments_from_ldmatrix_are_those_that_mma_takes(run_on_each_wave_size):
    """Two warps multiply the same matrices, with the second warp's B doubled."""
    a = [[(3 * row + 5 * k) % 7 - 3 for k in range(16)] for row in range(16)]
    b = [[(2 * k + column * column) % 5 - 2 for column in range(8)] for k in range(16)]
    values = [value for row in a for value in row] + [n * value for n in (1, 2) for row in b for value in row]
    results = run_on_each_wave_size(
        """mov.u64 %d0, source; mad.wide.u32 %d0, %t, 16, %d0; ld.global.v2.b64 {%d1, %d2}, [%d0];
        mov.u32 %r20, tile; mad.lo.u32 %r21, %t, 16, %r20; st.shared.v2.b64 [%r21], {%d1, %d2}; bar.sync 0;
        and.b32 %r22, %t, 15; and.b32 %r23, %t, 16; mad.lo.u32 %r24, %r22, 32, %r23; add.u32 %r24, %r24, %r20;
        ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%r0, %r1, %r2, %r3}, [%r24];
        and.b32 %r23, %t, 32; mad.lo.u32 %r24, %r23, 8, %r20; mad.lo.u32 %r24, %r22, 16, %r24;
        ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%r4, %r5}, [%r24+512];
        mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32
          {%r6, %r7, %r8, %r9}, {%r0, %r1, %r2, %r3}, {%r4, %r5},
          {0f3F000000, 0f3F000000, 0f3F000000, 0f3F000000};
        emit %r6; emit %r7; emit %r8; emit %r9;""",
        f""".global .align 16 .b16 source[512] = {{{", ".join(str(half(value)) for value in values)}}};
        .shared .align 16 .b16 tile[512];""",
        threads=64,
    )

    def element(thread, register):
        row, column = thread % 32 // 4 + 8 * (register // 2), 2 * (thread % 4) + register % 2
        return f32(0.5 + (1 + thread // 32) * sum(a[row][k] * b[k][column] for k in range(16)))

    assert results == [[element(thread, register) for thread in range(64)] for register in range(4)]


def count_threads(run, directives, block):
    ptx = f"""{header(86)}
        .entry test(.param .u64 count) {directives} {{
          .reg .b64 %d; ld.param.u64 %d, [count]; bar.sync 0; red.add.u32 [%d], 1; ret; }}"""
    [count] = run.launch(Launch(ptx, [bytearray(4)], block=block))
    return int.from_bytes(count, "little")


@pytest.mark.parametrize(
    ("directives", "block", "threads"),
    [
        (".maxntid 256, 1, 1", (4, 8, 8), 256),
        (".maxntid 16, 16", (200, 1, 1), 200),
        (".reqntid 8, 4, 3", (8, 4, 3), 96),
        (".maxntid 1024 .minnctapersm 1", (1024, 1, 1), 1024),
        (".maxnreg 24", (32, 32, 1), 1024),
    ],
)
def test_launch_bounds_limit_the_product_of_the_dimensions(run, directives, block, threads):
    assert count_threads(run, directives, block) == threads


@pytest.mark.parametrize(
    ("directives", "block"), [(".maxntid 16, 16", (257, 1, 1)), (".reqntid 8, 4", (32, 1, 1))]
)
def test_a_launch_beyond_the_bounds_is_refused(run, directives, block):
    with pytest.raises(DriverError, match="cuLaunchKernel"):
        count_threads(run, directives, block)
