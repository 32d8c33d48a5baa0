"""Moves, loads, stores and fences."""

import functools
from typing import NamedTuple

from redwarp.ir.kinds import Malformed, plain_space
from redwarp.ptx.tree import TYPE_BITS, Operand, Register, Symbol, Vector
from redwarp.recompile.analysis.listening import Listening
from redwarp.recompile.emit.builder import (
    CONSTANT,
    EMPTY_NODE,
    FLAT,
    GLOBAL,
    LLVM_TYPES,
    PRIVATE,
    Cell,
    Value,
    bits_of,
    split_vector,
    vector_of,
)
from redwarp.recompile.emit.rules.registry import Step, lowers

# A cluster is a single block here, but no narrower scope is promised than was asked for.
SCOPES = {"cta": "workgroup", "cluster": "agent", "gpu": "agent", "gl": "agent", "sys": ""}
ORDERINGS = {
    "relaxed": "monotonic",
    "acquire": "acquire",
    "release": "release",
    "acq_rel": "acq_rel",
    "sc": "seq_cst",
}


def scope_of(step: Step) -> str:
    scope = SCOPES[step["scope"] or "gpu"]
    return f'syncscope("{scope}")' if scope else ""


def element_count(step: Step) -> int:
    return int(step["vector"][1:] or 1)


def check_count(step: Step, values: list[Value]) -> None:
    if len(values) != element_count(step):
        raise Malformed(f"{step.op.kind.spelling} takes {element_count(step)} elements, not {len(values)}")


@lowers("mov")
def move(step: Step, destination: Operand, source: Operand) -> None:
    frame, kind = step.frame, step["type"]

    if isinstance(source, Vector):
        part = part_type(kind, len(source.items))
        value = step.ir.pack([frame.read(item, part) for item in source.items])
    else:
        value = frame.read(source, kind)
    if isinstance(destination, Vector):
        part = part_type(kind, len(destination.items))
        pieces = step.ir.remember((value.type, value.text, part), lambda: unpacked(value, TYPE_BITS[part]))
        for item, piece in zip(destination.items, pieces, strict=True):
            frame.write(item, piece, part)
    else:
        frame.write(destination, value, kind)


@functools.cache
def part_type(kind: str, count: int) -> str:
    part = f"b{TYPE_BITS[kind] // max(count, 1)}"
    if part not in TYPE_BITS or TYPE_BITS[part] * count != TYPE_BITS[kind]:
        raise Malformed(f".{kind} does not divide into {count} parts")
    return part


def unpacked(value: Value, bits: int) -> list[Value]:
    """The elements of a vector stay in their own type, in which they are likely to be read."""
    source = value.cast_from or value
    return source.elements() if bits_of(split_vector(source.type)[1]) == bits else value.split(bits)


@lowers("mov.vector")
def move_vector(step: Step, values: list[Value]) -> list[Value]:
    check_count(step, values)
    return values


@lowers("cvta")
def to_generic(step: Step, address: Value) -> Value:
    source, spaces = step.op.operands[1], step.frame.spaces
    # A device function's parameter is in local memory, whatever the instruction calls its space.
    on_stack = isinstance(source, Symbol) and source.name in spaces.stack
    return spaces.to_generic("local" if on_stack else plain_space(step["space"]), address)


@lowers("cvta.to")
def from_generic(step: Step, address: Value) -> Value:
    return step.frame.spaces.from_generic(plain_space(step["space"]), address)


@lowers("isspacep")
def is_in_space(step: Step, address: Value) -> Value:
    return step.frame.spaces.holds(plain_space(step["space"]), address)


def bypasses_caches(step: Step, pointer: Value, kind: str, *, is_store: bool) -> bool:
    """NVIDIA's `.cg` passes the caches that are not coherent."""
    if step["cache"] != "cg" or "nc" in step or pointer.type not in (GLOBAL, FLAT):
        return False
    if step.opcode in ("ld", "st") and bits_of(kind) <= 64:
        return True
    # The others would each be waited for, so they pass only in a kernel that could tell.
    return step.frame.unit.listening >= (Listening.BY_ACQUIRING if is_store else Listening.RELAXED)


class Mode(NamedTuple):
    """The type in which memory is accessed, and the words before and after the operands."""

    kind: str
    before: str = ""
    after: str = ""


def access_mode(step: Step, pointer: Value, kind: str, *, is_store: bool = False) -> Mode:
    if pointer.type in (PRIVATE, CONSTANT):
        return Mode(kind)
    is_strong = "order" in step or bypasses_caches(step, pointer, kind, is_store=is_store)
    if is_strong and "mmio" not in step and bits_of(kind) <= 64:
        whole = f"i{bits_of(kind)}" if kind[0] == "<" else kind
        return Mode(whole, "atomic ", f" {scope_of(step)} {ORDERINGS[step['order'] or 'relaxed']}")
    # LLVM has no wide atomic accesses, but keeps a volatile one whole and out of the near caches.
    return Mode(kind, "volatile " * (is_strong or "volatile" in step or step["cache"] in ("cv", "wt")))


