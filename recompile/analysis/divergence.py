"""Finds out how the condition of each branch may differ between the lanes of a warp.

It presumes nothing: a value that it cannot prove to be the same in all lanes may differ. Differences spread
along data, to the phis where divergent paths join, and out of loops that lanes leave in different iterations
(Karrenberg and Hack, "Improving Performance of OpenCL on CPUs"). Each instruction that synchronises is
expected to have a block of its own.
"""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator
from functools import cached_property

from redwarp.ir.code import Block, Op, Routine, Value, constant, items_of, leaves
from redwarp.ir.graph import reach
from redwarp.ir.kinds import CALL, PARAMETER, PHI, SYNCS
from redwarp.ir.uses import Uses, feeding
from redwarp.ptx.tree import Address, Operand, Pair, Special
from redwarp.recompile.abi import Variant
from redwarp.recompile.analysis.locations import (
    ARGUMENTS,
    Locations,
    addresses,
    is_mutable_read,
    shared_locations,
)
from redwarp.recompile.analysis.multiples import Multiples, is_exact_integer
from redwarp.recompile.analysis.paths import walk_apart
from redwarp.recompile.analysis.polls import find_polls
from redwarp.recompile.analysis.waves import is_paired
from redwarp.recompile.program import Program

# Facts about a value, as bits.
ROW = 1  # the same across a warp, as long as the rows of the block are whole warps
LOW = 2  # differs only in its low five bits, like %tid.x
LANE = 4  # may differ in any way
POLLED = 8  # depends on what another thread may be about to write
WARP = 16  # the same across a warp, but not in the other warp of its wave
DIVIDES_WARP = LOW | LANE
DIVIDES_WAVE = DIVIDES_WARP | ROW | WARP

SPECIAL_FACTS = {"%tid.x": LOW, "%laneid": LOW, "%tid.y": ROW, "%tid.z": ROW}
SPECIAL_FACTS |= {f"%lanemask_{test}": LANE for test in ("eq", "le", "lt", "ge", "gt")}


