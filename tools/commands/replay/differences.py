"""Finds where two runs of a launch first differ, and names the place as the kernel's author would."""

import struct
from collections.abc import Callable, Iterator
from typing import NamedTuple

from redwarp.names import demangle
from redwarp.tools.commands.replay.capture_file import Capture, Region
from redwarp.tools.commands.replay.pointers import WORD

CHUNK_BYTES = 1 << 20
VALUE_BYTES = 4

Contents = Callable[[Region], bytes | bytearray]


class Place(NamedTuple):
    region: Region
    name: str
    # Offsets count from here, where the parameter points.
    origin: int


class Difference(NamedTuple):
    place: str
    offset: int
    # The four bytes there, or fewer at the end, in hexadecimal and in the order of memory.
    found: str
    expected: str
    differing_bytes: int


def _parameter_places(capture: Capture) -> Iterator[Place]:
    for number, value in enumerate(capture.launch.parameters, start=1):
        for offset in range(0, len(value) - WORD.size + 1, WORD.size):
            [pointer] = WORD.unpack_from(value, offset)
            field = f"byte {offset} of " if len(value) > WORD.size else ""
            for region in capture.regions:
                if region.address <= pointer < region.end and not region.variable:
                    yield Place(region, f"the buffer of {field}parameter {number}", pointer - region.address)


def places(capture: Capture) -> list[Place]:
    """Every region once: those of the parameters first."""
    named: dict[int, Place] = {}
    for place in _parameter_places(capture):
        named.setdefault(place.region.address, place)
    for region in capture.regions:
        name = (
            f"variable {demangle(region.variable)}"
            if region.variable
            else f"the buffer at {region.address:#x}"
        )
        named.setdefault(region.address, Place(region, name, 0))
    return list(named.values())


def _unequal_bytes(found: bytes | bytearray, expected: bytes | bytearray) -> Iterator[tuple[int, int]]:
    """For each chunk that differs, the first offset that does and how many."""
    for start in range(0, len(found), CHUNK_BYTES):
        left, right = (side[start : start + CHUNK_BYTES] for side in (found, expected))
        if left != right:
            flipped = (int.from_bytes(left) ^ int.from_bytes(right)).to_bytes(len(left))
            yield start + len(flipped) - len(flipped.lstrip(b"\0")), len(flipped) - flipped.count(0)


def first_difference(capture: Capture, found: Contents, expected: Contents) -> Difference | None:
    first, total = None, 0
    for region, name, origin in places(capture):
        left, right = found(region), expected(region)
        for offset, number in _unequal_bytes(left, right):
            total += number
            if not first:
                start = max(offset - (offset - origin) % VALUE_BYTES, 0)
                values = (side[start : start + VALUE_BYTES].hex() for side in (left, right))
                first = Difference(name, start - origin, next(values), next(values), 0)
    return first._replace(differing_bytes=total) if first else None


def readings(value: str) -> str:
    """Nothing tells a buffer's type, so four bytes are shown in the likely ways."""
    data = bytes.fromhex(value)
    bits = f"{int.from_bytes(data, 'little'):#0{2 + 2 * len(data)}x}"
    if len(data) < VALUE_BYTES:
        return bits
    return f"{bits} (int {struct.unpack('<i', data)[0]}, float {struct.unpack('<f', data)[0]:.9g})"
