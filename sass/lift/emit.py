"""Writes the values that a lifted kernel needs as PTX's tree, and drops the rest.

A function takes the registers that it is seen to need, and returns those that its callers are seen to need.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from redwarp.ptx import tree
from redwarp.ptx.tree import (
    STACK_TOP,
    Address,
    Arguments,
    Float,
    Function,
    Instruction,
    Integer,
    Label,
    Not,
    Pair,
    Register,
    Signature,
    Sink,
    Symbol,
    Variable,
    Vector,
)
from redwarp.sass.lift.flow import RETURN
from redwarp.sass.lift.lifter import STACK_BOTTOM, Lifted, LiftedBlock
from redwarp.sass.lift.machine import Shared
from redwarp.sass.lift.pairs import Joined, pack
from redwarp.sass.lift.registers import TYPES
from redwarp.sass.lift.rules.control import Call
from redwarp.sass.lift.values import (
    HIGH,
    MERGE,
    PARAMETER,
    PART,
    STACK,
    UNKNOWN,
    WORD,
    At,
    Builder,
    Node,
    Own,
    Source,
    Value,
    polarity,
)

STACK_NAME = " stack"
# What a thread gets beyond its known frames under the default limit, if it calls alloca and if it recurses.
SPARE_STACK_BYTES, SPARE_RECURSIVE_BYTES = 16384, 6144
_SIZES = {"pred": 1, "b32": 4}


def function_name(kernel: str, entry: int) -> str:
    return f"{kernel} {entry:x}"


class Needs:
    """Numbers each value that is needed, starting from the pinned ones and the branches."""

    def __init__(self, shared: Shared, functions: dict[int, Lifted]) -> None:
        self.kernel = shared.kernel
        self.functions = functions
        self.parameters: dict[int, set[int]] = defaultdict(set)
        self.results: dict[int, set[int]] = defaultdict(set)
        self.inputs: dict[Builder, list[tuple[Node, Value]]] = defaultdict(list)  # of phis, by their source
        self.uses_stack = False
        self._calls: dict[int, list[Call]] = defaultdict(list)
        self._count = 0
        blocks = (block for function in functions.values() for block in function.blocks.values())
        self._pending: list[Source] = [condition for block in blocks for condition, _ in block.exits]
        self._pending += shared.pinned
        while self._pending:
            source = self._pending.pop()
            if isinstance(source, tuple):
                self._pending += source
            elif isinstance(source, Node) and not source.number:
                self._need(source)

    def _need(self, node: Node) -> None:
        self._count += 1
        node.number = self._count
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
            for code, registers in node.origin.join.arrivals:
                words = [registers[register] for register in node.origin.registers]
                value = words[0] if len(words) == 1 else pack(code, *words)
                self.inputs[code].append((node, value))
                self._pending.append(value)
        elif isinstance(call := node.origin, Call):
            if node.spelling == PART:
                self._need_result(call.entry, next(key for key, part in call.results.items() if part is node))
            else:
                self._calls[call.entry].append(call)
                self._pending += (call.registers[register] for register in self.parameters[call.entry])
        elif any(isinstance(source, Own) for source in node.sources) and node.initial is not None:
            self._pending.append(node.initial)

    def _need_result(self, entry: int, register: int) -> None:
        self.results[entry].add(register)
        if ending := self.functions[entry].blocks.get(RETURN):
            self._pending.append(ending.registers[register])


class Writer:
    def __init__(self, shared: Shared, functions: dict[int, Lifted]) -> None:
        self.kernel = shared.kernel
        self.functions = functions
        self.needs = Needs(shared, functions)
        size = shared.stack_bytes + -shared.stack_bytes % 16
        self.stack = Variable(STACK_NAME, "local", "b8", size, 16, line=0, is_array=True)
        # A stack without a bound is not that variable: the translator sizes it, by the program's limit.
        spare = SPARE_RECURSIVE_BYTES if shared.is_recursive else SPARE_STACK_BYTES
        self.unbounded_bytes = size + spare if shared.stack_is_unbounded else 0
        self.body: list[Instruction | Label] = []
        self.line = 0
        self.in_kernel = True

    def write_all(self) -> dict[str, Function]:
        return {function.name: function for function in map(self.function, self.functions.values())}

    def function(self, lifted: Lifted) -> Function:
        kernel, entry = self.kernel, lifted.entry
        self.body, self.in_kernel = [], entry == kernel.entry
        blocks = [(None, lifted.prologue), *lifted.blocks.items()]
        for (address, block), following in zip(blocks, [*lifted.blocks, None], strict=True):
            if address is not None:
                self.body.append(_label(address))
            self.block(block, following)
            if address == RETURN:
                for register in sorted(self.needs.results[entry]):
                    self.move(_formal("result", register), block.registers[register])
                self.add("ret")
        if self.in_kernel:
            variables = [self.stack] if self.needs.uses_stack and not self.unbounded_bytes else []
            name, signature = kernel.symbol.name, kernel.signature
            return Function(name, True, signature, kernel.directives, kernel.file, 0, self.body, variables)
        signature = Signature(
            _formals("result", self.needs.results[entry]), _formals("given", self.needs.parameters[entry])
        )
        name = function_name(kernel.symbol.name, entry)
        return Function(name, False, signature, {}, kernel.file, entry & WORD, self.body)

    def block(self, block: LiftedBlock, following: int | None) -> None:
        self.phis([phi for phi in block.join.phis if phi.number])
        merged = {node.sources[0] for node in block.code.nodes if node.number and node.spelling == MERGE}
        for node in block.code.nodes:
            if node.number:
                self.line = node.place & WORD
                self.node(node, merged)
        for phi, value in self.needs.inputs[block.code]:
            self.move(_incoming(phi), value)
        for condition, target in block.exits:
            if isinstance(condition, Node) or target != following:
                self.add("bra", _label(target), guard=condition)

    def phis(self, phis: list[Node]) -> None:
        """Half of a pair that is carried as 64 bits is read from those, so that its own inputs go unused."""
        done = set()
        for phi in sorted(phis, key=lambda phi: phi.type != "b64"):
            assert isinstance(phi.origin, Joined)
            if phi not in done:
                self.add(f"mov.{phi.type}", _register(phi), _incoming(phi))
            if halves := [half for half in phi.origin.halves if half.number and half not in done]:
                parts = (_register(half) if half in halves else Sink() for half in phi.origin.halves)
                self.add("mov.b64", Vector(tuple(parts)), _register(phi))
                done.update(halves)

    def node(self, node: Node, merged: set[Source]) -> None:
        for result in node.parts or (node,):
            reads_itself = any(isinstance(source, Own) for source in node.sources)
            if result.type and result.number and (reads_itself or isinstance(node.guard, Node)):
                is_seen = result.initial is not None and (reads_itself or result in merged)
                self.move(_register(result), result.initial if is_seen and result.initial else 0)
        first = node.sources[0] if node.sources else 0
        if isinstance(node.origin, Call):
            self.call(node, node.origin)
        elif node.spelling == STACK_BOTTOM:
            self.add("stacksave.u32", _register(node))
        elif node.spelling == STACK:
            assert isinstance(first, int)
            self.stack_address(_register(node), first)
        elif node.spelling == HIGH:
            self.add("mov.b64", Vector((Sink(), _register(node))), self.operand(first, node))
        elif node.spelling == MERGE:
            self.add(f"mov.{node.type}", _register(node), self.operand(first, node))
        elif node.spelling == "call":
            results = Arguments((_register(node),) if node.type else ())
            arguments = Arguments(tuple(self.operand(source, node) for source in node.sources[1:]))
            self.add("call", results, self.operand(first, node), arguments, guard=node.guard)
        elif node.spelling.startswith("ld.param") and not self.in_kernel:
            self.load_kernel_parameter(node)
        else:
            sources = (self.operand(source, node) for source in node.sources)
            self.add(node.spelling, *_destinations(node), *sources, guard=node.guard)

    def stack_address(self, result: Register, offset: int) -> None:
        if self.unbounded_bytes:
            self.add(STACK_TOP, result, Integer(self.unbounded_bytes))
            self.add("add.s32", result, result, Integer(offset))
        else:
            self.add("mov.u32", result, Symbol(STACK_NAME, self.stack.size + offset))

    def load_kernel_parameter(self, node: Node) -> None:
        """In PTX a function can reach its kernel's parameters only by their generic address."""
        place, pointer = node.sources[0], Register(f"%at{node.number}", "b64")
        assert isinstance(place, At)
        self.add(
            "cvta.param.u64", pointer, _register(place.base) if isinstance(place.base, Node) else Integer(0)
        )
        spelling = node.spelling.replace(".param", "")
        self.add(spelling, *_destinations(node), Address(pointer, place.offset), guard=node.guard)

    def call(self, node: Node, call: Call) -> None:
        results = (call.results[register] for register in sorted(self.needs.results[call.entry]))
        arguments = (call.registers[register] for register in sorted(self.needs.parameters[call.entry]))
        self.add(
            "call",
            Arguments(tuple(_register(part) if part.number else Sink() for part in results)),
            Symbol(function_name(self.kernel.symbol.name, call.entry)),
            Arguments(tuple(self.operand(value, node) for value in arguments)),
            guard=node.guard,
        )

    def operand(self, source: Source, reader: Node) -> tree.Operand:
        match source:
            case Node():
                return _register(source)
            case int():
                kind = reader.spelling.rpartition(".")[2]
                if kind in ("f32", "f16x2", "bf16x2", "f64"):
                    return Float(source, 64 if kind == "f64" else 32)
                return Integer(int(source))
            case Own():
                return _register(reader)
            case At(base, offset, more):
                return self.address(base, offset, tuple(self.operand(item, reader) for item in more))
            case tuple():
                return Vector(tuple(self.operand(item, reader) for item in source))
        return source

    def address(self, base: Value | tree.Operand, offset: int, more: tuple[tree.Operand, ...]) -> Address:
        if isinstance(base, int):
            return Address(None, base + offset, more)
        if isinstance(base, Node) and base.spelling == STACK and not self.unbounded_bytes:
            assert isinstance(base.sources[0], int)
            return Address(Symbol(STACK_NAME), self.stack.size + base.sources[0] + offset)
        assert isinstance(base, Node | Symbol)
        return Address(_register(base) if isinstance(base, Node) else base, offset, more)

    def move(self, destination: Register, value: Value) -> None:
        source = _register(value) if isinstance(value, Node) else Integer(int(value))
        self.add(f"mov.{destination.type}", destination, source)

    def add(self, spelling: str, *operands: tree.Operand, guard: Value = True) -> None:
        opcode, *modifiers = spelling.split(".")
        condition, holds = polarity(guard)
        if isinstance(condition, Node):
            test = _register(condition) if holds else Not(_register(condition))
            self.body.append(Instruction(opcode, tuple(modifiers), operands, test, self.line, 0))
        elif condition:
            self.body.append(Instruction(opcode, tuple(modifiers), operands, None, self.line, 0))


def _label(address: int) -> Label:
    return Label("return" if address == RETURN else f"at_{address & WORD:04x}")


def _register(node: Node) -> Register:
    if node.spelling == PARAMETER:
        assert isinstance(node.sources[1], int)
        return _formal("given", node.sources[1])
    return Register(f"%v{node.number}", node.type)


def _incoming(phi: Node) -> Register:
    return Register(f"%in{phi.number}", phi.type)


def _formal(role: str, register: int) -> Register:
    return Register(f"%{role}{register}", TYPES[register])


def _formals(role: str, registers: set[int]) -> tuple[Variable, ...]:
    formals = (_formal(role, register) for register in sorted(registers))
    return tuple(Variable(item.name, "reg", item.type, _SIZES[item.type], 4, line=0) for item in formals)


def _destinations(node: Node) -> Iterator[tree.Operand]:
    parts: Sequence[tree.Operand] = [_register(part) if part.number else Sink() for part in node.parts]
    if len(parts) == 2 and node.parts[1].type == "pred":
        yield Pair(*parts)
    elif parts:
        yield Vector(tuple(parts))
    elif node.type:
        yield _register(node)
