"""Turns a region into a loop in which each lane has a program counter of its own.

    dispatch:  every lane jumps to where it stopped, and runs until it has to wait
    latch:     all lanes are together; those whose partners have all come do their warp operation

A lane stops at each warp operation and barrier, at the end of each iteration of a loop that waits, and on
leaving the region. All copies of an operation become one, in the latch. A lane that stops parks its live
registers, so that the loop carries no more of them than the fullest place needs.
"""

from collections import defaultdict
from collections.abc import Hashable

from redwarp.ir.code import Block, Op, Routine, Value, constant
from redwarp.ir.kinds import SWITCH, Malformed, internal
from redwarp.ir.ssa import Liveness, rewiring
from redwarp.ptx.tree import Integer, Operand, Pair, Register, Sink
from redwarp.recompile.analysis.conflicts import sync_key
from redwarp.recompile.passes.parking import OPAQUE, InRegisters, InScratch, Parked

# Whether every live lane of the mask has the same wish.
READY = internal("ready", "p:pred, wish:u32, mask:b32", does="crosses varies stops")
Edge = tuple[Block, Block]
WHOLE_WARP = Integer(0xFFFFFFFF)
WHOLE_WAVE = 1 << 30  # marks the wish for a barrier, which a wave joins as one


class Scheduler:
    def __init__(
        self, model: Op, liveness: Liveness, region: set[Block], park: InRegisters | InScratch
    ) -> None:
        self.make, self.move, self.liveness, self.park = model.beside, model.move, liveness, park
        self.changing = {value for block in region for op in block.ops for value in op.writes}
        self.place, self.next_place, self.wish = (Value(name, "u32") for name in ("place", "next", "wish"))
        self.mask, self.ready = Value("mask", "b32"), Value("ready", "pred")
        self.dispatch = Block(end=self.make(SWITCH, self.next_place))
        self.latch = Block([self.make(READY, self.ready, self.wish, self.mask)], [self.dispatch])
        # This keeps LLVM from merging the loop with one around it.
        self.entrance = Block([self.make(OPAQUE, self.next_place, self.place)], [self.dispatch])
        self.dispatch.successors = [self.latch]
        self.places: dict[Block, tuple[int, Parked]] = {}
        self.created = [self.dispatch, self.latch, self.entrance]

    def stop(self, block: Block, via: Block, wish: int = 0, mask: Operand | None = None) -> Block:
        """A block that has the lane go on at `block` once its wish is granted."""
        if block not in self.places:
            live = (value for value in self.liveness.at(block) if value in self.changing)
            parked = self.park([value for value in live if not self.liveness.setting(value)])
            self.places[block] = len(self.dispatch.successors), parked
            self.created.append(Block(parked.restores, [block]))
            self.dispatch.successors.append(self.created[-1])
        place, parked = self.places[block]
        settings = ((self.place, Integer(place)), (self.wish, Integer(wish)), (self.mask, mask or Integer(0)))
        self.created.append(stop := Block([*(self.move(*pair) for pair in settings), *parked.saves], [via]))
        self.liveness.live[stop] = self.liveness.live[block]
        return stop

    def wait_at(self, block: Block, wish: int, before: list[Op], after: list[Op]) -> None:
        site, *copies = block.ops
        self.created.append(resume := Block(after + copies, block.successors))
        self.liveness.live[resume] = self.liveness.live[block]
        mask = site.operands[-1] if "syncs_mask" in site.effects else WHOLE_WARP
        block.ops, block.successors = before, [self.stop(resume, self.latch, wish, mask)]

    def merge(self, sites: list[Block], wish: int) -> None:
        first = sites[0].ops[0]
        if "syncs_warp" in first.effects:
            self.wait_at(sites[0], wish, [], [first])
            return
        slots, outputs = first.kind.slots[: len(first.operands)], first.kind.destination_count
        operands: list[Operand] = [Value(slot.name, slot.type) for slot in slots]
        for index in range(outputs, len(slots)):
            number, *others = {constant(block.ops[0].operands[index]) for block in sites}
            if number is not None and not others:
                operands[index] = Integer(number)
        if outputs and slots[0].second:
            operands[0] = Pair(operands[0], Value("second", slots[0].second.type))
        for block in sites:
            site = block.ops[0]
            pairs = zip(operands[outputs:], site.sources, strict=True)
            before = [site.move(merged, source) for merged, source in pairs if isinstance(merged, Value)]
            self.wait_at(block, wish, before, results(site, site.operands[0], operands[0]) if outputs else [])
        turn = Value("turn", "pred")
        self.latch.ops += [
            self.make("setp.eq.and.u32", turn, self.wish, Integer(wish), self.ready),
            first.beside(first.kind, *operands, guard=turn),
        ]

    def finish(self) -> None:
        self.latch.ops += [
            self.make("selp.u32", self.next_place, self.place, Integer(0), self.ready),
            # Hides the choice, or LLVM would thread each path to its target and out of the loop.
            self.make(OPAQUE, self.next_place, self.next_place),
        ]


def results(site: Op, destination: Operand, merged: Operand) -> list[Op]:
    if isinstance(merged, Pair):
        pair = destination if isinstance(destination, Pair) else Pair(destination, Sink())
        return results(site, pair.first, merged.first) + results(site, pair.second, merged.second)
    if not isinstance(destination, Register | Sink):
        raise Malformed(f"{site.kind.spelling} needs a destination register")
    return [site.move(destination, merged)] if isinstance(destination, Register) else []


def schedule(
    routine: Routine,
    regions: list[set[Block]],
    sites: dict[Block, Op],
    yielding: set[Edge],
    park: InRegisters | InScratch,
) -> None:
    """The regions are disjoint. A lane also stops on each of the `yielding` edges."""
    with rewiring(routine):
        blocks, liveness = list(routine.blocks), Liveness(routine)
        for region in regions:
            scheduler = Scheduler(routine.start, liveness, region, park)
            add_stops(scheduler, blocks, region, yielding)
            groups: dict[Hashable, list[Block]] = defaultdict(list)
            for block in filter(region.__contains__, sites):
                groups[sync_key(sites[block])].append(block)
            for wish, group in enumerate(groups.values(), start=1):
                scheduler.merge(group, wish | WHOLE_WAVE * ("syncs_block" in sites[group[0]].effects))
            scheduler.finish()
            blocks += scheduler.created
        park.finish()


def add_stops(scheduler: Scheduler, blocks: list[Block], region: set[Block], yielding: set[Edge]) -> None:
    for block in blocks:
        inside = block in region
        for index, successor in enumerate(block.successors):
            if not inside and successor in region:
                block.successors[index] = scheduler.stop(successor, scheduler.entrance)
            elif inside and (successor not in region or (block, successor) in yielding):
                block.successors[index] = scheduler.stop(successor, scheduler.latch)
