"""Textures and surfaces. A handle is the address of a descriptor, which the device library reads."""

from typing import NamedTuple

from redwarp.ir.code import items_of
from redwarp.ir.kinds import Malformed, Unsupported
from redwarp.ptx.tree import TYPE_BITS, Address, Operand, Pair, Vector
from redwarp.recompile.emit.builder import CONSTANT, GLOBAL, Cell, Value
from redwarp.recompile.emit.rules import atomic, memory
from redwarp.recompile.emit.rules.registry import Step, lowers

COLOUR = "<4 x i32>"
COORDINATE_COUNTS = {"1d": 1, "2d": 2, "3d": 3, "cube": 3}
CUBE = 0  # passed in place of the number of dimensions
MOST_FETCHES_IN_PLACE = 8  # More would take LLVM long, so they share one copy.
EDGES = {"trap": 0, "clamp": 1, "zero": 2}


class Place(NamedTuple):
    image: Value
    layer: Value
    coordinates: list[Value]


def read_items(step: Step, items: tuple[Operand, ...], kind: str) -> list[Value]:
    """One value for each of the geometry's coordinates. Any further ones are padding."""
    count = COORDINATE_COUNTS[step["geometry"].removeprefix("a")]
    if not count <= len(items) <= 4:
        raise Malformed(f"{step.op.kind.spelling} takes vectors of {count} coordinates")
    return [step.frame.read(item, kind) for item in items[:count]]


def four(values: list[Value]) -> Value:
    return values[0].ir.vector(values + [values[0].like(0)] * (4 - len(values)))


def image_at(step: Step, operand: Operand, more: int) -> Value:
    if isinstance(operand, Address) and len(operand.more) == 2 and more == 1:
        raise Unsupported("a separate sampler is not supported: only OpenCL makes them")
    if not isinstance(operand, Address) or not operand.base or operand.offset or len(operand.more) != more:
        raise Malformed(f"{step.op.kind.spelling} takes [handle{', coordinates' * more}]")
    return step.frame.read(operand.base, "u64").cast("inttoptr", CONSTANT)


def place_of(step: Step, operand: Operand, kind: str) -> Place:
    image, layer = image_at(step, operand, 1), step.ir.constant("i32", 0)
    assert isinstance(operand, Address)
    items = items_of(operand.more[0])
    if step["geometry"].startswith("a") and items:
        layer, items = step.frame.read(items[0], "u32"), items[1:]
    return Place(image, layer, read_items(step, items, kind))


def offset_of(step: Step, extras: tuple[Operand, ...]) -> list[Value]:
    if len(extras) > 1 or (extras and not isinstance(extras[0], Vector)):
        raise Unsupported("comparing with a depth is not supported: CUDA cannot make depth textures")
    if extras and "cube" in step["geometry"]:
        raise Malformed("a cubemap takes no offset")
    return read_items(step, items_of(extras[0]), "s32") if extras else [step.ir.constant("i32", 0)]


def write_elements(step: Step, destination: Operand, values: list[Value], kind: str) -> None:
    if isinstance(destination, Pair):
        # Only a sparse array has texels that are not resident.
        step.frame.write(destination.second, step.ir.constant("i1", 1), "pred")
        destination = destination.first
    if len(items_of(destination)) != len(values):
        raise Malformed(f"a destination of {len(values)} elements is expected")
    for item, value in zip(items_of(destination), values, strict=True):
        step.frame.write(item, value, kind, extend=step.opcode == "suld")


def write_colour(step: Step, destination: Operand, colour: Value) -> None:
    kind, channels = step["dtype"], colour.elements()
    if kind.startswith("f16"):
        halves = [channel.bitcast("float").cast("fptrunc", "half") for channel in channels]
        channels = step.ir.pack(halves).split(TYPE_BITS[kind])
    write_elements(step, destination, channels, kind)


def sample(step: Step, function: str, place: Place, offset: list[Value], *rest: Value) -> Value:
    geometry = place.layer.like(CUBE if "cube" in step["geometry"] else len(place.coordinates))
    arguments = (place.image, geometry, place.layer, four(place.coordinates), four(offset), *rest)
    return step.frame.library_call("textures", COLOUR, function, *arguments)


def fetch(step: Step, place: Place, offset: list[Value], level: Value) -> Value:
    at = four(place.coordinates) + four(offset)
    return step.frame.library_call("textures", COLOUR, "fetch", place.image, place.layer, at, level)


