"""Values, instructions, blocks and routines. Operands are those of PTX's tree: docs/internals/tour.md."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from operator import attrgetter

from redwarp.ir.graph import Graph
from redwarp.ir.kinds import MOVE_BYTE, RETURN, Kind, find_kind
from redwarp.ptx.tree import (
    TYPE_BITS,
    Address,
    Arguments,
    Integer,
    Not,
    Operand,
    Pair,
    Register,
    Selected,
    Signature,
    Symbol,
    Variable,
    Vector,
)

COMPOUNDS = frozenset((Address, Vector, Arguments, Pair, Not, Selected))
Change = Callable[[Operand], Operand]


class Value(Register):
    """A register that one instruction writes. Its name serves only for messages."""

    __slots__ = ("op",)
    __eq__, __hash__ = object.__eq__, object.__hash__
    op: "Op"


class Op:
    """An instruction, which is never changed. Its first operand is its destination, if it has one.

    Where its guard does not hold, each of `writes` is the operand at the same place in `otherwise`.
    """

    def __init__(
        self,
        kind: Kind,
        operands: tuple[Operand, ...],
        file: str,
        line: int,
        guard: Operand | None = None,
        otherwise: tuple[Operand, ...] = (),
    ) -> None:
        self.kind, self.operation, self.effects = kind, kind.form.operation, kind.effects
        self.operands, self.guard, self.otherwise = operands, guard, otherwise
        self.file, self.line = file, line
        self.sources = sources = operands[kind.destination_count :]
        self.reads = registers_in((*sources, guard, *otherwise) if guard else sources)
        self.writes = registers_in(operands[: kind.destination_count])
        for register in self.writes:
            if isinstance(register, Value):
                register.op = self

    def beside(self, kind: Kind | str, *operands: Operand, guard: Operand | None = None) -> "Op":
        """A new instruction that errors blame on this one's line."""
        if isinstance(kind, str):
            opcode, *modifiers = kind.split(".")
            kind = find_kind(opcode, tuple(modifiers), len(operands))
        return Op(kind, operands, self.file, self.line, guard)

    def move(self, destination: Register, source: Operand) -> "Op":
        kind = bits_type(destination)
        return self.beside(MOVE_BYTE if kind == "b8" else f"mov.{kind}", destination, source)

    def changed(self, read: Change, write: Change | None = None) -> "Op":
        """This instruction with other registers, symbols or constants inside its operands."""
        destinations = self.operands[: self.kind.destination_count]
        operands = (
            *(substitute(destinations, write) if write else destinations),
            *substitute(self.sources, read),
        )
        guard, *otherwise = substitute((self.guard, *self.otherwise), read) if self.guard else (None,)
        return Op(self.kind, operands, self.file, self.line, guard, tuple(otherwise))


@dataclass(eq=False)
class Block:
    """Without an `end`, it goes on to its only successor."""

    ops: list[Op] = field(default_factory=list)
    successors: list["Block"] = field(default_factory=list)
    end: Op | None = None
    phis: list[Op] = field(default_factory=list)
    origins: list["Block"] = field(default_factory=list)  # the predecessor for each source of the phis
    is_rolled: bool = False  # it heads a loop that is not to be unrolled

    @property
    def choice(self) -> Operand | None:
        """What picks one of the successors."""
        return self.end.operands[0] if self.end and self.successors else None

    def code(self) -> list[Op]:
        return [*self.phis, *self.ops, self.end] if self.end else [*self.phis, *self.ops]


@dataclass(eq=False)
class Routine:
    """A kernel or a device function. No edge leads to its entry."""

    name: str
    is_kernel: bool
    signature: Signature
    entry: Block
    variables: list[Variable]
    file: str
    line: int
    graph: Graph[Block] = field(init=False)

    def __post_init__(self) -> None:
        self.refresh()

    def refresh(self) -> None:
        """To be called once edges have changed. Blocks that cannot be reached are dropped."""
        self.graph = graph = Graph(self.entry, attrgetter("successors"))
        for block in graph.nodes:
            kept = [place for place, origin in enumerate(block.origins) if origin in graph.order]
            if len(kept) < len(block.origins):
                block.origins = [block.origins[place] for place in kept]
                block.phis = [
                    phi.beside(phi.kind, phi.operands[0], *(phi.operands[1 + place] for place in kept))
                    for phi in block.phis
                ]

    @property
    def blocks(self) -> list[Block]:
        return self.graph.nodes

    def ops(self) -> Iterator[Op]:
        return chain.from_iterable(map(Block.code, self.blocks))

    @property
    def start(self) -> Op:
        """A model for new instructions that belong to no line but the routine's first."""
        return Op(RETURN, (), self.file, self.line)


def bits_type(register: Register) -> str:
    return "pred" if register.type == "pred" else f"b{TYPE_BITS[register.type]}"


def leaves(operands: Sequence[Operand]) -> Sequence[Operand]:
    """The registers, symbols and constants inside these operands."""
    if COMPOUNDS.isdisjoint(map(type, operands)):
        return operands
    found: list[Operand] = []
    for operand in operands:
        if type(operand) not in COMPOUNDS:
            found.append(operand)
        elif isinstance(operand, Address):
            found += leaves(operand.more if operand.base is None else (operand.base, *operand.more))
        elif isinstance(operand, Vector | Arguments):
            found += leaves(operand.items)
        elif isinstance(operand, Pair):
            found += leaves((operand.first, operand.second))
        elif isinstance(operand, Not | Selected):
            found.append(operand.predicate if isinstance(operand, Not) else operand.register)
    return found


def registers_in(operands: Sequence[Operand]) -> list[Register]:
    found = []
    for operand in operands:
        if isinstance(operand, Register):
            found.append(operand)
        elif type(operand) in COMPOUNDS:
            found += [leaf for leaf in leaves((operand,)) if isinstance(leaf, Register)]
    return found


def substitute(operands: Iterable[Operand], change: Change) -> tuple[Operand, ...]:
    return tuple([_inside(item, change) if type(item) in COMPOUNDS else change(item) for item in operands])


def _inside(operand: Operand, change: Change) -> Operand:
    if isinstance(operand, Address):
        base = operand.base and change(operand.base)
        assert base is None or isinstance(base, Register | Symbol)
        return Address(base, operand.offset, operand.more and substitute(operand.more, change))
    if isinstance(operand, Vector | Arguments):
        return type(operand)(substitute(operand.items, change))
    if isinstance(operand, Pair):
        return Pair(*substitute((operand.first, operand.second), change))
    [register] = map(change, leaves((operand,)))
    assert isinstance(register, Register)
    return (
        Selected(register, operand.selector, operand.negated)
        if isinstance(operand, Selected)
        else Not(register)
    )


def items_of(operand: Operand) -> tuple[Operand, ...]:
    return operand.items if isinstance(operand, Vector | Arguments) else (operand,)


def call_parts(op: Op) -> tuple[tuple[Operand, ...], str, tuple[Operand, ...]]:
    results, callee, arguments = op.operands
    assert isinstance(callee, Symbol)
    return items_of(results), callee.name, items_of(arguments)


def definition(operand: Operand | None) -> Op | None:
    return operand.op if isinstance(operand, Value) else None


def is_move(op: Op) -> bool:
    """Whether the result is always all of one source."""
    return op.operation == "mov" and not op.guard and COMPOUNDS.isdisjoint(map(type, op.operands))


def constant(operand: Operand) -> int | None:
    """The integer that an operand is known to be."""
    op = definition(operand)
    known = op.operands[1] if op and is_move(op) and op.kind.fields["type"][0] != "f" else operand
    return known.value if isinstance(known, Integer) else None
