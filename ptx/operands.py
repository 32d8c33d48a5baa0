"""The operands of one instruction.

Nearly all operands are a name, a number, `[name+number]` or a list of names, and `OperandParser.parse` reads
those with a split and a look-up. `_Grammar` reads the whole language token by token, and reports errors.
"""

import re
from typing import NamedTuple

from redwarp.ptx.constants import constant, integer, signed
from redwarp.ptx.scopes import Scopes
from redwarp.ptx.source import Source, quoted
from redwarp.ptx.tokens import NAME, Tokens
from redwarp.ptx.tree import (
    TYPE_BITS,
    Address,
    Arguments,
    Float,
    Integer,
    Not,
    Operand,
    Pair,
    Register,
    Selected,
    Sink,
    Symbol,
    Vector,
)

_DECIMAL = r"-?(?:0|[1-9][0-9]{0,17})"
_COMMON_OPERAND = re.compile(
    rf"""(?P<name>{NAME})
       | \[(?P<base>{NAME})(?:\+(?P<offset>{_DECIMAL}))?\]
       | (?P<decimal>{_DECIMAL})
       | 0f(?P<single>[0-9A-Fa-f]{{8}})""",
    re.VERBOSE | re.ASCII,
)
_NOT_SCALARS = frozenset((Vector, Address))
_BLANKS = " \t\r\n"
_COMPONENTS = {f".{letter}": index for letters in ("xyzw", "rgba") for index, letter in enumerate(letters)}
_VIDEO_SELECTOR = re.compile(r"\.(?:b[0-7]{1,4}|h[0-3]{1,2})")
_ADDRESS_TAKERS = ("mov", "cvta", "isspacep", "mapa", "getctarank")
_SPACE_MODIFIERS = ("global", "const", "shared", "local", "param")


class Step(NamedTuple):
    """An instruction that works out an operand such as `table[index]`, to be run just before its user."""

    spelling: str
    operands: tuple[Operand, ...]


class OperandParser:
    def __init__(self, source: Source, scopes: Scopes) -> None:
        self.steps: list[Step] = []
        self._source = source
        self._scopes = scopes

    def parse(self, text: str, start: int, opcode: str, modifiers: tuple[str, ...]) -> tuple[Operand, ...]:
        """`text` lies at `start` in the source and ends just before the semicolon."""
        operands = self._common_operands(text) if text else []
        if operands is None:
            tokens = Tokens(self._source, start, start + len(text) + 1)
            operands = _Grammar(tokens, self._scopes, self.steps, opcode, modifiers).operands()
        return tuple(operands)

    def guard(self, text: str, start: int) -> Register | Not:
        operand = self._scopes.known.get(text)
        if operand is None:
            operand = _Grammar(
                Tokens(self._source, start, start + len(text)), self._scopes, [], "", ()
            ).term()
        if isinstance(operand, Not) or (isinstance(operand, Register) and operand.type == "pred"):
            return operand
        raise self._source.error(start, f"the guard {quoted(text)} is not a predicate")

    def _common_operands(self, text: str) -> list[Operand] | None:
        known = self._scopes.known
        operands: list[Operand] = []
        vector_start = None
        for piece in text.split(","):
            piece = piece.strip(_BLANKS)
            operand = known.get(piece) or (self._scopes.learn(piece) if piece[:1] == "%" else None)
            if operand is not None:
                operands.append(operand)
                continue
            if vector_start is None and piece.startswith("{"):
                vector_start = len(operands)
                piece = piece[1:].lstrip(_BLANKS)
            closes = vector_start is not None and piece.endswith("}")
            piece = piece[:-1].rstrip(_BLANKS) if closes else piece
            operand = known.get(piece) or self._common_operand(piece)
            if operand is None:
                return None
            operands.append(operand)
            if closes:
                items = tuple(operands[vector_start:])
                if not _NOT_SCALARS.isdisjoint(map(type, items)):
                    return None
                operands[vector_start:] = [Vector(items)]
                vector_start = None
        return operands if vector_start is None else None

    def _common_operand(self, text: str) -> Operand | None:
        match = _COMMON_OPERAND.fullmatch(text)
        if not match:
            return None
        name, base_name, offset, decimal, single = match.groups()
        scopes = self._scopes
        if base_name:
            base = scopes.known.get(base_name) or scopes.find(base_name)
            return Address(base, int(offset or 0)) if isinstance(base, (Register, Symbol)) else None
        if name:
            return scopes.learn(name)
        number = scopes.known[text] = Integer(int(decimal)) if decimal else Float(int(single, 16), 32)
        return number