class Divergence:
    def __init__(
        self,
        program: Program,
        routine: Routine,
        polling: Collection[str],
        repeats: bool = False,
        staggered: Collection[Block] = (),
    ) -> None:
        """`polling` names the functions that poll or pause. A routine that `repeats` is a loop as a whole.
        Lanes may run the `staggered` blocks at different times."""
        ragged_rows = Variant.RAGGED_ROWS in program.variant
        self.routine, self.graph = routine, (graph := routine.graph)
        self.after_loops: dict[Block, list[Op]] = {}
        self.warp = WARP * is_paired(program)
        self.specials = {name: LANE if ragged_rows else fact for name, fact in SPECIAL_FACTS.items()}
        self.specials["%warpid"] = self.warp
        self.multiples = Multiples(whole_rows=not ragged_rows)
        self.locations = Locations(program, routine)
        self.staggered = {op for block in staggered for op in block.ops if depends_on_time(op)}
        self.facts: dict[Hashable, int] = defaultdict(int)  # of instructions, and of locations in memory
        self.sites = sites_of(routine)
        self.barriers = {block for block, site in self.sites.items() if "syncs_block" in site.effects}
        loops = graph.loops | ({routine.entry: set(graph.nodes)} if repeats else {})
        self.polls_of = {header: find_polls(loop, polling) for header, loop in loops.items()}
        self.polls = set().union(*self.polls_of.values())
        waits = (b for b in graph.nodes if repeats or b in self.sites or not self.polls.isdisjoint(b.ops))
        # Lanes that can reach no wait have left, as far as the others are concerned.
        self.waiting_ahead = reach(waits, graph.predecessors.__getitem__)
        self.solve([loop for header, loop in loops.items() if self.polls_of[header]], repeats)

    def of_branch(self, block: Block) -> int:
        return self.facts[block.end] if block.choice else 0

    def of(self, *operands: Operand) -> int:
        found = 0
        for leaf in leaves(operands):
            if isinstance(leaf, Value):
                found |= self.facts[leaf.op]
            elif isinstance(leaf, Special):
                found |= self.specials.get(leaf.name, 0)
        return found

    def solve(self, polling_loops: list[set[Block]], repeats: bool) -> None:
        """Follows only the instructions on which some branch depends, and stores where something polls."""
        branches = [block for block in self.graph.nodes if block.choice and block in self.waiting_ahead]
        self.in_loops = {op for block in set().union(*polling_loops) for op in block.ops}
        ops = (op for block in self.waiting_ahead for op in block.ops) if polling_loops else ()
        self.stores = {op: places for op in ops if "writes" in op.effects and (places := self.touched(op))}
        deciding = feeding([*(block.end for block in branches if block.end), *self.stores])
        self.loads = {
            op: self.touched(op) for op in deciding if "reads" in op.effects or op.kind is PARAMETER
        }
        ordered = [op for block in self.graph.nodes for op in block.code() if op in deciding]
        spread: dict[Block, int] = defaultdict(int)
        before = None
        while before != self.facts:
            before = dict(self.facts)
            for op in ordered:
                self.facts[op] |= self.transfer(op)
                for location in self.stores.get(op, ()):
                    self.facts[location] |= self.facts[op] & POLLED
                if repeats and op.kind is CALL:
                    passed = [self.of(*op.sources), *map(self.facts.__getitem__, self.locations.passed(op))]
                    self.facts[ARGUMENTS] |= POLLED * any(facts & POLLED for facts in passed)
            for block in branches:
                if (facts := self.of_branch(block)) != spread[block]:
                    spread[block] = facts
                    for affected in self.affected_by(block):
                        self.facts[affected] |= anyhow(facts)

    def touched(self, op: Op) -> set[Hashable]:
        is_shared = op in self.in_loops and ("writes" in op.effects or is_mutable_read(op)) and addresses(op)
        return self.locations.private(op) | (shared_locations(op) if is_shared else set())

    def affected_by(self, branch: Block) -> Iterator[Op]:
        """What may depend on which way each lane went here."""
        passed = {branch}
        for step in walk_apart(self.graph, branch, self.waiting_ahead):
            places = [at for at, origin in enumerate(step.block.origins) if step.is_join and origin in passed]
            yield from (phi for phi in step.block.phis if len({phi.operands[1 + at] for at in places}) > 1)
            if step.is_apart and self.of_branch(branch) & POLLED:
                yield from (op for op in step.block.ops if op in self.stores and not op.writes)
            if step.is_left:
                yield from self.readers_after(step.block)
            passed.add(step.block)

    def readers_after(self, header: Block) -> list[Op]:
        """What reads a value of this loop's from outside it."""
        if header not in self.after_loops:
            inside = {op for block in self.graph.loops[header] for op in block.code()}
            readers = (reader for op in inside for value in op.writes for reader in self.uses.readers[value])
            self.after_loops[header] = [op for op in readers if op not in inside]
        return self.after_loops[header]

    @cached_property
    def uses(self) -> Uses:
        return Uses(self.routine)

    def transfer(self, op: Op) -> int:
        is_store = op in self.stores and not op.kind.destination_count  # Only what it stores counts.
        facts = self.of(*(item for item in op.sources if not (is_store and isinstance(item, Address))))
        for location in self.loads.get(op, ()):
            facts |= self.facts[location]
        if op in self.polls:
            facts |= POLLED
        # A shuffle of what the whole wave agrees on gives that again.
        is_per_warp = "crosses" in op.effects and (op.operation != "shfl" or facts & DIVIDES_WAVE)
        across = self.warp if is_per_warp else 0
        if (
            "varies" in op.effects
            or op in self.staggered
            or (op in self.loads and self.locations.private(op))
        ):
            facts |= LANE
        elif (choosing := self.chosen_by(op)) is not None:
            facts = facts & POLLED | anyhow(self.of(*choosing))
        elif op.operation == "shfl" and isinstance(op.operands[0], Pair) and op.kind.fields["mode"] != "idx":
            facts |= LANE  # which lanes had a source
        elif facts & LOW and not self.keeps_low(op):
            facts = facts & ~LOW | (ROW if drops_low(op) else LANE)
        return facts | across | (anyhow(self.of(op.guard)) | self.of(*op.otherwise) if op.guard else 0)

    def chosen_by(self, op: Op) -> tuple[Operand, ...] | None:
        """If lanes share one result, the operands that say which of them do."""
        if "agrees" in op.effects:
            return op.operands[-1:] if "syncs_mask" in op.effects else ()
        is_broadcast = op.operation == "shfl" and op.kind.fields["mode"] == "idx"
        return op.operands[2:3] if is_broadcast and constant(op.operands[3]) == 31 else None

    def keeps_low(self, op: Op) -> bool:
        if op.kind is PHI:
            return True
        if not op.writes or not is_exact_integer(op):
            return False
        if op.operation == "mad.integer":
            factors = op.operands[1:3]
            return not self.of(*factors) & LOW and self.multiples.is_multiple(*factors)
        if op.operation == "add.integer":
            offsets = [source for source in op.sources if not self.of(source) & LOW]
            return len(offsets) == 1 and self.multiples.is_multiple(offsets[0])
        return op.operation in ("mov", "cvt.integer") and not self.of(*items_of(op.sources[0])[1:]) & LOW


def sites_of(routine: Routine) -> dict[Block, Op]:
    """The instructions at which lanes synchronise."""
    return {block: op for block in routine.blocks for op in block.ops[:1] if not SYNCS.isdisjoint(op.effects)}


def drops_low(op: Op) -> bool:
    number = constant(op.operands[2]) if len(op.operands) == 3 else None
    if number is None:
        return False
    if op.operation == "setp":
        edge = {"lt": 0, "lo": 0, "ge": 0, "hs": 0, "le": 31, "ls": 31, "gt": 31, "hi": 31}
        return op.kind.fields["type"][0] in "su" and number % 32 == edge.get(op.kind.fields["test"])
    if op.operation == "shr":
        return number >= 5
    # A signed quotient rounds towards zero, which divides a warp whose numbers are negative.
    return op.kind.spelling.startswith(("and.", "div.u")) and number % 32 == 0


def anyhow(facts: int) -> int:
    """The facts of something that is chosen by a value with these."""
    return facts & ~LOW | (LANE if facts & LOW else 0)


def depends_on_time(op: Op) -> bool:
    """Whether lanes that run it at different times may get different results."""
    is_clock = any(
        isinstance(at, Special) and at.name.startswith(("%clock", "%globaltimer")) for at in op.sources
    )
    return is_clock or is_mutable_read(op) or ("crosses" in op.effects and SYNCS.isdisjoint(op.effects))
