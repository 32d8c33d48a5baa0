"""Loops and running order, on random graphs, against their definitions."""

import random

import pytest

from redwarp.ptx.images import module_from_text
from redwarp.recompile.abi import Variant
from redwarp.recompile.analysis.flow import Graph, reach
from redwarp.recompile.frontend.gather import gather
from redwarp.recompile.targets import find_target
from support.ptx_text import kernel_text


def random_graph(seed):
    choose = random.Random(seed)
    size = choose.randint(1, 12)
    endings = ["", "@p bra L{};", "@!p bra L{};", "bra L{};", "@p ret;"]
    body = "\n".join(f"L{n}: " + choose.choice(endings).format(choose.randrange(size)) for n in range(size))
    module = module_from_text(kernel_text(body))
    return Graph(gather(module, "k", find_target("gfx1100"), Variant(0)).kernel)


@pytest.mark.parametrize("seed", range(200))
def test_order_and_loops(seed):
    graph = random_graph(seed)
    assert set(graph.blocks) == reach([graph.entry], lambda block: block.successors)
    for block in graph.blocks:
        on_a_cycle = block in reach(block.successors, lambda other: other.successors)
        assert on_a_cycle == any(block in loop for loop in graph.loops.values())
        for successor in block.successors:
            assert successor.order > block.order or block in graph.loops[successor]
    for header, loop in graph.loops.items():
        assert set(graph.blocks[header.order : header.order + len(loop)]) == loop
