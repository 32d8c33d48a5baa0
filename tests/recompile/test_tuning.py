"""Each shortcut is taken where it should be, and gives what the long way would."""

import json
import math
import struct
from fractions import Fraction

import pytest

from redwarp.ptx.images import module_from_text
from redwarp.recompile.abi import Needs, Variant
from redwarp.recompile.targets import find_target
from redwarp.recompile.translate import compile_kernel, emit_assembly
from redwarp.tools.conformance.driver import Launch
from support.ptx_runner import Runner, f32, open_gpu, u32
from support.ptx_text import header, kernel_text

TARGET = find_target("gfx1100")
FIRST_THREAD = (
    ".reg .b32 t; mov.u32 r, %ctaid.x; mov.u32 s, %ntid.x; mov.u32 t, %tid.x; mad.lo.s32 r, r, s, t;"
)
EXPONENT_OF_EXPF = "cvt.sat.f32.f32 {0}, {0}; fma.rm.f32 {0}, {0}, 0f437C0000, 0f4B400001;"


@pytest.fixture(scope="module")
def run():
    with open_gpu() as gpu:
        yield Runner(gpu)


def assembly(body, target=TARGET, variant=0, block=None):
    module = module_from_text(kernel_text(f"ld.param.u64 d, [in]; {body}"))
    return emit_assembly(module, "k", target, Variant(variant), block).partition(".Lfunc_end")[0]


def on_a_word(work, register="r"):
    return f"ld.volatile.global.b32 {register}, [d]; {work} st.global.b32 [d], {register};"


def shuffled(mode, lane, b, width):
    """The lane that CUDA's guide says is read, or None when a lane keeps its own value."""
    first = lane - lane % width
    source = {"idx": first + b % width, "up": lane - b, "down": lane + b, "bfly": lane ^ b}[mode]
    return source if source < first + width and (mode == "bfly" or source >= first) else None


@pytest.mark.parametrize("mode", ["idx", "up", "down", "bfly"])
def test_constant_shuffles_read_the_right_lanes(run, mode):
    cases = [(b, width) for width in (2, 4, 8, 16, 32) for b in (0, 1, 2, 3, 4, 7, 8, 15, 16, 21, 31)]
    body = "".join(
        f"shfl.sync.{mode}.b32 %r1|%p1, %a, {b}, {(32 - width) << 8 | (0 if mode == 'up' else 31)}, -1;"
        "emit %r1; emit.pred %p1;"
        for b, width in cases
    )
    results = iter(run(body, a=range(100, 164)))
    for b, width in cases:
        sources = [shuffled(mode, thread % 32, b, width) for thread in range(64)]
        values = [100 + (t if source is None else t - t % 32 + source) for t, source in enumerate(sources)]
        assert next(results) == values, (b, width)
        assert next(results) == [source is not None for source in sources], (b, width)


@pytest.mark.parametrize("target", ["gfx90a", "gfx1100"])
def test_a_butterfly_needs_no_address(target):
    steps = "".join(f"shfl.sync.bfly.b32 s, r, {1 << n}, 31, -1; mul.lo.u32 r, r, s;" for n in range(5))
    code = assembly(on_a_word(f"mov.u32 s, %tid.x; add.u32 r, r, s; {steps}"), find_target(target))
    assert "ds_bpermute" not in code
    assert "quad_perm" in code


def test_the_directed_fma_of_expf_is_exact_and_switches_no_mode(run):
    assert "s_round_mode" not in assembly(on_a_word(EXPONENT_OF_EXPF.format("x"), "x"))
    # On and beside each place where the result steps, and the denormals.
    words = [max(0, f32(step / 252) + nudge) for step in range(253) for nudge in (-1, 0, 1)]
    words += [f32(-3), f32(7), f32(0.5), 0x7FFFFF]
    [results] = run(EXPONENT_OF_EXPF.format("%a") + "emit %a;", a=words)
    numbers = [min(max(struct.unpack("<f", struct.pack("<I", word))[0], 0), 1) for word in words]
    assert results == [f32(math.floor(Fraction(number) * 252) + 12582913) for number in numbers]


def test_a_conversion_to_an_integer_is_one_instruction():
    code = assembly(on_a_word("cvt.rzi.s32.f32 r, r;"))
    assert "v_cvt_i32_f32" in code
    assert "v_cndmask" not in code


def test_a_conversion_saturates_where_llvm_could_fold_it(run):
    body = """cvt.s32.s8 %r1, %a; cvt.rn.f32.s32 %r2, %r1; cvt.rzi.u32.f32 %r3, %r2; emit %r3;
        cvt.rn.f32.u32 %r2, %a; cvt.rzi.s32.f32 %r3, %r2; emit %r3; cvt.rn.f32.s32 %r4, %r3; emit %r4;"""
    assert run(body, a=[u32(-5), 5]) == [[0, 5], [0x7FFFFFFF, 5], [f32(2**31), f32(5)]]


def test_a_threads_own_element_takes_a_32_bit_offset_unless_the_grid_is_large():
    body = FIRST_THREAD + "mad.wide.s32 d, r, 4, d; st.global.u32 [d], r;"
    assert "v_add_co" not in assembly(body)
    assert "v_add_co" in assembly(body, variant=Variant.LARGE_GRID)


@pytest.mark.parametrize(("pragma", "loads"), [("", 4), ('.pragma "nounroll";', 1)])
def test_a_short_loop_is_unrolled_unless_it_says_not(pragma, loads):
    body = f"""mov.u32 s, 0; again: {pragma} ld.volatile.global.u32 r, [d]; add.u32 s, s, 1;
        setp.lt.u32 p, s, 4; @p bra again;"""
    assert assembly(body).count("global_load") == loads


