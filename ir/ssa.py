"""Gives each write of a register a value of its own, by Cytron and others, with phis only where it is live.

Before that, any register may be written many times, and a guarded instruction leaves its own alone. PTX
arrives in that state, and a pass that rewires blocks freely returns to it for as long as it does so.
"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from redwarp.ir.code import Block, Op, Routine, Value, is_move, substitute
from redwarp.ir.kinds import PHI, UNDEFINED
from redwarp.ptx.tree import TYPE_BITS, Float, Integer, Operand, Register


class Liveness:
    """Which registers may be read from the start of each block on, in a routine without phis."""

    def __init__(self, routine: Routine) -> None:
        self.bits: dict[Register, int] = {}  # only for those that are live at the start of some block
        self.writers: dict[Register, list[tuple[Block, Op]]] = defaultdict(list)
        self.live = dict.fromkeys(routine.blocks, 0)
        for block in routine.blocks:
            own: set[Register] = set()
            for op in block.code():
                for register in op.reads + op.writes if op.guard else op.reads:
                    if register not in own:
                        own.add(register)
                        self.live[block] |= self.bits.setdefault(register, 1 << len(self.bits))
                own.update(op.writes)
                for register in op.writes:
                    self.writers[register].append((block, op))
        written = dict.fromkeys(routine.blocks, 0)
        for register, bit in self.bits.items():
            for block, _ in self.writers[register]:
                written[block] |= bit
        changed = True
        while changed:
            changed = False
            for block in reversed(routine.blocks):
                before = self.live[block]
                for successor in block.successors:
                    self.live[block] |= self.live[successor] & ~written[block]
                changed |= self.live[block] != before

    def at(self, block: Block) -> list[Register]:
        return [register for register, bit in self.bits.items() if self.live[block] & bit]

    def setting(self, register: Register) -> Op | None:
        """The `mov` that makes a register a constant, if nothing else writes it."""
        ops = [op for _, op in self.writers[register][:2]]
        is_set = len(ops) == 1 and is_move(ops[0]) and isinstance(ops[0].operands[1], Integer | Float)
        return ops[0] if is_set else None


def hoist_constants(routine: Routine, liveness: Liveness) -> None:
    """In the entry they need no phis, so they stay known as constants however blocks are rewired."""
    settings = dict.fromkeys(filter(None, map(liveness.setting, liveness.bits)))
    for block in {liveness.writers[op.writes[0]][0][0] for op in settings}:
        block.ops = [op for op in block.ops if op not in settings]
    routine.entry.ops[:0] = settings
    for op in settings:
        del liveness.bits[op.writes[0]]


def place_phis(routine: Routine, liveness: Liveness) -> dict[Block, list[Register]]:
    merged: dict[Block, list[Register]] = defaultdict(list)
    for register, bit in liveness.bits.items():
        pending = list({block: None for block, _ in liveness.writers[register]})
        while pending:
            for join in routine.graph.frontiers[pending.pop()]:
                if liveness.live[join] & bit and merged[join][-1:] != [register]:
                    merged[join].append(register)
                    pending.append(join)
    return merged


def is_copy(op: Op) -> bool:
    if not is_move(op):
        return False
    bits = TYPE_BITS[op.kind.fields["type"]]
    return all(isinstance(item, Register) and TYPE_BITS[item.type] == bits for item in op.operands)


def to_ssa(routine: Routine) -> None:
    """Copies from one register to another vanish on the way."""
    routine.refresh()
    graph, model = routine.graph, routine.start
    hoist_constants(routine, liveness := Liveness(routine))
    merged = place_phis(routine, liveness)
    current: dict[Register, Operand | None] = {}
    unwritten: dict[Register, Value] = {}
    hidden: list[tuple[Register, Operand | None]] = []  # what each write replaced, to restore it
    path: list[tuple[Block, int]] = []  # the current block's dominators
    results: dict[Block, list[Operand]] = {}
    arriving: dict[tuple[Block, Block], list[Operand]] = {}

    def read(leaf: Operand) -> Operand:
        if not isinstance(leaf, Register):
            return leaf
        return current.get(leaf) or unwritten.setdefault(leaf, Value(leaf.name, leaf.type))

    def write(leaf: Operand, value: Operand | None = None) -> Operand:
        if not isinstance(leaf, Register):
            return leaf
        hidden.append((leaf, current.get(leaf)))
        current[leaf] = value = value or Value(leaf.name, leaf.type)
        return value

    def renamed(op: Op) -> Op:
        sources, count = substitute(op.sources, read), op.kind.destination_count
        guard, *otherwise = substitute((op.guard, *op.writes), read) if op.guard else (None,)
        operands = substitute(op.operands[:count], write) + sources
        return Op(op.kind, operands, op.file, op.line, guard, tuple(otherwise))

    for block in sorted(graph.nodes, key=lambda block: graph.subtrees[block].start):
        while path and path[-1][0] is not graph.dominators[block]:
            length = path.pop()[1]
            current.update(reversed(hidden[length:]))
            del hidden[length:]
        path.append((block, len(hidden)))
        results[block] = list(map(write, merged[block]))
        ops, block.ops = block.ops, []
        for op in ops:
            if is_copy(op):
                write(op.operands[0], read(op.operands[1]))
            else:
                block.ops.append(renamed(op))
        block.end = block.end and renamed(block.end)
        for successor in dict.fromkeys(block.successors):
            arriving[block, successor] = list(map(read, merged[successor]))
    for block in graph.nodes:
        block.origins = list(graph.predecessors[block]) if results[block] else []
        sources = (arriving[origin, block] for origin in block.origins)
        block.phis = [model.beside(PHI, *operands) for operands in zip(results[block], *sources, strict=True)]
    routine.entry.ops[:0] = [model.beside(UNDEFINED, value) for value in unwritten.values()]


def from_ssa(routine: Routine) -> None:
    """Turns phis, and what guarded instructions give otherwise, into copies."""
    for block in routine.blocks:
        carriers = [Value(phi.writes[0].name, phi.writes[0].type) for phi in block.phis]
        ops = [phi.move(phi.writes[0], carrier) for phi, carrier in zip(block.phis, carriers, strict=True)]
        for op in block.ops:
            if op.otherwise:
                ops += map(op.move, op.writes, op.otherwise)
                op = op.beside(op.kind, *op.operands, guard=op.guard)
            if op.kind is not UNDEFINED:
                ops.append(op)
        block.ops = ops
        for phi, carrier in zip(block.phis, carriers, strict=True):
            for origin, source in zip(block.origins, phi.sources, strict=True):
                origin.ops.append(phi.move(carrier, source))
        block.phis, block.origins = [], []


@contextmanager
def rewiring(routine: Routine) -> Iterator[None]:
    """Inside, values are plain registers, and edges may be changed with no thought for phis."""
    from_ssa(routine)
    yield
    to_ssa(routine)
