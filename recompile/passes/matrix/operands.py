"""Gives each product its A and B in the unit's layout.

An operand that its block has loaded from shared memory, or by `wmma.load`, is loaded again straight into that
layout. Any other is exchanged between the lanes.
"""

import functools
from collections import defaultdict
from collections.abc import Hashable
from typing import NamedTuple

from redwarp.ir.code import Block, Op, Value, definition, items_of
from redwarp.ptx.tree import TYPE_BITS, Address, Vector
from redwarp.recompile import fragments
from redwarp.recompile.fragments import Layout, coordinate, low_bits, number_in, per_register
from redwarp.recompile.passes.matrix import ops
from redwarp.recompile.passes.matrix.addresses import Sums, as_signed
from redwarp.recompile.passes.matrix.loops import WholeWarp
from redwarp.recompile.passes.matrix.ops import Items
from redwarp.recompile.passes.matrix.units import SECOND_TILE, TILE, Unit
from redwarp.recompile.targets import WARP_SIZE

MOST_ADDRESSES_KEPT_ACROSS_A_LOOP = 40
OPERANDS = {"m": 1, "n": 2}
LOAD_TYPES = {2: "b16", 4: "b32", 8: "v2.b32", 16: "v4.b32"}
Origin = tuple[int, int]  # a load's place in the block, and the register's among its results


class Row(NamedTuple):
    """A load's address: its register, that register's value, and the constant with the offset added."""

    base: Value
    terms: Hashable
    own: int
    total: int


class Piece(NamedTuple):
    """Bytes that lie together. For each lane: their register, the lane with their address, and an offset."""

    size: int
    registers: tuple[int, ...]
    lanes: tuple[int, ...]
    offsets: tuple[int, ...]