def test_a_known_block_makes_rows_scalar_and_one_wave_needs_no_barrier():
    body = (
        "mov.u32 r, %tid.y; mad.wide.u32 d, r, 4, d; ld.global.u32 s, [d]; bar.sync 0; st.global.u32 [d], s;"
    )
    assert "global_load" in assembly(body)
    assert "global_load" in assembly(body, block=(16, 8, 1))
    assert "global_load" not in assembly(body, block=(32, 8, 1))
    assert "s_barrier" in assembly(body, block=(32, 8, 1))
    assert "s_barrier" not in assembly(body, block=(32, 1, 1))


def test_a_kernel_that_spills_only_for_want_of_a_bound_asks_for_its_block():
    loads = "".join(f"ld.volatile.global.u32 w{n}, [d];" for n in range(220))
    stores = "".join(f"st.volatile.global.u32 [d], w{n};" for n in range(220))
    module = module_from_text(kernel_text(f".reg .b32 w<220>; ld.param.u64 d, [in]; {loads} {stores}"))
    assert compile_kernel(module, "k", TARGET).launch.needs & Needs.BLOCK_VARIANT
    assert compile_kernel(module, "k", TARGET, block=(256, 1, 1)).launch.local_bytes == 0


# Adds each thread's place, written as decimal digits, to its own word.
PLACES = f"""{header()}
.visible .entry test(.param .u64 out) {{ .reg .b32 r, n, t; .reg .b64 d;
  mov.u32 r, %tid.z; mov.u32 n, %ntid.y; mov.u32 t, %tid.y; mad.lo.u32 r, r, n, t;
  mov.u32 n, %ntid.x; mov.u32 t, %tid.x; mad.lo.u32 r, r, n, t;
  ld.param.u64 d, [out]; mad.wide.u32 d, r, 4, d;
  mov.u32 r, %tid.z; mov.u32 n, %tid.y; mad.lo.u32 r, r, 100, n; mad.lo.u32 r, r, 100, t;
  red.global.add.u32 [d], r; }}"""


@pytest.mark.parametrize(
    ("after", "block", "kernels"),
    [("", (32, 4, 2), 1), ("never", (32, 4, 2), 1), ("1024", (32, 4, 2), 1), ("1023", (32, 4, 2), 2)]
    + [("0", block, 2) for block in ((7, 3, 5), (64, 1, 3))],
)
def test_a_kernel_gets_code_for_its_block_once_it_is_hot(tmp_path, after, block, kernels):
    report, (width, height, depth) = tmp_path / "report.json", block
    places = [10000 * z + 100 * y + x for z in range(depth) for y in range(height) for x in range(width)]
    with open_gpu("soft", "--report", str(report), env={"REDWARP_SPECIALISE_AFTER": after}) as gpu:
        [out] = gpu.run(Launch(PLACES, [bytearray(4 * len(places))], block=block, kernels=["test"] * 4))
    assert list(memoryview(out).cast("I")) == [4 * place for place in places]
    summary = json.loads(report.read_text())
    assert summary["kernels_compiled"] + summary["kernels_cached"] == kernels


@pytest.mark.slow
@pytest.mark.parametrize(("blocks", "threads"), [((1 << 17) + 1, 1024), ((1 << 22) + 1, 1)])
def test_the_last_thread_of_a_large_grid_knows_its_number(blocks, threads):
    last = blocks * threads - 1
    body = f"{FIRST_THREAD} setp.eq.u32 p, r, {last}; ld.param.u64 d, [in]; @p st.global.u32 [d], r;"
    launch = Launch(kernel_text(body), [bytearray(4)], (blocks, 1, 1), (threads, 1, 1), kernels=["k"])
    with open_gpu(env={"REDWARP_SOFTGPU": "threads=1"}) as gpu:
        assert gpu.run(launch) == [struct.pack("<I", last)]


def test_a_load_does_not_sink_past_a_barrier_to_where_it_is_used():
    body = """.shared .b32 tile[64]; .reg .b32 t, own; mov.u32 t, %tid.x; mov.u32 own, tile;
        mad.lo.u32 own, t, 4, own; ld.global.u32 s, [d]; st.shared.u32 [own], t; bar.sync 0;
        ld.shared.u32 r, [own+4]; bar.sync 0;
        setp.eq.u32 p, s, 0; @p bra done; st.global.u32 [d+8], r; done: st.shared.u32 [own], s;"""
    assert "ds_load" in assembly(body).split("s_barrier")[1]


def scan_of(word, own="%r1"):
    steps = f"shfl.sync.up.b32 {own}|%p1, {word}, {{}}, 0, -1;"
    steps += f"@%p1 add.s32 {own}, {own}, {word}; mov.b32 {word}, {own};"
    return "".join(steps.format(1 << step) for step in range(5))


@pytest.mark.parametrize("target", ["gfx90a", "gfx1100"])
def test_a_warps_scan_is_dpp_and_right_in_a_partial_warp_too(target):
    work = f".reg .pred %p1; mov.u32 s, %tid.x; add.u32 r, r, s; {scan_of('r', 's')}"
    assert "ds_" not in assembly(on_a_word(work), find_target(target))
    numbers = [u32(0x9E3779B9 * thread) for thread in range(84)]
    with open_gpu(f"soft:{target}") as gpu:
        [sums] = Runner(gpu)(f"{scan_of('%a')} emit %a;", a=numbers)
    assert sums == [u32(sum(numbers[thread // 32 * 32 : thread + 1])) for thread in range(84)]
