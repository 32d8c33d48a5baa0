"""Finds the code in which the lanes of a warp must advance independently, and has it scheduled.

A wave has one program counter: lanes that part at a branch run one side after the other, and join where the
paths do. That serves nearly all code. It fails where lanes meet at two copies of a warp operation, and where
one lane spins until another has run. Operations in functions that cannot be inlined are watched instead, and
a missed meeting ends in an error.

Two warps in one wave share its program counter too. Their waits are scheduled like those of lanes, or the
kernel gets one warp to a wave.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator

from redwarp.recompile.abi import Needs, Variant
from redwarp.recompile.analysis.divergence import ATOMICS, PARTS_LANES, POLLED, ROW, Divergence, may_wait
from redwarp.recompile.analysis.flow import Block, Graph, join, parted_region, reach
from redwarp.recompile.analysis.stack import recursive_functions
from redwarp.recompile.analysis.waves import is_paired
from redwarp.recompile.passes import pairing
from redwarp.recompile.passes.schedule import meeting_key, schedule
from redwarp.recompile.program import GIVE_UP, Op, Program, Routine, call_parts

# A site, and the header of the loop that a lane goes round before it gets there.
Arrival = tuple[Block, Block | None]
# PTX has all threads reach the same `bar.sync`, yet small programs do put one in each branch. In large ones
# the branch only looks divergent, and scheduling would take LLVM minutes.
MOST_BLOCKS_FOR_BAR_SYNC = 100
# Past this, half-empty waves cost less than scheduling two warps.
MOST_BLOCKS_FOR_WARPS = 200
STOPS = frozenset(("trap", "bad_call", "alloca", "overflow"))
SURFACE_ACCESSES = frozenset(("suld", "sust", "sured"))


def arrange_meetings(program: Program) -> None:
    hidden_in_calls = any(
        op.kind.form.meeting for function in program.functions.values() for op in function.ops()
    )
    can_stop = any(map(is_stop, program.ops())) or bool(recursive_functions(program))
    can_stop |= Variant.CHECKED_ATOMICS in program.variant
    pairing.unpair_for_unseen_waits(program)
    for routine in program.routines():
        if any(map(may_wait, routine.ops())):
            arrange(program, routine, hidden_in_calls, can_stop)


def is_stop(op: Op) -> bool:
    if op.operation == "call":
        return call_parts(op)[1] in ("__assertfail", "free")
    return op.operation in STOPS or (op.kind.form.opcode in SURFACE_ACCESSES and ".trap" in op.kind.spelling)


def arrange(program: Program, routine: Routine, watch: bool, can_stop: bool) -> None:
    graph = Graph(routine)
    analysis = pairing.PairDivergence if is_paired(program) else Divergence
    divergence = analysis(program, routine, graph)
    waiting = [header for header in graph.loops if waits_on_memory(graph, divergence, header)]
    spins = [header for header in waiting if parts_warp(graph, divergence, header, PARTS_LANES)]
    regions = [between_barriers(graph.loops[header]) for header in spins]
    doubtful = any(parts_warp(graph, divergence, header, ROW) for header in waiting if header not in spins)
    groups = meeting_groups(graph, divergence)
    for branch, site, by_laps in conflicts(graph, divergence, groups, PARTS_LANES | ROW):
        if by_laps and is_aligned_barrier(site):
            continue  # PTX has a whole warp reach it in the same lap
        watch |= not site.is_barrier
        if not divergence.of_branch(branch) & PARTS_LANES:
            doubtful = True
            continue
        region = conflict_region(divergence, branch, site.is_barrier)
        if len(region) <= MOST_BLOCKS_FOR_BAR_SYNC or not is_aligned_barrier(site):
            regions.append(region)
    if is_paired(program):
        arrange_warps(program, graph, divergence, waiting, spins, regions)
    if doubtful:
        program.needs |= Needs.RAGGED_ROWS_VARIANT
    for block in graph.blocks:
        if block.site:
            block.site.watched = watch and block.site.kind.form.meeting == "masked"
    model = next(routine.ops())
    # On NVIDIA's GPUs a trap ends the whole grid; here it ends one wave, for which others may be waiting.
    impatient = waiting if can_stop else []
    for header in impatient:
        header.ops.append(model.beside(GIVE_UP))
    blocks = list(graph.blocks)
    for number, region in enumerate(merged(graph, regions)):
        with_sites = {header for header, loop in graph.loops.items() if any(b.site for b in loop & region)}
        blocks += schedule(blocks, region, with_sites.union(spins), model, f" region {number} ")
    if regions or impatient:
        routine.body = join(graph.entry, model)


def arrange_warps(
    program: Program,
    graph: Graph,
    divergence: Divergence,
    waiting: list[Block],
    spins: list[Block],
    regions: list[set[Block]],
) -> None:
    """Unpairs the warps, or adds to `spins` and `regions` the places where one may wait for the other."""
    loops = [header for header in waiting if parts_warp(graph, divergence, header, pairing.PARTS_WAVE)]
    new_spins = [header for header in loops if header not in spins]
    barriers = [sites for sites in meeting_groups(graph, divergence) if next(iter(sites)).is_barrier]
    branches = [branch for branch, _, _ in conflicts(graph, divergence, barriers, pairing.PARTS_WAVE)]
    branches += pairing.partings_of_writers(graph, divergence)
    new_regions = [between_barriers(graph.loops[header]) for header in new_spins]
    new_regions += [reach(branches, lambda block: block.successors)] if branches else []
    hands_over = any(pairing.polls_own_block(divergence, graph.loops[header]) for header in loops)
    is_large = any(len(region) > MOST_BLOCKS_FOR_WARPS for region in new_regions)
    if (hands_over or is_large) and pairing.may_unpair(program):
        pairing.unpair(program)
    else:
        spins += new_spins
        regions += new_regions


def waits_on_memory(graph: Graph, divergence: Divergence, header: Block) -> bool:
    """Whether a polled value decides one of the loop's exits, or whether a lane gets to one."""
    loop = graph.loops[header]
    exits = {block for block in loop if not loop.issuperset(block.successors)}
    deciding = (block for block in loop if divergence.of_branch(block) & POLLED)
    return bool(divergence.polls_of[header]) and any(
        block in exits or not exits.isdisjoint(parted_region(graph, block, loop)) for block in deciding
    )


