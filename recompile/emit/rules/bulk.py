"""Bulk copies. The thread that issues one carries it out at once, which is an order that PTX allows."""

from collections.abc import Iterator
from contextlib import contextmanager

from redwarp.ir.kinds import Malformed
from redwarp.ptx.tree import TYPE_BITS, Operand, Register
from redwarp.recompile.emit.builder import LLVM_TYPES, Cell, Value
from redwarp.recompile.emit.rules.atomic import update_one
from redwarp.recompile.emit.rules.mbarrier import complete_bytes
from redwarp.recompile.emit.rules.registry import Step, lowers

CHUNK, CHUNK_BYTES = "<4 x i32>", 16


@contextmanager
def each_offset(size: Value, stride: int) -> Iterator[Value]:
    ir, done = size.ir, Cell(size.like(0))
    with ir.when(size.compare("ne", 0)):
        again = ir.loop_start()
        offset = done.get()
        yield offset
        done.set(offset + stride)
        ir.branch((offset + stride).compare("ult", size), again)


@lowers("cp.bulk")
def copy(step: Step, target: Value, source: Value, size: Value, barrier: Value | None = None) -> None:
    with each_offset(size, CHUNK_BYTES) as offset:
        target.offset(offset).store(source.offset(offset).load(CHUNK))
    if barrier:
        complete_bytes(step, barrier, size, "release")


@lowers("cp.bulk.masked")
def copy_some_bytes(step: Step, target: Value, source: Value, size: Value, mask: Value) -> None:
    with (
        each_offset(size, 1) as offset,
        step.ir.when((mask.resize(32) >> (offset & CHUNK_BYTES - 1)).field(0, 1)),
    ):
        target.offset(offset).store(source.offset(offset).load("i8"))


@lowers("cp.bulk.reduce")
def reduce(step: Step, target: Value, source: Value, size: Value, barrier: Value | None = None) -> None:
    with each_offset(size, TYPE_BITS[step["type"]] // 8) as offset:
        update_one(step, target.offset(offset), source.offset(offset).load(LLVM_TYPES[step["type"]]))
    if barrier:
        complete_bytes(step, barrier, size, "release")


@lowers("st.bulk")
def clear(step: Step, target: Value, size: Operand, value: int) -> None:
    if value != 0:
        raise Malformed("st.bulk can only store zeros")
    is_wide = isinstance(size, Register) and TYPE_BITS[size.type] == 64
    with each_offset(step.frame.read(size, "u32", cut=is_wide), 8) as offset:
        target.offset(offset).store(step.ir.constant("i64", 0))
