"""Atomics and reductions."""

from collections.abc import Callable

from redwarp.recompile.abi import Needs, Variant
from redwarp.recompile.emit.builder import EMPTY_NODE, FLAT, GLOBAL, LDS, Cell, Value
from redwarp.recompile.emit.rules.arithmetic import numbers
from redwarp.recompile.emit.rules.memory import ORDERINGS, check_count, scope_of
from redwarp.recompile.emit.rules.registry import Step, lowers
from redwarp.recompile.targets import Has

UPDATES = {"exch": "xchg", "inc": "uinc_wrap", "dec": "udec_wrap"}
FAILURE_ORDERINGS = {"release": "monotonic", "acq_rel": "acquire"}
# What PCIe carries. The rest fail silently on host memory unless they become compare-and-swap loops.
PCIE_UPDATES = ("add", "xchg")
# From here up, no sum is a denormal and a denormal in memory changes no sum.
ABSORBS_DENORMALS = 2.0**-100
NOT_PRIVATE = "!noalias.addrspace !{i32 5, i32 6}"
ANY_DENORMALS = f", !amdgpu.ignore.denormal.mode {EMPTY_NODE}"
PAIR_ADDITIONS = {
    "f16x2": (Has.HALF_PAIR_ATOMIC, "<2 x half>"),
    "bf16x2": (Has.BFLOAT_PAIR_ATOMIC, "<2 x bfloat>"),
}


def ordering_of(step: Step) -> str:
    return ORDERINGS[step["order"] or "relaxed"]


def notes(step: Step, pointer: Value, operation: str) -> str:
    unit, found = step.frame.unit, [NOT_PRIVATE] if pointer.type == FLAT else []
    if pointer.type != LDS and step["scope"] != "sys" and operation not in PCIE_UPDATES:
        unit.needs |= Needs.HOST_ATOMICS_VARIANT
        if Variant.HOST_ATOMICS not in unit.program.variant:
            found.append(f"!amdgpu.no.fine.grained.memory {EMPTY_NODE}")
    return "".join(f", {note}" for note in found)


def check_address(step: Step, pointer: Value) -> None:
    if pointer.type in (FLAT, GLOBAL):
        step.frame.unit.needs |= Needs.CHECKED_ATOMICS_VARIANT
        if Variant.CHECKED_ATOMICS in step.frame.unit.program.variant:
            step.frame.library_call("warps", "void", "check_atomic", pointer.cast("ptrtoint", "i64"))


def natively(step: Step, pointer: Value, operation: str, value: Value, note: str = "") -> Value:
    """LLVM picks the target's instruction, or writes a loop where it has none."""
    check_address(step, pointer)
    # LLVM's own loop is right for host memory only at system scope.
    careful = Variant.HOST_ATOMICS in step.frame.unit.program.variant and operation not in PCIE_UPDATES
    scope = "" if careful and pointer.type != LDS else scope_of(step)
    instruction = f"atomicrmw {operation} {pointer}, {value} {scope} {ordering_of(step)}"
    return step.ir.emit(value.type, instruction + notes(step, pointer, operation) + note)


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
    ir = step.ir
    if step["space"].startswith("shared") or pointer.type not in (FLAT, GLOBAL):
        return natively(step, pointer, "fadd", value)
    tiny = numbers.magnitude(value).compare("olt", ABSORBS_DENORMALS)
    if pointer.type == FLAT:
        tiny &= ~step.frame.spaces.shared.holds(pointer)
    old = Cell(value)
    with ir.when(~tiny):
        old.set(natively(step, pointer, "fadd", value, ANY_DENORMALS))
    with ir.when(tiny):
        addend = numbers.flush(value)
        old.set(
            by_retrying(
                step, pointer, "float", lambda held: numbers.flush(numbers.flush(held).apply("fadd", addend))
            )
        )
    return old.get()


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
