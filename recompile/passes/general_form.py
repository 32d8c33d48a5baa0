"""Gives each lane its own place and stack across the calls that could not be inlined and in which lanes wait.

Each such function becomes a part of the kernel, once. A call is then a jump, and a return a switch on where
the lane came from. A function keeps its variables, and what it needs after a call, in a frame on a stack of
the lane's own. The whole kernel is then scheduled, so that any lane can wait anywhere.
"""

from collections.abc import Collection, Iterator

from redwarp.ir.code import Block, Op, Routine, Value, call_parts, leaves
from redwarp.ir.edit import merge_blocks
from redwarp.ir.kinds import CALL, OVERFLOW, SWITCH, SYNCS, Unsupported, kind_of
from redwarp.ir.ssa import Liveness, rewiring
from redwarp.ptx.tree import TYPE_BITS, Address, Integer, Operand, Symbol, Variable
from redwarp.recompile.abi import Needs, stack_limit
from redwarp.recompile.analysis.conflicts import active_masks, conflicts
from redwarp.recompile.analysis.divergence import DIVIDES_WAVE, Divergence
from redwarp.recompile.analysis.polls import may_wait
from redwarp.recompile.analysis.stack import FRAME_GROWTH
from redwarp.recompile.analysis.waits import waiting_loops, waits_by_recursion
from redwarp.recompile.passes.parameters import promote_parameters
from redwarp.recompile.passes.parking import Parked, in_memory
from redwarp.recompile.passes.reconvergence import separate_sites
from redwarp.recompile.passes.splice import Body, calls_in, drop_uncalled, located_in, transfer
from redwarp.recompile.program import Calls, Program, callee_of

STACK = " call stack"
FRAME_ALIGN = 16


def use_general_form(program: Program) -> None:
    calls = Calls(program)
    polling = calls.holding(may_wait)

    def waits(name: str, function: Routine) -> bool:
        if any(not SYNCS.isdisjoint(op.effects) and not active_masks(op) for op in function.ops()):
            return True
        separate_sites(function)
        divergence = Divergence(program, function, polling, repeats=name in calls.recursive)
        again = (b for b in function.blocks if not calls.recursive.isdisjoint(map(callee_of, b.ops)))
        found = [*waiting_loops(divergence), *conflicts(divergence, DIVIDES_WAVE)]
        is_waiting = bool(found) or (name in calls.recursive and waits_by_recursion(divergence, again))
        merge_blocks(function)
        return is_waiting

    waiting = calls.reaching(lambda name, function: name in polling and waits(name, function))
    if waiting:
        bodies = {name: Body(program.functions[name], {}) for name in sorted(waiting)}
        with rewiring(program.kernel):
            flatten(program, bodies, recurses=not calls.recursive.isdisjoint(bodies))
            promote_parameters(program.kernel)
        drop_uncalled(program)
        program.transfers = {block for body in bodies.values() for block in (body.routine.entry, body.exit)}


