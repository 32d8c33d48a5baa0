"""Lifts a kernel and the functions it reaches, block by block, giving each value one definition."""

from dataclasses import dataclass, field

from redwarp.ir.graph import reach
from redwarp.sass.container.kernel import Kernel
from redwarp.sass.decode.decoder import Unliftable
from redwarp.sass.lift import rules  # noqa: F401
from redwarp.sass.lift.flow import Block, Flow, Placed, find_functions, reached, target_of
from redwarp.sass.lift.machine import RULES, Lifting, Machine
from redwarp.sass.lift.pairs import Join, Joined
from redwarp.sass.lift.registers import CONSTANTS, STACK_LIMIT, TYPES
from redwarp.sass.lift.spins import Loop, waiting_loops
from redwarp.sass.lift.values import PARAMETER, PHI, STACK_BOTTOM, WORD, Builder, Node, Value


@dataclass(eq=False)
class LiftedBlock:
    code: Builder = field(default_factory=Builder)
    join: Join = field(default_factory=Join)
    exits: list[tuple[Value, int]] = field(default_factory=list)  # the first whose condition holds is taken
    registers: list[Value] = field(default_factory=list)  # at its start


@dataclass(eq=False)
class Lifted:
    """One function. Its prologue is a block that only leads to its entry."""

    entry: int
    prologue: LiftedBlock
    blocks: dict[int, LiftedBlock]
    frame_bytes: int


def lift(kernel: Kernel) -> tuple[Lifting, dict[int, Lifted]]:
    functions = find_functions(kernel)
    blocks = [block for flow in functions.values() for block in flow.graph.nodes]
    names = {placed.instruction.name.partition(".")[0] for block in blocks for placed in block.body}
    stores_to_shared = not names.isdisjoint(("ST", "STS", "ATOM", "ATOMS", "LDGSTS"))
    lifting = Lifting(kernel, functions, has_spins="YIELD" in names, stores_to_shared=stores_to_shared)
    loops = waiting_loops(functions)
    lifted = {entry: _lift_function(lifting, entry, flow, loops) for entry, flow in functions.items()}
    below = {entry: reached(functions, flow) for entry, flow in functions.items()}
    lifting.is_recursive = any(entry in below[entry] for entry in functions)
    # The size that the cubin states leaves out `alloca`, even of a constant.
    depths: dict[int, int] = {}
    for entry in sorted(functions, key=lambda entry: len(below[entry])):
        callees = (depths.get(callee, 0) for callee in functions[entry].callees)
        depths[entry] = lifted[entry].frame_bytes + max(callees, default=0)
    lifting.stack_bytes = max(kernel.stack_bytes, depths[kernel.entry])
    lifting.stack_is_unbounded |= lifting.is_recursive and bool(lifting.stack_checks)
    if lifting.stack_is_unbounded:
        lifting.pinned += lifting.stack_checks
    return lifting, lifted


def _lift_function(lifting: Lifting, entry: int, flow: Flow, loops: dict[Block, Loop | None]) -> Lifted:
    in_kernel = entry == lifting.kernel.entry
    prologue = LiftedBlock(exits=[(True, entry)])
    prologue.code.place = entry
    for register, kind in enumerate(TYPES):
        unset: Value = 0 if in_kernel else Node(PARAMETER, kind, (entry, register), entry)
        prologue.registers.append(CONSTANTS.get(register, unset))
    if in_kernel:
        prologue.registers[STACK_LIMIT] = prologue.code.pure(STACK_BOTTOM)
    blocks = {block.address: LiftedBlock() for block in flow.graph.nodes}
    blocks[entry].join.arrivals.append((prologue.code, prologue.registers))
    frame_bytes = 0
    for block in flow.graph.nodes:
        lifted = blocks[block.address]
        # No earlier block leads here, though a later one may if the block heads a loop with other ways in.
        if not lifted.join.arrivals and block not in flow.graph.irreducible:
            del blocks[block.address]
            continue
        lifted.registers = _join(lifted.join, _before_return(flow, block), prologue.registers, block.address)
        machine = Machine(lifting, lifted.code, list(lifted.registers), in_kernel=in_kernel)
        machine.loop = loops.get(block)
        for placed in block.body:
            _step(machine, placed)
        if machine.stored_last:
            machine.keep_order()
        frame_bytes = max(frame_bytes, machine.frame_bytes)
        lifted.exits = _exits(machine, block)
        for target in dict.fromkeys(target for _, target in lifted.exits):
            blocks[target].join.arrivals.append((lifted.code, machine.registers))
    return Lifted(entry, prologue, blocks, frame_bytes)


def _before_return(flow: Flow, block: Block) -> set[Block]:
    """All that may run on a way back to this block. With other ways into its loop, that is much more."""
    loop = flow.graph.loops.get(block, set())
    return reach(loop, flow.graph.predecessors.__getitem__) if block in flow.graph.irreducible else loop


def _join(join: Join, loop: set[Block], initial: list[Value], address: int) -> list[Value]:
    first, *others = [registers for _, registers in join.arrivals] or [initial]
    joined = list(first)
    differing = set().union(*(block.written for block in loop))
    for other in others:
        differing.update(number for number, value in enumerate(other) if value != first[number])
    for register in sorted(differing):
        phi = joined[register] = Node(PHI, TYPES[register], (), max(address, 0))
        phi.origin = Joined(join, (register,))
        join.phis.append(phi)
    return joined


def _step(machine: Machine, placed: Placed) -> None:
    kernel, name = machine.kernel, placed.instruction.name
    try:
        machine.start(placed)
        if not machine.guard:
            return
        kernel.unused_relocation = kernel.relocation(placed.address)
        result = RULES[name](machine)
        if kernel.unused_relocation:
            raise Unliftable(f"its relocation, of type {kernel.unused_relocation.type}, is not known")
        if result is not None:
            machine.set_result([result] if isinstance(result, Node | int) else result)
    except Unliftable as reason:
        raise kernel.refusal(placed.address, f"{name} cannot be lifted: {reason}") from None


def _exits(machine: Machine, block: Block) -> list[tuple[Value, int]]:
    exits: list[tuple[Value, int]] = []
    if block.branch:
        machine.start(block.branch)
        code, taken = machine.code, machine.guard if block.next is not None else True
        *searched, last = block.targets
        for target in searched:
            is_target = code.compare("eq", "u32", machine.word("a"), target - target_of(block.branch) & WORD)
            exits.append((code.logic("and", taken, is_target), target))
        exits.append((taken, last))
    if block.next is not None:
        exits.append((True, block.next))
    possible = [(condition, target) for condition, target in exits if condition]
    certain = [isinstance(condition, int) for condition, _ in possible]
    return possible[: certain.index(True) + 1] if any(certain) else possible