@functools.cache
def pieces_of(source: Layout, target: Layout, axis: str, places: tuple[int, ...], way: str) -> list[Piece]:
    """`places` says which of its load's results each register of the source is."""
    size = {"rows": min(target.count, 16), "columns": 2, "words": 4}[way]
    pieces = []
    for element in range(0, target.count, size):
        found = []
        for lane in range(WARP_SIZE):
            bits = target.bits_at(element) | {bit for at, bit in enumerate(target.lane) if lane >> at & 1}
            register = number_in(source.element, bits) // 4
            across, along, place = coordinate(bits, axis) % 8, coordinate(bits, "k") % 16, places[register]
            owner, offset = {
                "rows": (8 * place + across, along),
                "columns": (8 * place + along // 2, 2 * across),
                "words": (number_in(source.lane, bits), 4 * place),
            }[way]
            found.append((register, owner, offset))
        pieces.append(Piece(size, *zip(*found, strict=True)))
    return pieces


def way_of(load: Op) -> str | None:
    """How an instruction fills its registers from shared memory, if it may be repeated."""
    fields = load.kind.fields
    is_shared = fields.get("space") in ("shared", "shared::cta") or load.operation == "ldmatrix"
    if not is_shared or not leaves_memory_alone(load):
        return None
    count = len(items_of(load.operands[0]))
    if load.operation == "ldmatrix" and fields["count"] == f"x{count}":
        return "columns" if "trans" in fields else "rows"
    is_words = load.operation == "ld" and TYPE_BITS[fields["type"]] == 32
    return "words" if is_words and fields.get("vector", "v1") == f"v{count}" else None


def leaves_memory_alone(op: Op) -> bool:
    return bool(op.kind.destination_count) and op.effects.isdisjoint(("writes", "observes", "syncs_block"))


class Operands:
    def __init__(self, unit: Unit, whole: WholeWarp) -> None:
        self.unit, self.whole, self.sums = unit, whole, Sums()
        self.ahead_of: dict[Op, list[Op]] = defaultdict(list)
        self.made: dict[Hashable, Items] = {}
        # By the block that they are computed in: each address's register, its constant, and its place.
        self.addresses: dict[Block, dict[Hashable, tuple[Value, int, int]]] = defaultdict(dict)

    def rewrite(self, blocks: list[Block]) -> None:
        self.places = {
            op: (block, index) for block in blocks for index, op in enumerate(block.code(), -len(block.phis))
        }
        arranged = {}
        for op, (block, index) in self.places.items():
            if ops.is_product(op):
                order = self.order_of_k(block, index)
                arranged[op] = [Vector(self.operand(block, index, axis, order)) for axis in OPERANDS]
        for block in blocks:
            ordered = (each for op in block.ops for each in (*self.ahead_of.get(op, ()), op))
            block.ops = [
                op.beside(op.kind, op.operands[0], *arranged[op], op.operands[3]) if op in arranged else op
                for op in ordered
            ]

    def origins(self, block: Block, index: int, axis: str) -> list[Origin]:
        """Empty unless the block itself writes every register of the operand."""
        found = []
        for item in items_of(block.ops[index].operands[OPERANDS[axis]]):
            op = definition(item)
            if not op or op.guard or self.places[op][0] is not block or item not in items_of(op.operands[0]):
                return []
            found.append((self.places[op][1], items_of(op.operands[0]).index(item)))
        return found if all(place >= 0 for place, _ in found) else []

    def order_of_k(self, block: Block, index: int) -> tuple[str, ...]:
        """Any will do, if A and B agree. Words that are loaded by one address are best kept together."""
        order = low_bits("k", int(block.ops[index].kind.fields["depth"]))
        ways = {
            way_of(block.ops[place]) for axis in OPERANDS for place, _ in self.origins(block, index, axis)
        }
        return (*order[:2], *order[4:], *order[2:4]) if ways == {"words"} else order

    def operand(self, block: Block, index: int, axis: str, order: tuple[str, ...]) -> Items:
        op = block.ops[index]
        items = items_of(op.operands[OPERANDS[axis]])
        key = (block, axis, order, items, op.kind.fields["atype"])
        if key not in self.made:
            source = fragments.operand(TILE | {"k": 1 << len(order)}, axis, "u8")
            if 4 * len(items) > source.count:
                source = Layout(source.lane, (*source.element, SECOND_TILE))
            target, origins = self.unit.operand(axis, order), self.origins(block, index, axis)
            made = self.made[key] = ops.temporaries(target.count // 4)
            is_reloaded = origins and (
                self.reload_tiles(block, origins, made, source, target, axis)
                or self.reload_fragment(block, origins, made, op, axis)
            )
            if not is_reloaded:
                self.ahead_of[op].append(ops.rearrange(op, made, target, items, source))
        return self.made[key]

    def reload_fragment(
        self, block: Block, origins: list[Origin], made: Items, product: Op, axis: str
    ) -> bool:
        load, kind = block.ops[origins[0][0]], product.kind.fields["atype"]
        fields, packed = load.kind.fields, per_register(kind)
        is_whole = origins == [(origins[0][0], place) for place in range(8 // packed)]
        is_same = (fields.get("matrix"), fields.get("shape")) == ("a" if axis == "m" else "b", "m16n16k16")
        if not (is_whole and is_same and per_register(fields["type"]) == packed):
            return False
        if int(product.kind.fields["depth"]) * packed != 16 * 4:
            return False
        in_unit = ops.arranged(load.kind, self.unit.operand(axis, low_bits("k", 16)))
        self.ahead_of[load].append(load.beside(in_unit, Vector(made), *load.sources))
        return True

    def reload_tiles(
        self, block: Block, origins: list[Origin], made: Items, source: Layout, target: Layout, axis: str
    ) -> bool:
        places = [place for place, _ in origins]
        loads, last = [block.ops[place] for place in places], max(places)
        way, *other_ways = set(map(way_of, loads))
        if not way or other_ways or len({"space" in load.kind.fields for load in loads}) > 1:
            return False
        rows = list(filter(None, map(self.row_address, loads)))
        undisturbed = all(map(leaves_memory_alone, block.ops[min(places) : last]))
        if len(rows) < len(loads) or not undisturbed:
            return False
        model = block.ops[last]
        added = self.ahead_of[model]
        pieces = pieces_of(source, target, axis, tuple(result for _, result in origins), way)
        parts = ops.temporaries(len(pieces), "b16") if pieces[0].size == 2 else made
        each = len(parts) // len(pieces)
        for number, piece in enumerate(pieces):
            results = parts[number * each : (number + 1) * each]
            address = self.piece_address(block, last, rows, piece)
            spelling = f"ld.shared.{LOAD_TYPES[piece.size]}"
            added.append(model.beside(spelling, Vector(results) if each > 1 else results[0], address))
        if parts is not made:
            added += [
                model.beside("mov.b32", word, Vector(parts[2 * at : 2 * at + 2]))
                for at, word in enumerate(made)
            ]
        return True

    def row_address(self, load: Op) -> Row | None:
        address = load.operands[1]
        if not isinstance(address, Address) or not isinstance(base := address.base, Value):
            return None
        value = self.sums.of(base)
        return Row(base, value.terms, value.constant, value.constant + address.offset) if value else None

    def piece_address(self, block: Block, index: int, rows: list[Row], piece: Piece) -> Address:
        model = block.ops[index]
        bases = {rows[register].terms: rows[register] for register in piece.registers}
        choices = tuple(list(bases).index(rows[register].terms) for register in piece.registers)
        constants = [
            rows[register].total + at for register, at in zip(piece.registers, piece.offsets, strict=True)
        ]
        key = (
            model.kind.slots[1].type,
            tuple(bases),
            choices,
            piece.lanes,
            tuple(constant - constants[0] for constant in constants),
        )
        loop = self.whole.loop_around(block)
        is_invariant = loop and loop.blocks.isdisjoint(self.places[row.base.op][0] for row in bases.values())
        home = block
        if loop and is_invariant:
            kept = self.addresses[loop.before]
            home = loop.before if key in kept or len(kept) < MOST_ADDRESSES_KEPT_ACROSS_A_LOOP else block
        # An address from later in the block is of no use here.
        place = index if home is block else 0
        if key not in self.addresses[home] or self.addresses[home][key][2] > place:
            [register] = ops.temporaries(1)
            own = (bases[rows[number].terms].own for number in piece.registers)
            offsets = [constant - part for constant, part in zip(constants, own, strict=True)]
            fetch = ops.fetch(
                model, register, tuple(row.base for row in bases.values()), choices, piece.lanes, offsets
            )
            (self.ahead_of[model] if home is block else home.ops).append(fetch)
            self.addresses[home][key] = register, constants[0], place
        register, constant, _ = self.addresses[home][key]
        return Address(register, as_signed(constants[0] - constant))
