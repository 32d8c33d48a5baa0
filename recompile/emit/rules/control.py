"""Branches, and the ways in which a thread ends."""

from redwarp.ir.code import items_of
from redwarp.ptx.tree import Operand, Register
from redwarp.recompile.abi import StopReason
from redwarp.recompile.emit import convention
from redwarp.recompile.emit.builder import LLVM_TYPES, Value
from redwarp.recompile.emit.frame import RETURN_LABEL, Frame
from redwarp.recompile.emit.rules.registry import Step, lowers

SLEEP_UNIT = 2  # `s_sleep` counts 64 cycles


@lowers("bra")
def branch(step: Step, condition: Value) -> None:
    step.frame.go_to(f"br {condition}, {{}}, {{}}")


@lowers("brx")
def branch_by_index(step: Step, index: Value) -> None:
    last = len(step.frame.block.successors) - 1
    cases = " ".join(f"i32 {number}, {{{number}}}" for number in range(last))
    step.frame.go_to(f"switch {index}, {{{last}}} [ {cases} ]")


@lowers("parameter")
def parameter(step: Step, destination: Operand, index: int) -> None:
    convention.give(step.frame, destination, step.frame.arguments[index])


@lowers("unread")
def unread(step: Step, destination: Register) -> None:
    step.frame.values[destination] = Value(step.ir, LLVM_TYPES[destination.type], "poison")


@lowers("undefined")
def undefined(step: Step, destination: Register) -> None:
    """Not LLVM's `undef`, on which a branch would erase the kernel."""
    step.frame.values[destination] = step.ir.from_bits(LLVM_TYPES[destination.type], 0)


@lowers("ret")
def return_from_routine(step: Step, results: Operand) -> None:
    if step.frame.routine.is_kernel:
        step.ir.jump(RETURN_LABEL)
    else:
        convention.leave(step.frame, items_of(results))


@lowers("exit")
def exit_thread(step: Step) -> None:
    step.frame.thread_state("exited").store(step.ir.constant("i32", 1))
    step.ir.jump(RETURN_LABEL)


@lowers("has_exited")
def has_exited(step: Step) -> Value:
    return step.frame.thread_state("exited").load("i32").compare("ne", 0)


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
