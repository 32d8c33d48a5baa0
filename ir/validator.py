"""Checks the rules of the form. A breach is a fault of the compiler's, never of the program's."""

from collections.abc import Iterator

from redwarp.ir.code import Block, Op, Routine, definition
from redwarp.ir.graph import reach
from redwarp.ir.kinds import BRANCH, PHI, SWITCH
from redwarp.ptx.tree import TYPE_BITS, Register


def problems(routine: Routine) -> Iterator[str]:
    graph = routine.graph
    edges = {
        (block, other)
        for block in reach([routine.entry], lambda b: b.successors)
        for other in block.successors
    }
    if edges != {(other, block) for block in graph.nodes for other in graph.predecessors[block]}:
        yield "its edges have changed since its graph was made"
        return
    if graph.predecessors[routine.entry]:
        yield "an edge leads to its entry"
    places = {op: (block, index) for block in graph.nodes for index, op in enumerate(block.code())}

    def is_there(value: Register, block: Block, index: float) -> bool:
        op = definition(value)
        if op not in places or op is None:
            return False
        home, place = places[op]
        return place < index if home is block else graph.dominates(home, block)

    for number, block in enumerate(graph.nodes):
        yield from (f"b{number}: {problem}" for problem in _of_block(block, graph.predecessors[block]))
        for index, op in enumerate(block.code()):
            uses = [(value, block, float(index)) for value in op.reads]
            if op.kind is PHI:
                pairs = zip(op.sources, block.origins, strict=False)
                uses = [(item, origin, float("inf")) for item, origin in pairs if isinstance(item, Register)]
            found = [
                *_of_op(op),
                *("it reads a value that may be unwritten" for use in uses if not is_there(*use)),
            ]
            yield from (f"b{number}, instruction {index} ({op.kind.spelling}): {text}" for text in found)


def _of_block(block: Block, predecessors: list[Block]) -> Iterator[str]:
    count, kind = len(block.successors), block.end and block.end.kind
    if count == 0 if kind is SWITCH else count != (2 if kind is BRANCH else 0 if kind else 1):
        yield f"its end does not fit {count} successors"
    if any("jumps" in op.effects or op.kind is PHI for op in block.ops) or (block.end and block.end.guard):
        yield "it has a jump or a phi out of place"
    if block.phis and (set(block.origins) != set(predecessors) or len(block.origins) != len(predecessors)):
        yield "the origins of its phis are not its predecessors"
    if any(len(phi.sources) != len(block.origins) for phi in block.phis):
        yield "a phi lacks a source for each origin"


def _of_op(op: Op) -> Iterator[str]:
    if any(definition(value) is not op for value in op.writes) or len(set(op.writes)) < len(op.writes):
        yield "its result is written elsewhere too"
    if len(op.otherwise) != (len(op.writes) if op.guard else 0):
        yield "it lacks a result for when its guard does not hold"
    if op.kind is PHI and len({TYPE_BITS[value.type] for value in op.writes + op.reads}) > 1:
        yield "its values differ in width"
