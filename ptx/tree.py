"""The syntax tree of PTX, after names are resolved.

Scopes are gone: within a function every register, label and variable has one unique name, and the body
is one flat list. Type, space and modifier names carry no leading dot.

No operand or instruction is changed once made. The most numerous are not frozen, as that makes them slowly.
"""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Space = Literal["reg", "param", "local", "shared", "global", "const", "tex"]
Linkage = Literal["static", "visible", "extern", "weak", "common"]

TYPE_BITS = {
    "pred": 1,
    **{f"{kind}{bits}": bits for kind in "bus" for bits in (8, 16, 32, 64)},
    "b128": 128,
    **dict.fromkeys(("f16", "bf16", "e4m3x2", "e5m2x2"), 16),
    **dict.fromkeys(("f32", "tf32", "f16x2", "bf16x2", "u16x2", "s16x2"), 32),
    **dict.fromkeys(("f64", "f32x2", "texref", "samplerref", "surfref"), 64),
}


@dataclass(unsafe_hash=True, slots=True)
class Register:
    """A scalar register. A vector register becomes one of these per element."""

    name: str
    type: str


@dataclass(frozen=True, slots=True)
class Special:
    """A special register, spelt with its component: `%tid.x`, `%laneid`."""

    name: str


@dataclass(frozen=True, slots=True)
class Integer:
    """An integer constant, or a folded expression: from -2**63 to 2**64 - 1."""

    value: int


@dataclass(frozen=True, slots=True)
class Float:
    """A floating-point constant as bits. Only the `0f` spelling has width 32."""

    bits: int
    width: Literal[32, 64]


@dataclass(frozen=True, slots=True)
class Symbol:
    """The address of a variable, parameter or function, plus a byte offset."""

    name: str
    offset: int = 0


@dataclass(frozen=True, slots=True)
class Label:
    """In a body, marks a place. As an operand, names a place, a prototype or a target list."""

    name: str


@dataclass(unsafe_hash=True, slots=True)
class Address:
    """`[base + offset]`. Texture and tensor instructions put `more` operands inside the brackets."""

    base: Register | Symbol | None
    offset: int = 0
    more: tuple["Operand", ...] = ()


@dataclass(unsafe_hash=True, slots=True)
class Vector:
    """`{a, b}`, or a whole vector register."""

    items: tuple["Operand", ...]


@dataclass(frozen=True, slots=True)
class Not:
    """`!p`."""

    predicate: Register


@dataclass(frozen=True, slots=True)
class Pair:
    """Two destinations, `d|p`."""

    first: "Operand"
    second: "Operand"


@dataclass(frozen=True, slots=True)
class Sink:
    """`_`, a destination that drops its value."""


@dataclass(frozen=True, slots=True)
class Selected:
    """An operand of a video instruction: `r.b0`, `-r.h1`, `-r` (whose selector is empty)."""

    register: Register
    selector: str
    negated: bool = False


@dataclass(frozen=True, slots=True)
class Arguments:
    """A parenthesised list in a `call`."""

    items: tuple["Operand", ...]


Operand = (
    Register
    | Special
    | Integer
    | Float
    | Symbol
    | Label
    | Address
    | Vector
    | Not
    | Pair
    | Sink
    | Selected
    | Arguments
)


@dataclass(unsafe_hash=True, slots=True)
class Instruction:
    """`@guard opcode.modifiers operands;`. Types are among the modifiers, in their written order."""

    opcode: str
    modifiers: tuple[str, ...]
    operands: tuple[Operand, ...]
    guard: Register | Not | None
    line: int
    column: int

    @property
    def spelling(self) -> str:
        return ".".join((self.opcode, *self.modifiers))


class Relocation(NamedTuple):
    """Eight bytes of an initialiser that hold the address of `symbol` plus `addend`."""

    offset: int
    symbol: str
    addend: int


@dataclass(frozen=True, slots=True)
class Variable:
    """A variable or a parameter. An array declared with `[]` and no initialiser has size 0."""

    name: str
    space: Space
    type: str
    size: int
    align: int
    line: int
    is_array: bool = False
    linkage: Linkage = "static"
    managed: bool = False
    initial: bytes = b""  # the rest of the variable is zero
    relocations: tuple[Relocation, ...] = ()
    padding: int = 0  # before a parameter of machine code, whose alignment is not known


@dataclass(frozen=True, slots=True)
class Signature:
    """What a function or a `.callprototype` takes and returns.

    In the body, a parameter in space `reg` is the `Register` of the same name, any other a `Symbol`.
    """

    results: tuple[Variable, ...]
    parameters: tuple[Variable, ...]


@dataclass(slots=True)
class Function:
    name: str
    is_kernel: bool
    signature: Signature
    directives: dict[str, tuple[int, ...]]  # maxntid, reqntid, noreturn and the like
    file: str
    line: int
    body: list[Instruction | Label] = field(default_factory=list)
    variables: list[Variable] = field(default_factory=list)  # local, shared and call parameters
    prototypes: dict[str, Signature] = field(default_factory=dict)
    target_lists: dict[str, tuple[str, ...]] = field(default_factory=dict)  # .branchtargets and .calltargets
    rolled_loops: set[str] = field(default_factory=set)  # the labels that `.pragma "nounroll"` follows
