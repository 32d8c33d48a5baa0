"""How many wave-instructions the software GPU runs in a second of one core's time.

    python -m redwarp.tools.benchmarks.interpreter

Each kernel is a loop round eight instructions, and only those are counted. Fails when f32 or integer
arithmetic falls below the target. REDWARP_SOFTGPU applies, as in `REDWARP_SOFTGPU=vector_bits=256`.
"""

import sys
import time
from pathlib import Path

from redwarp import softgpu
from redwarp.recompile.llvm.toolchain import to_code_object
from redwarp.recompile.targets import find_target
from redwarp.tools.cli.output import print_table
from redwarp.tools.cuda import Hip

TARGET_MILLIONS = 20
BLOCKS, THREADS, ROUNDS, REPEATS = 16, 256, 2000, 3
WAVES_PER_BLOCK = THREADS // 32

# v0 holds each lane's offset: 4 bytes apart in v0, and 16 in v1. $0 is a buffer.
ARITHMETIC = {
    "f32 arithmetic": [
        "v_fma_f32 v2, v3, v4, v2",
        "v_mul_f32 v5, 0.5, v3",
        "v_add_f32 v6, v5, v4",
        "v_fmac_f32 v7, v5, v6",
    ],
    "integer arithmetic": [
        "v_add_nc_u32 v2, v3, v2",
        "v_lshlrev_b32 v5, 3, v2",
        "v_xor_b32 v6, v5, v4",
        "v_mul_lo_u32 v7, v5, v6",
    ],
}
LOOPS = ARITHMETIC | {
    "compare and select": ["v_cmp_lt_f32 vcc_lo, v3, v4", "v_cndmask_b32 v5, v3, v4, vcc_lo"] * 2,
    "64-bit addresses": [
        "v_mad_u64_u32 v[2:3], null, v0, 12, 0",
        "v_lshlrev_b64 v[4:5], 2, v[2:3]",
        "v_add_co_u32 v6, vcc_lo, v4, 64",
        "v_add_co_ci_u32 v7, vcc_lo, 0, v5, vcc_lo",
    ],
    "f64 arithmetic": ["v_fma_f64 v[2:3], v[4:5], v[4:5], v[2:3]", "v_add_f64 v[6:7], v[2:3], v[4:5]"] * 2,
    "packed f16": ["v_pk_fma_f16 v2, v3, v4, v2", "v_pk_add_f16 v5, v3, v4"] * 2,
    "int8 dot product": ["v_dot4_i32_iu8 v2, v3, v4, v2 neg_lo:[1,1,0]"] * 4,
    "exp2": ["v_exp_f32 v2, v3"] * 4,
    "global memory, 4 bytes": ["global_load_b32 v2, v0, $0", "global_store_b32 v0, v3, $0"] * 2,
    "global memory, 16 bytes": ["global_load_b128 v[4:7], v1, $0", "global_store_b128 v1, v[8:11], $0"] * 2,
    "global memory, scattered": ["global_load_b32 v2, v1, $0", "global_load_u8 v3, v1, $0"] * 2,
    "LDS": ["ds_load_b32 v2, v0", "ds_store_b32 v0, v3", "ds_load_b128 v[4:7], v1", "ds_load_b32 v8, v1"],
}
KERNEL = """
define amdgpu_kernel void @kernel(ptr addrspace(1) %buffer) {{
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  call void asm sideeffect "{code}", "s,v,{clobbered}"(ptr addrspace(1) %buffer, i32 %lane)
  ret void
}}
"""


def looping(lines: list[str]) -> list[str]:
    start = ["v_lshlrev_b32 v0, 2, $1", "v_lshlrev_b32 v1, 2, v0", f"s_mov_b32 s20, {ROUNDS}"]
    start += [f"v_mov_b32 v{n}, 0x3f803c00" for n in range(2, 12)]  # normal as f16, f32 and f64
    return [*start, "1:", *lines, *lines, "s_sub_u32 s20, s20, 1", "s_cmp_lg_u32 s20, 0", "s_cbranch_scc1 1b"]


class SoftwareGpu:
    def __init__(self) -> None:
        self.hip = Hip(Path(softgpu.__file__).with_name("lib") / "libredwarp-softgpu.so")
        self.buffer = self.hip.allocate(16 * THREADS).to_bytes(8, "little")

    def seconds(self, lines: list[str], blocks: int) -> float:
        """The processor time of the quickest of a few launches."""
        clobbered = ",".join(f"~{{{name}}}" for name in ["s20", "vcc", *(f"v{n}" for n in range(12))])
        ir = KERNEL.format(code="\\0A".join(lines), clobbered=clobbered)
        code_object = to_code_object(ir, find_target("gfx1100"), frozenset())
        kernel = self.hip.kernel(self.hip.load(code_object), "kernel")
        times = []
        for _ in range(REPEATS):
            start = time.process_time()
            self.hip.start(kernel, (blocks, 1, 1), (THREADS, 1, 1), [self.buffer], 16 * THREADS)
            self.hip.synchronize()
            times.append(time.process_time() - start)
        return min(times)


def main() -> int:
    gpu = SoftwareGpu()
    rates = {}
    for name, lines in LOOPS.items():
        instructions = BLOCKS * WAVES_PER_BLOCK * ROUNDS * 2 * len(lines)
        rates[name] = instructions / gpu.seconds(looping(lines), BLOCKS) / 1e6
    empty_blocks = 50_000
    rates["empty waves"] = empty_blocks * WAVES_PER_BLOCK / gpu.seconds([], empty_blocks) / 1e6
    print_table([["kind", "millions a second"], *([name, f"{rate:.0f}"] for name, rate in rates.items())])
    return int(any(rates[name] < TARGET_MILLIONS for name in ARITHMETIC))


if __name__ == "__main__":
    sys.exit(main())
