"""Keeps each tile of accumulators in the unit's layout while only products and arithmetic touch it.

Such a tile has a shadow, which those and phis pass on. It is rearranged where other instructions need it:
within a block as late as can be, and after a loop if nothing in the loop does.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator

from redwarp.ir.code import Block, Op, Routine, definition, items_of
from redwarp.ir.kinds import PHI
from redwarp.ir.uses import Uses
from redwarp.ptx.tree import Operand
from redwarp.recompile.fragments import per_register
from redwarp.recompile.passes.matrix import ops
from redwarp.recompile.passes.matrix.elementwise import (
    Group,
    Inputs,
    from_products,
    group_of,
    groups_reading,
    renewed,
)
from redwarp.recompile.passes.matrix.loops import WholeWarp
from redwarp.recompile.passes.matrix.neighbours import Neighbours
from redwarp.recompile.passes.matrix.ops import Items
from redwarp.recompile.passes.matrix.reloads import Reloads
from redwarp.recompile.passes.matrix.units import ACCUMULATORS, AS_IN_PTX


def tiles_in(product: Op, operand: int) -> list[Items]:
    items = items_of(product.operands[operand])
    size = ACCUMULATORS.count // per_register(product.kind.fields["dtype"])
    return [items[start : start + size] for start in range(0, len(items), size)]


class Accumulators:
    def __init__(self, routine: Routine, whole: WholeWarp, neighbours: Neighbours) -> None:
        self.routine, self.whole, self.uses = routine, whole, Uses(routine)
        products = list(filter(ops.is_product, routine.ops()))
        self.model = routine.start
        self.homes = {
            tile: self.uses.home[op] for op in products for tile in tiles_in(op, 0)
        }  # of all shadowed
        self.incoming: dict[Items, list[Items]] = {}  # of the tiles of phis, for each origin
        self.groups: dict[Items, Group] = {}  # of the tiles of arithmetic
        self.merged: dict[Operand, Items] = {}  # the tiles of both, by each of their values
        computed = from_products(products, self.uses)
        self.inputs = Inputs(Reloads(routine.blocks, whole), neighbours, computed)
        self.find_tiles(products, computed)
        self.sharing = Counter(tile for group in self.groups.values() for tile in group.sources)
        self.drop_tiles()
        self.shadows: dict[Items, Items] = {tile: tuple(map(renewed, tile)) for tile in self.homes}

    def find_tiles(self, products: list[Op], computed: set[Operand]) -> None:
        """Goes back from the products' accumulators, and on from their results."""
        pending = [tile for op in products for operand in (0, 3) for tile in tiles_in(op, operand)]
        seen = set()
        while pending:
            if (tile := pending.pop()) in seen:
                continue
            seen.add(tile)
            if computed.issuperset(tile):
                pending += self.add_phis(tile) or self.add_group(tile)
            if tile in self.homes:
                pending += (group.results[0] for group in groups_reading(tile, self.uses))

    def add_group(self, tile: Items) -> list[Items]:
        group = group_of(tile, self.uses.home)
        if not group or len(group.results) > 1 or len(set(tile).difference(self.merged)) < len(tile):
            return []
        if (block := self.uses.home[group.ops[0]]) not in self.whole.blocks:
            return []
        self.homes[tile], self.groups[tile] = block, group
        self.merged |= dict.fromkeys(tile, tile)
        return group.sources

    def add_phis(self, tile: Items) -> list[Items]:
        phis = {
            op: None
            for op in map(definition, tile)
            if op and op.kind is PHI and op.writes[0] not in self.merged
        }
        blocks = {self.uses.home[phi] for phi in phis}
        # If lanes could come by different edges, a phi would mix two matrices.
        if (
            len(phis) < len(tile)
            or not ops.are_words(tile)
            or len(blocks) > 1
            or not self.whole.blocks.issuperset((block := blocks.pop()).origins)
        ):
            return []
        self.homes[tile], self.incoming[tile] = block, list(zip(*(phi.sources for phi in phis), strict=True))
        self.merged |= dict.fromkeys(tile, tile)
        return self.incoming[tile]

    def drop_tiles(self) -> None:
        """Those that can have no shadow. Each may take with it its sources, and the tiles made from it."""
        made_from = self.incoming | {tile: group.sources for tile, group in self.groups.items()}
        linked: dict[Items, list[Items]] = defaultdict(list)
        for tile, sources in made_from.items():
            for source in filter(made_from.__contains__, sources):
                linked[tile].append(source)
                linked[source].append(tile)
        pending = dict.fromkeys(made_from)
        while pending:
            tile, _ = pending.popitem()
            if tile in self.homes and not self.can_shadow(tile):
                del (self.groups if tile in self.groups else self.incoming)[tile], self.homes[tile]
                pending |= dict.fromkeys(linked[tile])

    def can_shadow(self, tile: Items) -> bool:
        """Whether the tile would be left with no reader, and its sources would need few rearrangements."""
        block = self.homes[tile]
        if tile in self.groups:
            sources = self.groups[tile].sources
            has_sources = any(map(self.homes.__contains__, sources)) and all(map(self.is_cheap, sources))
        else:
            before = self.whole.loops[block].before if block in self.whole.loops else None
            edges = zip(block.origins, self.incoming[tile], strict=True)
            has_sources = all(source in self.homes or origin is before for origin, source in edges)
        return has_sources and all(
            ops.are_words(tile) and self.exit_towards(tile, reader) for reader in self.other_readers(tile)
        )

    def is_cheap(self, source: Items) -> bool:
        is_shared = self.sharing[source] > 1 and ops.are_words(source)
        return source in self.homes or is_shared or self.inputs.can_make(source)

    def other_readers(self, tile: Items) -> Iterator[Block]:
        """The blocks that need some of the tile in PTX's layout. A phi reads at the end of an origin."""
        for value in tile:
            for op in self.uses.readers[value]:
                block = self.uses.home[op]
                if op.kind is PHI:
                    incoming = self.incoming.get(self.merged.get(op.writes[0], ()))
                    edges = (at for at, source in enumerate(op.sources) if source is value)
                    yield from (block.origins[at] for at in edges if not incoming or incoming[at] != tile)
                elif not self.reads_shadow(op, value, tile):
                    yield block

    def reads_shadow(self, op: Op, value: Operand, tile: Items) -> bool:
        if ops.is_product(op):
            return all(c == tile for c in tiles_in(op, 3) if value in c)
        group = self.group_with(op)
        return bool(group and all(source == tile for source in group.sources if value in source))

    def group_with(self, op: Op) -> Group | None:
        return self.groups.get(self.merged.get(op.writes[0], ())) if op.writes else None

    def exit_towards(self, tile: Items, reader: Block) -> Block | None:
        """The block after the outermost whole loop that makes the tile and does not hold its reader."""
        loops = self.whole.loops.values()
        return next(
            (loop.after for loop in loops if self.homes[tile] in loop.blocks and reader not in loop.blocks),
            None,
        )

    def rewrite(self) -> None:
        for source in (source for group in self.groups.values() for source in group.sources):
            if source not in self.shadows and self.inputs.can_make(source):
                self.shadows[source] = self.inputs.make(source)
        exits: dict[Block, dict[Items, Items]] = defaultdict(dict)
        renamed: dict[Block, dict[Operand, Operand]] = defaultdict(dict)
        at_home = set()
        for tile in self.homes:
            for reader in dict.fromkeys(self.other_readers(tile)):
                if after := self.exit_towards(tile, reader):
                    copy = exits[after].setdefault(tile, ops.temporaries(len(tile)))
                    renamed[reader] |= zip(tile, copy, strict=True)
                else:
                    at_home.add(tile)
        for tile, incoming in self.incoming.items():
            block = self.homes[tile]
            sources = [
                self.enter(source, origin.ops, {})
                for source, origin in zip(incoming, block.origins, strict=True)
            ]
            block.phis += (
                self.model.beside(PHI, *each) for each in zip(self.shadows[tile], *sources, strict=True)
            )
        for block in self.routine.blocks:
            leaving = [self.leave(copy, tile) for tile, copy in exits[block].items()]
            block.ops = leaving + self.rewritten(block, at_home)
        for block, names in renamed.items():
            rename(block, names)

    def enter(self, tile: Items, code: list[Op], entered: dict[Items, Items]) -> Items:
        if tile not in self.shadows and tile not in entered:
            entered[tile] = ops.temporaries(len(tile))
            code.append(ops.rearrange(self.model, entered[tile], ACCUMULATORS, tile, AS_IN_PTX))
        return self.shadows.get(tile) or entered[tile]

    def leave(self, target: Items, tile: Items) -> Op:
        return ops.rearrange(self.model, target, AS_IN_PTX, self.shadows[tile], ACCUMULATORS)

    def rewritten(self, block: Block, needed: set[Items]) -> list[Op]:
        result: list[Op] = []
        entered: dict[Items, Items] = {}
        unwritten: dict[Operand, Items] = {}  # the needed tiles that are only in their shadows so far

        def write_back(values: list[Operand]) -> None:
            for value in values:
                if tile := unwritten.get(value):
                    result.append(self.leave(tile, tile))
                    for item in tile:
                        del unwritten[item]

        def shadows_of(tiles: list[Items]) -> list[Items]:
            write_back([value for tile in tiles if tile not in self.shadows for value in tile])
            return [self.enter(tile, result, entered) for tile in tiles]

        for op in block.ops:
            result += self.inputs.reloads.ahead_of.get(op, ())
            if group := self.group_with(op):
                if op is self.inputs.reloads.last_of(group.ops):
                    result += group.copied(shadows_of(group.results), shadows_of(group.sources))
                continue
            if ops.is_product(op):
                totals = tiles_in(op, 0)
                c, d = (sum(shadows_of(each), ()) for each in (tiles_in(op, 3), totals))
                op = ops.product(op, op.kind, d, *ops.matrices_of(op)[1:3], c)
                unwritten |= {value: tile for tile in totals if tile in needed for value in tile}
            elif unwritten:
                write_back(list(op.reads))
            result.append(op)
        write_back(list(unwritten))
        return result


def rename(block: Block, names: dict[Operand, Operand]) -> None:
    """In all that the block reads, and that it gives to the phis of its successors."""

    def change(leaf: Operand) -> Operand:
        return names.get(leaf, leaf)

    block.ops = [op if names.keys().isdisjoint(op.reads) else op.changed(change) for op in block.ops]
    block.end = block.end and block.end.changed(change)
    for successor in block.successors:
        for index, phi in enumerate(successor.phis):
            edges = zip(phi.sources, successor.origins, strict=True)
            sources = (change(source) if origin is block else source for source, origin in edges)
            successor.phis[index] = phi.beside(PHI, phi.operands[0], *sources)
