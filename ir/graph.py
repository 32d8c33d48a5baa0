"""A directed graph of anything, with its running order, its loops and its dominators."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from functools import cached_property
from typing import Generic, TypeVar

Node = TypeVar("Node", bound=Hashable)
Step = Callable[[Node], Iterable[Node]]


def reach(start: Iterable[Node], step: Step[Node]) -> set[Node]:
    seen = set(start)
    pending = list(seen)
    while pending:
        for node in step(pending.pop()):
            if node not in seen:
                seen.add(node)
                pending.append(node)
    return seen


def components(roots: Iterable[Node], step: Step[Node], within: Collection[Node] | None) -> list[list[Node]]:
    """Tarjan's strongly connected components, last first. Each starts with the node it was entered by."""
    found: list[list[Node]] = []
    stack: list[Node] = []
    lowest: dict[Node, int] = {}  # the lowest place on the stack that a node leads back to
    done: set[Node] = set()
    walk: list[tuple[int, Iterator[Node]]] = [(-1, iter(roots))]
    while walk:
        place, successors = walk[-1]
        node = next(successors, None)
        if node is None:
            walk.pop()
            if place < 0:
                break
            if lowest[stack[place]] == place:
                found.append(stack[place:])
                done.update(found[-1])
                del stack[place:]
                continue
            node, place = stack[place], walk[-1][0]
        elif node in done or (within is not None and node not in within):
            continue
        elif node not in lowest:
            lowest[node] = len(stack)
            walk.append((len(stack), iter(step(node))))
            stack.append(node)
            continue
        lowest[stack[place]] = min(lowest[stack[place]], lowest[node])
    return found


class Graph(Generic[Node]):
    """What can be reached from `entry`, as it is now.

    `nodes` is in running order: a loop's nodes are adjacent, its header is the first of them, and only the
    edges to a header from inside its loop lead backwards. A loop may have further entries.
    """

    def __init__(self, entry: Node, successors: Step[Node]) -> None:
        self.nodes: list[Node] = []
        self.loops: dict[Node, set[Node]] = {}  # by header, outer loops first
        pending = components([entry], successors, None)
        while pending:
            header, *others = component = pending.pop()
            self.nodes.append(header)
            if others or header in successors(header):
                self.loops[header] = set(component)
                pending += components(successors(header), successors, set(others))
        self.order = {node: place for place, node in enumerate(self.nodes)}
        self.predecessors: dict[Node, list[Node]] = {node: [] for node in self.nodes}  # in running order
        for node in self.nodes:
            for successor in dict.fromkeys(successors(node)):
                self.predecessors[successor].append(node)

    def is_back_edge(self, source: Node, target: Node) -> bool:
        return self.order[target] <= self.order[source]

    def latches(self, header: Node) -> list[Node]:
        return [node for node in self.predecessors[header] if self.is_back_edge(node, header)]

    @cached_property
    def irreducible(self) -> set[Node]:
        """The headers of the loops that have other entries."""
        return {
            header
            for header in self.loops
            if not all(self.dominates(header, latch) for latch in self.latches(header))
        }

    @cached_property
    def dominators(self) -> dict[Node, Node]:
        """The immediate dominator of each node, by Cooper, Harvey and Kennedy. The entry's is itself."""
        found, order, changed = {self.nodes[0]: self.nodes[0]}, self.order, True
        while changed:
            changed = False
            for node in self.nodes[1:]:
                common, *others = (other for other in reversed(self.predecessors[node]) if other in found)
                for other in others:
                    while other != common:
                        other, common = sorted((other, common), key=order.__getitem__)
                        common = found[common]
                changed |= found.get(node) != common
                found[node] = common
        return found

    @cached_property
    def subtrees(self) -> dict[Node, range]:
        """Numbers the dominator tree in pre-order: a node's own number, then those that it dominates."""
        sizes = dict.fromkeys(self.nodes, 1)
        for node in reversed(self.nodes[1:]):
            sizes[self.dominators[node]] += sizes[node]
        found, free = {}, {self.nodes[0]: 0}
        for node in self.nodes:
            first = free[self.dominators[node]]
            free[self.dominators[node]] += sizes[node]
            found[node], free[node] = range(first, first + sizes[node]), first + 1
        return found

    def dominates(self, earlier: Node, later: Node) -> bool:
        return self.subtrees[later].start in self.subtrees[earlier]

    @cached_property
    def frontiers(self) -> dict[Node, list[Node]]:
        """For each node, the joins at which its dominance ends."""
        found: dict[Node, list[Node]] = defaultdict(list)
        for join in self.nodes:
            for node in self.predecessors[join]:
                while node != self.dominators[join] and found[node][-1:] != [join]:
                    found[node].append(join)
                    node = self.dominators[node]
        return found
