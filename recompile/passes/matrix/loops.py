"""Finds the places at which a whole warp is sure to be together, since only there can a layout change.

The proof is always a product: PTX has every lane of the warp run it at once.
"""

from collections.abc import Iterator
from typing import NamedTuple

from redwarp.ir.code import Block, Routine
from redwarp.ir.edit import split_edge
from redwarp.recompile.passes.matrix import ops


class WholeLoop(NamedTuple):
    """A loop that the warp enters and leaves together. Instructions may be added to `before` and `after`."""

    blocks: set[Block]
    before: Block
    after: Block


class WholeWarp:
    def __init__(self, routine: Routine) -> None:
        self.blocks = {block for block in routine.blocks if any(map(ops.is_product, block.ops))}
        afters = {header: split_edge(*way_out) for header, way_out in list(self.ways_out(routine))}
        routine.refresh()
        befores = {header: split_edge(routine.graph.predecessors[header][0], header) for header in afters}
        routine.refresh()
        graph = routine.graph
        # By header, outer loops first.
        self.loops = {h: WholeLoop(graph.loops[h], befores[h], afters[h]) for h in graph.loops if h in afters}
        self.innermost = {block: header for header, loop in graph.loops.items() for block in loop}
        self.blocks.update(befores.values(), afters.values())
        for block, header in self.innermost.items():
            if header in self.loops and graph.dominates(block, graph.latches(header)[0]):
                self.blocks.add(block)

    def ways_out(self, routine: Routine) -> Iterator[tuple[Block, tuple[Block, Block]]]:
        graph = routine.graph
        for header, loop in graph.loops.items():
            ways_in = [other for block in loop for other in graph.predecessors[block] if other not in loop]
            ways_out = [(block, other) for block in loop for other in block.successors if other not in loop]
            if len(ways_in) == len(ways_out) == len(latches := graph.latches(header)) == 1:
                ends = (latches[0], ways_out[0][0])
                if any(all(graph.dominates(block, end) for end in ends) for block in loop & self.blocks):
                    yield header, ways_out[0]

    def loop_around(self, block: Block) -> WholeLoop | None:
        return self.loops.get(self.innermost[block]) if block in self.innermost else None
