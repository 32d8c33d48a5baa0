"""The `count` switch tells what kernels executed."""

import ctypes
from collections import Counter

import numpy as np
import pytest

from support.amdgpu import assemble
from support.hip import software_gpu

# Each lane reads 4 bytes at a stride of 8, so 8 lanes share a line.
BODY = """
s_load_b64 s[4:5], s[0:1], 0
v_lshlrev_b32 v0, 3, v0
s_waitcnt lgkmcnt(0)
global_load_b32 v1, v0, s[4:5]
v_lshlrev_b32 v0, 3, v0
"""


def take_counts(hip):
    text, counts = ctypes.create_string_buffer(1 << 16), Counter()
    hip.library.redwarp_softgpu_counts(text, ctypes.c_size_t(len(text)))
    for line in text.value.decode().splitlines():
        counts[line.split()[0]] += int(line.split()[1])
    return counts


@pytest.mark.parametrize("wave", [32, 64])
def test_instructions_and_transactions(wave):
    hip, waves = software_gpu("count"), 3 * 128 // wave
    hip.run(assemble({"k": BODY}, wave, lds=256), "k", np.zeros(256, np.uint32), grid=3, block=128)
    assert +take_counts(hip) == {
        **dict.fromkeys(["s_load_b64", "s_waitcnt", "global_load_b32", "s_endpgm"], waves),
        "v_lshlrev_b32": 2 * waves,
        "transactions": 3 * 128 // 8,
        "registers": 64,
        "lds": 256,
        "wave_size": wave,
        "cycles": (3 + 3 * wave // 32) * waves,
        "stalls": (20 - wave // 32) * waves,
        "load_latency": 320 * waves,
    }
    assert not +take_counts(hip)


def counts_of(body, target="gfx1100"):
    hip, wave = software_gpu("count", f"soft:{target}"), 64 if target.startswith("gfx9") else 32
    hip.run(assemble({"k": body}, wave, target=target), "k", np.zeros(256, np.uint32), block=wave)
    return take_counts(hip)


@pytest.mark.parametrize(
    ("target", "instruction", "cycles"),
    [
        ("gfx1030", "v_add_f64 v[2:3], v[2:3], v[2:3]", 16),
        ("gfx1100", "v_add_f64 v[2:3], v[2:3], v[2:3]", 32),
        ("gfx1100", "v_mad_u64_u32 v[2:3], null, v0, v1, 0", 4),
        ("gfx1100", "v_mad_u32_u24 v2, v0, v1, 0", 1),
        ("gfx1100", "v_exp_f32 v2, v0", 4),
        ("gfx1100", "v_wmma_f32_16x16x16_f16 v[0:7], v[8:15], v[8:15], v[0:7]", 32),
        ("gfx1201", "v_wmma_f32_16x16x16_f16 v[0:7], v[8:11], v[8:11], v[0:7]", 16),
        ("gfx1201", "v_wmma_i32_16x16x16_iu8 v[0:7], v[8:9], v[8:9], v[0:7]", 8),
        ("gfx90a", "v_mfma_f32_16x16x16f16 v[0:3], v[8:9], v[8:9], v[0:3]", 32),
        ("gfx942", "v_mfma_f32_16x16x16_f16 v[0:3], v[8:9], v[8:9], v[0:3]", 16),
    ],
)
def test_issue_cycles_are_those_of_amds_rates(target, instruction, cycles):
    end = 4 if target.startswith("gfx9") else 1
    assert counts_of(instruction, target)["cycles"] == cycles + end


def test_a_wait_stalls_for_what_is_left_of_the_load_that_it_needs():
    work = "v_exp_f32 v3, v0\n" * 25
    load = "global_load_b32 v1, v0, s[4:5]\n"
    start = "s_load_b64 s[4:5], s[0:1], 0\nv_lshlrev_b32 v0, 2, v0\ns_waitcnt lgkmcnt(0)\n"
    counts = counts_of(f"{start}{load}{work}{load}s_waitcnt vmcnt(1)")
    assert (counts["load_stalls"], counts["load_latency"]) == (320 - 25 * 4 - 1, 2 * 320)
