"""Moves matrices between memory and the registers of a warp."""

from collections.abc import Callable

from redwarp.ir.kinds import Malformed
from redwarp.recompile import fragments
from redwarp.recompile.emit.builder import Value, vector_of
from redwarp.recompile.emit.lanes import Lanes
from redwarp.recompile.emit.rules.matrix.product import check_registers
from redwarp.recompile.emit.rules.outline import Operands, call_outlined
from redwarp.recompile.emit.rules.registry import Step, lowers
from redwarp.recompile.fragments import ELEMENT_BITS, coordinate, per_register, weight
from redwarp.recompile.passes.matrix.ops import Arranged
from redwarp.recompile.passes.matrix.units import unit_of

TILE_ROWS = 8
AXES = {"a": ("m", "k"), "b": ("k", "n"), "c": ("m", "n"), "d": ("m", "n")}


def tile_count(step: Step) -> int:
    return int(step["count"][1:])


def tile_places(
    step: Step, lanes: Lanes, pointer_to: Callable[[Value], Value], row: Value
) -> list[list[Value]]:
    """For each 8 by 8 tile, where this lane's register lies: in one word, or transposed in two halves.

    `row` is the offset that this lane names.
    """
    group, member = lanes.index() >> 2, lanes.index() & 3
    owners, column = ([member * 2, member * 2 + 1], group * 2) if "trans" in step else ([group], member * 4)
    return [
        [pointer_to(lanes.read(row, owner + TILE_ROWS * tile) + column) for owner in owners]
        for tile in range(tile_count(step))
    ]


def load_register(places: list[Value], bits: int = 32) -> Value:
    return places[0].ir.pack([place.load(f"i{bits // len(places)}") for place in places])


def store_register(places: list[Value], register: Value) -> None:
    for place, part in zip(places, register.split(register.bits // len(places)), strict=True):
        place.store(part)


@lowers("ldmatrix")
def load_tiles(step: Step, pointer: Value) -> list[Value]:
    def load(inner: Step, lanes: Lanes, operands: Operands) -> list[Value]:
        [[start, row]] = operands
        return list(map(load_register, tile_places(inner, lanes, start.offset, row)))

    shared, unit = step.frame.spaces.shared, step.frame.unit
    # Few are left where products are on the matrix unit, and a call would cost the kernel registers.
    if unit_of(unit.target) or unit.window:
        return list(
            map(load_register, tile_places(step, step.frame.lanes, shared.pointer, shared.offset_of(pointer)))
        )
    operands = [[shared.pointer(step.ir.constant("i32", 0)), shared.offset_of(pointer)]]
    return call_outlined(step, load, operands, vector_of(tile_count(step), "i32"), reads_memory=True)


@lowers("stmatrix")
def store_tiles(step: Step, pointer: Value, registers: list[Value]) -> None:
    shared = step.frame.spaces.shared
    tiles = tile_places(step, step.frame.lanes, shared.pointer, shared.offset_of(pointer))
    if len(registers) != len(tiles):
        raise Malformed(f"{step.op.kind.spelling} takes {len(tiles)} registers, not {len(registers)}")
    for places, register in zip(tiles, registers, strict=True):
        store_register(places, register)


@lowers("movmatrix")
def transpose_tile(step: Step, a: Value) -> Value:
    lanes = step.frame.lanes
    column, first_row = lanes.index() >> 2, (lanes.index() & 3) * 2
    words = [lanes.read(a, row * 4 + (column >> 1)) for row in (first_row, first_row + 1)]
    return step.ir.pack([(word >> (column & 1) * 16).resize(16) for word in words])


def wmma_layout(step: Step) -> fragments.Layout:
    shape, matrix = fragments.parse_shape(step["shape"]), step["matrix"]
    if isinstance(step.op.kind, Arranged):
        return step.op.kind.layout
    if matrix in ("a", "b"):
        return fragments.wmma_operand(shape, "m" if matrix == "a" else "n", step["type"])
    return fragments.accumulator(shape)


def wmma_places(step: Step, pointer: Value, stride: Value | None) -> list[list[Value]]:
    """For each register, where it lies whole, or where each of its elements does."""
    ir, layout, kind = step.ir, wmma_layout(step), step["type"]
    rows, columns = AXES[step["matrix"]]
    major, minor = (rows, columns) if step["layout"] == "row" else (columns, rows)
    lane, index_bits = step.frame.lanes.index().resize(pointer.bits), pointer.bits

    def in_bytes(elements: Value) -> Value:
        return elements * ELEMENT_BITS[kind] >> 3

    def of_lane(axis: str) -> Value:
        parts = ((lane >> place & 1) * weight(bit) for place, bit in enumerate(layout.lane) if bit[0] == axis)
        return sum(parts, start=lane.like(0))

    leading = stride or ir.constant("i32", fragments.parse_shape(step["shape"])[minor])
    pitch = in_bytes(leading.resize(index_bits))
    start = pointer.offset(of_lane(major) * pitch + in_bytes(of_lane(minor)))

    def place_of(element: int) -> Value:
        bits = layout.bits_at(element)
        line = start.offset(pitch * coordinate(bits, major))
        return line.offset(coordinate(bits, minor) * ELEMENT_BITS[kind] // 8)

    packed = per_register(kind)
    pieces = 1 if layout.packs(minor, packed) else packed
    return [[place_of(first + piece) for piece in range(pieces)] for first in range(0, layout.count, packed)]


@lowers("wmma.load")
def load_fragment(step: Step, pointer: Value, stride: Value | None = None) -> list[Value]:
    # What LLVM knows of one lane's addresses says nothing of what the other lanes store.
    step.frame.lanes.synchronise()
    bits = max(ELEMENT_BITS[step["type"]], 32)
    registers = wmma_places(step, pointer, stride)
    if not isinstance(step.op.kind, Arranged) or len(registers[0]) > 1:
        return [load_register(places, bits) for places in registers]
    # In the matrix unit's layout a lane holds a stretch of one line, and lines are aligned.
    words, align = min(len(registers), 4), ELEMENT_BITS[step["type"]]
    loaded = (places[0].load(vector_of(words, "i32"), align) for places in registers[::words])
    return [word for vector in loaded for word in vector.elements()]


@lowers("wmma.store")
def store_fragment(step: Step, pointer: Value, registers: list[Value], stride: Value | None = None) -> None:
    check_registers(step, registers, wmma_layout(step), step["type"])
    step.frame.lanes.synchronise()
    for places, register in zip(wmma_places(step, pointer, stride), registers, strict=True):
        store_register(places, register)
    step.frame.lanes.synchronise()
