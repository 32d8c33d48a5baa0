"""Gives an instruction to each value that a lifted kernel needs, and drops the rest.

A function takes the registers that it is seen to need, and returns those that its callers are seen to need.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from redwarp.ir import code, kinds
from redwarp.ir.code import Block, Op, Routine
from redwarp.ir.edit import isolate, merge_blocks
from redwarp.ptx.tree import (
    Address,
    Arguments,
    Float,
    Integer,
    Not,
    Operand,
    Pair,
    Signature,
    Sink,
    Symbol,
    Variable,
    Vector,
)
from redwarp.sass.lift.flow import RETURN
from redwarp.sass.lift.lifter import Lifted, LiftedBlock
from redwarp.sass.lift.machine import Lifting
from redwarp.sass.lift.pairs import Joined, pack
from redwarp.sass.lift.registers import TYPES
from redwarp.sass.lift.rules.control import Call
from redwarp.sass.lift.values import (
    BAD_CALL,
    HIGH,
    MERGE,
    OVERFLOW,
    PARAMETER,
    PART,
    STACK,
    STACK_BOTTOM,
    UNKNOWN,
    WORD,
    At,
    Builder,
    Node,
    Source,
    Value,
    polarity,
)

STACK_NAME = " stack"
# What a thread gets beyond its known frames under the default limit, if it calls alloca and if it recurses.
SPARE_STACK_BYTES, SPARE_RECURSIVE_BYTES = 16384, 6144
_SIZES = {"pred": 1, "b32": 4}
_KINDS: dict[str, kinds.Kind | str] = {
    STACK_BOTTOM: "stacksave.u32",
    OVERFLOW: kinds.OVERFLOW,
    BAD_CALL: kinds.BAD_CALL,
}


def function_name(kernel: str, entry: int) -> str:
    return f"{kernel} {entry:x}"


class Needs:
    """Marks each value that is needed, starting from the pinned ones and the branches."""

    def __init__(self, lifting: Lifting, functions: dict[int, Lifted]) -> None:
        self.kernel = lifting.kernel
        self.functions = functions
        self.parameters: dict[int, set[int]] = defaultdict(set)
        self.results: dict[int, set[int]] = defaultdict(set)
        self.inputs: dict[tuple[Node, Builder], Value] = {}  # of phis, by their source
        self.uses_stack = False
        self._calls: dict[int, list[Call]] = defaultdict(list)
        blocks = (block for function in functions.values() for block in function.blocks.values())
        self._pending: list[Source] = [condition for block in blocks for condition, _ in block.exits]
        self._pending += lifting.pinned
        while self._pending:
            source = self._pending.pop()
            if isinstance(source, tuple):
                self._pending += source
            elif isinstance(source, Node) and not source.is_needed:
                self._need(source)

    def _need(self, node: Node) -> None:
        node.is_needed = True
        self._pending += (node.guard, *node.sources)
        self.uses_stack |= node.spelling == STACK
        if node.spelling == UNKNOWN:
            raise self.kernel.refusal(node.place, node.origin)
        if node.spelling == PARAMETER:
            entry, register = node.sources
            assert isinstance(entry, int) and isinstance(register, int)
            self.parameters[entry].add(register)
            self._pending += (call.registers[register] for call in self._calls[entry])
        elif isinstance(node.origin, Joined):
            for source, registers in node.origin.join.arrivals:
                words = [registers[register] for register in node.origin.registers]
                self.inputs[node, source] = words[0] if len(words) == 1 else pack(source, *words)
                self._pending.append(self.inputs[node, source])
        elif isinstance(call := node.origin, Call):
            if node.spelling == PART:
                self._need_result(call.entry, next(key for key, part in call.results.items() if part is node))
            else:
                self._calls[call.entry].append(call)
                self._pending += (call.registers[register] for register in self.parameters[call.entry])

    def _need_result(self, entry: int, register: int) -> None:
        self.results[entry].add(register)
        if ending := self.functions[entry].blocks.get(RETURN):
            self._pending.append(ending.registers[register])


class Writer:
    def __init__(self, lifting: Lifting, functions: dict[int, Lifted]) -> None:
        self.kernel = lifting.kernel
        self.functions = functions
        self.needs = Needs(lifting, functions)
        size = lifting.stack_bytes + -lifting.stack_bytes % 16
        self.stack = Variable(STACK_NAME, "local", "b8", size, 16, line=0, is_array=True)
        # A stack without a bound is not that variable: the translator sizes it, by the program's limit.
        spare = SPARE_RECURSIVE_BYTES if lifting.is_recursive else SPARE_STACK_BYTES
        self.unbounded_bytes = size + spare if lifting.stack_is_unbounded else 0
        self.ops: list[Op] = []
        self.line = 0
        self.in_kernel = True

    def write_all(self) -> dict[str, Routine]:
        return {routine.name: routine for routine in map(self.routine, self.functions.values())}

    def routine(self, lifted: Lifted) -> Routine:
        kernel, entry = self.kernel, lifted.entry
        self.in_kernel, self.line = entry == kernel.entry, entry & WORD
        parameters, results = sorted(self.needs.parameters[entry]), sorted(self.needs.results[entry])
        sources: dict[Block, Builder] = {}  # the lifted block that each origin is the end of
        blocks = {address: Block() for address in lifted.blocks}
        start = Block(
            [
                self.make(kinds.PARAMETER, self.operand(lifted.prologue.registers[register]), Integer(index))
                for index, register in enumerate(parameters)
            ]
        )
        for address, each in ((None, lifted.prologue), *lifted.blocks.items()):
            block = start if address is None else blocks[address]
            self.body(each, block.ops)
            for condition, target in each.exits:
                blocks[target].origins.append(block)
                sources[block], block.successors = each.code, [blocks[target]]
                if isinstance(condition, Node):
                    block.end = self.make(kinds.BRANCH, self.condition(condition))
                    block.successors.append(block := Block())
            if not block.successors:
                returned = (
                    [each.registers[register] for register in results]
                    if address == RETURN
                    else [0] * len(results)
                )
                block.end = self.make(kinds.RETURN, Arguments(tuple(map(self.operand, returned))))
        for address, block in blocks.items():
            self.phis(lifted.blocks[address], block, [sources[origin] for origin in block.origins])
        if self.in_kernel:
            variables = [self.stack] if self.needs.uses_stack and not self.unbounded_bytes else []
            routine = Routine(kernel.symbol.name, True, kernel.signature, start, variables, kernel.file, 0)
        else:
            name, signature = (
                function_name(kernel.symbol.name, entry),
                Signature(_formals(results), _formals(parameters)),
            )
            routine = Routine(name, False, signature, start, [], kernel.file, entry & WORD)
        isolate(routine, lambda op: "jumps" in op.effects)
        merge_blocks(routine)
        return routine

    def phis(self, lifted: LiftedBlock, block: Block, sources: list[Builder]) -> None:
        """Half of a pair that is carried as 64 bits is read from those, so that its own inputs go unused."""
        done = set()
        for phi in sorted(lifted.join.phis, key=lambda phi: phi.type != "b64"):
            assert isinstance(phi.origin, Joined)
            if not phi.is_needed or phi in done:
                continue
            block.phis.append(
                self.make(kinds.PHI, phi, *(self.operand(self.needs.inputs[phi, each]) for each in sources))
            )
            if halves := [half for half in phi.origin.halves if half.is_needed and half not in done]:
                parts = (half if half in halves else Sink() for half in phi.origin.halves)
                block.ops.insert(0, self.make("mov.b64", Vector(tuple(parts)), phi))
                done.update(halves)
        block.origins = block.origins if block.phis else []

    def body(self, lifted: LiftedBlock, ops: list[Op]) -> None:
        self.ops, needed = ops, [node for node in lifted.code.nodes if node.is_needed]
        self.merged = {node.sources[0] for node in needed if node.spelling == MERGE}
        for node in needed:
            self.line = node.place & WORD
            self.node(node)

    def node(self, node: Node) -> None:
        first = node.sources[0] if node.sources else 0
        if isinstance(call := node.origin, Call):
            results = (call.results[register] for register in sorted(self.needs.results[call.entry]))
            arguments = (call.registers[register] for register in sorted(self.needs.parameters[call.entry]))
            callee = Symbol(function_name(self.kernel.symbol.name, call.entry))
            self.add(
                node,
                kinds.CALL,
                Arguments(_results(results)),
                callee,
                Arguments(tuple(map(self.operand, arguments))),
            )
        elif node.spelling == "call":
            service, *given = map(self.operand, node.sources)
            self.add(
                node, kinds.CALL, Arguments((node,) if node.type else ()), service, Arguments(tuple(given))
            )
        elif node.spelling == STACK:
            assert isinstance(first, int)
            self.stack_address(node, first)
        elif node.spelling == HIGH:
            self.add(node, "mov.b64", Vector((Sink(), node)), self.operand(first))
        elif node.spelling == "ret":
            self.add(node, kinds.RETURN, Arguments(()))
        elif node.spelling.startswith("ld.param") and not self.in_kernel:
            self.load_kernel_parameter(node)
        elif node.spelling != MERGE:
            sources = (self.operand(source, node.spelling.rpartition(".")[2]) for source in node.sources)
            self.add(node, _KINDS.get(node.spelling, node.spelling), *_destinations(node), *sources)

    def stack_address(self, node: Node, offset: int) -> None:
        if self.unbounded_bytes:
            self.ops.append(
                self.make(kinds.STACK_TOP, top := code.Value("top", "b32"), Integer(self.unbounded_bytes))
            )
            self.add(node, "add.s32", node, top, Integer(offset))
        else:
            self.add(node, "mov.u32", node, Symbol(STACK_NAME, self.stack.size + offset))

    def load_kernel_parameter(self, node: Node) -> None:
        """In PTX a function can reach its kernel's parameters only by their generic address."""
        place, pointer = node.sources[0], code.Value("parameter", "b64")
        assert isinstance(place, At)
        self.ops.append(
            self.make(
                "cvta.param.u64", pointer, self.operand(place.base if isinstance(place.base, Node) else 0)
            )
        )
        self.add(
            node, node.spelling.replace(".param", ""), *_destinations(node), Address(pointer, place.offset)
        )

    def operand(self, source: Source, kind: str = "") -> Operand:
        """`kind` is the type of the instruction that reads it."""
        match source:
            case Node():
                return self.operand(source.sources[0]) if source.spelling == MERGE else source
            case int():
                is_float = kind in ("f32", "f16x2", "bf16x2", "f64")
                return Float(source, 64 if kind == "f64" else 32) if is_float else Integer(int(source))
            case At(base, offset, more):
                return self.address(base, offset, tuple(self.operand(item, kind) for item in more))
            case tuple():
                return Vector(tuple(self.operand(item, kind) for item in source))
        return source

    def address(self, base: Value | Operand, offset: int, more: tuple[Operand, ...]) -> Address:
        if isinstance(base, int):
            return Address(None, base + offset, more)
        if isinstance(base, Node) and base.spelling == STACK and not self.unbounded_bytes:
            assert isinstance(base.sources[0], int)
            return Address(Symbol(STACK_NAME), self.stack.size + base.sources[0] + offset)
        start = self.operand(base)
        assert isinstance(start, Node | Symbol)
        return Address(start, offset, more)

    def condition(self, predicate: Node) -> Operand:
        inner, holds = polarity(predicate)
        test = self.operand(inner)
        assert isinstance(test, Node)
        return test if holds else Not(test)

    def make(self, kind: kinds.Kind | str, *operands: Operand) -> Op:
        try:
            return Op(kinds.RETURN, (), self.kernel.file, self.line).beside(kind, *operands)
        except (kinds.Malformed, kinds.Unsupported) as problem:
            raise self.kernel.refusal(self.kernel.entry & ~WORD | self.line, problem) from None

    def add(self, node: Node, kind: kinds.Kind | str, *operands: Operand) -> None:
        op = self.make(kind, *operands)
        if isinstance(node.guard, Node):
            guard = self.condition(node.guard)
            initial = (
                item.initial if isinstance(item, Node) and item in self.merged else 0 for item in op.writes
            )
            op = Op(
                op.kind,
                op.operands,
                op.file,
                op.line,
                guard,
                tuple(self.operand(item or 0) for item in initial),
            )
        if node.guard:
            self.ops.append(op)


def _formals(registers: list[int]) -> tuple[Variable, ...]:
    types = ((f"r{register}", TYPES[register]) for register in registers)
    return tuple(Variable(name, "reg", kind, _SIZES[kind], 4, line=0) for name, kind in types)


def _results(parts: Iterable[Node]) -> tuple[Operand, ...]:
    return tuple(part if part.is_needed else Sink() for part in parts)


def _destinations(node: Node) -> Iterator[Operand]:
    parts = _results(node.parts)
    if len(parts) == 2 and node.parts[1].type == "pred":
        yield Pair(*parts)
    elif parts:
        yield Vector(parts)
    elif node.type:
        yield node
