"""Builds the text of one LLVM function.

No instruction carries `nsw`, `nuw`, `exact` or `inbounds`: PTX has no poison.
"""

import functools
import struct
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar, cast

from redwarp.ptx.tree import TYPE_BITS

FLAT, GLOBAL, LDS, CONSTANT, PRIVATE = "ptr", *(f"ptr addrspace({space})" for space in (1, 3, 4, 5))
FLOAT_PACKING = {"half": "e", "float": "f", "double": "d"}
SCALAR_BITS = {"half": 16, "bfloat": 16, "float": 32, "double": 64, LDS: 32, PRIVATE: 32}
SCALAR_BITS |= dict.fromkeys((FLAT, GLOBAL, CONSTANT), 64)
FLOAT_TYPES = {"f16": "half", "f32": "float", "f64": "double", "f16x2": "<2 x half>", "f32x2": "<2 x float>"}
# PTX's other types are integers to LLVM: bf16, tf32 and fp8 among them.
LLVM_TYPES = {name: f"i{bits}" for name, bits in TYPE_BITS.items()} | FLOAT_TYPES
LLVM_TYPES |= {"u16x2": "<2 x i16>", "s16x2": "<2 x i16>"}
EMPTY_NODE = "!{}"
ROLLED_LOOP = "!0"
PURE_INTRINSICS = ("llvm.amdgcn.mbcnt.", "llvm.canonicalize.")
Built = TypeVar("Built")


def vector_of(count: int, element: str) -> str:
    return f"<{count} x {element}>" if count > 1 else element


@functools.cache
def split_vector(kind: str) -> tuple[int, str]:
    if kind[0] != "<":
        return 1, kind
    count, _, element = kind[1:-1].partition(" x ")
    return int(count), element


@functools.cache
def bits_of(kind: str) -> int:
    if kind[0] == "i":
        return int(kind[1:])
    count, element = split_vector(kind)
    return count * (SCALAR_BITS.get(element) or int(element[1:]))


@functools.cache
def suffix_of(kind: str) -> str:
    """How a type is spelt in the name of an overloaded intrinsic."""
    count, element = split_vector(kind)
    scalar = f"f{SCALAR_BITS[element]}" if element in FLOAT_PACKING else element
    return f"v{count}{scalar}" if count > 1 else scalar


@functools.lru_cache(maxsize=1 << 12)
def spell_bits(kind: str, bits: int) -> tuple[str, int]:
    """A constant's text, and its bits cut to the type."""
    width = bits_of(kind)
    bits &= (1 << width) - 1
    return str(bits) if kind[0] == "i" else f"bitcast (i{width} {bits} to {kind})", bits


def listed(values: Sequence["Value"]) -> str:
    return ", ".join([f"{value.type} {value.text}" for value in values])


def global_name(name: str) -> str:
    """Quotes a name from the user's program, so that it can only ever be a name."""
    escaped = (chr(byte) if chr(byte).isalnum() and byte < 128 else f"\\{byte:02X}" for byte in name.encode())
    return '@"' + "".join(escaped).replace("\\5F", "_").replace("\\2E", ".") + '"'


