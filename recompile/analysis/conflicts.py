"""Finds the branches that may take lanes to different copies of an operation at which they are to meet."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from typing import NamedTuple

from redwarp.ir.code import Block, Op, constant
from redwarp.ir.graph import Graph, reach
from redwarp.ir.kinds import SYNCS
from redwarp.ir.uses import origins
from redwarp.recompile.analysis.divergence import Divergence

SPELLING_ONLY = ("cta", "aligned")
# A site, and the header of the loop that a lane goes round before it gets there.
Arrivals = frozenset[tuple[Block, Block | None]]


class Conflict(NamedTuple):
    branch: Block
    site: Op  # one of the copies
    by_iterations: bool  # one side only gets to its copies by going round a loop


def sync_key(site: Op) -> Hashable:
    """Equal for the instructions that PTX lets lanes meet at."""
    if "syncs_warp" in site.effects:
        return site
    fields = frozenset(item for item in site.kind.fields.items() if item[0] not in SPELLING_ONLY)
    number = constant(site.sources[0]) if "syncs_block" in site.effects else None
    return site.operation, fields, len(site.operands), number


def awaits_others(op: Op) -> bool:
    """A mask of the active lanes names nobody in another branch."""
    if "syncs_mask" in op.effects:
        return {origin.operation for origin in origins(op.operands[-1])} != {"activemask"}
    return not SYNCS.isdisjoint(op.effects)


def is_aligned_barrier(site: Op) -> bool:
    return "syncs_block" in site.effects and (site.kind.form.opcode == "bar" or "aligned" in site.kind.fields)


def conflicts(divergence: Divergence, dividing: int, only_barriers: bool = False) -> Iterator[Conflict]:
    graph = divergence.graph
    branches = [block for block in graph.nodes if divergence.of_branch(block) & dividing]
    groups: dict[Hashable, dict[Block, Op]] = defaultdict(dict)
    for block, site in divergence.sites.items() if branches else ():
        if block in divergence.barriers or (
            not only_barriers and "syncs_mask" in site.effects and awaits_others(site)
        ):
            groups[sync_key(site)][block] = site
    for sites in groups.values():
        first, strictest = first_arrivals(divergence, sites), min(sites.values(), key=is_aligned_barrier)
        for branch in branches:
            sides = {side for block in branch.successors if (side := across(graph, branch, block, first))}
            if len(sides) > 1:
                common = frozenset.intersection(*sides)
                later = any(all(loop is not None for _, loop in side - common) for side in sides)
                yield Conflict(branch, strictest, later)


def across(graph: Graph[Block], block: Block, successor: Block, first: dict[Block, Arrivals]) -> Arrivals:
    if not graph.is_back_edge(block, successor):
        return first[successor]
    loop = graph.loops[successor]
    return frozenset((site, successor if site in loop else header) for site, header in first[successor])


def first_arrivals(divergence: Divergence, sites: dict[Block, Op]) -> dict[Block, Arrivals]:
    """For each block, which of the sites a lane may come to first from there."""
    graph = divergence.graph
    first: dict[Block, Arrivals] = defaultdict(frozenset)
    first |= {site: frozenset({(site, None)}) for site in sites}
    passable = [b for b in reversed(graph.nodes) if b not in sites and b not in divergence.barriers]
    changed = True
    while changed:
        changed = False
        for block in passable:
            onward = [across(graph, block, successor, first) for successor in block.successors]
            arrivals = onward[0] if len(onward) == 1 else frozenset().union(*onward)
            if len(arrivals) != len(first[block]):
                first[block], changed = arrivals, True
    return first


def conflict_region(divergence: Divergence, conflict: Conflict) -> set[Block]:
    """Lanes that met at different copies may do so again, until a barrier brings them into step."""
    stops = set() if "syncs_block" in conflict.site.effects else divergence.barriers
    return reach(
        [conflict.branch], lambda block: divergence.waiting_ahead.intersection(block.successors) - stops
    )
