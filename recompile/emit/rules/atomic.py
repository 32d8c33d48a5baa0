"""Atomics and reductions."""

import math
from collections.abc import Callable
from functools import partial

from redwarp.ir.code import leaves
from redwarp.ptx.tree import Symbol
from redwarp.recompile.abi import (
    HOST_MAP_BYTES,
    HOST_MAP_GRANULE,
    HOST_SPAN_PAGE,
    RUNTIME_BLOCK,
    Needs,
    Variant,
)
from redwarp.recompile.analysis.locations import addresses
from redwarp.recompile.emit.builder import CONSTANT, EMPTY_NODE, FLAT, GLOBAL, LDS, Cell, Value
from redwarp.recompile.emit.rules.arithmetic import numbers
from redwarp.recompile.emit.rules.memory import ORDERINGS, check_count, scope_of
from redwarp.recompile.emit.rules.registry import Step, lowers
from redwarp.recompile.targets import Has

Update = Callable[..., Value]

UPDATES = {"exch": "xchg", "inc": "uinc_wrap", "dec": "udec_wrap"}
FAILURE_ORDERINGS = {"release": "monotonic", "acq_rel": "acquire"}
# What PCIe carries. The rest fail silently on host memory unless they become compare-and-swap loops.
PCIE_UPDATES = ("add", "xchg")
# From here up, no sum is a denormal and a denormal in memory changes no sum.
ABSORBS_DENORMALS = 2.0**-100
NOT_PRIVATE = "!noalias.addrspace !{i32 5, i32 6}"
ON_DEVICE = f", !amdgpu.no.fine.grained.memory {EMPTY_NODE}"
ANY_DENORMALS = f", !amdgpu.ignore.denormal.mode {EMPTY_NODE}"
PAIR_ADDITIONS = {
    "f16x2": (Has.HALF_PAIR_ATOMIC, "<2 x half>"),
    "bf16x2": (Has.BFLOAT_PAIR_ATOMIC, "<2 x bfloat>"),
}


def ordering_of(step: Step) -> str:
    return ORDERINGS[step["order"] or "relaxed"]


def check_address(step: Step, pointer: Value) -> None:
    if pointer.type in (FLAT, GLOBAL):
        step.frame.unit.needs |= Needs.CHECKED_ATOMICS_VARIANT
        if Variant.CHECKED_ATOMICS in step.frame.unit.program.variant:
            step.frame.library_call("warps", "void", "check_atomic", pointer.cast("ptrtoint", "i64"))


def minds_host(step: Step, pointer: Value, operation: str) -> bool:
    """Whether the update must take another way on the host's memory. At system scope LLVM always takes it."""
    if pointer.type not in (FLAT, GLOBAL) or step["scope"] == "sys" or operation in PCIE_UPDATES:
        return False
    step.frame.unit.needs |= Needs.HOST_ATOMICS_VARIANT
    return Variant.HOST_ATOMICS in step.frame.unit.program.variant


def in_host_map(step: Step, pointer: Value) -> Value:
    block = step.frame.launch["runtime"].cast("inttoptr", CONSTANT)
    start = block.offset(RUNTIME_BLOCK.fields()["host_map"].offset).load(GLOBAL, invariant=True)
    granule = pointer.cast("ptrtoint", "i64").apply("udiv", HOST_MAP_GRANULE) & HOST_MAP_BYTES - 1
    load = f'load atomic i8, {start.offset(granule)} syncscope("agent") monotonic, align 1'
    return step.ir.emit("i8", load).compare("ne", 0)


def may_be_on_host(step: Step, pointer: Value) -> Value:
    """The span is that of the launch, and a pointer in memory may lead to what was allocated later."""
    bases = leaves(addresses(step.op))
    if not any(isinstance(base, Symbol) or base in step.frame.unit.launch_pointers for base in bases):
        return in_host_map(step, pointer)
    launch, page = step.frame.launch, pointer.cast("ptrtoint", "i64").apply("udiv", HOST_SPAN_PAGE)
    return (page.resize(32) - launch["host_page"]).compare("ule", launch["host_span"])


def seldom(
    step: Step, suspect: Value, is_special: Callable[[], Value], special: Update, usual: Update
) -> Value:
    """A wave in which no lane is suspect pays for one scalar branch."""
    ir, has_suspects = step.ir, step.frame.lanes.any_in_wave(suspect)
    with ir.when(~has_suspects):
        old = Cell(usual())
    with ir.when(has_suspects):
        chosen = is_special()
        with ir.when(~chosen):
            # LLVM would merge two equal atomics, and drop the notes that keep them native.
            old.set(usual(volatile=True))
        with ir.when(chosen):
            old.set(special())
    return old.get()


