"""A routine as a graph of blocks, with its loops."""

import heapq
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from redwarp.ptx.tree import Arguments, Label, Not, Operand, Register
from redwarp.recompile.program import Op, Routine, leaves

ENDINGS = ("ret", "exit")
JUMPS = frozenset(("bra", "brx", *ENDINGS))
Place = tuple[int, int, int]  # in the running order: of a block, or of the next lap of its loop


@dataclass(eq=False)
class Block:
    """With a predicate as `choice`, true leads to the first successor. With an index, it picks one."""

    ops: list[Op] = field(default_factory=list)
    successors: list["Block"] = field(default_factory=list)
    choice: Operand | None = None
    predecessors: list["Block"] = field(default_factory=list)
    order: int = -1
    kept_label: str = ""  # that of a loop which is not to be unrolled

    @property
    def site(self) -> Op | None:
        """The instruction at which lanes meet. Each has a block to itself."""
        return self.ops[0] if self.ops and self.ops[0].kind.form.meeting else None

    @property
    def is_barrier(self) -> bool:
        return self.site is not None and self.site.kind.form.meeting == "barrier"


class Graph:
    """`blocks` is in running order: a loop's blocks are adjacent, and only back edges lead backwards."""

    def __init__(self, routine: Routine) -> None:
        self.entry = split(routine)
        self.blocks: list[Block] = []
        self.loops: dict[Block, set[Block]] = {}  # by header, outer loops first
        pending = components([self.entry], None)
        while pending:
            header, *others = component = pending.pop()
            header.order = len(self.blocks)
            self.blocks.append(header)
            if others or header in header.successors:
                self.loops[header] = set(component)
                pending += components(header.successors, set(others))
        for block in self.blocks:
            for successor in block.successors:
                successor.predecessors.append(block)


def split(routine: Routine) -> Block:
    labelled = {item.name: Block() for item in routine.body if isinstance(item, Label)}
    for name in labelled.keys() & routine.rolled_loops:
        labelled[name].kept_label = name
    entry, current = Block(), Block()
    entry.successors = [current]

    def go_on(*successors: Block, choice: Operand | None = None) -> None:
        nonlocal current
        current.successors, current.choice = list(successors), choice
        current = successors[-1]

    for op in routine.body:
        if isinstance(op, Label):
            go_on(labelled[op.name])
        elif op.operation in JUMPS or op.kind.form.meeting:
            own, after = Block(), Block()
            if op.operation in ("bra", "brx"):
                own.successors = [
                    labelled[leaf.name] for leaf in leaves(op.operands[-1:]) if isinstance(leaf, Label)
                ]
                own.choice = op.operands[0] if op.operation == "brx" else None
            else:
                own.ops, own.successors = [op], [] if op.operation in ENDINGS else [after]
            if op.guard:
                go_on(own, after, choice=op.guard)
            else:
                go_on(own)
            current = after
        else:
            current.ops.append(op)
    go_on(Block())
    return entry


def components(roots: Iterable[Block], within: set[Block] | None) -> list[list[Block]]:
    """Tarjan's strongly connected components, last first. Each starts with the block it was entered by."""
    found: list[list[Block]] = []
    stack: list[Block] = []
    lowest: dict[Block, int] = {}  # the lowest place on the stack that a block leads back to
    done: set[Block] = set()
    walk: list[tuple[int, Iterator[Block]]] = [(-1, iter(roots))]
    while walk:
        place, successors = walk[-1]
        block = next(successors, None)
        if block is None:
            walk.pop()
            if place < 0:
                break
            if lowest[stack[place]] == place:
                found.append(stack[place:])
                done.update(found[-1])
                del stack[place:]
                continue
            block, place = stack[place], walk[-1][0]
        elif block in done or (within is not None and block not in within):
            continue
        elif block not in lowest:
            lowest[block] = len(stack)
            walk.append((len(stack), iter(block.successors)))
            stack.append(block)
            continue
        lowest[stack[place]] = min(lowest[stack[place]], lowest[block])
    return found


def reach(start: Iterable[Block], step: Callable[[Block], Iterable[Block]]) -> set[Block]:
    seen = set(start)
    pending = list(seen)
    while pending:
        for block in step(pending.pop()):
            if block not in seen:
                seen.add(block)
                pending.append(block)
    return seen


class Parted(NamedTuple):
    block: Block
    is_apart: bool  # some of the lanes are elsewhere
    is_join: bool  # lanes that took different paths may start it together


def walk_apart(graph: Graph, branch: Block, among: Collection[Block]) -> Iterator[Parted]:
    """Follows the lanes that this branch parts, in running order, up to where they are all together again."""
    frontier: list[Place] = []
    paths: dict[Place, Place] = {}  # the place at which the path to each began, or last joined another

    def advance(block: Block, path: Place | None) -> None:
        for successor in block.successors:
            order = successor.order
            # Lanes that go round a loop wait at its end for the rest, in an inner loop first.
            lap = order <= block.order
            place = (order + len(graph.loops[successor]), -1 - order, order) if lap else (order, 0, order)
            if successor in among and place not in paths:
                paths[place] = path or place
                heapq.heappush(frontier, place)
            elif successor in among and paths[place] != path:
                paths[place] = place
                joins.add(place)

    joins: set[Place] = set()
    advance(branch, None)
    while frontier:
        place = heapq.heappop(frontier)
        block = graph.blocks[place[-1]]
        yield Parted(block, bool(frontier), place in joins or not frontier)
        if not frontier:
            return
        if place[1]:  # Those that have left the loop are joined by the lanes of later laps.
            joins.update(frontier)
            paths |= {waiting: waiting for waiting in frontier}
        advance(block, paths[place])


def parted_region(graph: Graph, branch: Block, among: Collection[Block]) -> set[Block]:
    """The blocks that lanes parted by this branch may run before they are all together again."""
    return {step.block for step in walk_apart(graph, branch, among) if step.is_apart}


def join(entry: Block, model: Op) -> list[Op | Label]:
    """The graph as a flat body again. New instructions take their line from `model`."""
    blocks = [block for component in reversed(components([entry], None)) for block in component]
    labels = {block: Label(block.kept_label or f" block {index}") for index, block in enumerate(blocks)}
    body: list[Op | Label] = []
    for block in blocks:
        body += [labels[block], *block.ops]
        targets = [labels[successor] for successor in block.successors]
        if isinstance(block.choice, Not) or (
            isinstance(block.choice, Register) and block.choice.type == "pred"
        ):
            body += [model.beside("bra", targets[0], guard=block.choice), model.beside("bra", targets[1])]
        elif block.choice:
            body.append(model.beside("brx.idx", block.choice, Arguments(tuple(targets))))
        else:
            body.append(model.beside("bra", targets[0]) if targets else model.beside("ret"))
    return body