def read(step: Step, pointer: Value, kind: str, note: str = "") -> Value:
    whole, before, after = access_mode(step, pointer, kind)
    value = step.ir.emit(
        whole, f"load {before}{whole}, {pointer}{after}, align {alignment(step, kind)}{note}"
    )
    if step["order"] == "acquire" and not after:
        step.ir.do(f"fence {scope_of(step)} acquire")
    return value.bitcast(kind)


def alignment(step: Step, kind: str) -> int:
    # A parameter may be aligned less than the widest piece in which it is read.
    return min(bits_of(kind) // 8, 4 if step["space"].startswith("param") else 16)


@lowers("ld")
def load(step: Step, pointer: Value) -> list[Value]:
    kind = vector_of(element_count(step), LLVM_TYPES[step["type"]])
    unchanging = (
        "nc" in step or step.opcode == "ldu" or pointer.type == CONSTANT
    ) and pointer.type != PRIVATE
    value = read(step, pointer, kind, f", !invariant.load {EMPTY_NODE}" if unchanging else "")
    if pointer.type == PRIVATE:
        # Unwritten local memory is `undef` to LLVM, and a branch on that would erase the kernel.
        value = step.ir.emit(kind, f"freeze {value}")
    return value.elements()


@lowers("st")
def store(step: Step, pointer: Value, values: list[Value]) -> None:
    check_count(step, values)
    if pointer.type == CONSTANT:
        raise Malformed("constants and a kernel's parameters cannot be written")
    value = step.ir.vector(values)
    whole, before, after = access_mode(step, pointer, value.type, is_store=True)
    value = value.bitcast(whole)
    if step["order"] == "release" and not after:
        step.ir.do(f"fence {scope_of(step)} release")
    step.ir.do(f"store {before}{value}, {pointer}{after}, align {alignment(step, value.type)}")


@lowers("fence")
def fence(step: Step) -> None:
    order = step["order"] or ("sc" if step.opcode == "membar" else "acq_rel")
    step.ir.do(f"fence {scope_of(step)} {ORDERINGS[order]}")


@lowers("fence.alias", "fence.async")
def proxy_fence(step: Step) -> None:
    """Asynchronous copies are ordinary accesses here, but two addresses of one place may both be cached."""
    step.ir.do(f'fence syncscope("{"agent" if "alias" in step else "wavefront"}") seq_cst')
    step.frame.lanes.keep_together()


@lowers("cp.async.fetch")
def fetch(step: Step, source: Value, size: int, part: Operand | None = None) -> list[Value]:
    if size not in (4, 8, 16):
        raise Malformed("cp.async copies 4, 8 or 16 bytes")
    ir, kind = step.ir, vector_of(size // 4, "i32")
    if part is None:
        return read(step, source, kind).elements()
    if isinstance(part, Register) and part.type == "pred":
        wanted = step.frame.read(part, "pred").select(ir.constant("i32", 0), size)
    else:
        wanted = step.frame.read(part, "u32")
    # Nothing past the wanted bytes is read: at the edge of a tile they are out of bounds.
    whole = Cell(ir.from_bits(kind, 0))
    with ir.when((wanted - 1).compare("ult", size - 1)):
        left = Cell(wanted)
        again = ir.loop_start()
        left.set(index := left.get() - 1)
        byte = read(step, source.offset(index), "i8").resize(8 * size)
        whole.set((whole.get().as_integer() << 8 | byte).bitcast(kind))
        ir.branch(index.compare("ne", 0), again)
    with ir.when(wanted.compare("uge", size)):
        whole.set(read(step, source, kind))
    return whole.get().elements()


@lowers("cp.async")
def copy_at_once(step: Step, target: Value, source: Value, size: int, part: Operand | None = None) -> None:
    """That is one of the orders that PTX allows. passes/copies.py has split those that can overlap work."""
    target.store(step.ir.vector(fetch(step, source, size, part)))


@lowers("cp.async.group")
def wait_for_copies(step: Step, pending: int = 0) -> None:
    """Each copy has been stored before its wait."""


@lowers("cache_hint")
def cache_hint(step: Step, pointer: Value, size: int = 0) -> None:
    """PTX lets a GPU pass over these."""


@lowers("createpolicy")
def create_policy(step: Step, *settings: Value) -> Value:
    """A policy is opaque, and only hints take one."""
    return step.ir.constant("i64", 0)
