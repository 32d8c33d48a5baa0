"""Declarations of variables, parameters and functions."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, get_args

from redwarp.ptx.constants import integer, plain_integer
from redwarp.ptx.initialisers import Initialiser, parse_initialiser
from redwarp.ptx.limits import MAX_DIMENSIONS, MAX_REGISTER_RANGE, MAX_VARIABLE_BYTES
from redwarp.ptx.source import quoted
from redwarp.ptx.tokens import Tokens
from redwarp.ptx.tree import TYPE_BITS, Linkage, Signature, Space, Variable

_LINKAGES: dict[str, Linkage] = {f".{name}": name for name in get_args(Linkage) if name != "static"}
_OPAQUE_TYPES = ("texref", "samplerref", "surfref")

_SPACES: dict[str, Space] = {f".{name}": name for name in get_args(Space)}
_LANES = {".v2": 2, ".v4": 4}


@dataclass(frozen=True, slots=True)
class Declared:
    """A variable as it was written, with what only the parser and the linker need."""

    variable: Variable
    position: int
    lanes: int = 1
    count: int | None = None  # of the registers in `name<count>`
    initialiser: Initialiser | None = None

    @property
    def stride(self) -> int:
        """The bytes from `name[0]` to `name[1]`."""
        return _element_size(self.variable.type, self.lanes)

    def element_names(self, register: str) -> list[str]:
        return [f"{register}${component}" for component in "xyzw"[: self.lanes]]

    def scalars(self) -> list[Variable]:
        """The variable, or one for each element of a vector register."""
        whole = self.variable
        if whole.space != "reg" or self.lanes == 1:
            return [whole]
        size = whole.size // self.lanes
        names = self.element_names(whole.name)
        return [replace(whole, name=name, size=size, align=size, is_array=False) for name in names]


class Prototype(NamedTuple):
    """A function's header, or a `.callprototype`."""

    name: str
    results: list[Declared]
    parameters: list[Declared]
    directives: dict[str, tuple[int, ...]]

    def signature(self) -> Signature:
        return Signature(
            tuple(scalar for result in self.results for scalar in result.scalars()),
            tuple(scalar for parameter in self.parameters for scalar in parameter.scalars()),
        )


class _Qualifiers(NamedTuple):
    """All that comes before the names in a declaration."""

    space: Space
    type: str
    lanes: int
    align: int
    managed: bool


def parse_linkage(tokens: Tokens) -> Linkage:
    return _LINKAGES[tokens.take()] if tokens.token in _LINKAGES else "static"


def parse_variables(tokens: Tokens, linkage: Linkage = "static") -> list[Declared]:
    """One declaration, which may name several variables, up to and with its semicolon."""
    qualifiers = _qualifiers(tokens)
    groups = tokens.separated(lambda: _declarator(tokens, qualifiers, linkage))
    tokens.expect(";")
    return [declared for group in groups for declared in group]


def parse_prototype(tokens: Tokens) -> Prototype:
    """What follows `.entry`, `.func` or `.callprototype`, up to the body or the semicolon."""
    if tokens.token == ".attribute":
        _attributes(tokens)
    results = _parameters(tokens)
    name = _name_or_blank(tokens)
    return Prototype(name, results, _parameters(tokens), _function_directives(tokens))


def parse_range(tokens: Tokens, stem: str) -> list[str]:
    """The names that `<N>` after `stem` stands for."""
    count = _range_length(tokens)
    tokens.source.count_range(tokens.position, stem, max(count, 0))
    return [f"{stem}{number}" for number in range(count)]


def parse_pragma(tokens: Tokens) -> list[str]:
    """Pragmas are advice to an optimiser, and change no meaning."""
    tokens.expect(".pragma")
    words = []
    while tokens.kind == "string" or tokens.token == ",":
        words.append(tokens.take())
    tokens.expect(";")
    return words


