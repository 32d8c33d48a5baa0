"""How a block's warps are laid over the target's waves: docs/hardware.md."""

import math

from redwarp.recompile.abi import MAX_THREADS, Needs
from redwarp.recompile.emit.lanes import WARP_SIZE, Lanes, LowerHalf, PairedWarps, Wave32
from redwarp.recompile.program import Program

MAX_UNPAIRED_THREADS = MAX_THREADS // 2


def declared_threads(program: Program) -> int | None:
    """The largest block that the kernel's own directives allow."""
    bound = program.directives.get("reqntid") or program.directives.get("maxntid")
    return max(1, min(MAX_THREADS, math.prod(bound))) if bound else None


def is_unpaired(program: Program) -> bool:
    """Whether the driver starts twice the block's threads, so that each warp has a wave to itself."""
    return Needs.ONE_WARP_PER_WAVE in program.needs


def is_paired(program: Program) -> bool:
    """Whether two warps may share a wave."""
    has_several_warps = (declared_threads(program) or MAX_THREADS) > WARP_SIZE
    return program.target.wave_size > WARP_SIZE and has_several_warps and not is_unpaired(program)


def lanes_of(program: Program) -> type[Lanes]:
    if program.target.wave_size == WARP_SIZE:
        return Wave32
    return PairedWarps if is_paired(program) else LowerHalf


def max_threads(program: Program) -> int:
    """The largest block that the program may launch."""
    room = MAX_UNPAIRED_THREADS if is_unpaired(program) else MAX_THREADS
    return min(room, declared_threads(program) or room)


def max_work_items(program: Program) -> int:
    """The largest group that the GPU is then asked for."""
    return max_threads(program) * (2 if is_unpaired(program) else 1)
