"""The only way in which rules reach other lanes. A program sees warps of 32, whatever the wave's size."""

from abc import ABC, abstractmethod

from redwarp.recompile.analysis.waves import is_paired
from redwarp.recompile.emit.builder import Builder, Cell, Value
from redwarp.recompile.program import Program
from redwarp.recompile.targets import WARP_SIZE


class Lanes(ABC):
    def __init__(self, ir: Builder) -> None:
        self.ir = ir

    @abstractmethod
    def index(self) -> Value:
        """This lane's place in its warp."""

    @abstractmethod
    def ballot(self, condition: Value) -> Value:
        """The warp's active lanes in which the condition holds, as 32 bits."""

    @abstractmethod
    def read(self, word: Value, lane: Value) -> Value:
        """A 32-bit value as another lane of the warp holds it. Each lane may name a different one."""

    @abstractmethod
    def broadcast(self, word: Value, lane: Value) -> Value:
        """Like `read`, where the whole warp names the same lane."""

    @abstractmethod
    def any_in_wave(self, condition: Value) -> Value:
        """Whether the condition holds in any active lane of the wave, whichever warp it belongs to."""

    def same_in_wave(self, word: Value) -> Value:
        first = self.ir.call("i32", "llvm.amdgcn.readfirstlane.i32", word)
        return ~self.any_in_wave(word.compare("ne", first))

    def active(self) -> Value:
        return self.ballot(self.ir.constant("i1", 1))

    def lowest(self, lanes: Value) -> Value:
        return self.ir.call("i32", "llvm.cttz.i32", lanes, self.ir.constant("i1", 0))

    def is_first(self) -> Value:
        return self.index().compare("eq", self.lowest(self.active()))

    def peers(self, *words: Value) -> Value:
        """The active lanes that hold the same words as this one."""
        remaining, found = Cell(self.active()), Cell(self.ir.constant("i32", 0))
        again = self.ir.loop_start()
        leader = self.lowest(remaining.get())
        same = self.ir.constant("i1", 1)
        for word in words:
            same &= word.compare("eq", self.broadcast(word, leader))
        group = self.ballot(same)
        found.set(same.select(group, found.get()))
        remaining.set(remaining.get() & ~group)
        self.ir.branch(remaining.get().compare("ne", 0), again)
        return found.get()

    def keep_together(self) -> None:
        """Keeps LLVM from giving each path that leads here a copy of what follows. It is no instruction."""
        self.ir.call("void", "llvm.amdgcn.wave.barrier")

    def synchronise(self) -> None:
        """The active lanes run in step, so only LLVM must be kept from moving memory accesses."""
        self.ir.do('fence syncscope("wavefront") release')
        self.keep_together()
        self.ir.do('fence syncscope("wavefront") acquire')


class Wave32(Lanes):
    def index(self) -> Value:
        everyone, none = self.ir.constant("i32", -1), self.ir.constant("i32", 0)
        return self.ir.call("i32", "llvm.amdgcn.mbcnt.lo", everyone, none) & (WARP_SIZE - 1)

    def ballot(self, condition: Value) -> Value:
        return self.ir.call("i32", "llvm.amdgcn.ballot.i32", condition)

    def read(self, word: Value, lane: Value) -> Value:
        return self.ir.call("i32", "llvm.amdgcn.ds.bpermute", lane << 2, word.as_integer()).bitcast(word.type)

    def broadcast(self, word: Value, lane: Value) -> Value:
        return self.ir.call("i32", "llvm.amdgcn.readlane.i32", word.as_integer(), lane).bitcast(word.type)

    def any_in_wave(self, condition: Value) -> Value:
        return self.ballot(condition).compare("ne", 0)


class LowerHalf(Wave32):
    """One warp in a wave of 64 lanes, whose upper half never runs."""

    def ballot(self, condition: Value) -> Value:
        return wave_ballot(condition).resize(32)

    def read(self, word: Value, lane: Value) -> Value:
        return super().read(word, lane & (WARP_SIZE - 1))


class PairedWarps(Lanes):
    """Two warps in a wave of 64 lanes. What is the same across a warp may differ across the wave."""

    def in_wave(self) -> Value:
        everyone, none = self.ir.constant("i32", -1), self.ir.constant("i32", 0)
        lower = self.ir.call("i32", "llvm.amdgcn.mbcnt.lo", everyone, none)
        return self.ir.call("i32", "llvm.amdgcn.mbcnt.hi", everyone, lower)

    def start(self) -> Value:
        """The place in the wave of this warp's first lane."""
        return self.in_wave() & WARP_SIZE

    def index(self) -> Value:
        return self.in_wave() & (WARP_SIZE - 1)

    def ballot(self, condition: Value) -> Value:
        return (wave_ballot(condition) >> self.start().resize(64)).resize(32)

    def read(self, word: Value, lane: Value) -> Value:
        source = lane & (WARP_SIZE - 1) | self.start()
        return self.ir.call("i32", "llvm.amdgcn.ds.bpermute", source << 2, word.as_integer()).bitcast(
            word.type
        )

    def broadcast(self, word: Value, lane: Value) -> Value:
        return self.read(word, lane)

    def any_in_wave(self, condition: Value) -> Value:
        return wave_ballot(condition).compare("ne", 0)


def wave_ballot(condition: Value) -> Value:
    return condition.ir.call("i64", "llvm.amdgcn.ballot.i64", condition)


def lanes_of(program: Program) -> type[Lanes]:
    if program.target.wave_size == WARP_SIZE:
        return Wave32
    return PairedWarps if is_paired(program) else LowerHalf
