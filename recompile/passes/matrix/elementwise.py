"""Arithmetic that treats each element of a tile alike, and so gives the same in either layout."""

import functools
from collections.abc import Hashable, Iterator, Mapping
from typing import NamedTuple

from redwarp.ir.code import Block, Op, Value, definition, leaves, substitute
from redwarp.ir.graph import reach
from redwarp.ir.kinds import PHI
from redwarp.ir.uses import Uses
from redwarp.ptx.tree import TYPE_BITS, Operand, Register, Special
from redwarp.recompile.fragments import number_in
from redwarp.recompile.passes.matrix.neighbours import Neighbours
from redwarp.recompile.passes.matrix.ops import Items
from redwarp.recompile.passes.matrix.reloads import Piece, Reloads, reads_shared_memory
from redwarp.recompile.passes.matrix.units import ACCUMULATORS, AS_IN_PTX
from redwarp.recompile.targets import WARP_SIZE

MOST_STEPS = 8  # from a load to the arithmetic on accumulators


def is_elementwise(op: Op) -> bool:
    is_pure = op.effects <= {"any_denormals", "switches_mode"} and bool(op.writes) and not op.guard
    return (
        is_pure and op.kind is not PHI and not any(isinstance(leaf, Special) for leaf in leaves(op.sources))
    )


class Group(NamedTuple):
    """One instruction for each register of a tile, and the tiles that they write and read."""

    ops: tuple[Op, ...]
    results: list[Items]
    sources: list[Items]

    def copied(self, results: list[Items], sources: list[Items]) -> list[Op]:
        return [
            with_leaves(self.ops[0], [tile[at] for tile in results], [tile[at] for tile in sources])
            for at in range(len(self.ops))
        ]


def with_leaves(op: Op, results: list[Operand], sources: list[Operand]) -> Op:
    written, read = dict[Operand, Operand](zip(op.writes, results, strict=True)), iter(sources)
    return op.changed(lambda _: next(read), lambda leaf: written.get(leaf, leaf))


def shape_of(op: Op, operands: int | None = None) -> Hashable:
    """Equal for instructions that differ only in their registers."""
    return op.kind, tuple(substitute(op.operands[:operands], anonymous))


def anonymous(leaf: Operand) -> Operand:
    return Register("", str(TYPE_BITS[leaf.type])) if isinstance(leaf, Value) else leaf


def renewed(leaf: Operand) -> Operand:
    return Value(leaf.name, leaf.type) if isinstance(leaf, Value) else leaf


def group_from(members: tuple[Op, ...], homes: Mapping[Op, Block]) -> Group | None:
    if len({(shape_of(op), homes[op]) for op in members}) > 1:
        return None
    results = list(zip(*(op.writes for op in members), strict=True))
    return Group(members, results, list(zip(*(leaves(op.sources) for op in members), strict=True)))


def group_of(tile: Items, homes: Mapping[Op, Block]) -> Group | None:
    members = tuple(op for op in map(definition, tile) if op and is_elementwise(op))
    group = group_from(members, homes) if len(members) == len(tile) else None
    return group if group and tile in group.results else None


def groups_reading(tile: Items, uses: Uses) -> Iterator[Group]:
    readers = [[op for op in uses.readers[value] if is_elementwise(op)] for value in tile]
    for members in zip(*readers, strict=False):
        if (group := group_from(members, uses.home)) and tile in group.sources:
            yield group


def from_products(products: list[Op], uses: Uses) -> set[Operand]:
    """Their results, and what arithmetic and phis make of those."""

    def onward(value: Operand) -> Iterator[Operand]:
        readers = (op for op in uses.readers[value] if op.kind is PHI or is_elementwise(op))
        return (result for op in readers for result in op.writes)

    return reach(list[Operand](value for op in products for value in op.writes), onward)


@functools.cache
def piece_for(column: int) -> Piece:
    """For one of a lane's two pairs of columns: which lane has it, in its upper or its lower row."""
    owned = [
        frozenset(
            bit for at, bit in enumerate((*ACCUMULATORS.lane, "n1")) if (lane + WARP_SIZE * column) >> at & 1
        )
        for lane in range(WARP_SIZE)
    ]
    lanes = tuple(number_in(AS_IN_PTX.lane, bits) for bits in owned)
    return Piece(4, tuple(int("m3" in bits) for bits in owned), lanes, (0,) * WARP_SIZE)


class Inputs:
    """Makes the arithmetic's other tiles again in the unit's layout, from constants and shared memory."""

    def __init__(self, reloads: Reloads, neighbours: Neighbours, computed: set[Operand]) -> None:
        """What is `computed` from products may be only in a shadow, so it cannot serve as an address."""
        self.neighbours, self.computed = neighbours, computed
        self.reloads, self.homes = reloads, {op: block for op, (block, _) in reloads.places.items()}
        self.possible: dict[Items, bool] = {}
        self.made: dict[Items, Items] = {}
        self.copies: dict[Hashable, Op] = {}

    def loads_of(self, tile: Items) -> tuple[Op, ...]:
        loads = tuple(
            op for op in map(definition, tile) if op and op.operation == "ld" and reads_shared_memory(op)
        )
        if len(loads) < len(tile) or len({(shape_of(op, 1), self.homes[op]) for op in loads}) > 1:
            return ()
        if not all(self.computed.isdisjoint(op.reads) for op in loads):
            return ()
        return (
            loads if self.homes[loads[0]] in self.reloads.whole.blocks and self.reloads.rows_of(loads) else ()
        )

    def can_make(self, tile: Items, steps: int = 0) -> bool:
        if not isinstance(tile[0], Value):
            return True
        if tile not in self.possible:
            group = group_of(tile, self.homes) if steps < MOST_STEPS else None
            self.possible[tile] = (
                all(self.can_make(source, steps + 1) for source in group.sources)
                if group
                else tile in zip(*(load.writes for load in self.loads_of(tile)), strict=True)
            )
        return self.possible[tile]

    def make(self, tile: Items) -> Items:
        if isinstance(tile[0], Value) and tile not in self.made:
            group = group_of(tile, self.homes)
            members = group.ops if group else self.loads_of(tile)
            copies = self.compute(group) if group else self.load(members)
            originals, results = (zip(*(op.writes for op in each), strict=True) for each in (members, copies))
            self.made |= zip(originals, results, strict=True)
        return self.made.get(tile, tile)

    def compute(self, group: Group) -> Iterator[Op]:
        model, last = group.ops[0], self.reloads.last_of(group.ops)
        tiles = list(map(self.make, group.sources))  # none for a register that was never written
        for at in range(len(group.ops)):
            sources = tuple(tile[at] for tile in tiles)
            if (key := (model, last, sources)) not in self.copies:
                self.copies[key] = with_leaves(model, list(map(renewed, model.writes)), list(sources))
                self.reloads.ahead_of[last].append(self.copies[key])
            yield self.copies[key]

    def load(self, loads: tuple[Op, ...]) -> Iterator[Op]:
        half = len(loads) // 2
        for at in range(len(loads)):
            pair = loads[at % half :: half]
            rows = self.reloads.rows_of(pair)
            column = 0 if self.neighbours.agree_on([row.base for row in rows]) else at // half
            if (key := (pair, column)) not in self.copies:
                last = self.reloads.last_of(pair)
                address = self.reloads.piece_address(last, rows, piece_for(column))
                [results] = substitute(last.operands[:1], renewed)
                self.copies[key] = last.beside(last.kind, results, address)
                self.reloads.ahead_of[last].append(self.copies[key])
            yield self.copies[key]