def read_modify_write(
    step: Step,
    pointer: Value,
    operation: str,
    value: Value,
    *,
    on_host: bool = False,
    volatile: bool = False,
    note: str = "",
) -> Value:
    """LLVM picks the target's instruction, or writes a loop where it has none."""
    if pointer.type == FLAT:
        note += f", {NOT_PRIVATE}"
    if pointer.type != LDS and step["scope"] != "sys" and operation not in PCIE_UPDATES and not on_host:
        note += ON_DEVICE
    # LLVM's own loop is right for host memory only at system scope.
    scope = "" if on_host else scope_of(step)
    instruction = f"atomicrmw {'volatile ' * volatile}{operation} {pointer}, {value}"
    return step.ir.emit(value.type, f"{instruction} {scope} {ordering_of(step)}{note}")


def natively(step: Step, pointer: Value, operation: str, value: Value) -> Value:
    check_address(step, pointer)
    usual = partial(read_modify_write, step, pointer, operation, value)
    if not minds_host(step, pointer, operation):
        return usual()
    is_on_host = partial(in_host_map, step, pointer)
    return seldom(step, may_be_on_host(step, pointer), is_on_host, partial(usual, on_host=True), usual)


@lowers("atom.cas")
def compare_and_swap(step: Step, pointer: Value, expected: Value, value: Value) -> Value:
    check_address(step, pointer)
    order = ordering_of(step)
    on_failure = FAILURE_ORDERINGS.get(order, order)
    instruction = f"cmpxchg {pointer}, {expected}, {value} {scope_of(step)} {order} {on_failure}"
    pair = step.ir.emit(
        f"{{ {value.type}, i1 }}", instruction + (f", {NOT_PRIVATE}" if pointer.type == FLAT else "")
    )
    return step.ir.emit(value.type, f"extractvalue {pair}, 0")


def by_retrying(step: Step, pointer: Value, kind: str, update: Callable[[Value], Value]) -> Value:
    ir = step.ir
    seen = Cell(ir.from_bits(kind, 0).as_integer())
    again = ir.loop_start()
    expected = seen.get()
    found = compare_and_swap(step, pointer, expected, update(expected.bitcast(kind)).as_integer())
    seen.set(found)
    ir.branch(found.compare("ne", expected), again)
    return found.bitcast(kind)


def add_single(step: Step, pointer: Value, value: Value) -> Value:
    """NVIDIA flushes denormals in global memory and keeps them in shared memory; AMD's GPUs differ."""
    if step["space"].startswith("shared") or pointer.type not in (FLAT, GLOBAL):
        return natively(step, pointer, "fadd", value)
    check_address(step, pointer)
    tiny = numbers.magnitude(value).compare("olt", ABSORBS_DENORMALS)
    by_address = minds_host(step, pointer, "fadd")

    suspect = tiny
    if by_address:  # one comparison then serves both, since any with a NaN is unordered
        bound = may_be_on_host(step, pointer).select(value.like(math.nan), ABSORBS_DENORMALS)
        suspect = numbers.magnitude(value).compare("ult", bound)

    def is_special() -> Value:
        found = tiny | in_host_map(step, pointer) if by_address else tiny
        return found & ~step.frame.spaces.shared.holds(pointer) if pointer.type == FLAT else found

    def flushing(held: Value) -> Value:
        return numbers.flush(numbers.flush(held).apply("fadd", numbers.flush(value)))

    return seldom(
        step,
        suspect,
        is_special,
        partial(by_retrying, step, pointer, "float", flushing),
        partial(read_modify_write, step, pointer, "fadd", value, note=ANY_DENORMALS),
    )


def update_halves(step: Step, pointer: Value, value: Value) -> Value:
    if step["update"] == "add" and step["type"] in PAIR_ADDITIONS:
        instruction, kind = PAIR_ADDITIONS[step["type"]]
        if instruction in step.frame.unit.target.has:
            return natively(step, pointer, "fadd", value.bitcast(kind)).bitcast(value.type)

    def combine(held: Value, given: Value) -> Value:
        if step["update"] == "add":
            return held.apply("fadd", given)
        return step.ir.intrinsic(f"{step['update']}imumnum", held, given)

    return by_retrying(
        step, pointer, value.type, lambda held: numbers.elementwise(step, [held, value], combine)
    )


def update_one(step: Step, pointer: Value, value: Value) -> Value:
    kind, update = step["type"], step["update"]
    if kind == "f32":
        return add_single(step, pointer, value)
    if "f16" in kind:
        return update_halves(step, pointer, value)
    if kind == "f64":
        return natively(step, pointer, "fadd", value)
    operation = f"u{update}" if update in ("min", "max") and not step.signed else UPDATES.get(update, update)
    return natively(step, pointer, operation, value)


@lowers("atom")
def atomic(step: Step, pointer: Value, values: list[Value]) -> list[Value]:
    """Each element of a vector is atomic by itself, as in PTX."""
    check_count(step, values)
    return [
        update_one(step, pointer.offset(index * value.bits // 8), value) for index, value in enumerate(values)
    ]