def flatten(program: Program, bodies: dict[str, Body], recurses: bool) -> None:
    kernel, top = program.kernel, Value("top", "u64")
    places = {name: Value("return", "u32") for name in bodies}
    for name, body in bodies.items():
        if any(formal.size == 0 for formal in body.routine.signature.parameters):
            raise Unsupported(f"lanes wait for each other in {name}, which is variadic and cannot be inlined")
        body.exit.end = body.routine.start.beside(SWITCH, places[name])
    framed = [variable for body in bodies.values() for variable in body.variables.values()]
    align = max([FRAME_ALIGN, *(variable.align for variable in framed)])
    callers = [(calls_in(kernel), Frame(kernel, {}, top))]
    callers += [(body.calls, Frame(body.routine, body.variables, top)) for body in bodies.values()]
    for blocks, frame in callers:
        for block in blocks:
            [call] = block.ops
            if (name := call_parts(call)[1]) not in bodies:
                block.ops = list(frame.around(call))
                continue
            saves, restores = frame.keep(block)
            bodies[name].link(block, frame.locate).ops[:0] = restores
            place = Integer(len(bodies[name].exit.successors) - 1)
            block.ops = [*saves, *block.ops, call.move(places[name], place)]
    own, *sizes = (-frame.take(0, align) for _, frame in callers)
    size = (
        own
        + sum(sizes)
        + recurses * min(FRAME_GROWTH * stack_limit(program.variant), program.target.local_bytes // 2)
    )
    kernel.entry.ops.insert(0, kernel.start.beside("mov.u64", top, Symbol(STACK, own)))
    for body, (_, frame) in zip(bodies.values(), callers[1:], strict=True):
        frame.enclose(body, Symbol(STACK, size))
    # A variable of a frame's needs a fixed place only to be passed on.
    kernel.variables += (
        variable for variable in framed if variable.space == "param" and variable not in kernel.variables
    )
    kernel.variables.append(Variable(STACK, "local", "b8", size, align, kernel.line, is_array=True))
    program.needs |= Needs.STACK_VARIANT if recurses else 0


class Frame:
    """The stack grows upwards, and the frame lies just below `top`."""

    def __init__(self, routine: Routine, variables: dict[str, Variable], top: Value) -> None:
        self.routine, self.variables, self.top, self.size = routine, variables, top, 0
        self.liveness = Liveness(routine)
        self.offsets = {name: self.take(item.size, max(item.align, 4)) for name, item in variables.items()}
        for block in routine.blocks:
            block.ops = [each for op in block.ops for each in self.addressing(op)]

    def take(self, size: int, align: int) -> int:
        self.size += size + -(self.size + size) % align
        return -self.size

    def locate(self, operand: Operand) -> Operand:
        if isinstance(operand, Symbol) and operand.name in self.offsets:
            return Address(self.top, self.offsets[operand.name] + operand.offset)
        return located_in({variable.name for variable in self.routine.variables})(operand)

    def addressing(self, op: Op) -> Iterator[Op]:
        """The instruction with its variables found in the frame."""
        symbols = [
            leaf for leaf in leaves(op.sources) if isinstance(leaf, Symbol) and leaf.name in self.offsets
        ]
        addresses: dict[Operand, Operand] = {}
        for symbol in symbols if op.kind is not CALL else ():
            addresses[symbol] = address = Value(symbol.name, "u64")
            yield op.beside("add.u64", address, self.top, Integer(self.offsets[symbol.name] + symbol.offset))
            if symbol in op.sources and TYPE_BITS.get(op.kind.fields.get("type", "")) == 32:
                addresses[symbol] = Value(symbol.name, "u32")
                yield op.beside("cvt.u32.u64", addresses[symbol], address)
        if addresses:
            is_access = op.operation == "cvta" or any(
                getattr(at, "base", None) in addresses for at in op.sources
            )
            local = kind_of(op.kind.form, op.kind.spelling, {**op.kind.fields, "space": "local"})
            op = op.beside(local if is_access else op.kind, *op.operands, guard=op.guard)
            op = op.changed(lambda leaf: addresses.get(leaf, leaf))
        yield op

    def passed(self, model: Op, symbols: Collection[Operand | None], inwards: bool) -> Iterator[Op]:
        """Copies variables between the frame and their fixed places."""
        for symbol in symbols:
            if isinstance(symbol, Symbol) and symbol.name in self.offsets:
                ends = [self.locate(symbol), Address(symbol)]
                yield from transfer(model, self.variables[symbol.name], *ends[:: 1 if inwards else -1])

    def around(self, call: Op) -> Iterator[Op]:
        """A call of a function that stays one."""
        results, _, arguments = call_parts(call)
        yield from (
            *self.passed(call, arguments, inwards=False),
            call,
            *self.passed(call, results, inwards=True),
        )

    def keep(self, block: Block) -> Parked:
        """The registers that are needed after the call in this block lie below the variables."""
        [call], live = block.ops, self.liveness.at(block.successors[0])
        kept = [value for value in live if value not in call.writes and not self.liveness.setting(value)]
        parked, lowest = in_memory(call, kept, self.top, min(self.offsets.values(), default=0))
        self.size = max(self.size, -lowest)
        return parked

    def enclose(self, body: Body, limit: Symbol) -> None:
        """Has the function take this frame as it starts, and give it back."""
        model, size = body.routine.start, Integer(self.size)
        end, is_past = Value("end", "u64"), Value("past", "pred")
        parameters, results = (
            [getattr(at, "base", None) for at in each] for each in (body.parameters, body.results)
        )
        body.routine.entry.ops[:0] = [
            model.beside("add.u64", self.top, self.top, size),
            model.beside("mov.u64", end, limit),
            model.beside("setp.gt.u64", is_past, self.top, end),
            model.beside(OVERFLOW, guard=is_past),
            *self.passed(model, parameters, inwards=True),
        ]
        body.exit.ops += [
            *self.passed(model, results, inwards=False),
            model.beside("sub.u64", self.top, self.top, size),
        ]
