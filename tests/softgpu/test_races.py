"""The schedule hides the races that a card hides, and strict mode names them."""

import itertools
import re

import numpy as np
import pytest

from support.amdgpu import build_c
from support.hip import software_gpu

WORDS = np.arange(1, 1025, dtype=np.uint32)
TARGETS = ["gfx1100", "gfx1201", "gfx90a"]
LOADS = itertools.count()


def code(*flags, target="gfx1100"):
    """A race is named once for each load of its module, and other bytes make another load."""
    return build_c("racing.c", *flags, target=target) + bytes(next(LOADS))


def reverse(name, *counts, flags=(), switches="strict", target="gfx1100"):
    out, hip = np.zeros_like(WORDS), software_gpu(switches, f"soft:{target}")
    hip.run(code(*flags, target=target), name, WORDS.copy(), out, *counts, block=256)
    return out.reshape(4, 256)


def sum_in_place(switches, blocks, launches=1):
    hip = software_gpu(switches)
    function = hip.function(code(), "sum_everywhere")
    for _ in range(launches):
        data = hip.upload(WORDS)
        hip.launch(function, data, data, grid=blocks, block=64)
    return hip.download(data, blocks)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("readers", [256, 32])
def test_a_tile_is_read_before_it_is_overwritten(readers, target, capfd):
    out = reverse("reuse_tile", readers, 4, target=target)
    assert (out == WORDS.reshape(4, 256)[:, ::-1])[:, -readers:].all()
    [line] = capfd.readouterr().err.splitlines()
    race = r"race in shared memory: wave 0 overwrites what wave [37] read, with no barrier between"
    assert re.match(
        rf"redwarp: kernel reuse_tile: {race} \(block 0,0,0, wave 0, at .*: ds_(store|write)", line
    )


@pytest.mark.parametrize("target", TARGETS)
def test_a_tile_is_written_before_it_is_read(target, capfd):
    assert (reverse("read_at_once", target=target)[0] == WORDS[255::-1]).all()
    assert re.search(
        r"shared memory: wave 0 reads what wave [37] wrote.*ds_(load|read)", capfd.readouterr().err
    )


@pytest.mark.parametrize("threads", [1, 3])
def test_resident_blocks_read_before_any_of_them_stores(threads, capfd):
    assert set(sum_in_place(f"strict,threads={threads}", 64, launches=3)) == {WORDS[:64].sum()}
    [line] = capfd.readouterr().err.splitlines()
    assert re.search(
        r"race in global memory: block \d+,0,0 overwrites what block (0|63),0,0 read.*global_store", line
    )


def test_only_strict_mode_and_the_switch_name_races(capfd):
    assert (reverse("reuse_tile", 256, 4, switches="") == WORDS.reshape(4, 256)[:, ::-1]).all()
    assert set(sum_in_place("", 64)) == {WORDS[:64].sum()}
    assert capfd.readouterr().err == ""
    reverse("reuse_tile", 256, 4, switches="races")
    sum_in_place("races", 64)
    assert re.findall(r"race in (\w+)", capfd.readouterr().err) == ["shared", "global"]


def test_a_grid_that_a_card_would_hold_starts_whole():
    assert set(sum_in_place("threads=1", 1024)) == {WORDS[:64].sum()}


def test_a_block_that_has_to_wait_for_room_sees_the_stores():
    assert len(set(sum_in_place("multiprocessors=1,threads=1", 64))) > 1


def test_a_seed_hides_nothing():
    assert len(set(sum_in_place("seed=1", 64))) > 1
    assert (reverse("read_at_once", switches="seed=1")[0] != WORDS[255::-1]).any()


@pytest.mark.parametrize("switches", ["strict", "races", "strict,seed=1"])
def test_sound_kernels_are_not_blamed(switches, capfd):
    hip = software_gpu(switches)
    reverse("reuse_tile", 256, 4, flags=["-DSOUND"], switches=switches)
    reverse("read_at_once", flags=["-DSOUND"], switches=switches)
    sums, passed, own, counter = np.zeros((4, 256), np.uint32)
    ones = np.ones(32, np.uint32)
    hip.run(code(), "sum_everywhere", WORDS.copy(), sums, grid=8, block=64)
    hip.run(code(), "pass_on", passed, block=256)
    hip.run(code(), "own_bytes", own, block=256)
    hip.run(code(), "last_block_clears", ones, counter, grid=8)
    assert (sums[7], passed[0], own[200], ones.any()) == (WORDS[:64].sum(), 7, 201, False)
    assert capfd.readouterr().err == ""
