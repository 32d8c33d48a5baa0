"""PTX's registers, which are bits that may be written many times, as LLVM's typed SSA values.

Between two labels a register is simply its latest value. Only those that are read after a label get a stack
slot, which LLVM promotes. Slots start as zero: a branch on an unwritten one would erase the kernel.
"""

from redwarp.ptx.tree import TYPE_BITS, Register
from redwarp.recompile.emit.builder import Builder, Value

FLOAT_TYPES = {"f16": "half", "f32": "float", "f64": "double", "f16x2": "<2 x half>", "f32x2": "<2 x float>"}
# The rest are integers to LLVM: bf16, tf32 and fp8 among them.
LLVM_TYPES = {name: f"i{bits}" for name, bits in TYPE_BITS.items()} | FLOAT_TYPES
LLVM_TYPES |= {"u16x2": "<2 x i16>", "s16x2": "<2 x i16>"}
# A run that writes more registers than this has its floating-point results anchored.
MOST_FREE_RESULTS = 128


def anchor(value: Value) -> None:
    """Keeps a sum in this block, at no cost.

    LLVM sinks arithmetic to the block that uses it, but the loads that feed it cannot pass a barrier. All
    that was loaded would wait in registers, in place of the few sums.
    """
    computed = value.cast_from or value
    if computed.constant is None and computed.type in FLOAT_TYPES.values():
        value.ir.declarations["llvm.fake.use"] = "declare void @llvm.fake.use(...)"
        value.ir.do(f"call void (...) @llvm.fake.use({computed})")


class Registers:
    def __init__(self, ir: Builder) -> None:
        self.ir = ir
        self.start = ir.reserve()
        self.slots: dict[str, tuple[Value, str]] = {}
        self.known: dict[str, Value] = {}
        self.earlier: dict[str, Value] = {}  # known too, but from before the latest branch
        self.read_after_branch: set[str] = set()
        self.changed: dict[str, Value] = {}
        self.saves: list[tuple[list[str], dict[str, Value]]] = []

    def get(self, register: Register) -> Value:
        value = self.known.get(register.name)
        if value is None:
            self.read_after_branch.add(register.name)
            value = self.known[register.name] = self.earlier.get(register.name) or self.load(register)
        return value

    def load(self, register: Register) -> Value:
        if register.name not in self.slots:
            kind = LLVM_TYPES[register.type]
            self.slots[register.name] = self.ir.allocate(kind), kind
        slot, kind = self.slots[register.name]
        return slot.load(kind)

    def set(self, register: Register, value: Value) -> None:
        self.known[register.name] = self.changed[register.name] = value

    def save(self) -> None:
        """Before a branch."""
        if self.changed:
            self.saves.append((self.ir.reserve(), self.changed))
            self.earlier |= self.known
            self.known, self.changed = {}, {}

    def forget(self) -> None:
        """After paths join."""
        self.known, self.earlier = {}, {}

    def finish(self) -> None:
        with self.ir.inserting(self.start):
            for slot, kind in self.slots.values():
                slot.store(self.ir.from_bits(kind, 0))
        for gap, values in self.saves:
            with self.ir.inserting(gap):
                for name, value in values.items():
                    if name in self.slots:
                        slot, kind = self.slots[name]
                        slot.store(value.bitcast(kind))
                    if len(values) > MOST_FREE_RESULTS and name in self.read_after_branch:
                        anchor(value)
