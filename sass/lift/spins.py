"""Finds the loads of shared memory that a loop may be waiting on. Volatile ones look like any others."""

from dataclasses import dataclass

from redwarp.sass.lift.flow import Block, Flow, reached
from redwarp.sass.lift.values import PHI, Node, Source


@dataclass(frozen=True)
class Loop:
    addresses: frozenset[int]
    yields: bool  # the compiler's mark on a loop in which lanes may wait for others of their warp

    def may_poll(self, address: Source) -> bool:
        """The compiler would have moved an ordinary load from a fixed address out of the loop."""
        pending, seen = [address], set()
        while pending and not self.yields:
            source = pending.pop()
            if isinstance(source, tuple):
                pending += source
            elif isinstance(source, Node) and source.place in self.addresses and source not in seen:
                if source.spelling == PHI:
                    return False
                seen.add(source)
                pending += source.sources
        return True


# Of a function, the loop that its caller may be waiting in. Nothing is known of that one.
CALLERS_LOOP = Loop(frozenset(), yields=True)


def waiting_loops(functions: dict[int, Flow]) -> dict[Block, Loop | None]:
    """Each block's innermost loop, unless that passes a barrier or is the compiler's retry of an atomic."""
    loops: dict[Block, Loop | None] = {}
    for flow in functions.values():
        for blocks in sorted(flow.graph.loops.values(), key=len, reverse=True):
            loops |= dict.fromkeys(
                blocks, _waiting_loop(blocks, loops.get(min(blocks, key=lambda block: block.address)))
            )
    called = set().union(*(block.callees for block, loop in loops.items() if loop))
    for entry in called.union(*(reached(functions, functions[callee]) for callee in called)):
        loops |= {block: CALLERS_LOOP for block in functions[entry].graph.nodes if loops.get(block, True)}
    return loops


def _waiting_loop(blocks: set[Block], outer: Loop | None) -> Loop | None:
    body = [placed for block in blocks for placed in block.body]
    names = {(placed.instruction.name, placed.instruction.choices.get("mode")) for placed in body}
    if not names.isdisjoint({("BAR", "SYNC"), ("ATOMS.CAS", "SPIN")}):
        return None
    addresses = frozenset((*(block.address for block in blocks), *(placed.address for placed in body)))
    return Loop(addresses, ("YIELD", None) in names or bool(outer and outer.yields))
