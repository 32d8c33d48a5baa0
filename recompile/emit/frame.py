"""One function being lowered: reads and writes the operands of its instructions."""

import math
import struct

from redwarp.ir.code import Routine, bits_type
from redwarp.ir.kinds import Malformed, plain_space
from redwarp.ptx.tree import (
    TYPE_BITS,
    Address,
    Float,
    Integer,
    Not,
    Operand,
    Register,
    Sink,
    Special,
    Symbol,
)
from redwarp.recompile.analysis.stack_addresses import Base, trace_stack_addresses
from redwarp.recompile.emit.builder import (
    CONSTANT,
    FLOAT_PACKING,
    LLVM_TYPES,
    PRIVATE,
    ROLLED_LOOP,
    Builder,
    Value,
    bits_of,
)
from redwarp.recompile.emit.lanes import lanes_of
from redwarp.recompile.emit.launch import Launch
from redwarp.recompile.emit.spaces import Spaces
from redwarp.recompile.emit.specials import Thread, read_special
from redwarp.recompile.emit.unit import Unit

# Every function is passed the trailer, and these words of its thread.
THREAD_STATE = {"missed": 0, "exited": 4, "stack": 8, "stack_end": 12}
RETURN_LABEL = "return"
MOST_WORDS_IN_REGISTERS = 32