def sampler_for(step: Step, mipmap: str, place: Place) -> str:
    if mipmap != "base" or "cube" in step["geometry"]:
        return f"sample_{mipmap}"
    return f"sample_{len(place.coordinates)}d" + "_in_place" * (
        step.frame.unit.fetches <= MOST_FETCHES_IN_PLACE
    )


@lowers("tex")
def read_texture(step: Step, d: Operand, at: Operand, *rest: Operand) -> None:
    mipmap, kind = step["mipmap"] or "base", step["ctype"]
    place = place_of(step, at, kind)
    if mipmap == "grad":
        details = [four(read_items(step, items_of(gradient), "f32")) for gradient in rest[:2]]
    else:
        details = [step.frame.read(rest[0], kind)] if mipmap == "level" else []
    offset = offset_of(step, rest[len(details) :])
    if kind == "f32":
        colour = sample(step, sampler_for(step, mipmap, place), place, offset, *details)
    else:
        colour = fetch(step, place, offset, details[0] if mipmap == "level" else place.layer.like(0))
    write_colour(step, d, colour)


@lowers("tld4")
def gather(step: Step, d: Operand, at: Operand, *rest: Operand) -> None:
    channel = step.ir.constant("i32", "rgba".index(step["channel"]))
    write_colour(step, d, sample(step, "gather", place_of(step, at, "f32"), offset_of(step, rest), channel))


def ask(step: Step, question: str, image: Value, level: Value | None = None) -> Value:
    return step.frame.library_call(
        "surfaces", "i32", f"query_{question}", image, level or step.ir.constant("i32", 0)
    )


@lowers("txq", "suq")
def query(step: Step, at: Operand, level: Value | None = None) -> Value:
    return ask(step, step["query"], image_at(step, at, 0), level)


@lowers("istypep")
def is_of_type(step: Step, handle: Value) -> Value:
    return ask(step, f"is_{step['kind']}", handle.cast("inttoptr", CONSTANT)).compare("ne", 0)


def surface_place(step: Step, at: Operand) -> tuple[Value, Value, Value]:
    """The descriptor, the coordinates with a layer as the third, and what to do outside."""
    image, layer, coordinates = place_of(step, at, "s32")
    if step["geometry"].startswith("a"):
        x, y, *_ = (*coordinates, layer.like(0))
        coordinates = [x, y, step.ir.intrinsic("umin", layer, 2**31 - 1)]
    return image, four(coordinates), layer.like(EDGES[step["edge"]])


def locate(step: Step, at: Operand) -> tuple[Value, Value]:
    """The address of an unformatted access, and whether it is to be made."""
    image, coordinates, edge = surface_place(step, at)
    size = edge.like(memory.element_count(step) * TYPE_BITS[step["type"]] // 8)
    unit = size if step["unit"] == "p" else size.like(1)
    pointer = step.frame.library_call("surfaces", GLOBAL, "locate", image, coordinates, unit, size, edge)
    return pointer, pointer.cast("ptrtoint", "i64").compare("ne", 0)


@lowers("suld")
def load(step: Step, d: Operand, at: Operand) -> None:
    pointer, is_inside = locate(step, at)
    zero = step.ir.constant(f"i{TYPE_BITS[step['type']]}", 0)
    cells = [Cell(zero) for _ in range(memory.element_count(step))]
    with step.ir.when(is_inside):
        for cell, value in zip(cells, memory.load(step, pointer), strict=True):
            cell.set(value)
    write_elements(step, d, [cell.get() for cell in cells], step["type"])


@lowers("sust")
def store(step: Step, at: Operand, c: Operand) -> None:
    values = [step.frame.read(item, step["type"], cut=True) for item in items_of(c)]
    pointer, is_inside = locate(step, at)
    with step.ir.when(is_inside):
        memory.store(step, pointer, values)


@lowers("sust.formatted")
def store_colour(step: Step, at: Operand, values: list[Value]) -> None:
    memory.check_count(step, values)
    step.frame.library_call("surfaces", "void", "store_colour", *surface_place(step, at), four(values))


@lowers("sured")
def reduce(step: Step, at: Operand, value: Value) -> None:
    pointer, is_inside = locate(step, at)
    if step["unit"] == "p" and step["update"] in ("min", "max"):
        is_signed = ask(step, "is_signed", image_at(step, at, 1)).compare("ne", 0)
        with step.ir.when(is_inside & is_signed):
            atomic.natively(step, pointer, step["update"], value)
        is_inside &= ~is_signed
    with step.ir.when(is_inside):
        atomic.update_one(step, pointer, value)
