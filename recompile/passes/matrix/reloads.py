"""Repeats loads from shared memory at other lanes' addresses, instead of exchanging their results."""

import bisect
from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from redwarp.ir.code import Block, Op, Value
from redwarp.ptx.tree import Address
from redwarp.recompile.passes.matrix import ops
from redwarp.recompile.passes.matrix.addresses import Sums, as_signed
from redwarp.recompile.passes.matrix.loops import WholeWarp
from redwarp.recompile.passes.parking import OPAQUE

MOST_ADDRESSES_KEPT_ACROSS_A_LOOP = 40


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


def leaves_memory_alone(op: Op) -> bool:
    return bool(op.kind.destination_count) and op.effects.isdisjoint(("writes", "observes", "syncs_block"))


def reads_shared_memory(op: Op) -> bool:
    """And may be repeated."""
    is_shared = op.operation == "ld" and op.kind.fields.get("space") in ("shared", "shared::cta")
    return (is_shared or op.operation == "ldmatrix") and leaves_memory_alone(op) and not op.guard


class Reloads:
    def __init__(self, blocks: list[Block], whole: WholeWarp) -> None:
        self.whole, self.sums = whole, Sums()
        self.places = {
            op: (block, index) for block in blocks for index, op in enumerate(block.code(), -len(block.phis))
        }
        self.parts = {
            block: [index + 1 for index, op in enumerate(block.ops) if "syncs_block" in op.effects]
            for block in blocks
        }
        self.first_parts: dict[tuple[Value, Block], int] = {}  # which keep the register itself
        self.copies: dict[tuple[Value, Op], Value] = {}
        self.ahead_of: dict[Op, list[Op]] = defaultdict(list)
        # By the block that they are computed in: each address's register, its constant, and its place.
        self.addresses: dict[Block, dict[Hashable, tuple[Value, int, int]]] = defaultdict(dict)

    def last_of(self, some: Sequence[Op]) -> Op:
        return max(some, key=lambda op: self.places[op][1])

    def rows_of(self, loads: Sequence[Op]) -> list[Row]:
        """Empty unless all these loads, which share a block, can be repeated at the last of them."""
        block, indices = self.places[loads[0]][0], [self.places[load][1] for load in loads]
        rows = list(filter(None, map(self.row_address, loads)))
        is_undisturbed = all(map(leaves_memory_alone, block.ops[min(indices) : max(indices)]))
        return rows if len(rows) == len(loads) and is_undisturbed else []

    def row_address(self, load: Op) -> Row | None:
        address = load.operands[1]
        if not isinstance(address, Address) or not isinstance(base := address.base, Value):
            return None
        value = self.sums.of(base)
        return Row(base, value.terms, value.constant, value.constant + address.offset) if value else None

    def piece_address(self, model: Op, rows: list[Row], piece: Piece) -> Address:
        """For a load that stands ahead of `model`."""
        block, index = self.places[model]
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
        if home is not block:
            register = self.since_barrier(register, block, index)
        return Address(register, as_signed(constants[0] - constant))

    def since_barrier(self, register: Value, block: Block, index: int) -> Value:
        """A copy for each part of the block, or LLVM would keep its sums with offsets for the next part."""
        starts = self.parts[block]
        part = bisect.bisect(starts, index)
        if self.first_parts.setdefault((register, block), part) == part or not part:
            return register
        first = block.ops[starts[part - 1]]
        if (register, first) not in self.copies:
            [copy] = ops.temporaries(1)
            self.copies[register, first] = copy
            self.ahead_of[first].insert(0, first.beside(OPAQUE, copy, register))
        return self.copies[register, first]