def parts_warp(graph: Graph, divergence: Divergence, header: Block, parting: int) -> bool:
    """Whether some lanes of a warp may be in this loop while others are not."""
    if any(block.is_barrier for block in graph.loops[header]):
        return False
    everything, earlier = set(graph.blocks), since_barrier([header])

    def is_parted(branch: Block) -> bool:
        region = parted_region(graph, branch, everything)
        # Lanes that end never join the others, and on their way may write what this loop waits for.
        return header in region or (
            any(not block.successors for block in region)
            and any(op.operation in ("st", *ATOMICS) for block in region - earlier for op in block.ops)
        )

    return any(is_parted(block) for block in earlier if divergence.of_branch(block) & parting)


def since_barrier(blocks: Iterable[Block]) -> set[Block]:
    return reach(blocks, lambda block: (other for other in block.predecessors if not other.is_barrier))


def between_barriers(loop: set[Block]) -> set[Block]:
    """All that another lane may run while one spins here: no lane passes a barrier alone."""
    earlier = since_barrier(loop)
    return reach(earlier, lambda block: (other for other in block.successors if not other.is_barrier))


def meeting_groups(graph: Graph, divergence: Divergence) -> list[set[Block]]:
    """The sets of copies at which lanes may meet each other."""
    groups: dict[Hashable, set[Block]] = defaultdict(set)
    for block in graph.blocks:
        if (site := block.site) and site.kind.form.meeting != "aligned":
            origins = divergence.origins(site.operands[-1])
            # A mask of the active lanes names nobody in another branch.
            if block.is_barrier or not origins or any(op.operation != "activemask" for op in origins):
                groups[meeting_key(site)].add(block)
    return list(groups.values())


def conflicts(
    graph: Graph, divergence: Divergence, groups: list[set[Block]], parting: int
) -> Iterator[tuple[Block, Block, bool]]:
    """The branches that may take lanes to different copies of one operation.

    Each comes with one such copy, and with whether one side only gets to its copies by going round a loop.
    """
    branches = [block for block in graph.blocks if divergence.of_branch(block) & parting]
    for sites in groups if branches else ():
        first = first_arrivals(graph, sites)
        strictest = min(sites, key=is_aligned_barrier)
        for branch in branches:
            sides = {side for block in branch.successors if (side := across(graph, branch, block, first))}
            if len(sides) > 1:
                common = frozenset.intersection(*sides)
                by_laps = any(all(loop is not None for _, loop in side - common) for side in sides)
                yield branch, strictest, by_laps


def is_aligned_barrier(block: Block) -> bool:
    kind = block.ops[0].kind
    return block.is_barrier and (kind.form.opcode == "bar" or "aligned" in kind.fields)


def across(
    graph: Graph, block: Block, successor: Block, first: dict[Block, frozenset[Arrival]]
) -> frozenset[Arrival]:
    if successor.order > block.order:
        return first[successor]
    loop = graph.loops[successor]
    return frozenset((site, successor if site in loop else lap) for site, lap in first[successor])


def first_arrivals(graph: Graph, sites: set[Block]) -> dict[Block, frozenset[Arrival]]:
    """For each block, which of the sites a lane may come to first from there."""
    first: dict[Block, frozenset[Arrival]] = defaultdict(frozenset)
    first |= {site: frozenset({(site, None)}) for site in sites}
    passable = [block for block in reversed(graph.blocks) if block not in sites and not block.is_barrier]
    changed = True
    while changed:
        changed = False
        for block in passable:
            onward = [across(graph, block, successor, first) for successor in block.successors]
            arrivals = onward[0] if len(onward) == 1 else frozenset().union(*onward)
            if len(arrivals) != len(first[block]):
                first[block], changed = arrivals, True
    return first


def conflict_region(divergence: Divergence, branch: Block, at_barriers: bool) -> set[Block]:
    """Lanes that met at different copies may do so again, until a barrier brings them into step."""

    def onward(block: Block) -> Iterator[Block]:
        ahead = (other for other in block.successors if other in divergence.waiting_ahead)
        return (other for other in ahead if at_barriers or not other.is_barrier)

    return reach([branch], onward)


def merged(graph: Graph, regions: list[set[Block]]) -> list[set[Block]]:
    """Disjoint regions that cover the given ones, but for the routine's entry and ends."""
    done: list[set[Block]] = []
    for region in regions:
        overlapping = [other for other in done if other & region]
        done = [other for other in done if not other & region] + [region.union(*overlapping)]
    return [{block for block in region if block.successors and block is not graph.entry} for region in done]
