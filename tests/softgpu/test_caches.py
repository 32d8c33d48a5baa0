"""Strict mode's caches: the sequences that LLVM writes work, and each of their bits and fences is needed."""

import functools
import re

import numpy as np
import pytest

from support.amdgpu import FAMILIES, assemble, build, c_to_assembly
from support.hip import HipError, software_gpu

LOAD_BITS = r"(?m)(?<=_load_)(.*?)( glc| dlc| sc0| sc1| scope:\w+)+$"


@functools.cache
def assembly(target):
    return c_to_assembly("coherence.c", target=target)


def run(target, name, *arguments, change=None, switches="strict", **shape):
    text = assembly(target)
    if change:
        text, changes = re.subn(*change, text)
        assert changes
    hip = software_gpu(f"{switches},patience=200", f"soft:{target}")
    hip.run(build(text, "assembler", target=target), name, *arguments, **{"grid": 2} | shape)


def words():
    return np.zeros(64, np.uint32)


def handed_over(target, **options):
    seen = words()
    run(target, "hand_over", words(), words(), seen, **options)
    return set(seen[:32])


@pytest.mark.parametrize("target", FAMILIES)
def test_llvms_own_sequences_work(target):
    flags = words()
    run(target, "converse", flags)
    assert flags[32] == 1
    assert handed_over(target) == {42}


@pytest.mark.parametrize(
    ("target", "change"),
    [
        *(
            (target, (LOAD_BITS, r"\1"))
            for target in ("gfx803", "gfx90a", "gfx942", "gfx1030", "gfx1100", "gfx1201")
        ),
        ("gfx942", (r"(_load_.*) sc1", r"\1 sc0")),
        ("gfx1030", (" glc dlc", " glc")),
        ("gfx1030", (" glc dlc", " dlc")),
        ("gfx1201", (r"(_load_.*)SCOPE_DEV", r"\1SCOPE_SE")),
    ],
)
def test_a_poll_without_its_cache_bits_never_ends(target, change, capfd):
    with pytest.raises(HipError, match="719"):
        run(target, "converse", words(), change=change)
    assert re.search("deadlock.* a load without cache bits", capfd.readouterr().err)


def test_a_flag_without_its_cache_bits_stays_on_its_die(capfd):
    with pytest.raises(HipError, match="719"):
        run("gfx942", "converse", words(), change=(r"(_store_.*) sc1", r"\1"))
    assert re.search("deadlock.* a store without cache bits", capfd.readouterr().err)


@pytest.mark.parametrize(
    ("target", "change"),
    [
        *((target, ("buffer_wbinvl1_vol", "")) for target in ("gfx803", "gfx906", "gfx90a")),
        *(
            (target, (f"buffer_gl{n}_inv", ""))
            for target in ("gfx1010", "gfx1030", "gfx1100")
            for n in (0, 1)
        ),
        ("gfx942", ("buffer_inv sc1", "")),
        ("gfx942", ("buffer_inv sc1", "buffer_inv sc0")),
        ("gfx950", ("buffer_wbl2 sc1", "")),
        ("gfx1201", ("global_inv.*", "")),
        ("gfx1201", ("global_inv.*", "global_inv scope:SCOPE_SE")),
    ],
)
def test_a_fence_without_its_cache_operation_gives_old_data(target, change):
    assert handed_over(target, change=change) == {0}


def test_seeded_mode_has_the_caches_of_gcn_too():
    results = [
        handed_over("gfx906", change=("buffer_wbinvl1_vol", ""), switches=f"seed={n}") for n in (1, 2, 3, 4)
    ]
    assert {0} in results


@pytest.mark.parametrize(("change", "wanted"), [(None, 42), (("buffer_gl0_inv", ""), 0)])
def test_a_block_on_two_compute_units_needs_its_own_fence(change, wanted):
    seen = words()
    run("gfx1100", "hand_over_in_block", words(), seen, change=change, grid=1, block=64)
    assert seen.min() == wanted


@pytest.mark.parametrize(
    ("between", "bits", "wanted"),
    [("", "", 0), ("buffer_gl1_inv\nbuffer_gl0_inv", "", 0), ("s_dcache_inv", "", 7), ("", "glc", 7)],
)
def test_the_scalar_cache_does_not_see_vector_stores(between, bits, wanted):
    body = f"""
        s_load_b64 s[4:5], s[0:1], 0
        v_mov_b32 v1, 0
        v_mov_b32 v2, 7
        s_waitcnt lgkmcnt(0)
        s_load_b32 s6, s[4:5], 0
        s_waitcnt lgkmcnt(0)
        global_store_b32 v1, v2, s[4:5]
        s_waitcnt_vscnt null, 0
        {between}
        s_load_b32 s6, s[4:5], 0 {bits}
        s_waitcnt lgkmcnt(0)
        v_mov_b32 v2, s6
        global_store_b32 v1, v2, s[4:5] offset:4
    """
    memory = words()
    software_gpu().run(assemble({"reread": body}), "reread", memory)
    assert memory[:2].tolist() == [7, wanted]
