"""The same random IR, compiled by LLVM for a GPU and for x86-64, gives the same bits."""

import ctypes
import random

import numpy as np
import pytest

from redwarp.tools.cuda import as_argument
from support import random_ir
from support.amd_manual import Operand, interesting_bits
from support.amdgpu import FAMILIES, build, run_tool
from support.hip import software_gpu

LANES, FUNCTIONS, STEPS = 128, 4, 150
ON_GPU = """
define amdgpu_kernel void @run{n}(ptr noalias %in, ptr noalias %out) {{
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  call void @compute{n}(ptr %in, ptr %out, i32 %lane)
  ret void
}}
"""
ON_HOST = """
define void @run{n}(ptr %in, ptr %out, i32 %lane) {{
  call void @compute{n}(ptr %in, ptr %out, i32 %lane)
  ret void
}}
"""
# zig would link an fma of its own, which rounds denormals wrongly. These other names reach the C library's.
EXACT_FMA = "".join(
    f"""
declare {kind} @{alias}({kind}, {kind}, {kind})
define hidden {kind} @{name}({kind} %a, {kind} %b, {kind} %c) {{
  %sum = call {kind} @{alias}({kind} %a, {kind} %b, {kind} %c)
  ret {kind} %sum
}}
"""
    for kind, name, alias in [("float", "fmaf", "fmaf32"), ("double", "fma", "fmaf64")]
)


def random_inputs(chance):
    def value(kind):
        count, width = random_ir.shape(kind)
        element = Operand(f"{'f' if kind in random_ir.FLOATS else 'u'}{width}", width)
        return sum(interesting_bits(chance, element) << width * i for i in range(count))

    kinds = random_ir.TYPES * random_ir.INPUTS_PER_TYPE
    return np.array([[value(kind) for kind in kinds] for _ in range(LANES)], np.uint64)


def differing_lanes(kind, got, expected):
    width = random_ir.shape(kind)[1]
    got, expected = (np.ascontiguousarray(column).view(f"u{width // 8}") for column in (got, expected))
    same = got == expected
    if kind in random_ir.FLOATS:
        same |= np.isnan(got.view(f"f{width // 8}")) & np.isnan(expected.view(f"f{width // 8}"))
    return np.flatnonzero(~same.reshape(LANES, -1).all(axis=1))


def check_seed(seed, folder, target="gfx1100", count=FUNCTIONS):
    functions = [random_ir.Function(seed * FUNCTIONS + n, STEPS) for n in range(count)]

    def module(wrapper):
        return "".join(f.text(f"compute{n}") + wrapper.format(n=n) for n, f in enumerate(functions))

    source, library = folder / "host.ll", folder / "host.so"
    source.write_text(module(ON_HOST) + EXACT_FMA)
    run_tool("cc", "-target", "x86_64-linux-gnu.2.17", "-w", "-O1", "-shared", source, "-lm", "-o", library)
    host = ctypes.CDLL(str(library))
    code = build(module(ON_GPU), "ir", wave=64 if seed % 3 == 2 else 32, target=target)
    chance = random.Random(seed)
    for n, function in enumerate(functions):
        for bits in (128, 256, 512):
            inputs = random_inputs(chance)
            got, expected = np.zeros((2, LANES, len(function.results)), np.uint64)
            hip = software_gpu(f"strict,vector_bits={bits}", f"soft:{target}")
            hip.run(code, f"run{n}", inputs, got, block=LANES)
            for lane in range(LANES):
                getattr(host, f"run{n}")(as_argument(inputs), as_argument(expected), lane)
            for slot, (kind, rule) in enumerate(function.results):
                for lane in differing_lanes(kind, got[:, slot], expected[:, slot]):
                    pytest.fail(f"{rule} gives {got[lane, slot]:#x}, not {expected[lane, slot]:#x}")


@pytest.mark.parametrize("seed", range(6))
def test_random_functions(seed, tmp_path):
    check_seed(seed, tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize(("seed", "target"), list(enumerate(FAMILIES, 100)))
def test_each_family(seed, target, tmp_path):
    check_seed(seed, tmp_path, target, count=1)


@pytest.mark.workload
@pytest.mark.parametrize("seed", range(6, 100))
def test_many_more_random_functions(seed, tmp_path):
    check_seed(seed, tmp_path)
