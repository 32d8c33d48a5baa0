"""Through which memory a value may get from one instruction to another, as far as waits depend on it."""

from collections.abc import Hashable, Iterator

from redwarp.ir.code import Op, Routine, call_parts, definition, leaves
from redwarp.ir.graph import reach
from redwarp.ir.kinds import CALL, PARAMETER
from redwarp.ir.uses import Uses, feeding
from redwarp.ptx.tree import TYPE_BITS, Address, Operand, Symbol
from redwarp.recompile.program import Program

# A location is one of these, a variable's symbol, or the address of the kernel's parameter that points to it.
STACK, ARGUMENTS, ELSEWHERE = "stack", "arguments", "elsewhere"


class Locations:
    def __init__(self, program: Program, routine: Routine) -> None:
        formals = () if routine.is_kernel else routine.signature.parameters
        self.own: dict[str, Hashable] = {formal.name: ARGUMENTS for formal in formals}
        for variable in (*routine.variables, *routine.signature.results):
            self.own[variable.name] = Symbol(variable.name) if variable.space == "param" else STACK
        # Only `cvta` makes a generic address that leads to a thread's own memory.
        self.stack_spaces = {"local", *(["generic"] if any(map(exposes_stack, program.ops())) else [])}

    def variables(self, operands: tuple[Operand, ...]) -> set[Hashable]:
        return {
            self.own[at.name] for at in leaves(operands) if isinstance(at, Symbol) and at.name in self.own
        }

    def private(self, op: Op) -> set[Hashable]:
        """Those that belong to the thread alone, so that what it reads there may differ by lane."""
        if op.kind is CALL or op.kind is PARAMETER:
            return {STACK, *self.variables(op.operands)} if op.kind is CALL else {ARGUMENTS}
        found = self.variables(addresses(op))
        spaces = (slot.type for slot in op.kind.slots if slot.shape == "address")
        return found or ({STACK} if not self.stack_spaces.isdisjoint(spaces) else set())

    def passed(self, call: Op) -> set[Hashable]:
        return self.variables(call_parts(call)[2])


def addresses(op: Op) -> tuple[Operand, ...]:
    return tuple(source for source in op.sources if isinstance(source, Address))


def is_mutable_read(op: Op) -> bool:
    space = op.kind.fields.get("space", "")
    return "reads" in op.effects and "nc" not in op.kind.fields and not space.startswith(("param", "const"))


def shared_locations(op: Op) -> set[Hashable]:
    """The variables and the pointers that the instruction's address is computed from."""
    steps = feeding(
        filter(None, map(definition, leaves(addresses(op)))), lambda step: "reads" not in step.effects
    )
    loads = {step for step in steps if "reads" in step.effects or step.kind is PARAMETER}
    operands = [*addresses(op), *(source for step in steps - loads for source in step.sources)]
    found: set[Hashable] = {Symbol(at.name) for at in leaves(operands) if isinstance(at, Symbol)}
    for load in loads:
        if any(TYPE_BITS[value.type] == 64 for value in load.writes):
            found.add(load.sources[0] if load.kind.fields.get("space") == "param" else ELSEWHERE)
    return found or {ELSEWHERE}


def launch_pointers(kernel: Routine) -> set[Operand]:
    """The values that come from the kernel's parameters or from variables, and from no pointer in memory."""
    uses, parameters = Uses(kernel), {formal.name for formal in kernel.signature.parameters}
    given: list[Operand] = []
    loaded: list[Operand] = []
    for op in kernel.ops():
        names = {leaf.name for leaf in leaves(op.sources) if isinstance(leaf, Symbol)}
        if "reads" not in op.effects:
            given += op.writes if names else ()
        elif any(TYPE_BITS[value.type] == 64 for value in op.writes):
            is_parameter = op.kind.fields.get("space", "").startswith("param") and names <= parameters
            (given if is_parameter else loaded).extend(op.writes)

    def onward(value: Operand) -> Iterator[Operand]:
        return (result for op in uses.readers[value] if "reads" not in op.effects for result in op.writes)

    return reach(given, onward) - reach(loaded, onward)


def exposes_stack(op: Op) -> bool:
    return op.operation == "cvta" and op.kind.fields["space"].startswith(("local", "param"))
