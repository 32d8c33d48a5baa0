"""Gives each product its A and B in the unit's layout.

An operand that its block has loaded from shared memory, or by `wmma.load`, is loaded again straight into that
layout. Any other is exchanged between the lanes.
"""

import functools
from collections.abc import Hashable

from redwarp.ir.code import Block, Op, definition, items_of
from redwarp.ptx.tree import TYPE_BITS, Vector
from redwarp.recompile import fragments
from redwarp.recompile.fragments import Layout, coordinate, low_bits, number_in, per_register
from redwarp.recompile.passes.matrix import ops
from redwarp.recompile.passes.matrix.ops import Items
from redwarp.recompile.passes.matrix.reloads import Piece, Reloads, reads_shared_memory
from redwarp.recompile.passes.matrix.units import SECOND_TILE, TILE, Unit
from redwarp.recompile.targets import WARP_SIZE

OPERANDS = {"m": 1, "n": 2}
LOAD_TYPES = {2: "b16", 4: "b32", 8: "v2.b32", 16: "v4.b32"}
Origin = tuple[int, int]  # a load's place in the block, and the register's among its results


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
    if not reads_shared_memory(load):
        return None
    count = len(items_of(load.operands[0]))
    if load.operation == "ldmatrix" and fields["count"] == f"x{count}":
        return "columns" if "trans" in fields else "rows"
    is_words = load.operation == "ld" and TYPE_BITS[fields["type"]] == 32
    return "words" if is_words and fields.get("vector", "v1") == f"v{count}" else None


class Operands:
    def __init__(self, unit: Unit, reloads: Reloads) -> None:
        self.unit, self.reloads, self.places, self.ahead_of = unit, reloads, reloads.places, reloads.ahead_of
        self.made: dict[Hashable, Items] = {}

    def rewrite(self, blocks: list[Block]) -> None:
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
        loads = [block.ops[place] for place, _ in origins]
        way, *other_ways = set(map(way_of, loads))
        if not way or other_ways or len({"space" in load.kind.fields for load in loads}) > 1:
            return False
        if not (rows := self.reloads.rows_of(loads)):
            return False
        model = self.reloads.last_of(loads)
        added = self.ahead_of[model]
        pieces = pieces_of(source, target, axis, tuple(result for _, result in origins), way)
        parts = ops.temporaries(len(pieces), "b16") if pieces[0].size == 2 else made
        each = len(parts) // len(pieces)
        for number, piece in enumerate(pieces):
            results = parts[number * each : (number + 1) * each]
            address = self.reloads.piece_address(model, rows, piece)
            spelling = f"ld.shared.{LOAD_TYPES[piece.size]}"
            added.append(model.beside(spelling, Vector(results) if each > 1 else results[0], address))
        if parts is not made:
            added += [
                model.beside("mov.b32", word, Vector(parts[2 * at : 2 * at + 2]))
                for at, word in enumerate(made)
            ]
        return True
