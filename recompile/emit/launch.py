"""What a running kernel knows of its launch: its own place, and the trailer of the launch ABI."""

from redwarp.recompile.abi import MAX_GRID_YZ, SMALL_GRID_BLOCKS, SMALL_GRID_THREADS, TRAILER, Variant
from redwarp.recompile.analysis.waves import is_unpaired, max_threads
from redwarp.recompile.emit.builder import Builder, Value
from redwarp.recompile.program import Program
from redwarp.recompile.targets import WARP_SIZE

MAX_GRID_X, MAX_BLOCK_Z = (1 << 31) - 1, 64


def known_ranges(program: Program) -> dict[str, tuple[int, int]]:
    """The least and the most that fields of the trailer can hold when the driver launches this variant."""
    is_large, threads = Variant.LARGE_GRID in program.variant, max_threads(program)
    grid = (MAX_GRID_X if is_large else SMALL_GRID_BLOCKS, MAX_GRID_YZ, MAX_GRID_YZ)
    block = program.block or (threads, threads, min(threads, MAX_BLOCK_Z))
    ranges = {}
    for axis, most_blocks, most_threads in zip("xyz", grid, block, strict=True):
        is_split = Variant.SHARED_IN_GLOBAL in program.variant or (is_large and axis == "x")
        ranges[f"grid.{axis}"] = 1, most_blocks
        ranges[f"first_block.{axis}"] = 0, most_blocks if is_split else 0
        ranges[f"block.{axis}"] = most_threads if program.block else 1, most_threads
    return ranges


class Launch:
    def __init__(self, ir: Builder, trailer: Value, program: Program) -> None:
        self.ir = ir
        self.trailer = trailer
        self.program = program
        # The group is twice as wide as the block, and each wave's upper half idles.
        self.unpaired = is_unpaired(program)
        self.ranges = known_ranges(program)

    def __getitem__(self, name: str) -> Value:
        field = TRAILER[name]
        place, kind = self.trailer.offset(field.offset), f"i{field.bits}"
        if name not in self.ranges:
            return place.load(kind, invariant=True)
        least, most = self.ranges[name]
        if least == most:
            return self.ir.constant(kind, least)
        notes = f"!invariant.load !{{}}, !range !{{i32 {least}, i32 {most + 1}}}"
        return self.ir.emit(kind, f"load {kind}, {place}, align 4, {notes}")

    def identifier(self, name: str, count: int) -> Value:
        """One of the numbers that the hardware gives a wave, which is known to be below `count`."""
        if count <= 1:
            return self.ir.constant("i32", 0)
        self.ir.declarations[name] = f"declare i32 @{name}()"
        return self.ir.emit("i32", f"call range(i32 0, {count}) i32 @{name}()")

    def bounded(self, product: Value, *factors: Value) -> Value:
        """Tells LLVM how small `%ctaid.x * %ntid.x` is, so that addresses made from it can take 32 bits."""
        is_first_thread = {factor.special for factor in factors} == {"%ctaid.x", "%ntid.x"}
        is_small = is_first_thread and Variant.LARGE_GRID not in self.program.variant
        return product & SMALL_GRID_THREADS - 1 if is_small else product

    def work_item(self, axis: str) -> Value:
        count = self.ranges[f"block.{axis}"][1] * (2 if self.unpaired and axis == "x" else 1)
        number = self.identifier(f"llvm.amdgcn.workitem.id.{axis}", count)
        block = self.program.block
        if axis != "x" and count > 1 and block and block[0] % self.program.target.wave_size == 0:
            # A wave lies within one row, so what follows from the row can stay in scalar registers.
            return (
                self.ir.call("i32", "llvm.amdgcn.readfirstlane.i32", number) & (1 << count.bit_length()) - 1
            )
        return number

    def work_item_number(self) -> Value:
        x, y, z = map(self.work_item, "xyz")
        width = self["block.x"] * 2 if self.unpaired else self["block.x"]
        return x + width * (y + self["block.y"] * z)

    def thread(self, axis: str) -> Value:
        if not self.unpaired:
            return self.work_item(axis)
        # Numbers this small are divided in a few instructions.
        number, width, height = (
            value & 0x3FF for value in (self.thread_number(), self["block.x"], self["block.y"])
        )
        if axis == "x":
            return number.apply("urem", width)
        return number.apply("udiv", width).apply("urem" if axis == "y" else "udiv", height)

    def dispatched_block(self, axis: str) -> Value:
        """The block's place in this dispatch, which may be a part of the grid."""
        return self.identifier(f"llvm.amdgcn.workgroup.id.{axis}", self.ranges[f"grid.{axis}"][1])

    def thread_number(self) -> Value:
        number = self.work_item_number()
        return number >> 1 & -WARP_SIZE | number & (WARP_SIZE - 1) if self.unpaired else number

    def threads(self) -> Value:
        return self["block.x"] * self["block.y"] * self["block.z"]

    def end_idle_lanes(self) -> None:
        """The first thing that a kernel does."""
        if not self.unpaired:
            return
        in_upper_half = (self.work_item_number() & WARP_SIZE).compare("ne", 0)
        is_idle = in_upper_half | self.thread_number().compare("uge", self.threads())
        busy = self.ir.new_label()
        self.ir.branch(~is_idle, busy)
        self.ir.do("ret void")
        self.ir.start(busy)

    def dispatched_block_number(self) -> Value:
        x, y, z = map(self.dispatched_block, "xyz")
        return x + self["dispatch.x"] * (y + self["dispatch.y"] * z)
