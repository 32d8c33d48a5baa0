"""Calls, exits and special registers. Branches end blocks, and lifter.py deals with them."""

from collections.abc import Sequence
from dataclasses import dataclass

from redwarp.ptx.tree import Special, Symbol
from redwarp.sass.container.services import SERVICE_ADDRESSES, SERVICES
from redwarp.sass.decode.decoder import Unliftable
from redwarp.sass.lift.banks import special
from redwarp.sass.lift.flow import Placed, callees_of, target_of
from redwarp.sass.lift.machine import Machine, lifts
from redwarp.sass.lift.pairs import pack
from redwarp.sass.lift.registers import FIRST_ARGUMENT, TYPES
from redwarp.sass.lift.values import BAD_CALL, WORD, Node, Value

_SPECIALS = {
    0x00: "%laneid",
    **{0x21 + axis: f"%tid.{name}" for axis, name in enumerate("xyz")},
    **{0x25 + axis: f"%ctaid.{name}" for axis, name in enumerate("xyz")},
    **{0x38 + number: f"%lanemask_{name}" for number, name in enumerate(("eq", "lt", "le", "gt", "ge"))},
    0x43: "%smid",
    0x50: "%clock",
    0x51: "%clock_hi",
    0x52: "%globaltimer_lo",
    0x53: "%globaltimer_hi",
}
_WIDE_SPECIALS = {0x50: "%clock64", 0x52: "%globaltimer"}
_LANE_AND_WARP, _ZERO, _FIRST_CLOCK = 0x03, 0xFF, 0x50


@dataclass(eq=False)
class Call:
    """The origin of a call of a lifted function, and of each of its results."""

    entry: int
    registers: Sequence[Value]
    results: dict[int, Node]


@lifts("S2R", "CS2R")
def read_special(machine: Machine) -> Value | list[Value]:
    code, number = machine.code, machine.number("special")
    if number == _ZERO:
        return [0] * (1 + machine.number("wide"))
    if "wide" in machine and number in _WIDE_SPECIALS:
        return code.halves(machine.guarded("mov.u64", "b64", Special(_WIDE_SPECIALS[number])))
    if "wide" in machine or number not in (*_SPECIALS, _LANE_AND_WARP):
        raise Unliftable(f"the special register {number:#x} is not known")
    if number == _LANE_AND_WARP:
        return code.bitwise("or", special(code, "%laneid"), code.shift_left(special(code, "%warpid"), 8))
    if number >= _FIRST_CLOCK:
        return machine.guarded("mov.u32", "b32", Special(_SPECIALS[number]))
    return special(code, _SPECIALS[number])


@lifts("CALL.REL", "CALL.ABS")
def call(machine: Machine) -> None:
    kernel, code, placed = machine.kernel, machine.code, Placed(machine.code.place, machine.instruction)
    relocation, kernel.unused_relocation = kernel.unused_relocation, None
    callees = callees_of(kernel, placed)
    if not machine.has("a"):
        if callees:
            _call_lifted(machine, callees[0])
        else:
            _call_service(machine, relocation.symbol.name if relocation else "")
        return
    pointer = machine.pair("a")
    base = target_of(placed) if machine.instruction.name == "CALL.REL" else 0
    used = {symbol.name for symbol in kernel.contents.symbols if not symbol.section and not base}
    services = {address: name for name, address in SERVICE_ADDRESSES.items() if name in used}
    missed = guard = machine.guard
    for callee in (*services, *callees):
        is_callee = code.compare("eq", "u64", pointer, (callee - base) % 2**64)
        machine.guard = code.logic("and", guard, is_callee)
        missed = code.logic("and", missed, code.negate(is_callee))
        if machine.guard and callee in services:
            _call_service(machine, services[callee])
        elif machine.guard:
            machine.lifting.stack_is_unbounded = True
            _call_lifted(machine, callee)
    machine.guard = missed
    machine.pinned(BAD_CALL, "")


def _call_lifted(machine: Machine, entry: int) -> None:
    written = sorted(machine.lifting.functions[entry].written)
    registers = [machine.get(register) for register in range(len(TYPES))]
    node = machine.pinned("call", "")
    results = dict(zip(written, machine.parts(node, *(TYPES[register] for register in written)), strict=True))
    node.origin = Call(entry, registers, results)
    machine.mask = None
    for register, part in results.items():
        part.origin = node.origin
        machine.put(register, part)


def _call_service(machine: Machine, name: str) -> None:
    if name not in SERVICES:
        raise Unliftable(f"it calls {name!r}, which the cubin does not define")
    signature, register, arguments = SERVICES[name], FIRST_ARGUMENT, []
    for parameter in signature.parameters:
        count = parameter.size // 4
        register += -register % count
        words = [machine.get(register + at) for at in range(count)]
        arguments.append(pack(machine.code, *words) if count == 2 else words[0])
        register += count
    node = machine.pinned(
        "call", "".join(result.type for result in signature.results), Symbol(name), *arguments
    )
    results = machine.code.halves(node) if node.type == "b64" else [node] if node.type else []
    for register, value in enumerate(results, FIRST_ARGUMENT):
        machine.put(register, value)


@lifts("EXIT")
def exit_thread(machine: Machine) -> None:
    machine.pinned("ret" if machine.in_kernel else "exit", "")


@lifts("BPT")
def trap(machine: Machine) -> None:
    machine.pinned("trap", "")


@lifts("NANOSLEEP")
def sleep(machine: Machine) -> None:
    machine.pinned("nanosleep.u32", "", machine.word("b"))


@lifts("PMTRIG")
def performance_event(machine: Machine) -> None:
    """Only NVIDIA's profiler could see it."""


@lifts("LEPC")
def program_counter(machine: Machine) -> list[Value]:
    return [machine.code.place & WORD, machine.code.place >> 32]


@lifts("NOP")
def no_operation(machine: Machine) -> None:
    """It marks `__syncwarp`, after a WARPSYNC unless the lanes are known to be together."""
    machine.fresh_wait = None
    machine.keep_order()


@lifts("BSSY", "BSYNC", "BREAK", "BMOV", "YIELD", "BRA")
def converge(machine: Machine) -> Value | None:
    """An AMD wave joins its lanes wherever their paths meet. There they see what the others have stored."""
    if machine.instruction.name == "BSYNC":
        machine.mask = None
        if machine.lifting.stores_to_shared:
            machine.keep_order()
    return 0 if machine.has("d") else None