class Value:
    """An SSA value. Its operators are those of unsigned integers, and take Python integers too."""

    # Most values keep these, and are quicker to make without setting them.
    cast_from: "Value | None" = None
    is_flushed = False  # known not to be a denormal
    is_saturated = False  # known to lie in [0, 1]
    special: str | None = None  # the special register that it is
    unflushed: "Value | None" = None  # the same, to an instruction that flushes its inputs anyway

    def __init__(self, ir: "Builder", kind: str, text: str, constant: int | None = None) -> None:
        self.ir = ir
        self.type = kind
        self.text = text
        self.constant = constant  # the bits, where they are known

    def __str__(self) -> str:
        return f"{self.type} {self.text}"

    @property
    def bits(self) -> int:
        return bits_of(self.type)

    def like(self, other: "Number") -> "Value":
        return other if isinstance(other, Value) else self.ir.constant(self.type, other)

    def apply(self, operation: str, other: "Number") -> "Value":
        text = (other if isinstance(other, Value) else self.ir.constant(self.type, other)).text
        return self.ir.compute(self.type, f"{operation} {self.type} {self.text}, {text}")

    def __add__(self, other: "Number") -> "Value":
        return self.apply("add", other)

    def __sub__(self, other: "Number") -> "Value":
        return self.apply("sub", other)

    def __rsub__(self, other: int) -> "Value":
        return self.like(other).apply("sub", self)

    def __mul__(self, other: "Number") -> "Value":
        return self.apply("mul", other)

    def __and__(self, other: "Number") -> "Value":
        return self.apply("and", other)

    def __or__(self, other: "Number") -> "Value":
        return self.apply("or", other)

    def __xor__(self, other: "Number") -> "Value":
        return self.apply("xor", other)

    def __lshift__(self, other: "Number") -> "Value":
        return self.apply("shl", other)

    def __rlshift__(self, other: int) -> "Value":
        return self.like(other).apply("shl", self)

    def __rshift__(self, other: "Number") -> "Value":
        return self.apply("lshr", other)

    def __invert__(self) -> "Value":
        return self.apply("xor", -1)

    def shift_right(self, count: "Number", signed: bool) -> "Value":
        return self.apply("ashr" if signed else "lshr", count)

    def compare(self, test: str, other: "Number") -> "Value":
        """`test` is one of LLVM's: `eq`, `ult`, `sge`, `olt`, `uno`..."""
        operation = "fcmp" if self.type in FLOAT_PACKING else "icmp"
        return self.ir.compute("i1", f"{operation} {test} {self}, {self.like(other).text}")

    def select(self, chosen: "Number", otherwise: "Number") -> "Value":
        model = chosen if isinstance(chosen, Value) else otherwise
        assert isinstance(model, Value)
        return self.ir.compute(
            model.type, f"select {listed((self, model.like(chosen), model.like(otherwise)))}"
        )

    def cast(self, operation: str, kind: str) -> "Value":
        return self.ir.compute(kind, f"{operation} {self.type} {self.text} to {kind}")

    def bitcast(self, kind: str) -> "Value":
        if kind == self.type:
            return self
        source = self.cast_from or self
        if kind == source.type:
            return source
        if self.constant is not None:
            return self.ir.from_bits(kind, self.constant)
        result = source.cast("bitcast", kind)
        result.cast_from = source
        return result

    def as_integer(self) -> "Value":
        return self if self.type[0] == "i" else self.bitcast(f"i{self.bits}")

    def resize(self, bits: int, signed: bool = False) -> "Value":
        """Cuts or extends an integer."""
        width = self.bits
        if bits == width:
            return self
        if self.constant is not None:
            negative = signed and self.constant >> (width - 1)
            return self.ir.from_bits(f"i{bits}", self.constant - (1 << width if negative else 0))
        return self.cast("trunc" if bits < width else "sext" if signed else "zext", f"i{bits}")

    def field(self, position: int, bits: int) -> "Value":
        whole = self.as_integer()
        return (whole >> position if position else whole).resize(bits)

    def split(self, bits: int) -> list["Value"]:
        """Integers of this width, the lowest first."""
        width = self.bits
        return (
            [self.as_integer()]
            if width == bits
            else self.bitcast(vector_of(width // bits, f"i{bits}")).elements()
        )

    def as_pointer(self, kind: str) -> "Value":
        """An offset from null, in which LLVM sees the address arithmetic that `inttoptr` would hide."""
        return self.cast("inttoptr", kind) if kind == FLAT else Value(self.ir, kind, "null").offset(self)

    def elements(self) -> list["Value"]:
        count, element = split_vector(self.type)
        if count == 1:
            return [self]
        extraction = f"extractelement {self.type} {self.text}, i32 "
        return [self.ir.compute(element, f"{extraction}{index}") for index in range(count)]

    def offset(self, distance: "Value | int") -> "Value":
        """This pointer, some bytes further on."""
        if isinstance(distance, int):
            if distance == 0:
                return self
            distance = self.ir.constant(f"i{self.bits}", distance)
        return self.ir.compute(self.type, f"getelementptr i8, {self}, {distance}")

    def load(self, kind: str, align: int = 0, *, invariant: bool = False) -> "Value":
        note = f", !invariant.load {EMPTY_NODE}" if invariant else ""
        return self.ir.emit(kind, f"load {kind}, {self}, align {align or max(bits_of(kind) // 8, 1)}{note}")

    def store(self, value: "Value", align: int = 0) -> None:
        self.ir.do(f"store {value}, {self}, align {align or max(value.bits // 8, 1)}")


Number = Value | int | float


class Cell:
    """A variable for values that cross the blocks of one rule. LLVM turns it into SSA."""

    def __init__(self, initial: Value) -> None:
        self.type = initial.type
        self.pointer = initial.ir.allocate(self.type)
        self.set(initial)

    def get(self) -> Value:
        return self.pointer.load(self.type)

    def set(self, value: Value) -> None:
        self.pointer.store(value)


class Builder:
    def __init__(self, declarations: dict[str, str]) -> None:
        self.declarations = declarations
        self.allocations = ["entry:"]
        self.lines: list[str] = []
        self.pieces = [self.allocations, self.lines]
        self.count = 0
        self.computed: dict[str, str] = {}  # the names of results in the current block, by instruction
        self.remembered: dict[Hashable, object] = {}  # likewise, what took several instructions
        self.label = "entry"  # of the current block

    def text(self) -> str:
        return "\n".join(
            [line if line[-1] == ":" else "  " + line for piece in self.pieces for line in piece]
        )

    def reserve_value(self, kind: str) -> Value:
        self.count += 1
        return Value(self, kind, f"%v{self.count}")

    def emit(self, kind: str, instruction: str) -> Value:
        self.count += 1
        name = f"%v{self.count}"
        self.lines.append(f"{name} = {instruction}")
        return Value(self, kind, name)

    def compute(self, kind: str, instruction: str) -> Value:
        """Like `emit`, for a result that depends on its operands alone. A block gets each only once."""
        name = self.computed.get(instruction)
        if name is None:
            self.count += 1
            name = self.computed[instruction] = f"%v{self.count}"
            self.lines.append(f"{name} = {instruction}")
        return Value(self, kind, name)

    def remember(self, key: Hashable, build: Callable[[], Built]) -> Built:
        """Like `compute`, for whatever `build` makes without leaving the block."""
        if key not in self.remembered:
            self.remembered[key] = build()
        return cast(Built, self.remembered[key])

    def do(self, instruction: str) -> None:
        self.lines.append(instruction)

    def reserve(self) -> list[str]:
        """Leaves a gap here, to be filled later."""
        gap: list[str] = []
        self.lines = []
        self.pieces += [gap, self.lines]
        return gap

    def allocate(self, kind: str, align: int = 0) -> Value:
        """Stack space in the entry block, so that loops do not grow the stack."""
        self.count += 1
        alignment = align or max(bits_of(kind) // 8, 1)
        self.allocations.append(f"%v{self.count} = alloca {kind}, align {alignment}, addrspace(5)")
        return Value(self, PRIVATE, f"%v{self.count}")

    def from_bits(self, kind: str, bits: int) -> Value:
        return Value(self, kind, *spell_bits(kind, bits))

    def constant(self, kind: str, number: int | float) -> Value:
        """`number` in a scalar type, or in every element of a vector."""
        if kind[0] == "i":
            assert isinstance(number, int)
            return self.from_bits(kind, number)
        count, element = split_vector(kind)
        if element in FLOAT_PACKING:
            number = int.from_bytes(struct.pack("<" + FLOAT_PACKING[element], number), "little")
        assert isinstance(number, int)
        width = bits_of(element)
        return self.from_bits(kind, sum((number % (1 << width)) << width * index for index in range(count)))

    def vector(self, items: Sequence[Value]) -> Value:
        if len(items) == 1:
            return items[0]
        kind = vector_of(len(items), element := items[0].type)
        result = Value(self, kind, "poison")
        for index, item in enumerate(items):
            result = self.compute(
                kind, f"insertelement {kind} {result.text}, {element} {item.text}, i32 {index}"
            )
        return result

    def pack(self, items: Sequence[Value]) -> Value:
        """One integer, with the first item lowest."""
        if len(items) == 1:
            return items[0].as_integer()
        return self.vector([item.as_integer() for item in items]).as_integer()

    def call(self, result: str, name: str, *arguments: Value, attributes: str = "") -> Value:
        """Calls a function that this module does not define."""
        if name not in self.declarations:
            parameters = ", ".join(argument.type for argument in arguments)
            self.declarations[name] = f"declare {result} @{name}({parameters}) {attributes}".rstrip()
        if name.startswith(PURE_INTRINSICS):
            return self.compute(result, f"call {result} @{name}({listed(arguments)})")
        return self.invoke(result, f"@{name}", arguments)

    def invoke(self, result: str, callee: str, arguments: Sequence[Value], attributes: str = "") -> Value:
        instruction = f"call {result} {callee}({listed(arguments)}) {attributes}".rstrip()
        if result != "void":
            return self.emit(result, instruction)
        self.do(instruction)
        return Value(self, "void", "")

    def intrinsic(self, name: str, first: Value, *others: Number) -> Value:
        """An intrinsic that is overloaded on, and returns, the type of its first argument."""
        return self.call(first.type, f"llvm.{name}.{suffix_of(first.type)}", first, *map(first.like, others))

    def assembly(
        self, result: str, code: str, constraints: str, *arguments: Value, pinned: bool = False
    ) -> Value:
        """Inline assembly. `pinned` code is never moved, copied or dropped."""
        callee = f'asm {"sideeffect " if pinned else ""}"{code}", "{constraints}"'
        return self.invoke(
            result, callee, arguments, "convergent nounwind" if pinned else "memory(none) nounwind"
        )

    def new_label(self) -> str:
        self.count += 1
        return f"b{self.count}"

    def start(self, label: str) -> None:
        self.lines.append(f"{label}:")
        self.label, self.computed, self.remembered = label, {}, {}

    def jump(self, label: str) -> None:
        self.lines.append(f"br label %{label}")

    def branch(self, condition: Value, label: str) -> None:
        """Goes to `label` if the condition holds, and else on in a new block."""
        onward = self.new_label()
        self.lines.append(f"br {condition}, label %{label}, label %{onward}")
        self.start(onward)

    @contextmanager
    def when(self, condition: Value) -> Iterator[None]:
        inside, after = self.new_label(), self.new_label()
        self.lines.append(f"br {condition}, label %{inside}, label %{after}")
        self.start(inside)
        yield
        self.jump(after)
        self.start(after)

    def loop_start(self) -> str:
        """Starts a loop; `branch(condition, label)` with the label returned goes round again."""
        label = self.new_label()
        self.jump(label)
        self.start(label)
        return label
