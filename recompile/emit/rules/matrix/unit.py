"""The instructions that `passes/matrix/` writes: products on the unit, and changes of layout."""

import functools
from collections.abc import Sequence

from redwarp.ir.code import leaves
from redwarp.ptx.tree import Integer, Operand
from redwarp.recompile.emit.anchors import keep_here
from redwarp.recompile.emit.builder import (
    LLVM_TYPES,
    Cell,
    Value,
    bits_of,
    split_vector,
    suffix_of,
    vector_of,
)
from redwarp.recompile.emit.lanes import Lanes, PairedWarps, wave_ballot
from redwarp.recompile.emit.rules.matrix.product import Fragment, add_float_products, add_integer_products
from redwarp.recompile.emit.rules.outline import Operands, call_outlined
from redwarp.recompile.emit.rules.registry import Step, lowers
from redwarp.recompile.fragments import Layout
from redwarp.recompile.passes.matrix import ops
from redwarp.recompile.passes.matrix.units import ACCUMULATORS, BY_DOTS, Instruction, Unit, unit_of


@lowers(ops.REARRANGE.form.operation)
def rearrange(step: Step, words: list[Value]) -> list[Value]:
    assert isinstance(step.op.kind, ops.Arranged) and step.op.kind.source_layout
    source, target = step.op.kind.source_layout, step.op.kind.layout
    if source == ACCUMULATORS:
        # LLVM would start a block's exchanges all at once, and spill their results.
        step.ir.call("void", "llvm.amdgcn.sched.barrier", step.ir.constant("i32", 0))
    fragment = Fragment(step.frame.lanes, source, words, target)
    items = list(map(fragment.item, first_elements(target, fragment.per_item)))
    # Or it would put off choosing between two exchanged words, and keep both.
    for item in items if source == ACCUMULATORS else ():
        keep_here(item)
    return items


@functools.cache
def first_elements(layout: Layout, per_item: int) -> list[frozenset[str]]:
    return [layout.bits_at(element) for element in range(0, layout.count, per_item)]


def by_lane(lane: Value, table: Sequence[int]) -> Value:
    """The entry that is this lane's. Most tables are a sum over the bits of the lane's number."""
    if len(set(table)) == 1:
        return lane.like(table[0])
    half = len(table) // 2
    low, high = table[:half], table[half:]
    is_high = (lane & half).compare("ne", 0)
    if len({above - below for below, above in zip(low, high, strict=True)}) == 1:
        return by_lane(lane, low) + is_high.select(lane.like(high[0] - low[0]), 0)
    return is_high.select(by_lane(lane, high), by_lane(lane, low))


@lowers(ops.FETCH.form.operation)
def fetch(step: Step, *tables: Operand) -> Value:
    lanes = step.frame.lanes
    sources, *lists = (list(leaves((table,))) for table in tables)
    choice, lane, offset = (
        by_lane(lanes.index(), [entry.value for entry in entries if isinstance(entry, Integer)])
        for entries in lists
    )
    result, *others = (lanes.read(step.frame.read(source, "u32", cut=True), lane) for source in sources)
    for number, other in enumerate(others, 1):
        result = choice.compare("eq", number).select(other, result)
    if step["space"] == "generic":
        result = step.frame.spaces.shared.from_generic(result.resize(64))
    return result + offset


