"""Finds out how the value of each register may differ between the lanes of a warp.

It presumes nothing: a value that it cannot prove to be the same in all lanes may differ. A fact holds for a
register wherever that is read, which loses little, since compilers write each register once. Only the values
on which some branch depends are followed.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from redwarp.ptx.isa.form import Slot
from redwarp.ptx.tree import Address, Integer, Operand, Pair, Register, Special, Symbol
from redwarp.recompile.abi import Variant
from redwarp.recompile.analysis.flow import Block, Graph, reach, walk_apart
from redwarp.recompile.analysis.liveness import Numbering, live_on_entry
from redwarp.recompile.analysis.multiples import Multiples, is_exact_integer
from redwarp.recompile.analysis.retries import leaves_on_success
from redwarp.recompile.program import Op, Program, Routine, constant_registers, definitions, items_of, leaves

# Facts about a value, as bits.
ROW = 1  # the same across a warp, as long as the rows of the block are whole warps
LOW = 2  # differs only in its low five bits, like %tid.x
LANE = 4  # may differ in any way
POLLED = 8  # depends on what another thread may be about to write
PARTS_LANES = LOW | LANE

# State that no operand names.
LOCAL_MEMORY, CARRY = " local memory", " carry"
SPECIAL_FACTS = {"%tid.x": LOW, "%laneid": LOW, "%tid.y": ROW, "%tid.z": ROW}
SPECIAL_FACTS |= {f"%lanemask_{test}": LANE for test in ("eq", "le", "lt", "ge", "gt")}
NAMED = (Register, Symbol, Special)
PAUSES = ("fence", "nanosleep")
ATOMICS = ("atom", "atom.cas")
WATCHING = frozenset(("ld", "call", "mbarrier.wait", *ATOMICS, *PAUSES))
# Their results are the same in all lanes that have the same mask.
AGREEING = ("vote", "redux", "bar.red")
# Their results may differ between lanes that have the same operands.
PARTING = frozenset((*ATOMICS, "call", "match", "elect", "alloca", "stacksave"))
PARTING |= {"mbarrier.arrive", "mbarrier.arrive.expect_tx"}
TAKING_CARRY = frozenset(("addc", "subc", "madc"))


def is_poll(op: Op) -> bool:
    """Whether a loop around this instruction could be waiting for another thread."""
    fields = op.kind.fields
    if op.operation == "ld":
        return "volatile" in fields or "order" in fields or fields.get("cache") in ("cg", "cv")
    return (op.operation in ATOMICS and bool(op.destinations)) or op.operation == "mbarrier.wait"


def may_wait(op: Op) -> bool:
    """Whether a routine that holds this instruction could make lanes wait for each other."""
    return bool(op.kind.form.meeting) or is_poll(op) or op.operation in PAUSES


class Divergence:
    def __init__(self, program: Program, routine: Routine, graph: Graph) -> None:
        ragged_rows = Variant.RAGGED_ROWS in program.variant
        self.writers = definitions(routine)
        self.constants = {name: op.operands[1] for name, op in constant_registers(self.writers).items()}
        self.multiples = Multiples(self.writers, whole_rows=not ragged_rows)
        # Only `cvta` makes a generic address that leads to a thread's own memory.
        self.local_spaces = ("local", "generic") if any(map(exposes_stack, program.ops())) else ("local",)
        self.facts: dict[str, int] = defaultdict(int)
        self.facts |= {name: LANE if ragged_rows else fact for name, fact in SPECIAL_FACTS.items()}
        self.facts[LOCAL_MEMORY] = LANE
        if not routine.is_kernel:
            self.facts |= {parameter.name: LANE for parameter in routine.signature.parameters}
        self.polls_of = {header: self.find_polls(loop) for header, loop in graph.loops.items()}
        self.polls = set().union(*self.polls_of.values())
        waits = (block for block in graph.blocks if block.site or not self.polls.isdisjoint(block.ops))
        # Lanes that can reach no wait have left, as far as the others are concerned.
        self.waiting_ahead = reach(waits, lambda block: block.predecessors)
        self.solve(graph)

    def of_branch(self, block: Block) -> int:
        return self.of((block.choice,)) if block.choice else 0

    def of(self, operands: tuple[Operand, ...]) -> int:
        found = 0
        for name in names(operands):
            found |= self.facts[name]
        return found

    def constant(self, operand: Operand) -> int | None:
        known = self.constants.get(operand.name) if isinstance(operand, Register) else operand
        return known.value if isinstance(known, Integer) else None

    def origins(self, operand: Operand) -> set[Op]:
        """The instructions whose result may arrive in this operand, through any number of moves."""
        found: set[Op] = set()
        pending = [operand]
        while pending:
            source = pending.pop()
            for op in self.writers.get(source.name, ()) if isinstance(source, Register) else ():
                if op and op not in found:
                    found.add(op)
                    pending += op.sources if op.operation == "mov" else ()
        return {op for op in found if op.operation != "mov" or not isinstance(op.sources[0], Register)}

    def find_polls(self, loop: set[Block]) -> set[Op]:
        ops = {op: block for block in loop for op in block.ops if op.operation in WATCHING}
        # Older programs poll with a plain load, which may be in a function, and a fence.
        fenced = any(op.operation in PAUSES for op in ops)
        found = (op for op in ops if is_poll(op) or (fenced and op.operation in ("ld", "call")))
        return {op for op in found if not self.is_retry(op, ops[op], loop)}

    def is_retry(self, op: Op, home: Block, loop: set[Block]) -> bool:
        """Retrying with the value just seen, until that succeeds, waits for nobody: some lane always wins."""
        if op.operation != "atom.cas" or op not in (origins := self.origins(op.operands[2])):
            return False
        others = (other for block in loop for other in origins.intersection(block.ops) if other is not op)
        return all(other.operation == "ld" for other in others) and leaves_on_success(op, home, loop)

    def read(self, op: Op) -> list[str]:
        found = names((*op.sources, op.guard) if op.guard else op.sources)
        if op.operation == "ld" and op.kind.slots[1].type in self.local_spaces:
            found.append(LOCAL_MEMORY)
        return [*found, CARRY] if op.kind.form.opcode in TAKING_CARRY else found

    def written(self, op: Op) -> Sequence[str]:
        if op.operation == "st":
            slot = op.kind.slots[0]
            is_local = slot.type in self.local_spaces
            return names(op.operands[:1]) if is_parameter(slot) else [LOCAL_MEMORY] if is_local else []
        if op.operation == "call":
            return names(op.destinations)
        return [*op.writes, CARRY] if "cc" in op.kind.fields else op.writes

    def overwritten(self, op: Op) -> list[str]:
        return [] if op.guard or op.operation == "st" else list(self.written(op))

    def deciding_steps(self, blocks: list[Block]) -> dict[Op, list[str]]:
        """The instructions that the blocks' branches depend on, each with the names that it reads."""
        others = defaultdict(list)
        for op in (op for block in blocks for op in block.ops):
            if op.operation in ("st", "call") or "cc" in op.kind.fields:
                for name in self.written(op):
                    others[name].append(op)
        steps: dict[Op, list[str]] = {}
        pending = names(tuple(block.choice for block in blocks if block.choice))
        seen = set(pending)
        while pending:
            name = pending.pop()
            for op in (*self.writers.get(name, ()), *others.get(name, ())):
                if op and op not in steps:
                    steps[op] = self.read(op)
                    fresh = set(steps[op]) - seen
                    seen |= fresh
                    pending += fresh
        return steps

    def solve(self, graph: Graph) -> None:
        blocks = [block for block in graph.blocks if block in self.waiting_ahead]
        deciding, numbering = self.deciding_steps(blocks), Numbering()
        steps, accesses, written = [], {}, {}
        for block in blocks:
            ops = [op for op in block.ops if op in deciding]
            steps += [(op, deciding[op], self.written(op)) for op in ops]
            accesses[block] = [
                (numbering.pack(deciding[op]), numbering.pack(self.overwritten(op))) for op in ops
            ]
            accesses[block].append((numbering.pack(names((block.choice,) if block.choice else ())), 0))
            written[block] = numbering.pack(name for op in ops for name in self.written(op))
        live = live_on_entry(accesses)

        def mixed_by(branch: Block) -> list[str]:
            """What lanes may bring different values of to a block where they join."""
            so_far = mixed = 0
            for step in walk_apart(graph, branch, self.waiting_ahead):
                mixed |= so_far & live[step.block] if step.is_join else 0
                so_far |= written[step.block]
            return numbering.unpack(mixed)

        spread: dict[Block, int] = defaultdict(int)
        changed = True
        while changed:
            changed = False
            for op, sources, results in steps:
                incoming = 0
                for name in sources:
                    incoming |= self.facts[name]
                if outgoing := self.transfer(op, incoming):
                    changed |= self.learn(results, outgoing)
            for block in blocks:
                if (facts := self.of_branch(block)) != spread[block]:
                    spread[block] = facts
                    changed |= self.learn(mixed_by(block), anyhow(facts))

    def learn(self, targets: Iterable[str], facts: int) -> bool:
        fresh = [name for name in targets if facts & ~self.facts[name]]
        for name in fresh:
            self.facts[name] |= facts
        return bool(fresh)

    def transfer(self, op: Op, incoming: int) -> int:
        operation = op.operation
        if op in self.polls:
            incoming |= POLLED
        if operation in PARTING or op.kind.form.meeting == "aligned":
            return incoming | LANE
        if operation == "shfl" and isinstance(op.operands[0], Pair):
            incoming |= LANE * (op.kind.fields["mode"] != "idx")  # which lanes had a source
        if (choosing := self.chosen_by(op)) is not None:
            return incoming & POLLED | anyhow(self.of((*choosing, op.guard) if op.guard else choosing))
        if incoming & LOW and not self.keeps_low(op):
            return incoming & ~LOW | (ROW if self.drops_low(op) else LANE)
        return incoming

    def chosen_by(self, op: Op) -> tuple[Operand, ...] | None:
        """If lanes share one result, the operands that say which of them do."""
        if op.operation in AGREEING:
            return () if op.operation == "bar.red" else op.operands[2:]
        is_broadcast = op.operation == "shfl" and op.kind.fields["mode"] == "idx"
        return op.operands[2:3] if is_broadcast and self.constant(op.operands[3]) == 31 else None

    def keeps_low(self, op: Op) -> bool:
        if op.operation in ("ld", "st"):
            # The start of a call's parameter. One that a register points to is an element of an array.
            place = int(op.operation == "ld")
            address = op.operands[place]
            is_start = (
                isinstance(address, Address) and isinstance(address.base, Symbol) and not address.offset
            )
            return is_start and is_parameter(op.kind.slots[place]) and "vector" not in op.kind.fields
        if op.operation not in ("mov", "cvt.integer", "add.integer", "mad.integer") or not is_exact_integer(
            op
        ):
            return False
        if op.operation == "mad.integer":
            return not self.of(op.operands[1:3]) & LOW and self.multiples.is_product_multiple(
                *op.operands[1:3]
            )
        if op.operation == "add.integer":
            offsets = [source for source in op.sources if not self.of((source,)) & LOW]
            return len(offsets) == 1 and self.multiples.is_multiple(offsets[0])
        return not self.of(items_of(op.sources[0])[1:]) & LOW

    def drops_low(self, op: Op) -> bool:
        number = self.constant(op.operands[2]) if len(op.operands) == 3 else None
        if number is None:
            return False
        if op.operation == "setp":
            edge = {"lt": 0, "lo": 0, "ge": 0, "hs": 0, "le": 31, "ls": 31, "gt": 31, "hi": 31}
            return op.kind.fields["type"][0] in "su" and number % 32 == edge.get(op.kind.fields["test"])
        if op.operation == "shr":
            return number >= 5
        # A signed quotient rounds towards zero, which parts a warp whose numbers are negative.
        return op.kind.spelling.startswith(("and.", "div.u")) and number % 32 == 0


def anyhow(facts: int) -> int:
    """The facts of something that is chosen by a value with these."""
    return facts & ~LOW | (LANE if facts & LOW else 0)


def exposes_stack(op: Op) -> bool:
    return op.operation == "cvta" and op.kind.fields["space"].startswith(("local", "param"))


def is_parameter(address: Slot) -> bool:
    return address.type.startswith("param")


def names(operands: tuple[Operand, ...]) -> list[str]:
    return [leaf.name for leaf in leaves(operands) if isinstance(leaf, NAMED)]
