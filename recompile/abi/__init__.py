"""What a translated kernel and the driver agree on: docs/internals/launch-abi.md.

The C of both sides gets this from device/abi.h, which `python -m redwarp.recompile.abi.headers` writes.
"""

from enum import IntEnum, IntFlag
from typing import NamedTuple

from redwarp.recompile.abi.layout import Field, Member, Record

MAX_PARAMETER_BYTES = 32764
MAX_THREADS = 1024
MAX_GRID_YZ = 65535
# Along x. A grid past either gets the variant LARGE_GRID.
SMALL_GRID_BLOCKS, SMALL_GRID_THREADS = 1 << 22, 1 << 27
MAX_SHARED_BYTES = 101_376
# In the shared arena, the dynamic part starts at a multiple of this.
ARENA_STATIC_ALIGN = 1024
DEFAULT_STACK_BYTES = 1024
# How kernels tell the host's memory: interceptor/driver/context/host_map.h.
HOST_SPAN_PAGE, HOST_MAP_GRANULE, HOST_MAP_BYTES = 1 << 12, 1 << 16, 1 << 20


class Variant(IntFlag):
    SHARED_IN_GLOBAL = 1
    HOST_ATOMICS = 2
    RAGGED_ROWS = 4
    LARGE_GRID = 8
    # Each multiplies the default limit on the stack.
    STACK_TIMES_2 = 16
    STACK_TIMES_4 = 32
    STACK_TIMES_16 = 64
    STACK_TIMES_256 = 128
    UNOPTIMISED = 256
    CHECKED_ATOMICS = 512


def stack_limit(variant: Variant) -> int:
    return DEFAULT_STACK_BYTES << (variant // Variant.STACK_TIMES_2 & 15)


class Needs(IntFlag):
    MESSAGES = 1
    HEAP = 2
    STACK_VARIANT = 4
    HOST_ATOMICS_VARIANT = 8
    RAGGED_ROWS_VARIANT = 16
    ONE_WARP_PER_WAVE = 32
    BLOCK_VARIANT = 64
    CHECKED_ATOMICS_VARIANT = 128
    LAUNCH_NUMBER = 256


class StopReason(IntEnum):
    TRAP = 1
    ASSERT = 2
    ABSENT_LANE = 3
    BAD_CALL = 4
    STACK_OVERFLOW = 5
    OUTSIDE_SURFACE = 6
    HOST_ATOMIC = 7


# The trailer has the steady counter's period in nanoseconds, as a fixed-point number.
STEADY_TICK_FRACTION_BITS = 24

STATUS_RECORD = Record(
    "status_record",
    [Member("stop_reason", 32), Member("has_messages", 32), Member("stopped_launch", 64)],
)
PINNED_RANGE = Record("pinned_range", [Member("start", 64), Member("size", 64)])
PINNED_RANGES = Record("pinned_ranges", [Member("count", 64)], followed_by=("ranges", PINNED_RANGE))
RUNTIME_BLOCK = Record(
    "runtime_block",
    [
        Member("status", 64, points_to="GLOBAL struct status_record"),
        Member("messages", 64, points_to="GLOBAL uint8_t"),
        Member("messages_size", 32),
        Member("messages_used", 32),
        Member("heap", 64, points_to="GLOBAL uint8_t"),
        Member("heap_size", 64),
        Member("stopped", 64),
        Member("pinned", 64, points_to="CONSTANT struct pinned_ranges"),
        Member("host_map", 64, points_to="GLOBAL uint8_t"),
    ],
)
TRAILER_RECORD = Record(
    "trailer",
    [
        Member("variables", 64, points_to="CONSTANT uint64_t"),
        Member("runtime", 64, points_to="GLOBAL struct runtime_block"),
        Member("grid", 32, axes="xyz"),
        Member("first_block", 32, axes="xyz"),
        Member("block", 32, axes="xyz"),
        Member("dynamic_shared", 32),
        Member("arena", 64),
        Member("arena_stride", 32),
        Member("dispatch", 32, axes="xy"),
        Member("multiprocessors", 32),
        Member("grid_workspace", 64),
        Member("clock_khz", 32),
        Member("steady_tick", 32),
        Member("launch", 64),
        Member("host_page", 32),
        Member("host_span", 32),
    ],
)
RECORDS = [STATUS_RECORD, PINNED_RANGE, PINNED_RANGES, RUNTIME_BLOCK, TRAILER_RECORD]

TRAILER: dict[str, Field] = TRAILER_RECORD.fields()
TRAILER_SIZE = TRAILER_RECORD.size


class LaunchInfo(NamedTuple):
    """What the driver must know to launch a kernel, in the protocol's order."""

    needs: int
    trailer_offset: int
    static_shared: int
    lds_bytes: int
    local_bytes: int
    registers: int
    max_threads: int
    required_x: int
    required_y: int
    required_z: int
    ptx_target: int
