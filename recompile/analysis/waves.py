"""How a block's warps are laid over the target's waves: docs/hardware.md."""

import math

from redwarp.recompile.abi import MAX_THREADS, Needs
from redwarp.recompile.program import Program
from redwarp.recompile.targets import WARP_SIZE


def declared_threads(program: Program) -> int | None:
    """The largest block that the kernel's own directives allow."""
    bound = program.directives.get("reqntid") or program.directives.get("maxntid")
    return max(1, min(MAX_THREADS, math.prod(bound))) if bound else None


def is_unpaired(program: Program) -> bool:
    """Whether the driver starts twice the block's threads, so that each warp has a wave to itself."""
    return Needs.ONE_WARP_PER_WAVE in program.needs


def is_paired(program: Program) -> bool:
    """Whether two warps may share a wave."""
    return min(program.target.wave_size, max_threads(program)) > WARP_SIZE and not is_unpaired(program)


def may_unpair(program: Program) -> bool:
    """Whether the largest block still fits a group when each warp has a wave to itself."""
    return 2 * max_threads(program) <= MAX_THREADS


def max_threads(program: Program) -> int:
    """The largest block that the program may launch."""
    return declared_threads(program) or MAX_THREADS


def max_work_items(program: Program) -> int:
    """The largest group that the GPU is then asked for."""
    return max_threads(program) * (2 if is_unpaired(program) else 1)
