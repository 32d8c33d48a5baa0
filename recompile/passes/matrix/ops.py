"""The instructions that the steps write."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, fields

from redwarp.ir.code import Op, Value, items_of
from redwarp.ir.kinds import Kind, internal, kind_of
from redwarp.ptx.tree import TYPE_BITS, Arguments, Integer, Operand, Vector
from redwarp.recompile.fragments import Layout

Items = tuple[Operand, ...]

ACROSS_WARP = "syncs_warp crosses varies any_denormals"
# One tile of 16 by 8, or two that share A.
PRODUCT = internal("matrix.product", "d:b32*, a:b32*, b:b32*, c:b32*", does=ACROSS_WARP)
REARRANGE = internal("matrix.rearrange", "d:b32*, a:b32*", does=ACROSS_WARP)
# Each list has an entry for each lane: which of `a` it reads, from which lane, and what it adds.
FETCH = internal("matrix.fetch", "d:u32, ~a, ~choices, ~lanes, ~offsets", does=ACROSS_WARP)


@dataclass(frozen=True, slots=True, eq=False)
class Arranged(Kind):
    """A kind whose result has a layout of its own choosing, and whose source may too."""

    layout: Layout
    source_layout: Layout | None


@functools.cache
def arranged(kind: Kind, layout: Layout, source_layout: Layout | None = None) -> Arranged:
    common = {field.name: getattr(kind, field.name) for field in fields(Kind)}
    return Arranged(**common, layout=layout, source_layout=source_layout)


@functools.cache
def with_fields(kind: Kind, **chosen: str) -> Kind:
    return kind_of(kind.form, ".".join((kind.spelling, *chosen.values())), {**kind.fields, **chosen})


def product(model: Op, kind: Kind, *matrices: Items) -> Op:
    return model.beside(kind, *map(Vector, matrices))


def is_product(op: Op) -> bool:
    return op.kind.form is PRODUCT.form


def matrices_of(op: Op) -> list[Items]:
    return [items_of(operand) for operand in op.operands]


def rearrange(model: Op, target: Items, target_layout: Layout, source: Items, source_layout: Layout) -> Op:
    return model.beside(arranged(REARRANGE, target_layout, source_layout), Vector(target), Vector(source))


def fetch(load: Op, target: Operand, sources: Items, *tables: Sequence[int]) -> Op:
    """The sources are addresses in the load's space, and the target is a shared one."""
    lists = (Arguments(tuple(map(Integer, table))) for table in tables)
    return load.beside(with_fields(FETCH, space=load.kind.slots[1].type), target, Vector(sources), *lists)


def temporaries(count: int, kind: str = "b32") -> tuple[Value, ...]:
    return tuple(Value("matrix", kind) for _ in range(count))


def are_words(items: Items) -> bool:
    return all(isinstance(item, Value) and TYPE_BITS[item.type] == 32 for item in items)
