"""Finds the functions that a kernel reaches, and divides each into blocks.

An address is a section's number in the high word, and an offset in the low one.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

from redwarp.ir.graph import Graph, reach
from redwarp.sass.container.kernel import Kernel
from redwarp.sass.decode.decoder import INSTRUCTION_BYTES, Decoded
from redwarp.sass.lift.registers import RESULT_REGISTERS, STACK_POINTER, written_registers

RETURN = -1  # the block in which all of a function's returns meet
_ENDINGS = ("BRA", "BRX", "RET", "EXIT", "CALL.REL", "CALL.ABS", "BPT")
# The compiler makes a tiny function of each warp operation that lanes may reach apart.
_LONGEST_SPLICED = 24


class Placed(NamedTuple):
    address: int
    instruction: Decoded


@dataclass(eq=False)
class Block:
    address: int
    body: list[Placed] = field(default_factory=list)
    branch: Placed | None = None
    targets: list[int] = field(default_factory=list)  # of the branch
    next: int | None = None  # where the lanes go that do not branch
    written: set[int] = field(default_factory=set)
    callees: set[int] = field(default_factory=set)

    @property
    def successors(self) -> list[int]:
        return self.targets if self.next is None else [*self.targets, self.next]


@dataclass(eq=False)
class Flow:
    """One function."""

    graph: Graph[Block]
    callees: set[int]
    written: set[int]  # by itself, and by all that it calls


def target_of(placed: Placed) -> int:
    return placed.address + INSTRUCTION_BYTES + 4 * placed.instruction.numbers["target"]


def callees_of(kernel: Kernel, placed: Placed) -> list[int]:
    """None for a relative call of something that is no function: the compiler's long jump."""
    instruction = placed.instruction
    if "a" in instruction.operands:
        return kernel.indirect_callees(placed.address, is_relative=instruction.name == "CALL.REL")
    target = target_of(placed) if instruction.name == "CALL.REL" else kernel.absolute_callee(placed.address)
    return [target] if target is not None and kernel.starts_function(target) else []


def find_functions(kernel: Kernel) -> dict[int, Flow]:
    functions: dict[int, Flow] = {}
    pending = [kernel.entry]
    while pending:
        if (entry := pending.pop()) not in functions:
            functions[entry] = _function(kernel, entry)
            pending += sorted(functions[entry].callees)
    own = {entry: set(flow.written) for entry, flow in functions.items()}
    for flow in functions.values():
        flow.written.update(*(own[callee] for callee in reached(functions, flow)))
        flow.written.discard(STACK_POINTER)  # every function restores it
    for block in (block for flow in functions.values() for block in flow.graph.nodes):
        block.written.update(*(functions[callee].written for callee in block.callees))
    return functions


def reached(functions: dict[int, Flow], start: Flow) -> set[int]:
    return reach(start.callees, lambda entry: functions[entry].callees)


def _ways_on(kernel: Kernel, placed: Placed) -> tuple[list[int] | None, bool]:
    """Where an instruction may branch to (None if it is no branch), and whether the next one may follow."""
    instruction = placed.instruction
    name, mode = instruction.name, instruction.choices.get("mode")
    if name not in _ENDINGS:
        return None, True
    # These two choose between code for a converged warp and code for any. The latter names its masks.
    if name == "BRA" and mode in ("DIV", "CONV"):
        return ([target_of(placed)], False) if mode == "DIV" else (None, True)
    if name in ("EXIT", "BPT"):
        return None, instruction.is_conditional
    if name == "BRX":
        return kernel.branch_targets(placed.address), instruction.is_conditional
    is_jump = name == "CALL.REL" and "a" not in instruction.operands and not callees_of(kernel, placed)
    if name.startswith("CALL") and not is_jump:
        return None, True
    return [RETURN if name == "RET" else target_of(placed)], instruction.is_conditional


def _function(kernel: Kernel, entry: int) -> Flow:
    steps: dict[int, tuple[Placed, list[int] | None, bool]] = {}
    starts, pending = {entry}, [entry]
    while pending:
        address = pending.pop()
        if address == RETURN or address in steps:
            continue
        placed = Placed(address, kernel.instruction(address))
        targets, goes_on = _ways_on(kernel, placed)
        steps[address] = placed, targets, goes_on
        following = [*(targets or ()), *([address + INSTRUCTION_BYTES] if goes_on else ())]
        pending += following
        starts.update(following if targets is not None else ())
    blocks = {start: Block(start) for start in starts}
    for block in blocks.values():
        address = block.address
        while address != RETURN:
            placed, targets, goes_on = steps[address]
            address += INSTRUCTION_BYTES
            if targets is None:
                _extend(kernel, block, placed)
            else:
                block.branch, block.targets = placed, targets
            if address in starts or not goes_on:
                block.next = address if goes_on else None
                break
    return Flow(
        Graph(
            blocks[entry],
            lambda block: [blocks[address] for address in sorted(block.successors, reverse=True)],
        ),
        set().union(*(block.callees for block in blocks.values())),
        set().union(*(block.written for block in blocks.values())),
    )


def _extend(kernel: Kernel, block: Block, placed: Placed) -> None:
    body = [placed]
    if placed.instruction.name.startswith("CALL"):
        callees = callees_of(kernel, placed)
        is_plain = (
            callees and "a" not in placed.instruction.operands and not placed.instruction.is_conditional
        )
        if is_plain and (spliced := _straight_body(kernel, callees[0])):
            body = spliced
        else:
            block.callees.update(callees)
            block.written.update(RESULT_REGISTERS)
    block.body += body
    for item in body:
        block.written.update(written_registers(item.instruction))


def _straight_body(kernel: Kernel, entry: int) -> list[Placed] | None:
    body: list[Placed] = []
    for address in range(entry, entry + _LONGEST_SPLICED * INSTRUCTION_BYTES, INSTRUCTION_BYTES):
        instruction = kernel.instruction(address)
        if instruction.name in _ENDINGS:
            return body if instruction.name == "RET" and not instruction.is_conditional else None
        body.append(Placed(address, instruction))
    return None