class Frame:
    def __init__(self, unit: Unit, routine: Routine) -> None:
        self.unit = unit
        self.routine = routine
        self.ir = Builder(unit.declarations)
        self.values: dict[Operand, Value] = {}  # for a traced stack address, its offset
        self.lanes = lanes_of(unit.program)(self.ir)
        self.launch = Launch(self.ir, Value(self.ir, CONSTANT, "%trailer"), unit.program)
        self.thread = Value(self.ir, PRIVATE, "%thread")
        self.spaces = Spaces(unit, self.launch, routine.is_kernel)
        self.variables = {variable.name: variable for variable in routine.variables}
        if not routine.is_kernel:
            formals = (*routine.signature.parameters, *routine.signature.results)
            self.variables |= {formal.name: formal for formal in formals if formal.space == "param"}
        self.bases = trace_stack_addresses(routine, self.variables)
        self.labels = {block: self.ir.new_label() for block in routine.blocks}
        self.block = routine.entry  # the one that is being lowered
        self.arguments: dict[int, Value] = {}  # a function's that are in registers, by their number
        self.stack_on_entry: Value | None = None  # if the function has to give back what `alloca` took

    def go_to(self, branch: str) -> None:
        """Ends the current block. `branch` has a `{}` for each of its successors."""
        block, graph = self.block, self.routine.graph
        is_rolled = any(other.is_rolled and graph.is_back_edge(block, other) for other in block.successors)
        labels = (f"label %{self.labels[other]}" for other in block.successors)
        self.ir.do(branch.format(*labels) + f", !llvm.loop {ROLLED_LOOP}" * is_rolled)

    def thread_state(self, name: str) -> Value:
        return self.thread.offset(THREAD_STATE[name])

    def library_call(self, part: str, result: str, name: str, *arguments: Value) -> Value:
        """Calls a function of device/<part>.c. All take the trailer first."""
        self.unit.library.add(part)
        return self.ir.call(
            result, f"redwarp.{name}", self.launch.trailer, *arguments, attributes="convergent"
        )

    def read(self, operand: Operand, kind: str, *, cut: bool = False) -> Value:
        """The operand as a value of a PTX type. With `cut`, a register may be wider than that."""
        wanted, bits = LLVM_TYPES[kind], TYPE_BITS[kind]
        if isinstance(operand, Register):
            value = self.register_value(operand)
            if value.type == wanted:
                return value
            if TYPE_BITS[operand.type] != bits:
                check_width(operand, kind, cut)
                value = value.as_integer().resize(bits)
            return value.bitcast(wanted)
        match operand:
            case Integer(number) if wanted in FLOAT_PACKING:
                value = self.ir.from_bits(wanted, float_bits(number, wanted))
            case Integer(number):
                value = self.ir.from_bits(wanted, number != 0 if kind == "pred" else number)
            case Float():
                value = self.ir.from_bits(wanted, literal_bits(operand, kind))
            case Not(predicate) if kind == "pred":
                value = ~self.read(predicate, kind)
            case Special(name):
                value = read_special(name, Thread(self.unit, self.launch, self.lanes)).resize(bits)
                value.special = name
            case Symbol():
                space, address = self.spaces.locate(operand)
                if bits < (64 if space == "global" else 32):
                    raise Malformed(f"the address of {operand.name} does not fit .{kind}")
                value = address.resize(bits)
            case _:
                raise Malformed(f"an operand of type .{kind} is expected")
        return value.bitcast(wanted)

    def register_value(self, register: Register) -> Value:
        base = self.bases.get(register)
        if base is None:
            return self.values[register]
        address = self.stack_pointer(register, base).cast("ptrtoint", "i32").resize(64)
        return self.spaces.to_generic("local", address) if base.generic else address

    def stack_pointer(self, register: Register, base: Base) -> Value:
        return self.spaces.stack[base.variable].offset(self.values[register].as_integer().resize(32))

    def read_offset(self, operand: Operand) -> Value:
        """Like `read`, but gives a traced stack address as the offset from its variable."""
        if isinstance(operand, Symbol) and operand.name in self.variables:
            return self.ir.constant("i64", operand.offset)
        return self.values[operand].as_integer() if operand in self.bases else self.read(operand, "b64")

    def carried(self, source: Operand, into: Register) -> Value:
        """A source of a phi, or what a guarded instruction gives otherwise."""
        if into in self.bases:
            return self.read_offset(source).bitcast(LLVM_TYPES[into.type])
        kind = into.type if isinstance(source, Register) else bits_type(into)
        return self.read(source, kind).bitcast(LLVM_TYPES[into.type])

    def write(self, operand: Operand, value: Value, kind: str, *, extend: bool = False) -> None:
        if not isinstance(operand, Register):
            if type(operand) is Sink:
                return
            raise Malformed(f"a destination register of type .{kind} is expected")
        if TYPE_BITS[operand.type] != TYPE_BITS[kind]:
            check_width(operand, kind, extend)
            value = value.as_integer().resize(TYPE_BITS[operand.type], signed=kind[0] == "s")
        assert bits_of(value.type) == TYPE_BITS[operand.type], f"{value} is no .{kind}"
        self.values[operand] = value

    def pointer(self, operand: Operand, space: str, *, to_words: bool = False) -> Value:
        """With `to_words`, the address is known to be a multiple of 4."""
        if not isinstance(operand, Address) or operand.more:
            raise Malformed("an address in brackets is expected")
        base, space = operand.base, plain_space(space)
        if isinstance(base, Symbol):
            return self.spaces.variable_pointer(base, operand.offset)
        if base is None:
            return self.spaces.pointer(space, self.ir.constant("i64", operand.offset))
        traced = self.bases.get(base)
        if traced and (space == "generic" if traced.generic else space in ("local", "param")):
            if not to_words:
                return self.stack_pointer(base, traced).offset(operand.offset)
            # LLVM keeps an array in registers only if it sees the index of an element.
            index = (self.values[base].as_integer().resize(32) + operand.offset).apply("ashr", 2)
            # The clamp changes no valid index, and keeps LLVM from turning it back into bytes.
            if (words := -(-self.variables[traced.variable].size // 4)) <= MOST_WORDS_IN_REGISTERS:
                index = self.ir.intrinsic("umin", index, words - 1)
            return self.ir.emit(PRIVATE, f"getelementptr i32, {self.spaces.stack[traced.variable]}, {index}")
        span = self.unit.window.ranges.of(base) if self.unit.window and space == "shared" else None
        return self.spaces.pointer(space, self.register_value(base).as_integer(), operand.offset, span)


def check_width(register: Register, kind: str, may_be_wider: bool) -> None:
    if not may_be_wider or TYPE_BITS[register.type] < TYPE_BITS[kind]:
        raise Malformed(f"the .{register.type} register {register.name} does not fit .{kind}")


def float_bits(number: float, kind: str) -> int:
    code = "<" + FLOAT_PACKING[kind]
    try:
        return int.from_bytes(struct.pack(code, number), "little")
    except OverflowError:
        return float_bits(math.copysign(math.inf, number), kind)


def literal_bits(literal: Float, kind: str) -> int:
    if TYPE_BITS[kind] == literal.width:
        return literal.bits
    wanted = {"b32": "float", "b64": "double"}.get(kind, LLVM_TYPES[kind])
    if wanted not in FLOAT_PACKING:
        raise Malformed(f"a floating-point constant does not fit .{kind}")
    (number,) = struct.unpack(
        "<f" if literal.width == 32 else "<d", literal.bits.to_bytes(literal.width // 8, "little")
    )
    return float_bits(number, wanted)
