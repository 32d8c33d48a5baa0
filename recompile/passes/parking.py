"""Where a lane keeps its live registers while others run. All places at which lanes stop share the room."""

from collections import defaultdict
from typing import NamedTuple

from redwarp.ir.code import Op, Routine, Value, bits_type
from redwarp.ir.kinds import internal
from redwarp.ptx.tree import TYPE_BITS, Address, Integer, Register, Symbol, Variable

OPAQUE = internal(
    "opaque", "d:u32, a:u32", does="orders"
)  # a copy that LLVM can neither see through nor move
LARGEST_REGISTER = 16


class Parked(NamedTuple):
    saves: list[Op]
    restores: list[Op]


def in_memory(model: Op, registers: list[Register], base: Value, end: int) -> tuple[Parked, int]:
    """Parks the registers below `base + end`, and also returns the offset of the lowest."""
    parked = Parked([], [])
    for register in registers:
        held = Value(register.name, "b32") if register.type == "pred" else register
        size = TYPE_BITS[held.type] // 8
        place = Address(base, end := end - size & -size)
        if held is not register:
            parked.saves.append(model.beside("selp.b32", held, Integer(1), Integer(0), register))
        parked.saves.append(model.beside(f"st.local.{bits_type(held)}", place, held))
        parked.restores.append(model.beside(f"ld.local.{bits_type(held)}", held, place))
        if held is not register:
            parked.restores.append(model.beside("setp.ne.u32", register, held, Integer(0)))
    return parked, end


class InScratch:
    """Slower than registers, but LLVM's time then grows only with the kernel's size."""

    def __init__(self, routine: Routine) -> None:
        self.routine, self.base, self.size = routine, Value("parking", "u32"), 0

    def __call__(self, live: list[Register]) -> Parked:
        parked, lowest = in_memory(self.routine.start, live, self.base, 0)
        self.size = max(self.size, -(lowest & -LARGEST_REGISTER))
        return parked

    def finish(self) -> None:
        room, make = (
            Variable(" parking", "local", "b8", self.size, LARGEST_REGISTER, 0, True),
            self.routine.start.beside,
        )
        self.routine.variables.append(room)
        self.routine.entry.ops[:0] = [
            make("mov.u32", self.base, Symbol(room.name, room.size)),
            make(OPAQUE, self.base, self.base),
        ]


class InRegisters:
    """Where it can, a register keeps the slot that it had at another place, which saves copies."""

    def __init__(self, routine: Routine) -> None:
        self.move = routine.start.move
        self.slots: dict[str, list[Value]] = defaultdict(list)  # by type
        self.latest: dict[Register, Value] = {}

    def __call__(self, live: list[Register]) -> Parked:
        owners = {self.latest[value]: value for value in live if value in self.latest}
        free = {kind: [slot for slot in slots if slot not in owners] for kind, slots in self.slots.items()}
        for value in live:
            if value not in self.latest or owners[self.latest[value]] is not value:
                if not free.setdefault(kind := bits_type(value), []):
                    self.slots[kind].append(slot := Value("slot", kind))
                    free[kind].append(slot)
                self.latest[value] = free[kind].pop()
        pairs = [(value, self.latest[value]) for value in live]
        return Parked([self.move(slot, value) for value, slot in pairs], [self.move(*pair) for pair in pairs])

    def finish(self) -> None:
        """Registers need nothing set up."""
