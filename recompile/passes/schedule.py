"""Turns a region into a loop in which each lane has a program counter of its own.

    dispatch:  every lane jumps to where it stopped, and runs until it has to wait
    latch:     all lanes are together; those whose partners have all come do their warp operation

A lane stops at each warp operation and barrier, at the end of each lap of a loop that waits, and on leaving
the region. All copies of an operation become one, in the latch.
"""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import replace

from redwarp.ptx.tree import Integer, Operand, Pair, Register, Sink
from redwarp.recompile.analysis.flow import Block
from redwarp.recompile.program import OPAQUE, READY, Op

WHOLE_WARP = Integer(0xFFFFFFFF)
WHOLE_WAVE = 1 << 30  # marks the wish for a barrier, which a wave joins as one
SPELLING_ONLY = ("cta", "aligned")


def meeting_key(site: Op) -> Hashable:
    """Equal for the instructions that PTX lets lanes meet at."""
    if site.kind.form.meeting == "aligned":
        return site
    fields = frozenset(item for item in site.kind.fields.items() if item[0] not in SPELLING_ONLY)
    number = site.sources[0] if site.kind.form.meeting == "barrier" else None
    return site.operation, fields, len(site.operands), number if isinstance(number, Integer) else None


class Scheduler:
    def __init__(self, model: Op, prefix: str) -> None:
        self.make = model.beside
        self.prefix = prefix
        self.place, self.next_place, self.wish = (
            self.register(name, "u32") for name in ("place", "next", "wish")
        )
        self.mask = self.register("mask", "b32")
        self.ready, self.turn = self.register("ready", "pred"), self.register("turn", "pred")
        self.dispatch = Block(choice=self.next_place)
        self.latch = Block([self.make(READY, self.ready, self.wish, self.mask)], [self.dispatch])
        # Pinned in place, this keeps LLVM from merging the loop with one around it.
        self.entrance = Block([self.make(OPAQUE, self.next_place, self.place)], [self.dispatch])
        self.places = {self.latch: 0}
        self.created = [self.dispatch, self.latch, self.entrance]

    def register(self, name: str, kind: str) -> Register:
        return Register(self.prefix + name, kind)

    def stop(self, resume: Block, via: Block, wish: int = 0, mask: Operand | None = None) -> Block:
        """A block that has the lane go on at `resume` once its wish is granted."""
        place = self.places.setdefault(resume, len(self.places))
        settings = ((self.place, Integer(place)), (self.wish, Integer(wish)), (self.mask, mask or Integer(0)))
        self.created.append(Block([self.make("mov.b32", *setting) for setting in settings], [via]))
        return self.created[-1]

    def wait_at(self, block: Block, wish: int, before: list[Op], after: list[Op]) -> None:
        site = block.ops[0]
        resume = Block(after, block.successors)
        self.created.append(resume)
        mask = site.operands[-1] if site.kind.form.meeting == "masked" else WHOLE_WARP
        block.ops, block.successors = before, [self.stop(resume, self.latch, wish, mask)]

    def merge(self, sites: list[Block], wish: int) -> None:
        first = sites[0].ops[0]
        if first.kind.form.meeting == "aligned":
            self.wait_at(sites[0], wish, [], [first])
            return
        slots = first.kind.slots[: len(first.operands)]
        outputs = len(first.destinations)
        operands: list[Operand] = [self.register(f"{wish} {slot.name}", slot.type) for slot in slots]
        for index in range(outputs, len(slots)):
            if (
                isinstance(first.operands[index], Integer)
                and len({b.ops[0].operands[index] for b in sites}) == 1
            ):
                operands[index] = first.operands[index]
        if outputs and slots[0].second:
            operands[0] = Pair(operands[0], self.register(f"{wish} second", slots[0].second.type))
        for block in sites:
            site = block.ops[0]
            before = [
                op for pair in zip(operands[outputs:], site.sources, strict=True) for op in moves(site, *pair)
            ]
            self.wait_at(block, wish, before, moves(site, site.operands[0], operands[0]) if outputs else [])
        self.latch.ops += [
            self.make("setp.eq.and.u32", self.turn, self.wish, Integer(wish), self.ready),
            replace(first, operands=tuple(operands), guard=self.turn),
        ]

    def finish(self) -> None:
        self.dispatch.successors = list(self.places)
        self.latch.ops += [
            self.make("selp.u32", self.next_place, self.place, Integer(self.places[self.latch]), self.ready),
            # Hides the choice, or LLVM would thread each path to its target and out of the loop.
            self.make(OPAQUE, self.next_place, self.next_place),
        ]


def moves(site: Op, destination: Operand, source: Operand) -> list[Op]:
    if isinstance(source, Pair):
        if isinstance(destination, Pair):
            return moves(site, destination.first, source.first) + moves(
                site, destination.second, source.second
            )
        return moves(site, destination, source.first)
    if isinstance(destination, Sink) or destination == source:
        return []
    typed = destination if isinstance(destination, Register) else source
    kind = typed.type if isinstance(typed, Register) else "b32"
    return [
        site.beside(
            "mov." + ("pred" if kind == "pred" else "b64" if "64" in kind else "b32"), destination, source
        )
    ]


def schedule(
    blocks: list[Block], region: set[Block], yielding: set[Block], model: Op, prefix: str
) -> list[Block]:
    """Rewires `blocks`, and returns the new ones. `yielding` has the headers of the loops that wait."""
    scheduler = Scheduler(model, prefix)
    sites: dict[Hashable, list[Block]] = defaultdict(list)
    for block in blocks:
        inside = block in region
        for index, successor in enumerate(block.successors):
            goes_round = successor in yielding and successor.order <= block.order
            if inside and (successor not in region or goes_round):
                block.successors[index] = scheduler.stop(successor, scheduler.latch)
            elif not inside and successor in region:
                block.successors[index] = scheduler.stop(successor, scheduler.entrance)
        if inside and block.site:
            sites[meeting_key(block.site)].append(block)
    for wish, group in enumerate(sites.values(), start=1):
        scheduler.merge(group, wish | (WHOLE_WAVE if group[0].is_barrier else 0))
    scheduler.finish()
    return scheduler.created
