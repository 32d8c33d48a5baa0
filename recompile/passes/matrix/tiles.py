"""Turns `mma` and `wmma.mma` into products of 16 by 8 tiles."""

import functools
from typing import NamedTuple

from redwarp.ir.code import Op, Value
from redwarp.ir.kinds import Kind
from redwarp.ptx.tree import Sink
from redwarp.recompile import fragments
from redwarp.recompile.fragments import ELEMENT_BITS, Layout, number_in, per_register
from redwarp.recompile.passes.matrix import ops
from redwarp.recompile.passes.matrix.units import TILE, UNITS, Unit

PRODUCTS = ("mma", "wmma.mma")
TRANSPOSE = str.maketrans("mn", "nm")


def transposed(layout: Layout) -> Layout:
    return Layout(
        *(tuple(bit.translate(TRANSPOSE) for bit in bits) for bits in (layout.lane, layout.element))
    )


class Tiling(NamedTuple):
    """How every instruction of one kind is cut."""

    kind: Kind  # of the products
    sizes: tuple[int, ...]  # the registers in each operand
    # For each product and each of its operands: which operand of the instruction, and which of its registers.
    tiles: list[list[tuple[int, list[int]]]]


def as_tiles(op: Op, unit: Unit) -> list[Op]:
    """The instruction itself, where the unit cannot compute it or its operands are malformed."""
    if op.operation not in PRODUCTS or op.guard:
        return [op]
    tiling, matrices = tiling_of(op.kind), ops.matrices_of(op)
    results = matrices[0] = tuple(Value("unused", "b32") if item == Sink() else item for item in matrices[0])
    if not tiling or tuple(map(len, matrices)) != tiling.sizes or not ops.are_words(results):
        return [op]
    if tuple(tiling.kind.fields[name] for name in ("atype", "btype", "dtype")) not in unit.instructions:
        return [op]
    return [
        ops.product(
            op, tiling.kind, *(tuple(matrices[operand][at] for at in places) for operand, places in tile)
        )
        for tile in tiling.tiles
    ]


@functools.cache
def tiling_of(kind: Kind) -> Tiling | None:
    fields = kind.fields
    shape, accumulators = fragments.parse_shape(fields["shape"]), fields["dtype"]
    types = [fields.get("atype", "f16"), fields.get("btype", "f16")]
    count = shape["m"] * shape["n"] // (TILE["m"] * TILE["n"])
    if not count or fields["ctype"] != accumulators or "satfinite" in fields:
        return None
    if not any((*types, accumulators) in unit.instructions for unit in UNITS.values()):
        return None
    of_operand = fragments.wmma_operand if kind.form.operation == "wmma.mma" else fragments.operand
    layouts, wanted = (
        [
            fragments.accumulator(size),
            *(layout(size, axis, types[0]) for axis in "mn"),
            fragments.accumulator(size),
        ]
        for size, layout in ((shape, of_operand), (TILE | {"k": shape["k"]}, fragments.operand))
    )
    packing = [per_register(element) for element in (accumulators, *types, accumulators)]
    sizes = tuple(layout.count // packed for layout, packed in zip(layouts, packing, strict=True))
    operands = (0, 1, 2, 3)
    if shape["m"] < shape["n"]:
        operands, types = (0, 2, 1, 3), types[::-1]
        layouts = [transposed(layouts[operand]) for operand in operands]
    parts = list(zip(layouts, wanted, packing, strict=True))
    if not all(is_made_of_tiles(*part) for part in parts):
        return None
    depth = shape["k"] * ELEMENT_BITS[types[0]] // 8
    second = frozenset(layouts[0].element) - frozenset(wanted[0].element)
    tiles = [
        [(operand, tile_registers(*part, place)) for operand, part in zip(operands, parts, strict=True)]
        for place in (frozenset(), second)[:count]
    ]
    return Tiling(
        ops.with_fields(ops.PRODUCT, atype=types[0], btype=types[1], dtype=accumulators, depth=str(depth)),
        sizes,
        tiles,
    )


def is_made_of_tiles(layout: Layout, tile: Layout, packed: int) -> bool:
    inside = packed.bit_length() - 1
    return (layout.lane, layout.element[:inside]) == (tile.lane, tile.element[:inside])


def tile_registers(layout: Layout, tile: Layout, packed: int, place: frozenset[str]) -> list[int]:
    elements = (tile.bits_at(element) | place for element in range(0, tile.count, packed))
    return [number_in(layout.element, bits) // packed for bits in elements]
