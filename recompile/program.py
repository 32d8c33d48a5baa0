"""A kernel and the functions it reaches, with each instruction matched to its row of the table."""

import functools
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

from redwarp.errors import InvalidPtx, Refused
from redwarp.ptx import isa
from redwarp.ptx.isa.form import Form, Slot, form
from redwarp.ptx.isa.refused import refusal
from redwarp.ptx.module import Module
from redwarp.ptx.tree import (
    BAD_CALL,
    OVERFLOW,
    STACK_TOP,
    Address,
    Arguments,
    Float,
    Integer,
    Label,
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
from redwarp.recompile.abi import Needs, Variant
from redwarp.recompile.targets import Target

# Instructions that only passes and the lifter write. No opcode in PTX text can start with a space.
GIVE_UP, READY, OPAQUE = " give_up", " ready", " opaque"
INTERNAL_FORMS = [
    replace(form("bad_call", "_"), opcode=BAD_CALL),
    replace(form("give_up", "_"), opcode=GIVE_UP),
    replace(form("ready", "_", "p:pred, wish:u32, mask:b32"), opcode=READY),
    replace(form("opaque", "_", "d:u32, a:u32"), opcode=OPAQUE),
    replace(form("stack_top", "_", "d:u32, #least_bytes"), opcode=STACK_TOP),
    replace(form("overflow", "_"), opcode=OVERFLOW),
]
COMPOUNDS = frozenset((Address, Vector, Arguments, Pair, Not, Selected))
FORMS_OF: dict[str, list[Form]] = defaultdict(list)
for row in (*isa.FORMS, *INTERNAL_FORMS):
    FORMS_OF[row.opcode].append(row)


class Malformed(Exception):
    """An instruction breaks PTX's rules. `blaming` adds the place."""


class Unsupported(Exception):
    """An instruction is valid, but has no exact translation. `blaming` adds the place."""


@dataclass(frozen=True, slots=True, eq=False)
class Kind:
    """What all instructions of one spelling and operand count have in common."""

    form: Form
    spelling: str
    fields: Mapping[str, str]
    slots: tuple[Slot, ...]
    destination_count: int = field(init=False)

    def __post_init__(self) -> None:
        count = int(self.form.has_destination or self.form.operation in ("mov", "call"))
        object.__setattr__(self, "destination_count", count)


@functools.lru_cache(maxsize=1 << 14)
def find_kind(opcode: str, modifiers: tuple[str, ...], operand_count: int) -> Kind:
    spelling = ".".join((opcode, *modifiers))
    matches = [
        (row, fields) for row in FORMS_OF.get(opcode, ()) if (fields := row.match(modifiers)) is not None
    ]
    for row, fields in matches:
        if row.takes(operand_count):
            return Kind(row, spelling, fields, tuple(slot.resolved(fields) for slot in row.slots))
    if matches:
        raise Malformed(f"{spelling} does not take {operand_count} operands")
    if reason := refusal(opcode, modifiers):
        raise Unsupported(f"{spelling} is not supported: {reason}")
    if opcode in FORMS_OF:
        raise Malformed(f"{spelling} is not a known form of the instruction {opcode}")
    raise Malformed(f"{spelling} is not a known instruction")


@dataclass(slots=True, eq=False)
class Op:
    """An instruction. A call has the operands (results, callee, arguments), and `brx` (index, labels)."""

    kind: Kind
    operands: tuple[Operand, ...]
    guard: Register | Not | None
    file: str
    line: int
    watched: bool = False  # records the lanes that its mask names in vain
    # A pass that would change either of these makes a new instruction.
    operation: str = field(init=False)
    writes: Sequence[str] = field(init=False)  # the names of registers

    def __post_init__(self) -> None:
        self.operation = self.kind.form.operation
        if not self.kind.destination_count:
            self.writes = ()
        elif type(first := self.operands[0]) is Register:
            self.writes = (first.name,)
        else:
            self.writes = register_names((first,))

    @property
    def destinations(self) -> tuple[Operand, ...]:
        return self.operands[: self.kind.destination_count]

    @property
    def sources(self) -> tuple[Operand, ...]:
        return self.operands[self.kind.destination_count :]

    def beside(self, spelling: str, *operands: Operand, guard: Register | Not | None = None) -> "Op":
        """A new instruction that errors blame on this one's line."""
        opcode, *modifiers = spelling.split(".")
        return Op(find_kind(opcode, tuple(modifiers), len(operands)), operands, guard, self.file, self.line)


@dataclass(eq=False)
class Routine:
    name: str
    is_kernel: bool
    signature: Signature
    body: list[Op | Label]
    variables: list[Variable]
    file: str
    line: int
    rolled_loops: Collection[str] = ()  # the labels of loops that are not to be unrolled

    def ops(self) -> Iterator[Op]:
        return (op for op in self.body if type(op) is Op)


@dataclass
class Program:
    """The passes rewrite the routines, and fill in the fields that have defaults."""

    module: Module
    target: Target
    variant: Variant
    kernel: Routine
    directives: Mapping[str, tuple[int, ...]]
    functions: dict[str, Routine] = field(default_factory=dict)
    shared_variables: dict[str, Variable] = field(default_factory=dict)
    flushes_denormals: bool = False
    needs: Needs = field(default_factory=lambda: Needs(0))

    @property
    def is_tuned(self) -> bool:
        return Variant.UNOPTIMISED not in self.variant

    @property
    def block(self) -> tuple[int, ...] | None:
        """The block's three sizes, if only one shape is ever launched."""
        required = self.directives.get("reqntid")
        return (*required, 1, 1)[:3] if required else None

    def routines(self) -> list[Routine]:
        return [self.kernel, *self.functions.values()]

    def ops(self) -> Iterator[Op]:
        return chain.from_iterable(routine.ops() for routine in self.routines())


def blaming(problem: Malformed | Unsupported, file: str, line: int, kernel: str) -> InvalidPtx | Refused:
    error = InvalidPtx if isinstance(problem, Malformed) else Refused
    return error(f"{file}:{line}: {problem} (kernel {kernel})")


def leaves(operands: tuple[Operand, ...]) -> Sequence[Operand]:
    """The registers, symbols, labels and constants inside these operands."""
    if COMPOUNDS.isdisjoint(map(type, operands)):
        return operands
    found: list[Operand] = []
    for operand in operands:
        if isinstance(operand, Address):
            found += leaves(operand.more if operand.base is None else (operand.base, *operand.more))
        elif type(operand) not in COMPOUNDS:
            found.append(operand)
        elif isinstance(operand, Vector | Arguments):
            found += leaves(operand.items)
        elif isinstance(operand, Pair):
            found += leaves((operand.first, operand.second))
        elif isinstance(operand, Not | Selected):
            found.append(operand.predicate if isinstance(operand, Not) else operand.register)
    return found


def register_names(operands: Iterable[Operand | None]) -> list[str]:
    names = []
    for operand in operands:
        if type(operand) is Register:
            names.append(operand.name)
        elif type(operand) is Vector:
            names += register_names(operand.items)
        elif operand is not None and type(operand) in COMPOUNDS:
            names += register_names(leaves((operand,)))
    return names


def items_of(operand: Operand) -> tuple[Operand, ...]:
    return operand.items if isinstance(operand, Vector) else (operand,)


def renamed(op: Op, rename: Callable[[Register | Symbol | Label], str]) -> Op:
    def named(leaf: Register) -> Register:
        return Register(rename(leaf), leaf.type)

    def visit(operand: Operand) -> Operand:
        match operand:
            case Register() | Symbol() | Label():
                return replace(operand, name=rename(operand))
            case Address(base, offset, more):
                return Address(base and replace(base, name=rename(base)), offset, tuple(map(visit, more)))
            case Vector(items) | Arguments(items):
                return replace(operand, items=tuple(map(visit, items)))
            case Pair(first, second):
                return Pair(visit(first), visit(second))
            case Not(predicate):
                return Not(named(predicate))
            case Selected(register):
                return replace(operand, register=named(register))
        return operand

    guard = op.guard and visit(op.guard)
    assert guard is None or isinstance(guard, Register | Not)
    return replace(op, operands=tuple(map(visit, op.operands)), guard=guard)


def call_parts(op: Op) -> tuple[tuple[Operand, ...], str, tuple[Operand, ...]]:
    results, callee, arguments = op.operands
    assert isinstance(results, Arguments) and isinstance(callee, Symbol) and isinstance(arguments, Arguments)
    return results.items, callee.name, arguments.items


def callees(routine: Routine) -> list[str]:
    return list(dict.fromkeys(call_parts(op)[1] for op in routine.ops() if op.operation == "call"))


def routines_reaching(program: Program, wanted: Callable[[Op], bool]) -> set[str]:
    """The routines that hold such an instruction, or call one that does."""
    callers = defaultdict(list)
    for routine in program.routines() if program.functions else ():
        for callee in callees(routine):
            callers[callee].append(routine.name)
    pending = [routine.name for routine in program.routines() if any(map(wanted, routine.ops()))]
    found = set(pending)
    while pending:
        fresh = set(callers[pending.pop()]) - found
        found |= fresh
        pending += fresh
    return found


def definitions(routine: Routine) -> dict[str, list[Op | None]]:
    """The instructions that write each register. None stands for the caller."""
    writers: dict[str, list[Op | None]] = defaultdict(list)
    for parameter in routine.signature.parameters:
        if parameter.space == "reg":
            writers[parameter.name].append(None)
    for op in routine.ops():
        for name in op.writes:
            writers[name].append(op)
    return writers


def constant_registers(writers: Mapping[str, list[Op | None]]) -> dict[str, Op]:
    """The registers that only ever hold one constant, each with the `mov` that sets it."""
    return {
        name: op
        for name, ops in writers.items()
        if (op := ops[0])
        and op.operation == "mov"
        and len(ops) == 1
        and type(op.operands[0]) is Register
        and type(op.operands[1]) in (Integer, Float)
    }
