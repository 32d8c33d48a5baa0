"""Where the lanes of a wave are once a branch has divided them. The wave takes blocks in running order."""

import heapq
from collections.abc import Collection, Iterator
from typing import NamedTuple

from redwarp.ir.code import Block
from redwarp.ir.graph import Graph

Place = tuple[int, int, int]  # in the running order: of a block, or of the next iteration of its loop


class Step(NamedTuple):
    block: Block
    is_apart: bool  # some of the lanes are elsewhere
    is_join: bool  # lanes that took different paths may start it together
    is_left: bool  # some lanes go round its loop, after others have left that


def walk_apart(graph: Graph[Block], branch: Block, among: Collection[Block]) -> Iterator[Step]:
    """Follows the lanes from this branch up to the point at which they reconverge."""
    frontier: list[Place] = []
    paths: dict[Place, Place] = {}  # the place at which the path to each began, or last joined another
    joins: set[Place] = set()

    def advance(block: Block, path: Place | None) -> None:
        for successor in filter(among.__contains__, block.successors):
            order = graph.order[successor]
            place = order, 0, order
            if graph.is_back_edge(block, successor):
                # Lanes that go round a loop wait at its end for the rest, in an inner loop first.
                place = order + len(graph.loops[successor]), -1 - order, order
            if place not in paths:
                paths[place] = path or place
                heapq.heappush(frontier, place)
            elif paths[place] != path:
                paths[place] = place
                joins.add(place)

    advance(branch, None)
    while frontier:
        place = heapq.heappop(frontier)
        block = graph.nodes[place[-1]]
        is_left = place[1] and frontier and (branch in graph.loops[block] or block in graph.irreducible)
        yield Step(block, bool(frontier), place in joins, bool(is_left))
        if not frontier:
            return
        if is_left:  # Those that have left the loop are joined by the lanes of later iterations.
            joins.update(frontier)
            paths |= {waiting: waiting for waiting in frontier}
        advance(block, paths[place])


def divergent_region(graph: Graph[Block], branch: Block, among: Collection[Block]) -> set[Block]:
    """The blocks that lanes may run between this branch and the point at which they reconverge."""
    return {step.block for step in walk_apart(graph, branch, among) if step.is_apart}
