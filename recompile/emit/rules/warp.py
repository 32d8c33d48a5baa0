"""Operations across a warp.

passes/reconvergence.py has brought together the lanes that a mask names, so those still absent have exited.
"""

from redwarp.recompile.abi import StopReason
from redwarp.recompile.analysis.waves import is_paired
from redwarp.recompile.emit.builder import Cell, Value
from redwarp.recompile.emit.patterns import prefix_sum, read_pattern, shuffle_by_pattern
from redwarp.recompile.emit.rules.control import stop_wave
from redwarp.recompile.emit.rules.registry import Step, lowers
from redwarp.recompile.passes.schedule import WHOLE_WAVE
from redwarp.recompile.targets import WARP_SIZE


@lowers("shfl")
def shuffle(step: Step, a: Value, b: Value, c: Value, mask: Value | None = None) -> tuple[Value, Value]:
    lanes, mode = step.frame.lanes, step["mode"]
    if direct := shuffle_by_pattern(step.frame, mode, a, b, c):
        return direct
    lane, distance, segment = lanes.index(), b & 31, c >> 8 & 31
    bound = lane & segment | c & 31 & ~segment
    if mode == "idx":
        source = lane & segment | distance & ~segment
    else:
        source = lane.apply({"up": "sub", "down": "add", "bfly": "xor"}[mode], distance)
    in_range = source.compare("sge" if mode == "up" else "sle", bound)
    return lanes.read(a, in_range.select(source, lane)), in_range


@lowers("vote")
def vote(step: Step, a: Value, mask: Value | None = None) -> Value:
    def voters(condition: Value) -> Value:
        ballot = step.frame.lanes.ballot(condition)
        return ballot if mask is None else ballot & mask

    match step["mode"]:
        case "ballot":
            return voters(a)
        case "any":
            return voters(a).compare("ne", 0)
        case "all":
            return voters(~a).compare("eq", 0)
    return voters(a).compare("eq", 0) | voters(~a).compare("eq", 0)


@lowers("match")
def match(step: Step, a: Value, mask: Value) -> Value | tuple[Value, Value]:
    lanes = step.frame.lanes
    peers = lanes.peers(*a.split(32)) & mask
    if step["mode"] == "any":
        return peers
    all_same = peers.compare("eq", lanes.active() & mask)
    return all_same.select(peers, 0), all_same


@lowers("redux")
def reduce(step: Step, a: Value, mask: Value) -> Value:
    ir, lanes, update = step.ir, step.frame.lanes, step["update"]

    def combine(first: Value, second: Value) -> Value:
        is_choice = update in ("min", "max")
        return (
            ir.intrinsic(step["type"][0] + update, first, second)
            if is_choice
            else first.apply(update, second)
        )

    # The butterfly serves a whole warp. It costs less to do it in vain than to branch around it.
    partial = a
    for distance in (1, 2, 4, 8, WARP_SIZE // 2):
        other = read_pattern(step.frame, partial, [lane ^ distance for lane in range(WARP_SIZE)])
        assert other, "a swizzle can do any butterfly"
        partial = combine(partial, other)
    total, active = Cell(partial), lanes.active()
    with ir.when(lanes.ballot(mask.compare("eq", -1)).compare("ne", -1)):
        total.set(a)
        remaining = Cell(active)
        again = ir.loop_start()
        lane = lanes.lowest(remaining.get())
        counts = (mask >> lane).field(0, 1) & lane.compare("ne", lanes.index())
        total.set(counts.select(combine(total.get(), lanes.broadcast(a, lane)), total.get()))
        remaining.set(remaining.get() & (remaining.get() - 1))
        ir.branch(remaining.get().compare("ne", 0), again)
    return total.get()


@lowers("scan")
def scan(step: Step, a: Value) -> Value:
    return prefix_sum(step.frame, a)


@lowers("elect")
def elect(step: Step, mask: Value) -> tuple[Value, Value]:
    lanes = step.frame.lanes
    leader = lanes.lowest(lanes.active() & mask)
    return leader, leader.compare("eq", lanes.index())


@lowers("activemask")
def active_mask(step: Step) -> Value:
    return step.frame.lanes.active()


@lowers("bar.warp")
def synchronise_warp(step: Step, mask: Value) -> None:
    step.frame.lanes.synchronise()


@lowers("ready")
def ready(step: Step, wish: Value, mask: Value) -> Value:
    """For passes/schedule.py: whether every live lane of the mask waits for the same thing as this one."""
    lanes = step.frame.lanes
    lanes.synchronise()
    granted = (mask & lanes.active() & ~lanes.peers(wish, mask)).compare("eq", 0)
    is_stuck = lanes.ballot(granted).compare("eq", 0)
    if is_paired(step.frame.unit.program):
        granted &= (wish & WHOLE_WAVE).compare("eq", 0) | lanes.same_in_wave(wish)
        is_stuck |= ~lanes.any_in_wave(granted)
    with step.ir.when(is_stuck):
        stop_wave(step.frame, StopReason.ABSENT_LANE)
    return granted


@lowers("opaque")
def opaque(step: Step, a: Value) -> Value:
    return step.ir.assembly("i32", "", "=v,0", a, pinned=True)
