"""Finds the loops in which a lane waits for another thread, and what others may run in the meantime."""

from collections.abc import Iterable

from redwarp.ir.code import Block, Op
from redwarp.ir.graph import reach
from redwarp.recompile.analysis.divergence import DIVIDES_WAVE, POLLED, Divergence
from redwarp.recompile.analysis.paths import divergent_region


def waiting_loops(divergence: Divergence) -> list[Block]:
    """The headers of those in which a polled value decides an exit, or whether a lane gets to one."""
    graph = divergence.graph

    def waits(loop: set[Block]) -> bool:
        exits = {block for block in loop if not loop.issuperset(block.successors)}
        deciding = (block for block in loop if divergence.of_branch(block) & POLLED)
        return any(b in exits or not exits.isdisjoint(divergent_region(graph, b, loop)) for b in deciding)

    return [header for header, loop in graph.loops.items() if divergence.polls_of[header] and waits(loop)]


def waits_by_recursion(divergence: Divergence, calls: Iterable[Block]) -> bool:
    """Whether a polled value decides if a lane gets to one of these calls."""
    ahead = reach(calls, divergence.graph.predecessors.__getitem__)
    return any(
        divergence.of_branch(block) & POLLED and not ahead.issuperset(block.successors) for block in ahead
    )


def is_divided(divergence: Divergence, header: Block, dividing: int) -> bool:
    """Whether some lanes may be in this loop while others are not, by a branch with these facts."""
    graph = divergence.graph
    if not divergence.barriers.isdisjoint(graph.loops[header]):
        return False
    earlier = since_barrier(divergence, [header])

    def divides(branch: Block) -> bool:
        region = divergent_region(graph, branch, graph.order)
        # Lanes that end never join the others, and on their way may write what this loop waits for.
        return header in region or (
            any(not block.successors for block in region)
            and any("writes" in op.effects for block in region - earlier for op in block.ops)
        )

    return any(divides(block) for block in earlier if divergence.of_branch(block) & dividing)


def since_barrier(divergence: Divergence, blocks: Iterable[Block]) -> set[Block]:
    return reach(blocks, lambda block: set(divergence.graph.predecessors[block]) - divergence.barriers)


def between_barriers(divergence: Divergence, header: Block) -> set[Block]:
    """All that another lane may run while one spins in this loop: no lane passes a barrier alone."""
    earlier = since_barrier(divergence, divergence.graph.loops[header])
    return reach(earlier, lambda block: set(block.successors) - divergence.barriers)


def polls_own_block(divergence: Divergence, header: Block) -> bool:
    """Whether the loop watches a flag in shared memory, which only another warp of the block can set."""
    return any("writes" not in op.effects and is_shared(op) for op in divergence.polls_of[header])


def is_shared(op: Op) -> bool:
    return op.kind.fields.get("space", "").startswith("shared")


def departures_of_writers(divergence: Divergence) -> list[Block]:
    """The branches at which one warp may leave to write shared memory and end, while the other of its wave
    goes to a barrier. The barrier must wait for that write."""
    graph = divergence.graph
    ahead = reach(divergence.barriers, graph.predecessors.__getitem__)
    writers = (b for b in graph.nodes if any("writes" in op.effects and is_shared(op) for op in b.ops))
    leaving = reach(set(writers) - ahead, lambda block: set(graph.predecessors[block]) - ahead)
    branches = (
        block for block in graph.nodes if block in ahead and divergence.of_branch(block) & DIVIDES_WAVE
    )
    return [block for block in branches if not leaving.isdisjoint(block.successors)]
