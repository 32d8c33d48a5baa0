"""The values of lifted code. Most are never needed, so each keeps a recipe in place of its instruction."""

from collections.abc import Callable
from typing import NamedTuple

from redwarp.ir import code
from redwarp.ptx.tree import Operand
from redwarp.sass.decode.encoding import signed

WORD = 0xFFFFFFFF
WIDE = (1 << 64) - 1
SIGN = 1 << 31
# Spellings that are not PTX's. emit.py knows how to write each.
PHI, PARAMETER, PART, MERGE, HIGH, UNKNOWN = "phi", "parameter", "part", "merge", "high", "unknown"
STACK, STACK_BOTTOM, OVERFLOW, BAD_CALL = "stack", "bottom", "overflow", "bad_call"
_TESTS: dict[str, Callable[[int, int], bool]] = {
    "lt": int.__lt__,
    "le": int.__le__,
    "eq": int.__eq__,
    "ne": int.__ne__,
    "ge": int.__ge__,
    "gt": int.__gt__,
}


class Node(code.Value):
    """It gets its instruction if it is pinned, or if something that has one reads it."""

    __slots__ = ("guard", "initial", "is_needed", "origin", "parts", "place", "sources", "spelling")

    def __init__(self, spelling: str, kind: str, sources: tuple["Source", ...] = (), place: int = 0) -> None:
        self.name = self.spelling = spelling
        self.type = kind  # of the result: "b16", "b32", "b64", "pred", or "" for none or several
        self.sources = sources
        self.place = place  # the address of the machine instruction
        self.guard: Value = True
        self.initial: Value | None = None  # what the result holds beforehand, where that can be seen
        self.parts: tuple[Node, ...] = ()
        self.origin: object = None  # what a rule knows about the value, beyond its spelling
        self.is_needed = False


Value = Node | int  # a predicate's constants are False and True


class At(NamedTuple):
    """An address operand."""

    base: Value | Operand
    offset: int = 0
    more: tuple["Source", ...] = ()


Source = Node | int | Operand | At | tuple["Source", ...]


def match(value: Source, *spellings: str) -> tuple[Value, ...]:
    """The sources of a value that has one of these spellings, or nothing."""
    if isinstance(value, Node) and value.spelling in spellings:
        return tuple(source for source in value.sources if isinstance(source, Node | int))
    return ()


def polarity(predicate: Value) -> tuple[Value, bool]:
    inner = match(predicate, "not.pred")
    return (inner[0], False) if inner else (predicate, True)


def assuming(predicate: Value, value: Value) -> Value:
    """The simplest form of a value, given that a predicate holds."""
    condition, holds = polarity(predicate)
    while (choice := match(value, "selp.b32", MERGE)) and polarity(choice[2])[0] is condition:
        value = choice[0] if polarity(choice[2])[1] == holds else choice[1]
    if isinstance(value, Node) and isinstance(value.origin, Chosen) and value.origin.condition is condition:
        return assuming(predicate, value.origin.if_true if holds else value.origin.if_false)
    return value


class Chosen(NamedTuple):
    """The origin of a predicate that is one of two others, for which PTX has no single instruction."""

    condition: Value
    if_true: Value
    if_false: Value


