"""Finds the branches that may take lanes to different copies of an operation at which they are to meet."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator
from typing import NamedTuple

from redwarp.ir.code import Block, Op, constant
from redwarp.ir.graph import Graph, reach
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


def active_masks(site: Op) -> set[Op]:
    """The `activemask` instructions that give the site its mask, unless anything else may."""
    found = origins(site.operands[-1]) if "syncs_mask" in site.effects else set()
    return found if all(op.operation == "activemask" for op in found) else set()


def is_aligned_barrier(site: Op) -> bool:
    return "syncs_block" in site.effects and (site.kind.form.opcode == "bar" or "aligned" in site.kind.fields)


def conflicts(divergence: Divergence, dividing: int, only_barriers: bool = False) -> Iterator[Conflict]:
    graph = divergence.graph
    branches = [block for block in graph.nodes if divergence.of_branch(block) & dividing]
    groups: dict[Hashable, dict[Block, Op]] = defaultdict(dict)
    for block, site in divergence.sites.items() if branches else ():
        if block in divergence.barriers or (not only_barriers and "syncs_mask" in site.effects):
            groups[sync_key(site)][block] = site
    for sites in groups.values():
        masks = {block: found for block, site in sites.items() if (found := active_masks(site))}
        first, strictest = (
            first_arrivals(divergence, sites, masks),
            min(sites.values(), key=is_aligned_barrier),
        )
        for branch in branches:
            ways = (across(graph, branch, block, first) for block in branch.successors)
            sides = set(
                filter(None, (awaited(divergence, branch, way, masks) for way in ways) if masks else ways)
            )
            if len(sides) > 1:
                common = frozenset.intersection(*sides)
                later = any(all(loop is not None for _, loop in side - common) for side in sides)
                yield Conflict(branch, strictest, later)


def awaited(divergence: Divergence, branch: Block, way: Arrivals, masks: dict[Block, set[Op]]) -> Arrivals:
    """A mask of the lanes that are active after the branch names nobody on its other side."""
    graph = divergence.graph

    def is_earlier(mask: Op, header: Block | None) -> bool:
        home = divergence.uses.home[mask]
        is_renewed = mask.guard == branch.choice or (header is not None and home in graph.loops[header])
        return not is_renewed and graph.order[home] <= graph.order[branch]

    return frozenset(
        (site, header)
        for site, header in way
        if site not in masks or any(is_earlier(mask, header) for mask in masks[site])
    )


def across(graph: Graph[Block], block: Block, successor: Block, first: dict[Block, Arrivals]) -> Arrivals:
    if not graph.is_back_edge(block, successor):
        return first[successor]
    loop = graph.loops[successor]
    return frozenset((site, successor if site in loop else header) for site, header in first[successor])


def first_arrivals(
    divergence: Divergence, sites: Collection[Block], passed: Collection[Block]
) -> dict[Block, Arrivals]:
    """For each block, which of the sites a lane may come to first from there. The `passed` ones hide none."""
    graph = divergence.graph
    first: dict[Block, Arrivals] = defaultdict(frozenset)
    first |= {site: frozenset({(site, None)}) for site in sites}
    stops = divergence.barriers.union(sites).difference(passed)
    passable = [block for block in reversed(graph.nodes) if block not in stops]
    changed = True
    while changed:
        changed = False
        for block in passable:
            onward = [across(graph, block, successor, first) for successor in block.successors]
            onward += [first[block]] if block in passed else []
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
