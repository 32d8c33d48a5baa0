"""The barriers of a block. Those with a thread count are kept in the LDS, by device/barriers.c."""

from redwarp.recompile.analysis.barriers import BARRIER_COUNT
from redwarp.recompile.emit.builder import LDS, Value
from redwarp.recompile.emit.frame import Frame
from redwarp.recompile.emit.rules.registry import Step, lowers


def state(frame: Frame) -> Value:
    return frame.ir.constant("i32", 0).cast("inttoptr", LDS)


def prepare_barriers(frame: Frame) -> None:
    if frame.unit.barriers.lds_bytes:
        frame.library_call("barriers", "void", "prepare_barriers", state(frame), frame.launch.thread_number())


def leave_barriers(frame: Frame) -> None:
    if frame.unit.barriers.in_software:
        frame.library_call("barriers", "void", "leave_barriers", state(frame))


def is_in_software(step: Step, number: Value) -> bool:
    chosen = step.frame.unit.barriers.in_software
    return bool(chosen) and (number.constant is None or number.constant % BARRIER_COUNT in chosen)


def join_in_software(step: Step, number: Value, count: Value | None, vote: Value, waits: bool) -> Value:
    threads = number.like(0) if count is None else count
    arguments = (number & BARRIER_COUNT - 1, threads, vote.resize(32), number.like(waits))
    return step.frame.library_call("barriers", "i32", "join_barrier", state(step.frame), *arguments)


@lowers("bar.sync", "bar.arrive")
def synchronise(step: Step, number: Value, count: Value | None = None) -> None:
    ir = step.ir
    if is_in_software(step, number):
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
    if is_in_software(step, number):
        votes = join_in_software(step, number, count[0] if count else None, vote, waits=True)
    else:
        votes = step.frame.library_call("barriers", "i32", "count_votes", state(step.frame), vote.resize(32))
    return votes if update == "popc" else votes.compare("eq" if update == "and" else "ne", 0)
