"""Finds out how the value of each register may differ between the lanes of a warp.

The analysis ignores the order of instructions, which loses little: compilers write each register once.
It follows only the values on which some branch depends.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain

from redwarp.ptx.isa.form import Slot
from redwarp.ptx.tree import Address, Integer, Operand, Register, Special, Symbol
from redwarp.recompile.passes.flow import Block, Graph, parted_region, reach
from redwarp.recompile.program import Op, Routine, constant_registers, definitions, leaves

# Facts about a value, as bits.
ROW = 1  # the same across a warp, as long as the rows of the block are whole warps
LOW = 2  # differs only in its low five bits, like %tid.x
LANE = 4  # may differ in any way
POLLED = 8  # depends on what another thread may be about to write
STACK = 16  # may be an address in local memory
PARTS_LANES = LOW | LANE

LOCAL_MEMORY = " local memory"
SPECIAL_FACTS = {"%tid.x": LOW, "%laneid": LOW, "%tid.y": ROW, "%tid.z": ROW}
SPECIAL_FACTS |= {f"%lanemask_{test}": LANE for test in ("eq", "le", "lt", "ge", "gt")}
NAMED = (Register, Symbol, Special)
PAUSES = ("fence", "nanosleep")
ATOMICS = ("atom", "atom.cas")
WATCHING = frozenset(("ld", "mbarrier.wait", *ATOMICS, *PAUSES))
# Their results are the same in all lanes that have the same mask.
AGREEING = ("vote", "redux", "bar.red")
KEEPING_LOW = ("mov", "cvt.integer", "add.integer")


def is_poll(op: Op) -> bool:
    """Whether a loop around this instruction could be waiting for another thread."""
    fields = op.kind.fields
    if op.operation == "ld":
        return "volatile" in fields or "order" in fields or fields.get("cache") == "cv"
    return (op.operation in ATOMICS and bool(op.destinations)) or op.operation == "mbarrier.wait"


class Divergence:
    def __init__(self, routine: Routine, graph: Graph, ragged_rows: bool) -> None:
        self.writers = definitions(routine)
        self.constants = {name: op.operands[1] for name, op in constant_registers(self.writers).items()}
        self.facts: dict[str, int] = defaultdict(int)
        self.facts |= {name: LANE if ragged_rows else fact for name, fact in SPECIAL_FACTS.items()}
        self.facts |= {variable.name: STACK for variable in routine.variables if variable.space == "local"}
        if not routine.is_kernel:
            self.facts |= {parameter.name: LANE | STACK for parameter in routine.signature.parameters}
        self.polls = self.find_polls(graph)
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

    def find_polls(self, graph: Graph) -> set[Op]:
        polls = set()
        for loop in graph.loops.values():
            ops = [op for block in loop for op in block.ops if op.operation in WATCHING]
            # Older programs poll with a plain load and a fence.
            fenced = any(op.operation in PAUSES for op in ops)
            polls |= {op for op in ops if is_poll(op) or (fenced and op.operation == "ld")}
        # Retrying with the value just seen waits for nobody: some lane always wins.
        return {op for op in polls if op.operation != "atom.cas" or op not in self.origins(op.operands[2])}

    def deciding_steps(self, blocks: list[Block]) -> dict[Op, list[str]]:
        """The instructions that the blocks' branches depend on, each with the names that it reads."""
        stores = defaultdict(list)
        for op in (op for block in blocks for op in block.ops if op.operation in ("st", "call")):
            for name in stored_names(op) if op.operation == "st" else names(op.destinations):
                stores[name].append(op)
        steps: dict[Op, list[str]] = {}
        pending = names(tuple(block.choice for block in blocks if block.choice))
        seen = set(pending)
        while pending:
            name = pending.pop()
            for op in (*self.writers.get(name, ()), *stores.get(name, ())):
                if op and op not in steps:
                    steps[op] = names((*op.sources, op.guard) if op.guard else op.sources)
                    memory = [LOCAL_MEMORY] if op.operation == "ld" and may_be_local(op.kind.slots[1]) else []
                    fresh = set(steps[op] + memory) - seen
                    seen |= fresh
                    pending += fresh
        return steps

    def solve(self, graph: Graph) -> None:
        blocks = [block for block in graph.blocks if block in self.waiting_ahead]
        deciding = self.deciding_steps(blocks)
        ops_of = {block: [op for op in block.ops if op in deciding] for block in graph.blocks}
        steps = [(op, deciding[op]) for block in blocks for op in ops_of[block]]
        readers = defaultdict(set)
        for block in blocks:
            read = names((block.choice,)) if block.choice else []
            for name in chain(read, *(deciding[op] for op in ops_of[block])):
                readers[name].add(block)
        spread: dict[Block, int] = defaultdict(int)
        changed = True
        while changed:
            changed = False
            for op, sources in steps:
                incoming = 0
                for name in sources:
                    incoming |= self.facts[name]
                if outgoing := self.transfer(op, incoming):
                    changed |= self.learn(self.written(op), outgoing)
            for block in blocks:
                facts = self.of_branch(block) & ~STACK
                if facts != spread[block]:
                    spread[block] = facts
                    region = parted_region(graph, block, self.waiting_ahead)
                    written = {
                        name for inside in region for op in ops_of[inside] for name in self.written(op)
                    }
                    escaping = (name for name in written if not readers[name] <= region)
                    changed |= self.learn(escaping, facts & ~LOW | (LANE if facts & LOW else 0))

    def learn(self, targets: Iterable[str], facts: int) -> bool:
        fresh = [name for name in targets if facts & ~self.facts[name]]
        for name in fresh:
            self.facts[name] |= facts
        return bool(fresh)

    def written(self, op: Op) -> Sequence[str]:
        if op.operation != "st":
            return names(op.destinations) if op.operation == "call" else op.writes
        stored = stored_names(op)
        return [] if stored == [LOCAL_MEMORY] and not self.of(op.operands[:1]) & STACK else stored

    def transfer(self, op: Op, incoming: int) -> int:
        operation = op.operation
        if op in self.polls:
            incoming |= POLLED
        if operation in ATOMICS or operation.startswith(("call", "mbarrier.arrive", "elect", "alloca")):
            return incoming | LANE | (STACK if operation == "alloca" else 0)
        if operation in AGREEING:
            return incoming & POLLED | (0 if operation == "bar.red" else self.of(op.operands[2:]))
        if operation == "shfl" and op.kind.fields["mode"] == "idx" and self.constant(op.operands[3]) == 31:
            return incoming & POLLED | self.of(op.operands[2:3])
        if operation == "match" or op.kind.form.meeting == "aligned":
            return incoming | LANE
        if operation == "ld" and incoming & STACK and may_be_local(op.kind.slots[1]):
            return incoming & ~STACK | self.facts[LOCAL_MEMORY] | LANE
        if incoming & LOW and not self.keeps_low(op):
            return incoming & ~LOW | (ROW if self.drops_low(op) else LANE)
        return incoming

    def keeps_low(self, op: Op) -> bool:
        """Presumes that what is added to %tid.x is a multiple of 32. A miss is caught at run time."""
        if op.operation == "mad.integer":
            return not self.of(op.operands[1:3]) & LOW
        if op.operation == "add.integer":
            offsets = [self.constant(source) for source in op.sources if not self.of((source,)) & LOW]
            return len(offsets) == 1 and (offsets[0] or 0) % 32 == 0
        return op.operation in KEEPING_LOW or (
            op.operation in ("ld", "st") and op.kind.fields.get("space") == "param"
        )

    def drops_low(self, op: Op) -> bool:
        number = self.constant(op.operands[2]) if len(op.operands) == 3 else None
        if number is None:
            return False
        if op.operation == "setp":
            edge = {"lt": 0, "lo": 0, "ge": 0, "hs": 0, "le": 31, "ls": 31, "gt": 31, "hi": 31}
            return number % 32 == edge.get(op.kind.fields["test"])
        return (
            number >= 5
            if op.operation == "shr"
            else op.kind.form.opcode in ("div", "and") and number % 32 == 0
        )


def may_be_local(address: Slot) -> bool:
    return address.type in ("local", "generic")


def stored_names(store: Op) -> list[str]:
    """The parameter that it writes, or local memory if it may write that."""
    address, slot = store.operands[0], store.kind.slots[0]
    if slot.type.startswith("param") and isinstance(address, Address):
        return names((address,))
    return [LOCAL_MEMORY] if may_be_local(slot) else []


def names(operands: tuple[Operand, ...]) -> list[str]:
    return [leaf.name for leaf in leaves(operands) if isinstance(leaf, NAMED)]
