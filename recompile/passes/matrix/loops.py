"""Finds the places at which a whole warp is sure to be together, since only there can a layout change.

The proof is always a product: PTX has every lane of the warp run it at once.
"""

from dataclasses import dataclass, field

from redwarp.recompile.analysis.flow import Block, Graph
from redwarp.recompile.passes.matrix import ops


@dataclass(eq=False)
class WholeLoop:
    """A loop that the warp enters and leaves together. Instructions may be added to `before` and `after`."""

    blocks: set[Block]
    latch: Block
    before: Block = field(default_factory=Block)
    after: Block = field(default_factory=Block)


class Flow:
    """A graph's straight runs, their dominators and its whole loops."""

    def __init__(self, graph: Graph) -> None:
        self.blocks = join_runs(graph)
        self.dominators = find_dominators(self.blocks)
        self.loops = {header: loop.intersection(self.blocks) for header, loop in graph.loops.items()}
        self.innermost = {block: header for header, loop in self.loops.items() for block in loop}
        self.whole: dict[Block, WholeLoop] = {}

    def dominates(self, earlier: Block, later: Block) -> bool:
        return bool(self.dominators[later] >> earlier.order & 1)

    def find_whole_loops(self) -> None:
        edges = {}
        for header, loop in self.loops.items():
            ways_in = [(other, block) for block in loop for other in block.predecessors if other not in loop]
            ways_out = [(block, other) for block in loop for other in block.successors if other not in loop]
            latches = [block for block in header.predecessors if block in loop]
            # A called function may end some of the threads.
            calls = any(op.operation == "call" for block in loop for op in block.ops)
            if calls or not len(ways_in) == len(ways_out) == len(latches) == 1:
                continue
            ends = (latches[0], ways_out[0][0])
            if any(has_product(block) and all(self.dominates(block, end) for end in ends) for block in loop):
                self.whole[header], edges[header] = WholeLoop(loop, latches[0]), ways_out[0]
        for header, whole in self.whole.items():
            insert_on_edge(whole.after, *edges[header])
        for header, whole in self.whole.items():
            [outside] = (block for block in header.predecessors if block not in whole.blocks)
            insert_on_edge(whole.before, outside, header)

    def whole_loop_around(self, block: Block) -> WholeLoop | None:
        return self.whole.get(self.innermost[block]) if block in self.innermost else None

    def holds_whole_warp(self, block: Block) -> bool:
        loop = self.whole_loop_around(block)
        return has_product(block) or (loop is not None and self.dominates(block, loop.latch))


def has_product(block: Block) -> bool:
    return any(map(ops.is_product, block.ops))


def join_runs(graph: Graph) -> list[Block]:
    """Undoes the graph's cuts around warp operations. A routine's ends stay apart."""
    joined = set()
    for block in graph.blocks:
        while block not in joined and len(block.successors) == 1:
            [later] = block.successors
            if len(later.predecessors) > 1 or not later.successors:
                break
            joined.add(later)
            block.ops += later.ops
            block.successors, block.choice = later.successors, later.choice
            for successor in later.successors:
                successor.predecessors[successor.predecessors.index(later)] = block
    return [block for block in graph.blocks if block not in joined]


def find_dominators(blocks: list[Block]) -> dict[Block, int]:
    """For each block, a bit for each of those that every path to it passes, itself included."""
    found = dict.fromkeys(blocks, -1) | {blocks[0]: 1 << blocks[0].order}
    changed = True
    while changed:
        changed = False
        for block in blocks[1:]:
            common = -1
            for other in block.predecessors:
                common &= found[other]
            common |= 1 << block.order
            changed |= common != found[block]
            found[block] = common
    return found


def insert_on_edge(block: Block, source: Block, target: Block) -> None:
    block.predecessors, block.successors = [source], [target]
    source.successors[source.successors.index(target)] = block
    target.predecessors[target.predecessors.index(source)] = block
