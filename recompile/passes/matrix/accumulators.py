"""Keeps each tile's sums in the unit's layout for as long as only products touch them.

A tile has a shadow, which products read and write. It is rearranged where other instructions need it: within
a block as late as can be, and around a loop if nothing in the loop does.
"""

from collections import defaultdict
from dataclasses import replace

from redwarp.ptx.tree import Register, Vector
from redwarp.recompile import fragments
from redwarp.recompile.analysis.flow import Block
from redwarp.recompile.fragments import per_register
from redwarp.recompile.passes.matrix import ops
from redwarp.recompile.passes.matrix.loops import Flow, WholeLoop
from redwarp.recompile.passes.matrix.ops import Access, Items, Temporaries
from redwarp.recompile.passes.matrix.tiles import are_distinct_words
from redwarp.recompile.passes.matrix.units import SUMS, TILE
from redwarp.recompile.program import Op, items_of

AS_IN_PTX = fragments.accumulator(TILE)
Mentions = dict[str, list[tuple[Block, Op]]]


def tiles_in(product: Op, operand: int) -> list[Items]:
    items, size = (
        items_of(product.operands[operand]),
        SUMS.count // per_register(product.kind.fields["dtype"]),
    )
    return [items[start : start + size] for start in range(0, len(items), size)]


def is_copy(op: Op) -> bool:
    return op.operation == "mov" and not op.guard and are_distinct_words(op.operands)


class Sums:
    def __init__(self, flow: Flow, access: Access, temporaries: Temporaries, signature: set[str]) -> None:
        """`signature` has the registers that the routine's caller reads or writes."""
        self.flow, self.access, self.temporaries, self.signature = flow, access, temporaries, signature
        self.shadows: dict[Items, Items] = {}
        self.kept: dict[Block, set[Items]] = defaultdict(set)
        self.mentions: Mentions = defaultdict(list)
        self.read_on_entry = set(signature)  # of some block
        for block in flow.blocks:
            written: set[str] = set()
            for op in block.ops:
                reads, writes = access(op)
                if not reads <= written:
                    self.read_on_entry |= reads - written
                if not op.guard:
                    written |= writes
                for name in reads | writes:
                    self.mentions[name].append((block, op))
        self.signature |= ops.names(block.choice for block in flow.blocks)
        self.read_on_entry |= self.signature

    def shadow(self, tile: Items) -> Items:
        if tile not in self.shadows:
            self.shadows[tile] = self.temporaries(len(tile))
        return self.shadows[tile]

    def enter(self, model: Op, tile: Items) -> Op:
        return ops.rearrange(model, self.shadow(tile), SUMS, tile, AS_IN_PTX)

    def leave(self, model: Op, tile: Items) -> Op:
        return ops.rearrange(model, tile, AS_IN_PTX, self.shadow(tile), SUMS)

    def rewrite(self) -> None:
        for header, loop in self.flow.whole.items():
            self.keep_across(header, loop)
        for block in self.flow.blocks:
            block.ops = self.rewritten(block)

    def keep_across(self, header: Block, loop: WholeLoop) -> None:
        in_order = (block for block in self.flow.blocks if block in loop.blocks)
        for product in [op for block in in_order for op in block.ops if ops.is_product(op)]:
            for start in tiles_in(product, 0):
                web = [] if start in self.kept[header] else self.web_of(start, loop)
                for tile in web:
                    names = ops.names(tile)
                    outside = (
                        block
                        for name in names
                        for block, _ in self.mentions[name]
                        if block not in loop.blocks
                    )
                    if names & self.signature or any(outside):
                        loop.before.ops.append(self.enter(product, tile))
                        loop.after.ops.append(self.leave(product, tile))
                for block in loop.blocks if web else ():
                    self.kept[block].update(web)

    def web_of(self, start: Items, loop: WholeLoop) -> list[Items]:
        """The tiles that are copied to and from this one, or none if the loop does more with any of them."""
        web, names = [start], ops.names(start)
        for tile in web:
            partners = self.copied_with(tile, loop)
            if partners is None:
                return []
            for partner in partners:
                if partner not in web:
                    web.append(partner)
                    names |= ops.names(partner)
            if len(names) != len(web) * len(start):
                return []
        return web if names.isdisjoint(self.signature) else []

    def copied_with(self, tile: Items, loop: WholeLoop) -> list[Items] | None:
        """Every register of the tile must meet the same products, and a copy wherever the others do."""
        histories, partners = set(), []
        for register in tile:
            assert isinstance(register, Register)
            history: list[object] = []
            others = []
            for block, op in self.mentions[register.name]:
                if block not in loop.blocks:
                    continue
                if ops.is_product(op):
                    if any(
                        register in other and other != tile for other in tiles_in(op, 0) + tiles_in(op, 3)
                    ):
                        return None
                    history.append(op)
                elif is_copy(op) and self.flow.holds_whole_warp(block):
                    is_source = op.operands[1] == register
                    history.append((block, is_source))
                    others.append(op.operands[0 if is_source else 1])
                else:
                    return None
            histories.add(tuple(history))
            partners.append(others)
        return list(zip(*partners, strict=True)) if len(histories) == 1 else None

    def rewritten(self, block: Block) -> list[Op]:
        kept = self.kept[block]
        shadow_of = {item: twin for tile in kept for item, twin in zip(tile, self.shadow(tile), strict=True)}
        result: list[Op] = []
        current: dict[str, set[Items]] = defaultdict(set)  # the tiles with a valid shadow, by register
        unwritten: dict[Items, Op] = {}  # those whose own registers are out of date

        def write_back(names: set[str], but: Items = ()) -> None:
            for tile in [tile for name in sorted(names & current.keys()) for tile in current[name]]:
                if tile != but and tile in unwritten:
                    result.append(self.leave(unwritten.pop(tile), tile))

        def forget(names: set[str]) -> None:
            for tile in {tile for name in names & current.keys() for tile in current[name]}:
                for name in ops.names(tile):
                    current[name].discard(tile)

        def remember(tile: Items) -> None:
            for name in ops.names(tile):
                current[name].add(tile)

        for op in block.ops:
            if ops.is_product(op):
                starts, totals = tiles_in(op, 3), tiles_in(op, 0)
                for tile in starts:
                    names = ops.names(tile)
                    if tile not in kept and not any(tile in current[name] for name in names):
                        write_back(names)
                        result.append(self.enter(op, tile))
                        remember(tile)
                for tile in totals:
                    write_back(ops.names(tile), but=tile)
                d, c = (Vector(sum(map(self.shadow, tiles), ())) for tiles in (totals, starts))
                op = replace(op, operands=(d, *op.operands[1:3], c))
                for tile in totals:
                    if tile not in kept:
                        forget(ops.names(tile))
                        remember(tile)
                        unwritten[tile] = op
            elif op.operation == "mov" and op.operands[0] in shadow_of:
                op = op.beside("mov.b32", *(shadow_of[operand] for operand in op.operands))
            elif op.operation == "call":
                write_back(set(current))
                forget(set(current))
            elif unwritten or not current.keys().isdisjoint(op.writes):
                reads, writes = self.access(op)
                if not current.keys().isdisjoint(reads | writes):
                    write_back(reads | writes)
                    forget(writes)
            result.append(op)
        write_back(self.read_on_entry)
        return result
