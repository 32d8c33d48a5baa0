"""The pass. It follows reconvergence, and leaves what the unit cannot compute to lane exchange."""

from redwarp.ir.code import Routine
from redwarp.ir.edit import merge_blocks, remove_dead_code
from redwarp.recompile.abi import Needs, Variant
from redwarp.recompile.analysis.divergence import Divergence
from redwarp.recompile.analysis.polls import may_wait
from redwarp.recompile.analysis.waves import is_paired
from redwarp.recompile.analysis.whole_waves import whole_wave_blocks
from redwarp.recompile.passes.matrix import ops
from redwarp.recompile.passes.matrix.accumulators import Accumulators
from redwarp.recompile.passes.matrix.loops import WholeWarp
from redwarp.recompile.passes.matrix.neighbours import Neighbours
from redwarp.recompile.passes.matrix.operands import Operands
from redwarp.recompile.passes.matrix.pairs import pair_up
from redwarp.recompile.passes.matrix.reloads import Reloads
from redwarp.recompile.passes.matrix.tiles import PRODUCTS, as_tiles
from redwarp.recompile.passes.matrix.units import BY_DOTS, Unit, unit_of
from redwarp.recompile.passes.reconvergence import separate_sites
from redwarp.recompile.program import Calls, Program


def use_matrix_unit(program: Program) -> None:
    unit = unit_of(program.target)
    if unit and any(op.operation in PRODUCTS for op in program.kernel.ops()):
        neighbours = Neighbours(Variant.RAGGED_ROWS not in program.variant)
        rewrite(program.kernel, unit, neighbours)
        if neighbours.was_used:
            program.needs |= Needs.RAGGED_ROWS_VARIANT
        if is_paired(program) and unit is not BY_DOTS:
            mark_whole_waves(program)


def mark_whole_waves(program: Program) -> None:
    """Only such a product may leave out the test for a warp that comes alone."""
    separate_sites(program.kernel)
    for block in whole_wave_blocks(Divergence(program, program.kernel, Calls(program).holding(may_wait))):
        block.ops = [
            op.beside(ops.with_fields(op.kind, wave="whole"), *op.operands) if ops.is_product(op) else op
            for op in block.ops
        ]
    merge_blocks(program.kernel)


def rewrite(routine: Routine, unit: Unit, neighbours: Neighbours) -> None:
    for block in routine.blocks:
        block.ops = [tile for op in block.ops for tile in as_tiles(op, unit)]
        if unit.tiles > 1:
            block.ops = pair_up(block.ops)
    if any(map(ops.is_product, routine.ops())):
        whole = WholeWarp(routine)
        Operands(unit, Reloads(routine.blocks, whole)).rewrite(routine.blocks)
        remove_dead_code(routine)
        Accumulators(routine, whole, neighbours).rewrite()
        remove_dead_code(routine)
        merge_blocks(routine)
