"""Finds the code in which the lanes of a warp must advance independently, and has it scheduled.

A wave has one program counter: lanes that diverge at a branch run one side after the other, and reconverge
where the paths do. That serves nearly all code. It fails where lanes meet at two copies of a warp operation,
and where one lane spins until another has run. Two warps in one wave share its program counter too. Their
waits are scheduled like those of lanes, unless the block is small enough for each to get a wave.

It expects every wait to be in the kernel itself.
"""

from redwarp.ir.code import Block, Routine
from redwarp.ir.edit import hand_over, isolate, merge_blocks
from redwarp.ir.graph import reach
from redwarp.ir.kinds import SYNCS, internal
from redwarp.recompile.abi import Needs, Variant
from redwarp.recompile.analysis import waits
from redwarp.recompile.analysis.conflicts import conflict_region, conflicts, is_aligned_barrier
from redwarp.recompile.analysis.divergence import DIVIDES_WARP, DIVIDES_WAVE, ROW, Divergence, sites_of
from redwarp.recompile.analysis.polls import find_polls, may_wait
from redwarp.recompile.analysis.waves import is_paired, may_unpair
from redwarp.recompile.passes.parking import InRegisters, InScratch
from redwarp.recompile.passes.schedule import schedule
from redwarp.recompile.program import Calls, Program, callee_of

GIVE_UP = internal("give_up", does="stops")  # ends the wave if another has stopped
# PTX has all threads reach the same `bar.sync`, yet small programs do put one in each branch. In large ones
# the branch only looks divergent, and scheduling would take LLVM minutes, so their barriers are watched.
MOST_BLOCKS_FOR_BAR_SYNC = 70
# Past this, half-empty waves cost less than scheduling two warps.
MOST_BLOCKS_FOR_WARPS = 140


def arrange_reconvergence(program: Program) -> None:
    kernel, polling = program.kernel, Calls(program).holding(may_wait)
    if not any(may_wait(op) or callee_of(op) in polling for op in kernel.ops()):
        return
    separate_sites(kernel)
    sites, loops = sites_of(kernel), kernel.graph.loops
    if program.transfers:
        waiting = [header for header, loop in loops.items() if find_polls(loop, polling)]
        spins, regions = kernel.graph.irreducible.union(waiting), [set(kernel.blocks)]
        program.watched = frozenset(("syncs_mask",))
    else:
        waiting, spins, regions = find_regions(program, polling)
    # On NVIDIA's GPUs a trap ends the whole grid; here it ends one wave, for which others may be waiting.
    can_stop = any(not op.effects.isdisjoint(("stops", "calls")) for op in kernel.ops())
    for header in waiting if can_stop or Variant.CHECKED_ATOMICS in program.variant else ():
        header.ops.append(kernel.start.beside(GIVE_UP))
    if regions:
        # A loop that holds a stop would otherwise be entered in its middle.
        stops = spins | program.transfers | set().union(*regions).intersection(sites)
        yielding = {
            (latch, header)
            for header, loop in loops.items()
            for latch in (kernel.graph.latches(header) if not stops.isdisjoint(loop) else ())
        }
        yielding |= {
            (block, other)
            for block in kernel.blocks
            for other in block.successors
            if other in program.transfers
        }
        park = InScratch(kernel) if program.transfers else InRegisters(kernel)
        schedule(kernel, merged(kernel, regions), sites, yielding, park)
    merge_blocks(kernel)


def separate_sites(routine: Routine) -> None:
    """Gives a block of its own to each instruction that synchronises, and to each end of the routine."""
    for block in routine.blocks:
        if not block.successors:
            hand_over(block, last := Block())
            block.end, block.successors = None, [last]
    isolate(routine, lambda op: not SYNCS.isdisjoint(op.effects))


def find_regions(program: Program, polling: set[str]) -> tuple[list[Block], set[Block], list[set[Block]]]:
    """What a scheduled region reads may differ by lane, which may call for more regions."""
    staggered: set[Block] = set()
    while True:
        divergence = Divergence(program, program.kernel, polling, staggered=staggered)
        waiting = waits.waiting_loops(divergence)
        spins, regions = divergent_lanes(program, divergence, waiting)
        if is_paired(program):
            add_divergent_warps(program, divergence, waiting, spins, regions)
        if all(map(staggered.issuperset, regions)):
            return waiting, spins, regions
        staggered.update(*regions)


def divergent_lanes(
    program: Program, divergence: Divergence, waiting: list[Block]
) -> tuple[set[Block], list[set[Block]]]:
    """The headers of the loops in which a lane may wait for another of its warp, and the regions."""
    spins = {header for header in waiting if waits.is_divided(divergence, header, DIVIDES_WARP)}
    regions = [waits.between_barriers(divergence, header) for header in waiting if header in spins]
    if any(waits.is_divided(divergence, header, ROW) for header in waiting if header not in spins):
        program.needs |= Needs.RAGGED_ROWS_VARIANT
    for conflict in conflicts(divergence, DIVIDES_WARP | ROW):
        is_aligned = is_aligned_barrier(conflict.site)
        if conflict.by_iterations and is_aligned:
            continue  # PTX has a whole warp reach it in the same iteration
        program.watched |= conflict.site.effects & {"syncs_mask"}
        if not divergence.of_branch(conflict.branch) & DIVIDES_WARP:
            program.needs |= Needs.RAGGED_ROWS_VARIANT
        elif len(region := conflict_region(divergence, conflict)) > MOST_BLOCKS_FOR_BAR_SYNC and is_aligned:
            program.watched |= {"syncs_block"}
        else:
            regions.append(region)
    return spins, regions


def add_divergent_warps(
    program: Program,
    divergence: Divergence,
    waiting: list[Block],
    spins: set[Block],
    regions: list[set[Block]],
) -> None:
    """Unpairs the warps, or adds the places where one may wait for the other."""
    loops = [header for header in waiting if waits.is_divided(divergence, header, DIVIDES_WAVE)]
    branches = [conflict.branch for conflict in conflicts(divergence, DIVIDES_WAVE, only_barriers=True)]
    branches += waits.departures_of_writers(divergence)
    added = [waits.between_barriers(divergence, header) for header in loops if header not in spins]
    added += [reach(branches, lambda block: block.successors)] if branches else []
    hands_over = any(waits.polls_own_block(divergence, header) for header in loops)
    if may_unpair(program) and (hands_over or any(len(region) > MOST_BLOCKS_FOR_WARPS for region in added)):
        program.needs |= Needs.ONE_WARP_PER_WAVE
    else:
        spins.update(loops)
        regions += added


def merged(routine: Routine, regions: list[set[Block]]) -> list[set[Block]]:
    """Disjoint regions that cover the given ones, but for the routine's entry and ends."""
    done: list[set[Block]] = []
    for region in regions:
        overlapping = [other for other in done if other & region]
        done = [other for other in done if not other & region] + [region.union(*overlapping)]
    return [{block for block in region if block.successors and block is not routine.entry} for region in done]
