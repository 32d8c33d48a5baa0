"""The special registers."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from redwarp.ir.kinds import Unsupported
from redwarp.recompile.abi import STEADY_TICK_FRACTION_BITS, Needs
from redwarp.recompile.emit.builder import Value
from redwarp.recompile.emit.lanes import Lanes
from redwarp.recompile.emit.launch import Launch
from redwarp.recompile.emit.unit import Unit
from redwarp.recompile.program import RESERVED_SHARED
from redwarp.recompile.targets import WARP_SIZE

WARPS_PER_MULTIPROCESSOR = 48


class Thread(NamedTuple):
    unit: Unit
    launch: Launch
    lanes: Lanes

    def number(self, value: int) -> Value:
        return self.launch.ir.constant("i32", value)

    def nanoseconds(self) -> Value:
        """The GPU's cycle counter wraps within a millisecond, so clocks come from its steady one."""
        steady = self.launch.ir.call("i64", "llvm.readsteadycounter")
        tick, point = self.launch["steady_tick"].resize(64), STEADY_TICK_FRACTION_BITS
        return (steady >> point) * tick + ((steady & (1 << point) - 1) * tick >> point)

    def clock(self) -> Value:
        now, khz, million = self.nanoseconds(), self.launch["clock_khz"].resize(64), 1_000_000
        return now.apply("udiv", million) * khz + (now.apply("urem", million) * khz).apply("udiv", million)

    def launch_number(self) -> Value:
        self.unit.needs |= Needs.LAUNCH_NUMBER
        return self.launch["launch"]

    def lane_bit(self) -> Value:
        return 1 << self.lanes.index()

    def reserved_shared(self, offset: int) -> Value:
        return self.number(self.unit.shared.offsets[RESERVED_SHARED.name] + offset)

    def shared_bytes(self) -> Value:
        return self.launch["dynamic_shared"] + self.unit.shared.static_bytes


BY_AXIS: dict[str, Callable[[str, Thread], Value]] = {
    "%tid": lambda axis, thread: thread.launch.thread(axis),
    "%ntid": lambda axis, thread: thread.launch[f"block.{axis}"],
    "%ctaid": lambda axis, thread: (
        thread.launch.dispatched_block(axis) + thread.launch[f"first_block.{axis}"]
    ),
    "%nctaid": lambda axis, thread: thread.launch[f"grid.{axis}"],
}
SPECIALS: dict[str, Callable[[Thread], Value]] = {
    **{f"{name}.{axis}": partial(read, axis) for name, read in BY_AXIS.items() for axis in "xyz"},
    "%laneid": lambda thread: thread.lanes.index(),
    "%warpid": lambda thread: thread.launch.thread_number().apply("udiv", WARP_SIZE),
    "%nwarpid": lambda thread: thread.number(WARPS_PER_MULTIPROCESSOR),
    "%smid": lambda thread: thread.launch.dispatched_block_number().apply(
        "urem", thread.launch["multiprocessors"]
    ),
    "%nsmid": lambda thread: thread.launch["multiprocessors"],
    "%gridid": Thread.launch_number,
    "%lanemask_eq": Thread.lane_bit,
    "%lanemask_lt": lambda thread: thread.lane_bit() - 1,
    "%lanemask_le": lambda thread: (thread.lane_bit() << 1) - 1,
    "%lanemask_ge": lambda thread: 0 - thread.lane_bit(),
    "%lanemask_gt": lambda thread: 0 - (thread.lane_bit() << 1),
    "%clock": lambda thread: thread.clock().field(0, 32),
    "%clock_hi": lambda thread: thread.clock().field(32, 32),
    "%clock64": Thread.clock,
    "%globaltimer": Thread.nanoseconds,
    "%globaltimer_lo": lambda thread: thread.nanoseconds().field(0, 32),
    "%globaltimer_hi": lambda thread: thread.nanoseconds().field(32, 32),
    "%dynamic_smem_size": lambda thread: thread.launch["dynamic_shared"],
    "%total_smem_size": Thread.shared_bytes,
    "%aggr_smem_size": Thread.shared_bytes,
    "%reserved_smem_offset_begin": lambda thread: thread.reserved_shared(0),
    "%reserved_smem_offset_0": lambda thread: thread.reserved_shared(0),
    "%reserved_smem_offset_1": lambda thread: thread.reserved_shared(RESERVED_SHARED.size // 2),
    "%reserved_smem_offset_end": lambda thread: thread.reserved_shared(RESERVED_SHARED.size),
    "%reserved_smem_offset_cap": lambda thread: thread.number(RESERVED_SHARED.size),
    # The driver sets two of these, for the grid barrier of cooperative groups.
    **{f"%envreg{index}": lambda thread: thread.number(0) for index in range(32)},
    "%envreg1": lambda thread: thread.launch["grid_workspace"].field(32, 32),
    "%envreg2": lambda thread: thread.launch["grid_workspace"].field(0, 32),
}


def read_special(name: str, thread: Thread) -> Value:
    if name not in SPECIALS:
        lacking = "thread block clusters" if "cluster" in name else "a counterpart"
        raise Unsupported(f"{name} is not supported: AMD GPUs lack {lacking}")
    return SPECIALS[name](thread)
