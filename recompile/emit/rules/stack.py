"""The stack: its overflow, and the reserve of each thread from which `alloca` and lifted code take theirs.

LLVM's own `alloca` would take a wave's worth of stack for each lane.
"""

from redwarp.ir.kinds import Malformed
from redwarp.ptx.tree import TYPE_BITS
from redwarp.recompile.abi import StopReason
from redwarp.recompile.emit.builder import CONSTANT, Value
from redwarp.recompile.emit.frame import Frame
from redwarp.recompile.emit.rules.control import stop_wave
from redwarp.recompile.emit.rules.registry import Step, lowers
from redwarp.recompile.llvm.code_object import DEEPEST_FRAME

STACK_ALIGN = 16


def prepare_reserve(frame: Frame) -> None:
    if size := frame.unit.stack.reserve_bytes:
        start = frame.ir.allocate(f"[{size} x i8]", STACK_ALIGN).cast("ptrtoint", "i32")
        frame.thread_state("stack").store(start)
        frame.thread_state("stack_end").store(start + size)


def check_depth(frame: Frame) -> None:
    """Opens a recursive function. How deep its frame may lie is known only once all frames are laid out."""
    ir = frame.ir
    definition = f"@{DEEPEST_FRAME} = hidden addrspace(4) externally_initialized constant i32 0"
    frame.unit.declarations[DEEPEST_FRAME] = definition
    deepest = Value(ir, CONSTANT, f"@{DEEPEST_FRAME}").load("i32", invariant=True)
    with ir.when(ir.allocate("i32").cast("ptrtoint", "i32").compare("ugt", deepest)):
        stop_wave(frame, StopReason.STACK_OVERFLOW)


@lowers("alloca")
def allocate(step: Step, size: Value, align: int = STACK_ALIGN) -> Value:
    if align & (align - 1) or not 0 <= align <= 1 << 23:
        raise Malformed("the alignment of alloca must be a power of two")
    top, align = step.frame.thread_state("stack"), max(align, STACK_ALIGN)
    start = top.load("i32") + (align - 1) & -align
    end = step.ir.intrinsic("uadd.sat", start.resize(size.bits), size)
    with step.ir.when(end.compare("ugt", step.frame.thread_state("stack_end").load("i32").resize(size.bits))):
        overflow(step)
    top.store(end.resize(32))
    return start.resize(size.bits)


@lowers("overflow")
def overflow(step: Step) -> None:
    stop_wave(step.frame, StopReason.STACK_OVERFLOW)


@lowers("stack_top")
def stack_top(step: Step, least_bytes: int) -> Value:
    return step.frame.thread_state("stack_end").load("i32")


@lowers("stacksave")
def save_stack(step: Step) -> Value:
    return step.frame.thread_state("stack").load("i32").resize(TYPE_BITS[step["type"]])


@lowers("stackrestore")
def restore_stack(step: Step, address: Value) -> None:
    step.frame.thread_state("stack").store(address.resize(32))