@lowers(ops.PRODUCT.form.operation)
def multiply_tiles(step: Step, a: list[Value], b: list[Value], c: list[Value]) -> list[Value]:
    ir, lanes, unit = step.ir, step.frame.lanes, unit_of(step.frame.unit.target)
    assert unit
    instruction = unit.instructions[step["atype"], step["btype"], step["dtype"]]
    kind, accumulator_kind = LLVM_TYPES[step["dtype"]], split_vector(instruction.accumulators)[1]
    starts = [start for word in c for start in word.bitcast(vector_of(32 // bits_of(kind), kind)).elements()]
    if kind != accumulator_kind:
        starts = [start.cast("fpext", accumulator_kind) for start in starts]
    if unit is BY_DOTS:
        results = by_dots(step, instruction.intrinsic, a, b, starts)
    elif isinstance(lanes, PairedWarps) and "wave" not in step:
        # The unit writes every lane, active or not, so a warp that comes alone must do without it.
        totals = Cell(ir.vector(starts))
        is_alone = wave_ballot(ir.constant("i1", True)).compare("ne", -1)
        with ir.when(is_alone):
            totals.set(ir.vector(call_outlined(step, in_four_lanes, [a, b, starts], totals.type)))
        with ir.when(~is_alone):
            totals.set(ir.vector(on_unit(step, unit, instruction, a, b, totals.get().elements())))
        results = totals.get().elements()
    else:
        results = on_unit(step, unit, instruction, a, b, starts)
    if kind != accumulator_kind:
        results = [result.cast("fptrunc", kind) for result in results]
    each = len(results) // len(c)
    return [ir.pack(results[at : at + each]) for at in range(0, len(results), each)]


def on_unit(
    step: Step, unit: Unit, instruction: Instruction, a: list[Value], b: list[Value], starts: list[Value]
) -> list[Value]:
    ir, (count, kind) = step.ir, split_vector(instruction.accumulators)
    # RDNA3 gives each half a register of its own.
    spacing = count // (unit.tiles * ACCUMULATORS.count)
    accumulators = [Value(ir, kind, "poison")] * count
    accumulators[::spacing] = starts + [ir.constant(kind, 0)] * (count // spacing - len(starts))
    total, words = ir.vector(accumulators), bits_of(instruction.operand) // 32
    padding = [ir.constant("i32", 0)] * (words - len(a))
    for at in range(0, len(a), words):
        rows, columns = (ir.vector(x[at : at + words] + padding).bitcast(instruction.operand) for x in (a, b))
        total = call_unit(step, instruction.intrinsic, columns, rows, total)
    return total.elements()[::spacing][: len(starts)]


def call_unit(step: Step, intrinsic: str, columns: Value, rows: Value, accumulators: Value) -> Value:
    ir, name = step.ir, f"llvm.amdgcn.{intrinsic}"
    if intrinsic.startswith("mfma"):
        return ir.call(accumulators.type, name, columns, rows, accumulators, *[ir.constant("i32", 0)] * 3)
    no = ir.constant("i1", False)
    columns_signed, rows_signed = (ir.constant("i1", step[kind] == "s8") for kind in ("btype", "atype"))
    arguments = {
        "f32": (columns, rows, accumulators),
        "f16": (columns, rows, accumulators, no),
        "s32": (columns_signed, columns, rows_signed, rows, accumulators, no),
    }[step["dtype"]]
    return ir.call(
        accumulators.type, f"{name}.{suffix_of(accumulators.type)}.{suffix_of(rows.type)}", *arguments
    )


def by_dots(
    step: Step, name: str, rows: list[Value], columns: list[Value], starts: list[Value]
) -> list[Value]:
    """Each reads a neighbour's word by DPP. LLVM would make that a move of its own, and take long over it."""
    ir, count, words = step.ir, len(starts), len(rows)
    code = "\\0A".join(
        f"{name}_dpp ${place}, ${count + words + word}, ${count + word} "
        f"quad_perm:{[place] * 4} row_mask:0xf bank_mask:0xf"
        for word in range(words)
        for place in range(count)
    )
    constraints = ",".join([*["=&v"] * count, *"v" * 2 * words, *map(str, range(count))])
    kinds = f"{{{', '.join(start.type for start in starts)}}}"
    totals = ir.invoke(
        kinds,
        f'asm "{code}", "{constraints}"',
        [*rows, *columns, *starts],
        "convergent memory(none) nounwind",
    )
    return [ir.emit(start.type, f"extractvalue {totals}, {place}") for place, start in enumerate(starts)]


def in_four_lanes(step: Step, lanes: Lanes, operands: Operands) -> list[Value]:
    """What MFMA's products of 4 by 4 compute, by lane exchange."""
    rows, columns, starts = operands
    add_products = add_integer_products if step["dtype"] == "s32" else add_float_products
    owners = (lanes.index() & ~3 | place for place in range(len(starts)))
    return [
        add_products(step, start, [(a, lanes.read(b, owner)) for a, b in zip(rows, columns, strict=True)])
        for start, owner in zip(starts, owners, strict=True)
    ]
