"""Textures and surfaces.

Machine code keeps only the low word of a handle, and ours are addresses. So the handle must come straight
from a parameter or a constant, where its high word lies beside it.
"""

from collections.abc import Sequence

from redwarp.sass.decode.decoder import Unliftable
from redwarp.sass.lift.banks import read_constant
from redwarp.sass.lift.machine import Machine, lifts
from redwarp.sass.lift.registers import result_words
from redwarp.sass.lift.rules.floating import single
from redwarp.sass.lift.values import At, Node, Source, Value

_COORDINATES = {"1d": 1, "2d": 2, "3d": 3, "cube": 3}
_BASE_LEVEL = single(-32)  # how the compiler asks for no mipmap
_ELEMENTS = {"U8": "b8", "U16": "b16", "32": "b32", "64": "v2.b32", "128": "v4.b32"}


def _handle(machine: Machine, low: Value | None) -> Node:
    if low is None:
        low = read_constant(machine.kernel, machine.code, machine.number("bank"), 4 * machine.number("slot"))
    if (
        not isinstance(low, Node)
        or low.spelling not in ("ld.param.b32", "ld.const.b32")
        or low.guard is not True
    ):
        raise Unliftable("its handle does not come straight from a parameter or a constant")
    return machine.code.wide(low.spelling.replace("32", "64"), *low.sources)


def _coordinate_count(geometry: str) -> int:
    return _COORDINATES[geometry.removeprefix("a")] + geometry.startswith("a")


def _texture_sources(machine: Machine) -> tuple[At, Sequence[Value]]:
    """The handle with the layer and coordinates, and the level if there is one."""
    count, in_register = _coordinate_count(machine["geometry"]), machine.number("B")
    others = in_register + (machine.instruction.choices.get("level") == "LL")
    # The scalar form spreads up to four words evenly over its two operands.
    first = (count + others + 1) // 2 if "SCR" in machine else count
    words = [*machine.words("a", first), *machine.words("b", count + others - first)]
    handle = _handle(machine, words.pop(count) if in_register else None)
    return At(handle, 0, (tuple(words[:count]),)), words[count:]


@lifts("TEX", "TLD", "TLD4")
def read_texture(machine: Machine) -> Sequence[Value]:
    name, (place, level) = machine.instruction.name, _texture_sources(machine)
    level = [] if level == [_BASE_LEVEL] and name == "TEX" else level
    start = f"tld4.{machine['channel']}" if name == "TLD4" else "tex.level" if level else "tex"
    spelling = f"{start}.{machine['geometry']}.v4.u32.{'s32' if name == 'TLD' else 'f32'}"
    colour = machine.parts(machine.guarded(spelling, "", place, *level), *["b32"] * 4)
    wanted = [channel for number, channel in enumerate(colour) if machine.number("mask") >> number & 1]
    machine.set_words("e", wanted[2:])
    return wanted[:2]


def _surface(machine: Machine, opcode: str, size: str) -> tuple[str, At]:
    geometry = machine["geometry"]
    if size not in _ELEMENTS:
        raise Unliftable("a signed element is not known")
    words = machine.words("a", _coordinate_count(geometry))
    coordinates: Source = (words[-1], *words[:-1]) if geometry.startswith("a") else words
    handle = _handle(machine, machine.word("c") if machine.has("c") else None)
    cache = ".cg" * (machine["order"] in ("GPU", "SYS") and opcode != "sust.p")
    return f"{opcode}.{geometry}{cache}.{_ELEMENTS[size]}.{machine['edge']}", At(handle, 0, (coordinates,))


@lifts("SULD")
def load_surface(machine: Machine) -> Sequence[Value]:
    spelling, place = _surface(machine, "suld.b", machine["size"])
    # Pinned, since an access outside the surface may trap.
    return machine.parts(machine.pinned(spelling, "", place), *["b32"] * result_words(machine.instruction))


@lifts("SUST")
def store_surface(machine: Machine) -> None:
    spelling, place = _surface(machine, "sust.b", machine["size"])
    machine.pinned(spelling, "", place, machine.words("b", result_words(machine.instruction)))


@lifts("SUST.P")
def store_colour(machine: Machine) -> None:
    count = int(machine["channels"])
    spelling, place = _surface(machine, "sust.p", str(32 * count))
    machine.pinned(spelling, "", place, machine.words("b", count))
