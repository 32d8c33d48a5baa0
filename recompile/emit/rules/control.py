"""Branches, and the ways in which a thread ends."""

from redwarp.ptx.tree import Arguments, Label
from redwarp.recompile.abi import StopReason
from redwarp.recompile.emit.builder import Value
from redwarp.recompile.emit.frame import RETURN_LABEL, Frame
from redwarp.recompile.emit.rules.registry import Step, lowers

SLEEP_UNIT = 2  # `s_sleep` counts 64 cycles


def go_to(step: Step, label: str, guarded: bool) -> None:
    ir, guard = step.ir, step.op.guard
    condition = step.frame.read(guard, "pred") if guarded and guard else None
    step.frame.registers.save()
    if condition:
        ir.branch(condition, label)
    else:
        ir.jump(label)
        ir.start(ir.new_label())


@lowers("bra")
def branch(step: Step, target: Label) -> None:
    go_to(step, step.frame.label(target.name), guarded=True)


@lowers("brx")
def branch_by_index(step: Step, index: Value, targets: Arguments) -> None:
    *labels, last = (step.frame.label(target.name) for target in targets.items if isinstance(target, Label))
    step.frame.registers.save()
    cases = " ".join(f"i32 {number}, label %{label}" for number, label in enumerate(labels))
    step.ir.do(f"switch {index}, label %{last} [ {cases} ]")
    step.ir.start(step.ir.new_label())


@lowers("ret")
def return_from_routine(step: Step) -> None:
    go_to(step, RETURN_LABEL, guarded=True)


@lowers("exit")
def exit_thread(step: Step) -> None:
    """Ending the wave would end the other lanes too, so each caller returns in turn."""
    step.frame.thread_state("exited").store(step.ir.constant("i32", 1))
    go_to(step, RETURN_LABEL, guarded=False)


def stop_wave(frame: Frame, reason: StopReason) -> None:
    frame.library_call("warps", "void", "stop", frame.ir.constant("i32", reason))


@lowers("bad_call")
def bad_call(step: Step) -> None:
    stop_wave(step.frame, StopReason.BAD_CALL)


@lowers("give_up")
def give_up_if_stopped(step: Step) -> None:
    step.frame.library_call("warps", "void", "give_up_if_stopped")


@lowers("trap")
def trap(step: Step) -> None:
    stop_wave(step.frame, StopReason.TRAP)


@lowers("nanosleep")
def sleep(step: Step, nanoseconds: Value) -> None:
    """PTX allows any time from none to twice the one asked for."""
    with step.ir.when(nanoseconds.compare("uge", 64)):
        step.ir.call("void", "llvm.amdgcn.s.sleep", step.ir.constant("i32", SLEEP_UNIT))


@lowers("pmevent")
def performance_event(step: Step, event: int) -> None:
    """Only NVIDIA's profiler could see it."""


@lowers("griddepcontrol")
def grid_dependency(step: Step) -> None:
    """A launch never starts before the one that it depends on has finished."""
