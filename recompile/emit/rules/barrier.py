"""The barriers of a block. Those with a thread count are kept in the LDS, by device/barriers.c."""

from redwarp.recompile.emit.builder import LDS, Cell, Value
from redwarp.recompile.emit.frame import Frame
from redwarp.recompile.emit.rules.registry import Step, lowers
from redwarp.recompile.passes.barriers import BARRIER_COUNT, is_in_software


def state(frame: Frame) -> Value:
    return frame.ir.constant("i32", 0).cast("inttoptr", LDS)


def prepare_barriers(frame: Frame) -> None:
    if frame.unit.program.barrier_bytes:
        frame.library_call("barriers", "void", "prepare_barriers", state(frame), frame.launch.thread_number())


@lowers("barrier.leave")
def leave(step: Step) -> None:
    step.frame.library_call(
        "barriers", "void", "leave_barriers", state(step.frame), step.frame.launch.thread_number()
    )


@lowers("barrier.arrive")
def arrive(step: Step, number: Value, count: Value, vote: Value, mask: Value) -> Value:
    frame, lanes = step.frame, step.frame.lanes
    votes, generation = step.ir.intrinsic("ctpop", lanes.ballot(vote)), Cell(count)
    step.ir.do('fence syncscope("workgroup") release')
    with step.ir.when(lanes.is_first()):
        generation.set(
            frame.library_call(
                "barriers", "i32", "arrive", state(frame), number & BARRIER_COUNT - 1, count, votes
            )
        )
    return lanes.broadcast(generation.get(), lanes.lowest(lanes.active()))


@lowers("barrier.test")
def test(step: Step, number: Value, *rest: Value) -> Value:
    return step.frame.library_call(
        "barriers", "i32", "test_barrier", state(step.frame), number & BARRIER_COUNT - 1, *rest
    )


def join_in_software(step: Step, number: Value, count: Value | None, vote: Value, waits: bool) -> Value:
    threads = number.like(0) if count is None else count
    arguments = (number & BARRIER_COUNT - 1, threads, vote.resize(32), number.like(waits))
    return step.frame.library_call("barriers", "i32", "join_barrier", state(step.frame), *arguments)


@lowers("bar.sync", "bar.arrive")
def synchronise(step: Step, number: Value, count: Value | None = None) -> None:
    ir = step.ir
    if is_in_software(step.frame.unit.program, step.op):
        join_in_software(step, number, count, ir.constant("i1", 0), waits="sync" in step)
        return
    ir.do('fence syncscope("workgroup") release')
    ir.call("void", "llvm.amdgcn.s.barrier")
    ir.do('fence syncscope("workgroup") acquire')


@lowers("bar.red")
def synchronise_and_reduce(step: Step, number: Value, *rest: Value) -> Value:
    *count, predicate = rest
    update = step["update"]
    vote = ~predicate if update == "and" else predicate
    if is_in_software(step.frame.unit.program, step.op):
        votes = join_in_software(step, number, count[0] if count else None, vote, waits=True)
    else:
        votes = step.frame.library_call("barriers", "i32", "count_votes", state(step.frame), vote.resize(32))
    return votes if update == "popc" else votes.compare("eq" if update == "and" else "ne", 0)
