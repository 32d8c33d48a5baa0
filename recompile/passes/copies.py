"""Splits `cp.async` into a load where it is issued and a later store, so that the work between covers it.

PTX lets the copy arrive at any time up to its wait. The store moves forward within one iteration of its
loop, to the last place that every path reaches before a wait for it, or before anything else that could tell.
"""

import functools
from collections import Counter, defaultdict
from dataclasses import replace
from typing import NamedTuple

from redwarp.ir.code import Block, Op, Routine, Value, constant
from redwarp.ir.kinds import Kind, internal
from redwarp.ir.ssa import Liveness, rewiring
from redwarp.ptx.isa.form import Effect
from redwarp.ptx.tree import Address, Integer, Operand, Register, Vector
from redwarp.recompile.analysis.waves import max_work_items
from redwarp.recompile.program import Program

FETCH = internal("cp.async.fetch", "d:b32*, [a]:global, #size, ~part?", does="reads")
UNREAD = internal("unread", "~d", does="")  # a value that is written before any path reads it
TELLING: frozenset[Effect] = frozenset(("writes", "observes", "fences", "orders", "sleeps", "calls"))
SIMDS, MOST_REGISTERS = 4, 256
# About what LLVM ends up with for each value that is live between blocks.
REGISTERS_PER_VALUE = 2


class Place(NamedTuple):
    """Before this instruction of the block, or at its end."""

    block: Block
    position: int


def is_copy(op: Op) -> bool:
    return op.operation == "cp.async" and constant(op.operands[2]) in (4, 8, 16)


def words_of(copy: Op) -> int:
    return (constant(copy.operands[2]) or 0) // 4


class Walk:
    """Follows a copy that is on its way, through the blocks in running order."""

    def __init__(self, routine: Routine) -> None:
        self.graph = graph = routine.graph
        self.innermost = {block: header for header, loop in graph.loops.items() for block in loop}
        self.commits = 0  # on no path are there more

    def may_pass(self, op: Op, in_inner_loop: bool) -> bool:
        fields = op.kind.fields
        if op.operation != "cp.async.group":
            is_apart = op.operation == "st" and fields.get("space") in ("global", "local")
            return is_apart or op.operation == "cp.async" or TELLING.isdisjoint(op.effects)
        self.commits += fields["step"] == "commit_group"
        if in_inner_loop or fields["step"] == "wait_all":
            return False
        return fields["step"] == "commit_group" or self.commits <= (constant(op.operands[0]) or 0)

    def furthest(self, start: Place) -> Place | None:
        """None if no other access would be passed."""
        first, loop = self.graph.order[start.block], self.innermost.get(start.block)
        self.commits, reached, found, has_passed_access = 0, {start.block}, None, False
        passed: set[Block] = set()  # from their start to their end
        for block in self.graph.nodes[first:]:
            if block not in reached:
                continue
            in_inner_loop = self.innermost.get(block) is not loop
            is_on_every_path = len(reached) == 1 and not in_inner_loop
            for index in range(start.position if block is start.block else 0, len(block.ops)):
                if not self.may_pass(block.ops[index], in_inner_loop):
                    return Place(block, index) if is_on_every_path and has_passed_access else found
                has_passed_access |= "reads" in block.ops[index].effects
            if is_on_every_path and has_passed_access:
                found = Place(block, len(block.ops))
            if block is not start.block:
                passed.add(block)
            # A loop may be that of the copy, or have been entered in its middle.
            headers = [other for other in block.successors if self.graph.is_back_edge(block, other)]
            if not block.successors or not passed.issuperset(headers):
                break
            reached.remove(block)
            reached.update(other for other in block.successors if other not in headers)
        return found


def register_limit(program: Program) -> int:
    waves = -(-max_work_items(program) // (SIMDS * program.target.wave_size))
    return min(MOST_REGISTERS, program.target.registers.per_lane // waves)


def plan(routine: Routine, limit: int) -> dict[Place, list[tuple[Block, Op]]]:
    """The copies to store at each place. All or none: a wait for one load is a wait for all before it."""
    walk, liveness, order = Walk(routine), Liveness(routine), routine.graph.order
    groups: dict[Place, list[tuple[Block, Op]]] = defaultdict(list)
    held = Counter[Block]()
    for block in routine.blocks:
        for index, op in enumerate(block.ops):
            if is_copy(op) and (place := walk.furthest(Place(block, index + 1))):
                groups[place].append((block, op))
                held.update(
                    dict.fromkeys(routine.blocks[order[block] : order[place.block] + 1], words_of(op))
                )
                if held[block] > limit:  # Each further copy would cost a walk, in vain.
                    return {}

    def registers(block: Block) -> int:
        return held[block] + REGISTERS_PER_VALUE * sum(value.type != "pred" for value in liveness.at(block))

    return groups if all(registers(block) <= limit for block in held) else {}


@functools.cache
def fetch_like(copy: Kind) -> Kind:
    return replace(FETCH, fields=copy.fields)


class Stores:
    """What happens at one place. Where a copy may not have been issued, a flag says whether it was."""

    def __init__(self, routine: Routine, block: Block) -> None:
        self.routine, self.block = routine, block
        self.flags: dict[tuple[Block, Operand | None], Register] = {}
        self.stores: list[Op] = []
        self.resets: list[Op] = []

    def split(self, home: Block, copy: Op) -> list[Op]:
        target, *source = copy.operands
        assert isinstance(target, Address)
        words: list[Register] = [Value("copied", "b32") for _ in range(words_of(copy))]
        issue = [copy.beside(fetch_like(copy.kind), Vector(tuple(words)), *source, guard=copy.guard)]
        flag, is_dominant = None, self.routine.graph.dominates(home, self.block)
        if copy.guard or not is_dominant:
            if not (flag := self.flags.get((home, copy.guard))):
                flag = self.flags[home, copy.guard] = Value("issued", "pred")
                issue.append(copy.move(flag, copy.guard or Integer(1)))
                self.resets.append(copy.move(flag, Integer(0)))
            self.resets += (copy.beside(UNREAD, word) for word in words)
        if not is_dominant and isinstance(target.base, Register):
            issue.append(copy.move(base := Value("target", target.base.type), target.base))
            self.resets.append(copy.beside(UNREAD, base))
            target = Address(base, target.offset, target.more)
        spelling = f"st.shared.v{len(words)}.b32" if words[1:] else "st.shared.b32"
        self.stores.append(copy.beside(spelling, target, Vector(tuple(words)), guard=flag))
        return issue


def defer_copies(program: Program) -> None:
    """Machine code has lost its waits on the way here."""
    kernel = program.kernel
    is_allowed = program.may_defer_copies and program.is_tuned and not program.module.lifted
    if not is_allowed or not any(map(is_copy, kernel.ops())):
        return
    with rewiring(kernel):
        inserted: dict[Place, list[Op]] = {}
        issues: dict[Op, list[Op]] = {}
        resets: list[Op] = []
        for place, copies in plan(kernel, register_limit(program)).items():
            stores = Stores(kernel, place.block)
            issues |= {copy: stores.split(home, copy) for home, copy in copies}
            inserted[place] = stores.stores + stores.resets
            resets += (op.beside(op.kind, *op.operands) for op in stores.resets)
        for place in sorted(inserted, key=lambda place: -place.position):
            place.block.ops[place.position : place.position] = inserted[place]
        for block in kernel.blocks:
            block.ops = [part for op in block.ops for part in issues.get(op, [op])]
        kernel.entry.ops[:0] = resets
    program.has_deferred_copies = bool(issues)
