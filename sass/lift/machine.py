"""One thread's view of the machine while a block is lifted: each register holds a value, not bits.

Uniform registers are ordinary ones here. The compiler uses them only where all lanes would compute the same.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from redwarp.sass.container.kernel import Kernel
from redwarp.sass.decode.decoder import Decoded, Unliftable
from redwarp.sass.decode.encoding import UR, Operand, P, signed
from redwarp.sass.lift.banks import read_constant, relocated
from redwarp.sass.lift.flow import Flow, Placed
from redwarp.sass.lift.pairs import pack
from redwarp.sass.lift.registers import CONSTANTS, STACK_LIMIT, STACK_POINTER, TYPES, result_words
from redwarp.sass.lift.spins import Loop
from redwarp.sass.lift.values import (
    MERGE,
    OVERFLOW,
    PARAMETER,
    PART,
    STACK,
    WORD,
    Builder,
    Node,
    Source,
    Value,
    assuming,
    match,
)


@dataclass(eq=False)
class Lifting:
    """What the functions of one kernel have in common while they are lifted."""

    kernel: Kernel
    functions: dict[int, Flow]
    pinned: list[Node] = field(default_factory=list)
    stack_checks: list[Node] = field(default_factory=list)  # pinned only if the stack has no known bound
    stack_is_unbounded: bool = False
    stack_bytes: int = 0  # of the deepest chain of calls that does not recurse
    is_recursive: bool = False
    has_spins: bool = False
    stores_to_shared: bool = False
    division_checks: dict[tuple[Value, Value], Value] = field(default_factory=dict)  # by their operands


class Machine:
    instruction: Decoded
    guard: Value

    def __init__(self, lifting: Lifting, code: Builder, registers: list[Value], *, in_kernel: bool) -> None:
        self.lifting = lifting
        self.kernel = lifting.kernel
        self.code = code
        self.registers = registers
        self.in_kernel = in_kernel
        self.loop: Loop | None = None
        self.mask: Value | None = None  # the lanes that the block has last waited for
        self.fresh_wait: Node | None = None  # that wait, until something needs the lanes to be together
        self.stored_last = False  # whether the latest access to shared memory was a store
        self.frame_bytes = 0  # how far the block takes the stack pointer below that of the function's start
        self._fresh: set[Node] = set()

    def start(self, placed: Placed) -> None:
        self.code.place, self.instruction = placed
        self._fresh.clear()
        self.guard = True
        self.guard = self.test("guard")
        if "if" in self.instruction.operands and self.instruction.is_control:
            self.guard = self.code.logic("and", self.guard, self.test("if"))

    def __getitem__(self, name: str) -> str:
        return self.instruction.choices[name]

    def __contains__(self, flag: str) -> bool:
        return bool(self.instruction.numbers.get(flag))

    def number(self, name: str) -> int:
        return self.instruction.numbers.get(name, 0)

    def operand(self, name: str) -> Operand:
        return self.instruction.operands[name]

    def has(self, name: str) -> bool:
        return name in self.instruction.operands

    def get(self, register: int) -> Value:
        value = self.registers[register]
        return value if self.guard is True else assuming(self.guard, value)

    def word(self, name: str) -> Value:
        """An operand without its modifiers."""
        return self.words(name, 1)[0]

    def words(self, name: str, count: int) -> tuple[Value, ...]:
        kind, number, bank, *_ = self.operand(name)
        if kind == "immediate":
            if count != 1:
                raise Unliftable("an immediate is not expected here")
            return (relocated(self.kernel, self.code, number),)
        if kind == "constant":
            return tuple(read_constant(self.kernel, self.code, bank, number + 4 * at) for at in range(count))
        if number in CONSTANTS:
            return (CONSTANTS[number],) * count
        return tuple(map(self.get, self._span(number, count)))

    def pair(self, name: str) -> Value:
        """An immediate is the high word of a pair."""
        if self.operand(name).kind == "immediate" and self.instruction.name[:4] != "IMAD":
            return self.operand(name).number << 32
        return pack(self.code, *self.words(name, 2))

    def test(self, name: str) -> Value:
        value = self.word(name)
        return self.code.negate(value) if self.operand(name).negated else value

    def put(self, register: int, value: Value) -> None:
        if register in CONSTANTS:
            return
        if self.guard is not True:
            before = assuming(self.code.negate(self.guard), self.registers[register])
            if isinstance(value, Node) and self._can_merge(value):
                value.initial = before
                value = self.code.append(MERGE, value.type, value, before, self.guard)
            else:
                value = self.code.select(self.guard, value, before, kind=TYPES[register])
        self.registers[register] = value
        if register == STACK_POINTER:
            self._check_stack(value)

    def set(self, name: str, value: Value) -> None:
        self.put(self.operand(name).number, value)

    def wants(self, name: str) -> bool:
        return self.has(name) and self.operand(name).number not in CONSTANTS

    def set_result(self, values: Sequence[Value]) -> None:
        assert len(values) == result_words(self.instruction), self.instruction
        self.set_words("d", values)

    def set_words(self, name: str, values: Sequence[Value]) -> None:
        if self.wants(name):
            registers = self._span(self.operand(name).number, len(values))
            for register, value in zip(registers, values, strict=True):
                self.put(register, value)

    def guarded(self, spelling: str, kind: str, *sources: Source) -> Node:
        """An instruction that stays in its place and under its guard, but is dropped if nothing reads it."""
        node = self.code.append(spelling, kind, *sources)
        node.guard = self.guard
        self._fresh.add(node)
        return node

    def pinned(self, spelling: str, kind: str, *sources: Source) -> Node:
        return self.pin(self.guarded(spelling, kind, *sources))

    def pin(self, node: Node) -> Node:
        self.lifting.pinned.append(node)
        # The assembler moves a WARPSYNC up past these, even if one of them is what the other lanes wait for.
        if not node.spelling.startswith(("st.", "red.", "atom.", "fence.")):
            self.fresh_wait = None
        return node

    def parts(self, node: Node, *kinds: str) -> tuple[Node, ...]:
        node.parts = tuple(Node(PART, kind, (node,), node.place) for kind in kinds)
        for part in node.parts:
            part.guard = node.guard
        self._fresh.update(node.parts)
        return node.parts

    def keep_order(self) -> None:
        """Costs nothing, but keeps LLVM from reordering accesses that the lanes of a warp see in order."""
        if not self.code.nodes or self.code.nodes[-1].spelling != WARP_FENCE:
            self.lifting.pinned.append(self.code.append(WARP_FENCE, ""))

    def _span(self, first: int, count: int) -> range:
        if count > 1 and first + count > (UR if first < UR else P) - 1:
            raise Unliftable("its registers run past the last one")
        return range(first, first + count)

    def _check_stack(self, pointer: Value) -> None:
        step = match(pointer, "add.s32", STACK)
        if step and isinstance(step[-1], int):
            self.frame_bytes = max(self.frame_bytes, -signed(step[-1] & WORD, 32))
        if match(pointer, STACK):
            return
        base = step[0] if step and isinstance(step[1], int) else pointer
        self.lifting.stack_is_unbounded |= not (isinstance(base, Node) and base.spelling == PARAMETER)
        is_past = self.code.compare("lt", "s32", pointer, self.registers[STACK_LIMIT])
        check = self.code.append(OVERFLOW, "")
        check.guard = is_past
        self.lifting.stack_checks.append(check)

    def _can_merge(self, value: Node) -> bool:
        """Whether this instruction made the value under its guard, and so can leave the register alone."""
        return value in self._fresh and value.guard is self.guard and value.initial is None


WARP_FENCE = "fence.proxy.async"
Rule = Callable[[Machine], Value | Sequence[Value] | None]
RULES: dict[str, Rule] = {}


def lifts(*names: str) -> Callable[[Rule], Rule]:
    """Registers a rule. What it returns goes to the destination register, and to those after it."""

    def register(rule: Rule) -> Rule:
        RULES.update(dict.fromkeys(names, rule))
        return rule

    return register
