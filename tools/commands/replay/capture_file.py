"""Reads what the driver's launch_capture.c writes. docs/internals/files.md has the format."""

import mmap
import struct
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum, IntFlag
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from redwarp.daemon.protocol.frames import Fields, ProtocolError
from redwarp.errors import RedwarpError
from redwarp.interceptor.scan.files import open_input

MAGIC = b"RWCP"
VERSION = 1
HEADER = struct.Struct("<4sI")
RECORD_HEADER = struct.Struct("<IQ")
REGION_HEADER = struct.Struct("<QII")
CHANGE_HEADER = struct.Struct("<QQ")
LIMITS = struct.Struct("<3Q")
MAX_RECORDS = 1 << 22
ADDRESS_LIMIT = 1 << 48


class Record(IntEnum):
    LAUNCH = 1
    IMAGES = 2
    REGION = 3
    READY = 4
    CHANGE = 5
    END = 6
    LIMITS = 7


class Flags(IntFlag):
    COOPERATIVE = 1
    PREFERS_SASS = 2


class Launch(NamedTuple):
    kernel: str
    target: str
    program: str
    flags: int
    grid: Sequence[int]
    block: Sequence[int]
    shared_bytes: int
    parameters: Sequence[bytes]


@dataclass(frozen=True)
class Region:
    address: int
    on_host: bool
    variable: str
    before: memoryview
    # What the captured launch wrote, by offset.
    changes: list[tuple[int, memoryview]]

    @property
    def end(self) -> int:
        return self.address + len(self.before)

    def after(self) -> bytearray:
        contents = bytearray(self.before)
        for offset, change in self.changes:
            contents[offset : offset + len(change)] = change
        return contents


class Capture(NamedTuple):
    launch: Launch
    images: Sequence[bytes]
    regions: Sequence[Region]
    # CUDA's code for how the launch ended. None if it never did.
    outcome: int | None
    # The sizes of the stack, of printf's buffer and of the heap: CUDA's first limits, in its order.
    limits: Sequence[int]


def read_capture(path: Path) -> Capture:
    try:
        with open_input(path) as file:
            header = file.read(HEADER.size)
            if len(header) < HEADER.size or not header.startswith(MAGIC):
                raise RedwarpError("this is not a file from `redwarp run --capture`")
            if (version := HEADER.unpack(header)[1]) != VERSION:
                raise RedwarpError(f"this capture has format {version}, and only {VERSION} can be read")
            data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        return parse(memoryview(data)[HEADER.size :])
    except RedwarpError as error:
        raise RedwarpError(f"{path}: {error}") from None


def _damaged(reason: str) -> RedwarpError:
    return RedwarpError(f"the capture is truncated or damaged: {reason}")


def parse(data: memoryview) -> Capture:
    records = defaultdict(list)
    for kind, body in _records(data):
        records[kind].append(body)
    if any(len(records[kind]) != 1 for kind in (Record.LAUNCH, Record.IMAGES, Record.READY)):
        raise _damaged("it does not hold one whole launch")
    try:
        images = Fields(bytes(records[Record.IMAGES][0]))
        return Capture(
            _launch(Fields(bytes(records[Record.LAUNCH][0]))),
            [images.blob() for _ in range(images.u32())],
            _regions(records[Record.REGION], records[Record.CHANGE]),
            Fields(bytes(records[Record.END][0])).u32() if records[Record.END] else None,
            LIMITS.unpack_from(records[Record.LIMITS][0]) if records[Record.LIMITS] else (),
        )
    except (ProtocolError, struct.error):
        raise _damaged("a record ends in the middle of a field") from None


def _records(data: memoryview) -> Iterator[tuple[int, memoryview]]:
    """A last record that is cut short is dropped: the program may have been killed as it wrote."""
    for _ in range(MAX_RECORDS):
        if len(data) < RECORD_HEADER.size:
            return
        kind, size = RECORD_HEADER.unpack_from(data)
        data = data[RECORD_HEADER.size :]
        if size > len(data):
            return
        yield kind, data[:size]
        data = data[size:]
    raise _damaged(f"it has more records than the limit of {MAX_RECORDS}")


def _launch(fields: Fields) -> Launch:
    kernel, target, program, flags = fields.text(), fields.text(), fields.text(), fields.u32()
    grid, block = ([fields.u32() for _ in "xyz"] for _ in range(2))
    shared_bytes = fields.u32()
    parameters = [fields.blob() for _ in range(fields.u32())]
    return Launch(kernel, target, program, flags, grid, block, shared_bytes, parameters)


def _region(body: memoryview) -> Region:
    address, on_host, name_size = REGION_HEADER.unpack_from(body)
    name, contents = body[REGION_HEADER.size :][:name_size], body[REGION_HEADER.size + name_size :]
    if not contents or address + len(contents) > ADDRESS_LIMIT:
        raise _damaged("a region is empty, or at an impossible address")
    return Region(address, bool(on_host), bytes(name).decode(errors="backslashreplace"), contents, [])


def _regions(bodies: Sequence[memoryview], changes: Sequence[memoryview]) -> list[Region]:
    regions = list(map(_region, bodies))
    if any(low.end > high.address for low, high in pairwise(sorted(regions, key=lambda one: one.address))):
        raise _damaged("two regions overlap")
    by_address = {region.address: region for region in regions}
    for body in changes:
        address, offset = CHANGE_HEADER.unpack_from(body)
        change = body[CHANGE_HEADER.size :]
        if address not in by_address or offset + len(change) > len(by_address[address].before):
            raise _damaged("a change lies outside every region")
        by_address[address].changes.append((offset, change))
    return regions