class _Grammar:
    def __init__(
        self, tokens: Tokens, scopes: Scopes, steps: list[Step], opcode: str, modifiers: tuple[str, ...]
    ) -> None:
        self.tokens = tokens
        self.scopes = scopes
        self.steps = steps
        self.opcode = opcode
        self.modifiers = modifiers

    def operands(self) -> list[Operand]:
        operands = [] if self.tokens.token == ";" else self.tokens.separated(self._operand)
        if self.tokens.token != ";":
            raise self.tokens.expected("',' or ';'")
        return operands

    def term(self) -> Operand:
        """An operand that is not a list."""
        tokens = self.tokens
        if tokens.accept("_"):
            return Sink()
        if tokens.token in ("!", "-") and _at_name(tokens.peek()):
            return self._negated(tokens.take(), self._selection())
        if not _at_name(tokens):
            if tokens.kind == "number" or tokens.token in ("WARP_SZ", "(", "+", "-", "!", "~"):
                return constant(tokens)
            raise tokens.expected("an operand")
        operand = self._selection()
        if isinstance(operand, Symbol) and tokens.token == "[":
            return self._element(operand)
        if isinstance(operand, Symbol):
            return Symbol(operand.name, self._offset())
        if isinstance(operand, Register) and tokens.token == "+":
            return self._sum(operand, self._offset())
        return operand

    def _operand(self) -> Operand:
        tokens = self.tokens
        if tokens.token == "[":
            return self._address()
        if tokens.token == "(" and self.opcode == "call":
            return self._arguments()
        first = self._term_or_vector()
        return Pair(first, self.term()) if tokens.accept("|") else first

    def _term_or_vector(self) -> Operand:
        if self.tokens.token != "{":
            return self.term()
        items = self.tokens.enclosed("{", self.term, "}")
        if not items or any(isinstance(item, Vector | Address) for item in items):
            raise self.tokens.error("a vector must list one scalar or more")
        return Vector(tuple(items))

    def _arguments(self) -> Arguments:
        """A vector register is passed element by element, as signatures list it."""
        items: list[Operand] = []
        for item in self.tokens.enclosed("(", self._term_or_vector, ")"):
            items += item.items if isinstance(item, Vector) else [item]
        return Arguments(tuple(items))

    def _address(self) -> Address:
        tokens = self.tokens
        tokens.expect("[")
        if _at_name(tokens):
            base = self._selection()
            if not isinstance(base, Register | Symbol):
                raise tokens.error("an address must start with a register, a variable or a number")
            address = Address(base, self._offset())
        else:
            address = Address(None, signed(integer(tokens)))
        if tokens.accept(","):
            address = Address(address.base, address.offset, tuple(tokens.separated(self._term_or_vector)))
        tokens.expect("]")
        tokens.accept(".unified")  # promises that the address is the same on every device
        return address

    def _offset(self) -> int:
        return signed(integer(self.tokens)) if self.tokens.token in ("+", "-") else 0

    def _selection(self) -> Operand:
        """A name, with its vector component or video selector."""
        tokens = self.tokens
        operand = self.scopes.find(tokens.token)
        if operand is None:
            raise tokens.error(f"{quoted(tokens.token)} is not declared")
        name = tokens.take()
        if isinstance(operand, Vector) and _COMPONENTS.get(tokens.token, 4) < len(operand.items):
            operand = operand.items[_COMPONENTS[tokens.take()]]
        if isinstance(operand, Register) and _VIDEO_SELECTOR.fullmatch(tokens.token):
            operand = Selected(operand, tokens.take()[1:])
        if tokens.kind == "keyword":
            raise tokens.error(f"{quoted(name)} has no part {quoted(tokens.token)}")
        return operand

    def _negated(self, sign: str, operand: Operand) -> Operand:
        match sign, operand:
            case "!", Register(type="pred") as predicate:
                return Not(predicate)
            case "-", Register() as register:
                return Selected(register, "", negated=True)
            case "-", Selected(register, selector):
                return Selected(register, selector, negated=True)
        raise self.tokens.error(f"'{sign}' needs a {'predicate' if sign == '!' else 'register'} after it")

    def _element(self, array: Symbol) -> Operand:
        """`array[index]`: its address for instructions that take one, and else the memory there."""
        tokens = self.tokens
        declared = self.scopes.variable(array)
        if declared is None:
            raise tokens.error(f"{quoted(array.name)} is not an array")
        tokens.expect("[")
        index = self._selection() if _at_name(tokens) else None
        offset = signed(declared.stride * (integer(tokens) if index is None else self._offset()))
        tokens.expect("]")
        wants_address = self.opcode in _ADDRESS_TAKERS
        if index is None:
            return Symbol(array.name, offset) if wants_address else Address(array, offset)
        pointer = self._step("mov.u64", 64, Symbol(array.name, offset))
        wide_index = self._step(f"cvt.s64.s{self._integer_bits(index)}", 64, index)
        pointer = self._step("mad.lo.s64", 64, wide_index, Integer(declared.stride), pointer)
        if wants_address:
            return pointer
        if not any(modifier.startswith(_SPACE_MODIFIERS) for modifier in self.modifiers):
            pointer = self._step(f"cvta.{declared.variable.space}.u64", 64, pointer)
        return Address(pointer)

    def _sum(self, register: Register, offset: int) -> Register:
        """`register+1`."""
        bits = self._integer_bits(register)
        return self._step(f"add.s{bits}", bits, register, Integer(offset))

    def _integer_bits(self, operand: Operand) -> int:
        if not isinstance(operand, Register) or not re.fullmatch("[bus](16|32|64)", operand.type):
            raise self.tokens.error("only an integer register can be an index or take an offset")
        return TYPE_BITS[operand.type]

    def _step(self, spelling: str, bits: int, *sources: Operand) -> Register:
        result = self.scopes.temporary(f"b{bits}")
        self.steps.append(Step(spelling, (result, *sources)))
        return result


def _at_name(tokens: Tokens) -> bool:
    return tokens.kind == "name" and tokens.token != "WARP_SZ"
