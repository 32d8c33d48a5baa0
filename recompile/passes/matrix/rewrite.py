"""The pass. It expects meetings to be arranged, and leaves what the unit cannot compute to lane exchange."""

from redwarp.recompile.analysis.flow import Block, Graph, join
from redwarp.recompile.passes.matrix import ops
from redwarp.recompile.passes.matrix.accumulators import Sums
from redwarp.recompile.passes.matrix.addresses import Values
from redwarp.recompile.passes.matrix.loops import Flow, has_product
from redwarp.recompile.passes.matrix.operands import Factors
from redwarp.recompile.passes.matrix.tiles import PRODUCTS, as_tiles, pair_up
from redwarp.recompile.passes.matrix.units import UNITS, Unit
from redwarp.recompile.program import Program, Routine

# LLVM would keep their fences, and spend time on their addresses.
LOADS = ("ldmatrix", "wmma.load")


def use_matrix_unit(program: Program) -> None:
    unit = UNITS.get(program.target.matrix_unit)
    for routine in program.routines():
        if unit and any(op.operation in PRODUCTS for op in routine.ops()):
            rewrite(routine, unit)


def rewrite(routine: Routine, unit: Unit) -> None:
    graph = Graph(routine)
    flow, access, temporaries = Flow(graph), ops.Access(), ops.Temporaries()
    signature = {item.name for item in (*routine.signature.parameters, *routine.signature.results)}
    for block in flow.blocks:
        block.ops = [tile for op in block.ops for tile in as_tiles(op, unit)]
        if unit.tiles > 1:
            block.ops = pair_up(block.ops, access)
    if not any(map(has_product, flow.blocks)):
        return
    flow.find_whole_loops()
    was_read = registers_read(flow.blocks, access)
    Factors(unit, Values(flow, access, signature), access, temporaries).rewrite(flow.blocks)
    replaced = was_read - registers_read(flow.blocks, access) - signature
    for block in flow.blocks:
        block.ops = [op for op in block.ops if op.operation not in LOADS or not access(op)[1] <= replaced]
    Sums(flow, access, temporaries, signature).rewrite()
    routine.body = join(graph.entry, next(routine.ops()))


def registers_read(blocks: list[Block], access: ops.Access) -> set[str]:
    choices = ops.names(block.choice for block in blocks)
    return choices.union(*(access(op)[0] for block in blocks for op in block.ops))
