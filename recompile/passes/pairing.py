"""What the meetings pass must know besides when two warps share a wave, and with it a program counter."""

from redwarp.recompile.abi import Needs
from redwarp.recompile.analysis.barriers import plan_barriers
from redwarp.recompile.analysis.divergence import AGREEING, PARTS_LANES, ROW, Divergence, is_poll
from redwarp.recompile.analysis.flow import Block, Graph, reach
from redwarp.recompile.analysis.waves import MAX_UNPAIRED_THREADS, declared_threads, is_paired
from redwarp.recompile.program import Op, Program, Unsupported, blaming

WARP = 1 << 16  # one more fact: the same across a warp, but not in the next
PARTS_WAVE = PARTS_LANES | ROW | WARP


class PairDivergence(Divergence):
    def solve(self, graph: Graph) -> None:
        self.facts["%warpid"] = WARP
        super().solve(graph)

    def transfer(self, op: Op, incoming: int) -> int:
        facts = super().transfer(op, incoming)
        if op.operation == "shfl":
            return facts | WARP if incoming & PARTS_WAVE else facts
        across_warp = op.operation in (*AGREEING, "activemask") and op.operation != "bar.red"
        return facts | WARP if across_warp else facts


def may_unpair(program: Program) -> bool:
    return (declared_threads(program) or 0) <= MAX_UNPAIRED_THREADS


def unpair(program: Program) -> None:
    """Gives each warp a wave of its own."""
    if "reqntid" in program.directives and not may_unpair(program):
        problem = Unsupported(
            f"its warps wait for each other, which on {program.target.name} leaves {MAX_UNPAIRED_THREADS} "
            f"threads to a block, and it requires {declared_threads(program)}"
        )
        raise blaming(problem, program.kernel.file, program.kernel.line, program.kernel.name)
    program.needs |= Needs.ONE_WARP_PER_WAVE


def unpair_for_unseen_waits(program: Program) -> None:
    """No pass sees the waits in the device library's barriers, or who calls a function left out of line."""
    if not is_paired(program):
        return
    in_functions = (op for function in program.functions.values() for op in function.ops())
    if plan_barriers(program).in_software or any(
        op.kind.form.meeting == "barrier" or (is_poll(op) and op.operation != "atom") for op in in_functions
    ):
        unpair(program)


def polls_own_block(divergence: Divergence, loop: set[Block]) -> bool:
    """Whether the loop watches a flag in shared memory, which only another warp of the block can set."""
    polls = (op for block in loop for op in block.ops if op in divergence.polls)
    return any(op.operation == "ld" and is_shared(op) for op in polls)


def is_shared(op: Op) -> bool:
    return op.kind.fields.get("space", "").startswith("shared")


def partings_of_writers(graph: Graph, divergence: Divergence) -> list[Block]:
    """The branches at which one warp may leave to write shared memory and end, while the other goes to a
    barrier. The barrier must wait for that write."""
    barrier_ahead = reach((block for block in graph.blocks if block.is_barrier), lambda b: b.predecessors)
    writers = (
        block
        for block in graph.blocks
        if block not in barrier_ahead
        and any(op.operation in ("st", "atom") and is_shared(op) for op in block.ops)
    )
    last_laps = reach(writers, lambda block: (b for b in block.predecessors if b not in barrier_ahead))
    return [
        block
        for block in graph.blocks
        if block in barrier_ahead
        and divergence.of_branch(block) & PARTS_WAVE
        and not last_laps.isdisjoint(block.successors)
    ]