class Builder:
    """Appends to one block. Constants are folded, and the idioms of SASS become the plainest PTX."""

    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self.place = 0
        self._known: dict[tuple[str, tuple[Source, ...]], Node] = {}

    def append(self, spelling: str, kind: str, *sources: Source) -> Node:
        self.nodes.append(Node(spelling, kind, sources, self.place))
        return self.nodes[-1]

    def pure(self, spelling: str, *sources: Source, kind: str = "b32") -> Node:
        key = spelling, sources
        if key not in self._known:
            self._known[key] = self.append(spelling, kind, *sources)
        return self._known[key]

    def wide(self, spelling: str, *sources: Source) -> Node:
        return self.pure(spelling, *sources, kind="b64")

    def unknown(self, reason: str, kind: str = "b32") -> Node:
        """A value that refuses the kernel, but only if it is needed."""
        node = self.append(UNKNOWN, kind)
        node.origin = reason
        return node

    def stack(self, offset: int) -> Node:
        """A local address, counted from the top of the stack."""
        return self.pure(STACK, signed(offset & WORD, 32))

    def low(self, value: Value) -> Value:
        if isinstance(value, int):
            return value & WORD
        if isinstance(value.origin, Node):
            return value.origin
        if halves := match(value, "cvt.u64.u32", "cvt.s64.s32"):
            return halves[0]
        if value.spelling == "mov.b64" and isinstance(value.sources[0], tuple):
            assert isinstance(value.sources[0][0], Node | int)
            return value.sources[0][0]
        return self.pure("cvt.u32.u64", value)

    def high(self, value: Value) -> Value:
        return value >> 32 if isinstance(value, int) else self.pure(HIGH, value)

    def halves(self, value: Value) -> list[Value]:
        return [self.low(value), self.high(value)]

    def add(self, a: Value, b: Value) -> Value:
        a, b = (b, a) if isinstance(a, int) else (a, b)
        if isinstance(b, int):
            if isinstance(a, int) or b == 0:
                return a + b & WORD if isinstance(a, int) else a
            if (offset := match(a, STACK)) and isinstance(offset[0], int):
                return self.stack(offset[0] + b)
            if (inner := match(a, "add.s32")) and isinstance(inner[1], int):
                return self.add(inner[0], inner[1] + b & WORD)
        return self.pure("add.s32", a, b)

    def subtract(self, a: Value, b: Value) -> Value:
        return self.add(a, -b & WORD) if isinstance(b, int) else self.pure("sub.s32", a, b)

    def multiply(self, a: Value, b: Value) -> Value:
        a, b = (b, a) if isinstance(a, int) else (a, b)
        if isinstance(b, int) and (isinstance(a, int) or b == 0):
            return a * b & WORD if isinstance(a, int) else 0
        if isinstance(b, int) and b.bit_count() == 1:
            return self.shift_left(a, b.bit_length() - 1)
        return self.pure("mul.lo.s32", a, b)

    def shift_left(self, a: Value, count: Value) -> Value:
        if isinstance(a, int) and isinstance(count, int):
            return a << min(count, 32) & WORD
        return a if count == 0 else self.pure("shl.b32", a, count)

    def shift_right(self, a: Value, count: Value, is_signed: bool = False) -> Value:
        if isinstance(a, int) and isinstance(count, int):
            return (signed(a, 32) if is_signed else a) >> min(count, 32) & WORD
        return a if count == 0 else self.pure("shr.s32" if is_signed else "shr.u32", a, count)

    def invert(self, a: Value) -> Value:
        return a ^ WORD if isinstance(a, int) else (match(a, "not.b32") or [self.pure("not.b32", a)])[0]

    def bitwise(self, operation: str, a: Value, b: Value) -> Value:
        a, b = (b, a) if isinstance(a, int) else (a, b)
        if isinstance(a, int) and isinstance(b, int):
            return {"and": a & b, "or": a | b, "xor": a ^ b}[operation]
        if b in (0, WORD) and operation != "xor":
            return a if (b == 0) == (operation == "or") else b
        return a if b == 0 else self.pure(f"{operation}.b32", a, b)

    def negate(self, predicate: Value) -> Value:
        if isinstance(predicate, int):
            return not predicate
        return (match(predicate, "not.pred") or [self.pure("not.pred", predicate, kind="pred")])[0]

    def logic(self, operation: str, p: Value, q: Value) -> Value:
        p, q = (q, p) if isinstance(p, int) else (p, q)
        if isinstance(q, Node):
            return self.pure(f"{operation}.pred", p, q, kind="pred")
        if operation == "xor":
            return self.negate(p) if q else p
        return p if bool(q) == (operation == "and") else q

    def compare(self, test: str, kind: str, a: Value, b: Value) -> Value:
        if isinstance(a, int) and isinstance(b, int) and kind[0] in "su":
            width = int(kind[1:])
            return _TESTS[test](*(signed(value, width) if kind[0] == "s" else value for value in (a, b)))
        return self.pure(f"setp.{test}.{kind}", a, b, kind="pred")

    def select(self, predicate: Value, a: Value, b: Value, *, kind: str = "b32") -> Value:
        if isinstance(predicate, int) or a == b:
            return a if predicate else b
        condition, holds = polarity(predicate)
        a, b = (a, b) if holds else (b, a)
        if kind != "pred":
            return self.pure(f"selp.{kind}", a, b, condition, kind=kind)
        sides = self.logic("and", condition, a), self.logic("and", self.negate(condition), b)
        # A new node, since the logic may fold to one that means something else as well.
        chosen = self.append("mov.pred", kind, self.logic("or", *sides))
        chosen.origin = Chosen(condition, a, b)
        return chosen
