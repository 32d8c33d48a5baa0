"""Resolves the names in a function's nested blocks to names that are unique in the function."""

from collections.abc import Container, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from redwarp.errors import InvalidPtx
from redwarp.ptx.declarations import Declared
from redwarp.ptx.source import Source, quoted
from redwarp.ptx.specials import SPECIAL_REGISTERS
from redwarp.ptx.tree import Label, Operand, Register, Symbol, Variable, Vector

_LONGEST_REGISTER_NUMBER = 16


class Namer:
    """Hands out unique names: the wanted one when it is free, else `wanted$2`, `wanted$3`..."""

    def __init__(self, reserved: Container[str] = ()) -> None:
        self._reserved = reserved
        self._last_suffix: dict[str, int] = {}

    def claim(self, wanted: str) -> str:
        name = wanted
        while name in self._last_suffix or name in self._reserved or name in SPECIAL_REGISTERS:
            suffix = self._last_suffix[wanted] = self._last_suffix.get(wanted, 1) + 1
            name = f"{wanted}${suffix}"
        self._last_suffix[name] = 1
        return name


class Surroundings(NamedTuple):
    """The module, as one function sees it."""

    linked_names: Mapping[str, str]  # by the name in the function's own file
    hoisted_names: Mapping[tuple[int, str], str]  # by the position and name of a declaration
    symbols: Container[str]  # every linked name
    variables: Mapping[str, Declared]  # by linked name


@dataclass(slots=True)
class _Block:
    names: dict[str, Operand]
    ranges: dict[str, Declared]  # `%r<100>` under `%r`


class Scopes:
    """The open blocks of one function.

    `known` remembers what a piece of text, a name or a number, means at this point of the body.
    """

    def __init__(self, source: Source, surroundings: Surroundings) -> None:
        self.known: dict[str, Operand] = {}
        self._source = source
        self._surroundings = surroundings
        self._blocks: list[_Block] = []
        self._namer = Namer(surroundings.symbols)
        self._variables: dict[str, Declared] = {}

    def enter(self) -> None:
        self._blocks.append(_Block({}, {}))

    def leave(self) -> None:
        block = self._blocks.pop()
        if block.ranges:
            self.known.clear()
        for name in block.names:
            self.known.pop(name, None)

    def declare_label(self, name: str, position: int) -> None:
        self._bind(name, Label(self._namer.claim(name)), position)

    def declare_register(self, declared: Declared, position: int) -> None:
        name = declared.variable.name
        if declared.count is None:
            self._bind(name, self._new_register(name, declared), position)
            return
        ranges = self._blocks[-1].ranges
        if name in ranges:
            raise self._declared_twice(name, position)
        ranges[name] = declared
        self.known.clear()

    def declare_variable(self, declared: Declared) -> list[Variable]:
        """Returns it under its unique name. A parameter that is a vector register comes as its elements."""
        variable = declared.variable
        operand: Operand
        if variable.space == "reg":
            operand = self._new_register(variable.name, declared)
            names = [register.name for register in _elements(operand)]
        else:
            operand = Symbol(self._namer.claim(variable.name))
            names = [operand.name]
            self._variables[operand.name] = declared
        if variable.name != "_":
            self._bind(variable.name, operand, declared.position)
        return [replace(scalar, name=name) for scalar, name in zip(declared.scalars(), names, strict=True)]

    def declare_hoisted(self, declared: Declared) -> None:
        name, position = declared.variable.name, declared.position
        linked_name = self._surroundings.hoisted_names.get((position, name))
        if linked_name is None:
            raise self._source.error(position, f"{quoted(name)} follows a malformed declaration")
        self._bind(name, Symbol(linked_name), position)

    def find(self, name: str) -> Operand | None:
        for block in reversed(self._blocks):
            found = block.names.get(name)
            if found is None and block.ranges:
                found = self._register_in_range(block, name)
            if found is not None:
                return found
        if linked_name := self._surroundings.linked_names.get(name):
            return Symbol(linked_name)
        return SPECIAL_REGISTERS.get(name)

    def learn(self, name: str) -> Operand | None:
        """Like `find`, and keeps the answer in `known`."""
        found = self.find(name)
        if found is not None:
            self.known[name] = found
        return found

    def variable(self, symbol: Symbol) -> Declared | None:
        """The declaration behind a symbol, unless it names a function."""
        return self._variables.get(symbol.name) or self._surroundings.variables.get(symbol.name)

    def temporary(self, type: str) -> Register:
        return Register(self._namer.claim("%temporary"), type)

    def _bind(self, name: str, operand: Operand, position: int) -> None:
        block = self._blocks[-1]
        if name in block.names or (block.ranges and self._register_in_range(block, name)):
            raise self._declared_twice(name, position)
        block.names[name] = self.known[name] = operand

    def _declared_twice(self, name: str, position: int) -> InvalidPtx:
        return self._source.error(position, f"{quoted(name)} is declared twice in one block")

    def _register_in_range(self, block: _Block, name: str) -> Operand | None:
        stem = name.rstrip("0123456789")
        declared, digits = block.ranges.get(stem), name[len(stem) :]
        if declared is None or not 0 < len(digits) <= _LONGEST_REGISTER_NUMBER:
            return None
        if int(digits) >= (declared.count or 0):
            return None
        if digits[0] == "0":  # `%r01` is `%r1`
            name = f"{stem}{int(digits)}"
            if name in block.names:
                return block.names[name]
        register = block.names[name] = self._new_register(name, declared)
        return register

    def _new_register(self, name: str, declared: Declared) -> Register | Vector:
        type = declared.variable.type
        if declared.lanes == 1:
            return Register(self._namer.claim(name), type)
        return Vector(tuple(Register(self._namer.claim(part), type) for part in declared.element_names(name)))


def _elements(register: Register | Vector) -> list[Register]:
    items = register.items if isinstance(register, Vector) else (register,)
    return [item for item in items if isinstance(item, Register)]
