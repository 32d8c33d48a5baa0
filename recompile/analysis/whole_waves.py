"""Finds the code that a wave runs with none of its lanes waiting elsewhere, other than to end."""

from redwarp.ir.code import Block
from redwarp.ir.graph import reach
from redwarp.recompile.analysis.divergence import DIVIDES_WAVE, Divergence
from redwarp.recompile.analysis.paths import divergent_region


def only_ends(block: Block) -> bool:
    return not any(each.ops or each.choice for each in reach([block], lambda each: each.successors))


def whole_wave_blocks(divergence: Divergence) -> set[Block]:
    """Among the blocks from which a wait can be reached."""
    graph, ahead = divergence.graph, divergence.waiting_ahead
    parted: set[Block] = set()
    departures = []
    for branch in graph.nodes:
        if divergence.of_branch(branch) & DIVIDES_WAVE:
            region = divergent_region(graph, branch, ahead)
            parted |= region
            leaving = {other for block in region | {branch} for other in block.successors} - ahead
            # LLVM may put off what such lanes have left to do until the others have finished.
            departures += [] if all(map(only_ends, leaving)) else branch.successors
    return ahead - parted - reach(departures, lambda block: block.successors)
