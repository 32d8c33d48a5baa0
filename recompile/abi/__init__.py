"""What a translated kernel and the driver agree on: docs/internals/launch-abi.md."""

from enum import IntEnum, IntFlag
from typing import NamedTuple

TRAILER_SIZE = 104
MAX_PARAMETER_BYTES = 32764
MAX_THREADS = 1024
MAX_GRID_YZ = 65535
# Along x. A grid past either gets the variant LARGE_GRID.
SMALL_GRID_BLOCKS, SMALL_GRID_THREADS = 1 << 22, 1 << 27
MAX_SHARED_BYTES = 101_376
# In the shared arena, the dynamic part starts at a multiple of this.
ARENA_STATIC_ALIGN = 1024
DEFAULT_STACK_BYTES = 1024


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


class StopReason(IntEnum):
    TRAP = 1
    ASSERT = 2
    ABSENT_LANE = 3
    BAD_CALL = 4
    STACK_OVERFLOW = 5


class Field(NamedTuple):
    offset: int
    bits: int


STEADY_TICK_FRACTION_BITS = 24
TRAILER = {
    "variables": Field(0, 64),
    **{f"grid.{axis}": Field(16 + 4 * index, 32) for index, axis in enumerate("xyz")},
    **{f"first_block.{axis}": Field(28 + 4 * index, 32) for index, axis in enumerate("xyz")},
    **{f"block.{axis}": Field(40 + 4 * index, 32) for index, axis in enumerate("xyz")},
    "dynamic_shared": Field(52, 32),
    "arena": Field(56, 64),
    "arena_stride": Field(64, 32),
    "dispatch.x": Field(68, 32),
    "dispatch.y": Field(72, 32),
    "multiprocessors": Field(76, 32),
    "grid_workspace": Field(80, 64),
    "clock_khz": Field(88, 32),
    "steady_tick": Field(92, 32),
    "launch": Field(96, 64),
}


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
