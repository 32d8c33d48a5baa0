"""Where shared memory is, and the only way in which rules reach it. A shared address is a 32-bit offset."""

from abc import ABC, abstractmethod
from collections.abc import Iterable

from redwarp.ptx.tree import Variable
from redwarp.recompile.abi import ARENA_STATIC_ALIGN
from redwarp.recompile.analysis.ranges import Span
from redwarp.recompile.analysis.window import Window
from redwarp.recompile.emit.builder import FLAT, GLOBAL, LDS, Value
from redwarp.recompile.emit.launch import Launch

DYNAMIC_ALIGN = 16


def align_up(size: int, alignment: int) -> int:
    return -(-size // alignment) * alignment


class SharedLayout:
    """The barriers' own words, then the static variables, then the launch's dynamic bytes.

    In the arena, offsets do not count the barriers' words, which stay in the LDS.
    """

    def __init__(self, variables: Iterable[Variable], barrier_bytes: int, in_arena: bool) -> None:
        ordered = sorted(variables, key=lambda variable: (variable.line, variable.name))
        dynamic = [variable for variable in ordered if variable.size == 0]
        self.offsets: dict[str, int] = {}
        first = 0 if in_arena else align_up(barrier_bytes, max((item.align for item in ordered), default=1))
        end = first
        for variable in ordered:
            if variable.size:
                self.offsets[variable.name] = align_up(end, variable.align)
                end = self.offsets[variable.name] + variable.size
        self.static_bytes = end - first
        self.lds_bytes = barrier_bytes if in_arena else end
        if dynamic:
            self.lds_bytes = align_up(self.lds_bytes, max(DYNAMIC_ALIGN, *(item.align for item in dynamic)))
        start = align_up(self.static_bytes, ARENA_STATIC_ALIGN) if in_arena else self.lds_bytes
        # Every unsized array is the same memory.
        self.offsets |= {variable.name: start for variable in dynamic}


class SharedMemory(ABC):
    def __init__(self, launch: Launch) -> None:
        self.launch = launch

    @abstractmethod
    def pointer(self, offset: Value, span: Span | None = None) -> Value:
        """`span` is what is known of the offset."""

    @abstractmethod
    def to_generic(self, offset: Value) -> Value: ...

    @abstractmethod
    def from_generic(self, address: Value) -> Value: ...

    @abstractmethod
    def holds(self, pointer: Value) -> Value:
        """Whether a generic pointer points into shared memory."""

    def offset_of(self, pointer: Value) -> Value:
        """The offset of a pointer that must lead to shared memory, even if it is generic."""
        return self.from_generic(pointer.cast("ptrtoint", f"i{pointer.bits}"))


class InLds(SharedMemory):
    def pointer(self, offset: Value, span: Span | None = None) -> Value:
        return offset.as_pointer(LDS)

    def to_generic(self, offset: Value) -> Value:
        # A plain cast would turn the offset -1, just before the first variable, into a null pointer.
        pointer = offset.ir.call(FLAT, "llvm.amdgcn.addrspacecast.nonnull.p0.p3", self.pointer(offset))
        return pointer.cast("ptrtoint", "i64")

    def from_generic(self, address: Value) -> Value:
        return address.resize(32)

    def holds(self, pointer: Value) -> Value:
        return pointer.ir.call("i1", "llvm.amdgcn.is.shared", pointer)


class InArena(SharedMemory):
    """For launches that want more shared memory than the LDS has."""

    def start(self) -> Value:
        launch = self.launch
        return launch["arena"] + launch.dispatched_block_number().resize(64) * launch["arena_stride"].resize(
            64
        )

    def pointer(self, offset: Value, span: Span | None = None) -> Value:
        return self.to_generic(offset).cast("inttoptr", GLOBAL)

    def to_generic(self, offset: Value) -> Value:
        return self.start() + offset.resize(64, signed=True)

    def from_generic(self, address: Value) -> Value:
        return (address - self.start()).resize(32)

    def holds(self, pointer: Value) -> Value:
        distance = pointer.cast("ptrtoint", "i64") - self.start()
        return distance.compare("ult", self.launch["arena_stride"].resize(64))


class Split(InArena):
    """The LDS holds as much as it can, and only the rest is in the arena."""

    def __init__(self, launch: Launch, window: Window) -> None:
        super().__init__(launch)
        self.window, self.shift = window, window.place - window.start

    def pointer(self, offset: Value, span: Span | None = None) -> Value:
        window, near = self.window, (offset + self.shift).as_pointer(LDS)
        if window.holds(span):
            return near
        if window.misses(span):
            return super().pointer(offset)
        generic = offset.ir.call(FLAT, "llvm.amdgcn.addrspacecast.nonnull.p0.p3", near)
        far = (self.start() + offset.resize(64)).cast("inttoptr", FLAT)
        return (offset - window.start).compare("ult", window.size).select(generic, far)

    def offset_of(self, pointer: Value) -> Value:
        number = pointer.cast("ptrtoint", f"i{pointer.bits}")
        near = number.resize(32) - self.shift
        if pointer.type == LDS:
            return near
        far = self.from_generic(number)
        return (
            pointer.ir.call("i1", "llvm.amdgcn.is.shared", pointer).select(near, far)
            if pointer.type == FLAT
            else far
        )
