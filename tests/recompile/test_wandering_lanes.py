"""Lanes meet wherever PTX lets them, against a model in which each lane runs by itself."""

import struct

import pytest

from redwarp.tools.conformance.driver import Launch
from support.nvidia import ptxas_complaint
from support.ptx_runner import open_gpu
from support.redwarp import GPU
from support.sass_builds import assemble
from support.wandering_lanes import random_kernel

pytestmark = pytest.mark.parametrize("form", ["ptx", "sass"])

BLOCKS = [(64, 1, 1), (32, 2, 1), (16, 4, 1)]


@pytest.fixture(scope="module")
def gpu():
    with open_gpu(GPU) as opened:
        yield opened


def check(gpu, seed, form):
    block = BLOCKS[seed % len(BLOCKS)]
    text, expected = random_kernel(seed, block)
    assert ptxas_complaint(text) is None
    (written,) = gpu.run(
        Launch(assemble(text) if form == "sass" else text, [bytearray(4 * len(expected))], block=block)
    )
    assert list(struct.unpack(f"{len(expected)}I", written)) == expected


@pytest.mark.parametrize("seed", range(24))
def test_random_paths(gpu, seed, form):
    check(gpu, seed, form)


@pytest.mark.workload
@pytest.mark.parametrize("seed", range(24, 400))
def test_many_random_paths(gpu, seed, form):
    check(gpu, seed, form)
