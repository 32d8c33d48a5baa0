"""The instructions that the steps write. No opcode in PTX text can start with a space."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from redwarp.ptx.isa.form import Form, form
from redwarp.ptx.tree import Arguments, Integer, Operand, Register, Vector
from redwarp.recompile.fragments import Layout, spelt
from redwarp.recompile.program import Kind, Op, items_of, register_names

Items = tuple[Operand, ...]


def internal(name: str, operands: str) -> Form:
    return replace(form(name, "_", operands, meeting="aligned"), opcode=f" {name}")


# One tile of 16 by 8, or two that share A.
PRODUCT = internal("matrix.product", "d:b32*, a:b32*, b:b32*, c:b32*")
REARRANGE = internal("matrix.rearrange", "d:b32*, a:b32*")
# Each list has an entry for each lane: which of `a` it reads, from which lane, and what it adds.
FETCH = internal("matrix.fetch", "d:u32, ~a, ~choices, ~lanes, ~offsets")
FORMS = [PRODUCT, REARRANGE, FETCH]


@functools.cache
def kind_of(row: Form, fields: tuple[tuple[str, str], ...]) -> Kind:
    return Kind(row, ".".join((row.opcode, *dict(fields).values())), dict(fields), row.slots)


def like(model: Op, row: Form, fields: Mapping[str, str], *operands: Operand) -> Op:
    return Op(kind_of(row, tuple(fields.items())), operands, None, model.file, model.line)


def product(model: Op, fields: Mapping[str, str], *matrices: Items) -> Op:
    return like(model, PRODUCT, fields, *map(Vector, matrices))


def is_product(op: Op) -> bool:
    return op.kind.form is PRODUCT


def matrices_of(op: Op) -> list[Items]:
    return [items_of(operand) for operand in op.operands]


def rearrange(model: Op, target: Items, target_layout: Layout, source: Items, source_layout: Layout) -> Op:
    fields = {"from": as_text(source_layout), "to": as_text(target_layout)}
    return like(model, REARRANGE, fields, Vector(target), Vector(source))


@functools.cache
def as_text(layout: Layout) -> str:
    return f"{' '.join(layout.lane)}|{' '.join(layout.element)}"


@functools.cache
def from_text(text: str) -> Layout:
    return spelt(*text.split("|"))


def fetch(load: Op, target: Register, sources: Items, *tables: Sequence[int]) -> Op:
    """The sources are addresses in the load's space, and the target is a shared one."""
    lists = (Arguments(tuple(map(Integer, table))) for table in tables)
    return like(load, FETCH, {"space": load.kind.slots[1].type}, target, Vector(sources), *lists)


def names(operands: Iterable[Operand | None]) -> set[str]:
    return set(register_names(operands))


class Access:
    """The registers that each instruction reads and writes."""

    def __init__(self) -> None:
        self.known: dict[Op, tuple[set[str], set[str]]] = {}

    def __call__(self, op: Op) -> tuple[set[str], set[str]]:
        found = self.known.get(op)
        if found is None:
            found = self.known[op] = set(register_names((*op.sources, op.guard))), set(op.writes)
        return found


class Temporaries:
    def __init__(self) -> None:
        self.count = 0

    def __call__(self, count: int, kind: str = "b32") -> tuple[Register, ...]:
        self.count += count
        return tuple(Register(f" matrix {number}", kind) for number in range(self.count - count, self.count))