def _element_size(type: str, lanes: int) -> int:
    return max(TYPE_BITS[type] // 8, 1) * lanes


def _qualifiers(tokens: Tokens) -> _Qualifiers:
    space: Space | None = None
    type = ""
    lanes, align, managed = 1, 0, False
    while tokens.kind == "keyword":
        if tokens.token in _SPACES and not space:
            space = _SPACES[tokens.take()]
        elif tokens.token[1:] in TYPE_BITS and not type:
            type = tokens.take()[1:]
        elif tokens.token in _LANES and lanes == 1:
            lanes = _LANES[tokens.take()]
        elif tokens.token == ".align":
            align = max(align, _alignment(tokens))
        elif tokens.token == ".attribute":
            managed = ".managed" in _attributes(tokens)
        elif tokens.accept(".ptr"):
            _skip_pointee(tokens)
        else:
            raise tokens.error(f"{quoted(tokens.token)} is unknown or out of place")
    if not space:
        raise tokens.expected("a state space")
    if not type:
        raise tokens.expected("a type")
    if type == "pred" and space != "reg":
        raise tokens.error("a predicate must be a register")
    return _Qualifiers(space, type, lanes, max(align, _element_size(type, lanes)), managed)


def _alignment(tokens: Tokens) -> int:
    tokens.expect(".align")
    align = plain_integer(tokens)
    if align.bit_count() != 1 or align > MAX_VARIABLE_BYTES:
        raise tokens.error(f"the alignment {align} is not a power of two up to {MAX_VARIABLE_BYTES}")
    return align


def _skip_pointee(tokens: Tokens) -> None:
    """The space and alignment after `.ptr` describe what is pointed at, not the parameter."""
    if tokens.token in _SPACES:
        tokens.take()
    if tokens.token == ".align":
        _alignment(tokens)


def _attributes(tokens: Tokens) -> list[str]:
    def attribute() -> str:
        if tokens.token not in (".managed", ".unified"):
            raise tokens.expected(".managed or .unified")
        name = tokens.take()
        if name == ".unified":
            tokens.enclosed("(", lambda: integer(tokens), ")")
        return name

    tokens.expect(".attribute")
    return tokens.enclosed("(", attribute, ")")


def _declarator(tokens: Tokens, qualifiers: _Qualifiers, linkage: Linkage) -> list[Declared]:
    position = tokens.position
    name = tokens.name()
    if tokens.token == "<":
        return _numbered(tokens, _declared(tokens, position, name, qualifiers, [], linkage))
    shape = _dimensions(tokens)
    initialiser = None
    if tokens.accept("="):
        if qualifiers.space not in ("global", "const"):
            raise tokens.error(f"a .{qualifiers.space} variable cannot have an initial value")
        initialiser = _initial_value(tokens, qualifiers, shape)
    declared = _declared(tokens, position, name, qualifiers, shape, linkage, initialiser)
    if not declared.variable.size and linkage != "extern" and qualifiers.space != "param":
        raise tokens.error(f"the array {quoted(name)} needs a size")
    return [declared]


def _numbered(tokens: Tokens, stem: Declared) -> list[Declared]:
    """`name<N>`. Registers are too many to list, and are made as they are used."""
    variable = stem.variable
    if variable.space != "reg":
        return [
            replace(stem, variable=replace(variable, name=name))
            for name in parse_range(tokens, variable.name)
        ]
    count = _range_length(tokens)
    if count > MAX_REGISTER_RANGE:
        raise tokens.error(f"{count} registers in one range are past the limit of {MAX_REGISTER_RANGE}")
    return [replace(stem, count=count)]


def _range_length(tokens: Tokens) -> int:
    tokens.expect("<")
    count = plain_integer(tokens)
    tokens.expect(">")
    return count


def _dimensions(tokens: Tokens) -> list[int]:
    """The lengths of an array; 0 stands for `[]`."""
    shape: list[int] = []
    while tokens.accept("["):
        length = 0 if tokens.token == "]" else integer(tokens)
        if length < 0 or (shape and not length):
            raise tokens.error("an array's length must be positive")
        if len(shape) == MAX_DIMENSIONS:
            raise tokens.error(f"an array has more dimensions than the limit of {MAX_DIMENSIONS}")
        shape.append(length)
        tokens.expect("]")
    return shape


def _initial_value(tokens: Tokens, qualifiers: _Qualifiers, shape: list[int]) -> Initialiser | None:
    """Fills in `shape[0]` when the initialiser is what gives it."""
    if qualifiers.type in _OPAQUE_TYPES:
        raise tokens.error(f"a .{qualifiers.type} with initial fields is not supported")
    lanes = [qualifiers.lanes] if qualifiers.lanes > 1 else []
    initialiser, count = parse_initialiser(tokens, qualifiers.type, shape + lanes)
    if shape and not shape[0]:
        shape[0] = count
    return initialiser


def _declared(
    tokens: Tokens,
    position: int,
    name: str,
    qualifiers: _Qualifiers,
    shape: list[int],
    linkage: Linkage = "static",
    initialiser: Initialiser | None = None,
) -> Declared:
    space, type, lanes, align, managed = qualifiers
    if shape and space == "reg":
        raise tokens.error(f"the register {quoted(name)} cannot be an array")
    size = _element_size(type, lanes) * math.prod(shape)
    if size > MAX_VARIABLE_BYTES:
        raise tokens.error(f"{quoted(name)} is larger than the limit of {MAX_VARIABLE_BYTES} bytes")
    is_array = bool(shape) or lanes > 1
    line = tokens.source.line_at(position)
    variable = Variable(name, space, type, size, align, line, is_array, linkage, managed)
    return Declared(variable, position, lanes, initialiser=initialiser)


def _name_or_blank(tokens: Tokens) -> str:
    return tokens.take() if tokens.token == "_" else tokens.name()


def _parameters(tokens: Tokens) -> list[Declared]:
    def parameter() -> Declared:
        qualifiers = _qualifiers(tokens)
        if qualifiers.space not in ("reg", "param"):
            raise tokens.error(f"a parameter cannot be in .{qualifiers.space}")
        position = tokens.position
        name = _name_or_blank(tokens)
        return _declared(tokens, position, name, qualifiers, _dimensions(tokens))

    return tokens.enclosed("(", parameter, ")") if tokens.token == "(" else []


def _function_directives(tokens: Tokens) -> dict[str, tuple[int, ...]]:
    """Takes any directive, so that an unknown one fails only its function, when the body is parsed."""
    directives: dict[str, tuple[int, ...]] = {}
    while tokens.kind == "keyword":
        if tokens.token == ".pragma":
            parse_pragma(tokens)
        elif tokens.accept(".language"):  # what the function was compiled from
            tokens.separated(lambda: tokens.take() if tokens.kind == "string" else plain_integer(tokens))
        else:
            name = tokens.take()[1:]
            has_values = tokens.kind == "number" or tokens.token == "WARP_SZ"
            directives[name] = tuple(tokens.separated(lambda: plain_integer(tokens))) if has_values else ()
    return directives
