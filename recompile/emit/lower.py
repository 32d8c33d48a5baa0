"""Writes a program as an LLVM module: one function for each routine, one rule for each instruction."""

import functools
from collections.abc import Callable
from typing import NamedTuple

from redwarp.ir.code import Block, Op, Routine, items_of
from redwarp.ir.kinds import Kind, Malformed, Unsupported
from redwarp.ptx.isa.form import Slot
from redwarp.ptx.tree import TYPE_BITS, Integer, Operand, Pair
from redwarp.recompile.abi import TRAILER_SIZE
from redwarp.recompile.emit import convention
from redwarp.recompile.emit.anchors import Anchors
from redwarp.recompile.emit.builder import CONSTANT, LLVM_TYPES, ROLLED_LOOP, Value, global_name
from redwarp.recompile.emit.frame import RETURN_LABEL, THREAD_STATE, Frame
from redwarp.recompile.emit.rules.barrier import prepare_barriers
from redwarp.recompile.emit.rules.registry import RULES, Result, Step
from redwarp.recompile.emit.rules.stack import check_depth, prepare_reserve
from redwarp.recompile.emit.unit import Unit
from redwarp.recompile.llvm.workarounds import attributor
from redwarp.recompile.program import blaming

# These take registers that are wider than their type.
WIDENING_OPCODES = frozenset(("ld", "ldu", "st", "cvt"))
FLUSH_DENORMALS = '"denormal-fp-math-f32"="preserve-sign,preserve-sign"'


def lower(unit: Unit, max_threads: int) -> str:
    functions = [
        lower_kernel(unit),
        *(lower_function(unit, routine) for routine in unit.program.functions.values()),
    ]
    common = 'convergent nounwind null_pointer_is_valid "no-builtins"'
    if unit.program.flushes_denormals:
        common += f" {FLUSH_DENORMALS}"
    if unit.stack.recursive:
        common += f" {attributor.UNUSED_INPUTS}"
    fewest = max_threads if unit.program.block else 1
    launch = (
        f'norecurse "amdgpu-flat-work-group-size"="{fewest},{max_threads}" "uniform-work-group-size"="true" '
        f'"amdgpu-lds-size"="{unit.shared.lds_bytes}"'
    )
    attributes = f"attributes #0 = {{ {common} {launch} }}\nattributes #1 = {{ {common} }}\n"
    attributes += f'{ROLLED_LOOP} = distinct !{{{ROLLED_LOOP}, !{{!"llvm.loop.unroll.disable"}}}}\n'
    return "\n\n".join(
        ['target triple = "amdgcn-amd-amdhsa"', *functions, "\n".join(unit.declarations.values()), attributes]
    )


def lower_kernel(unit: Unit) -> str:
    frame = Frame(unit, unit.program.kernel)
    ir = frame.ir
    ir.do(f"%trailer = getelementptr i8, {CONSTANT} %arguments, i64 {unit.trailer_offset}")
    ir.allocations.append(f"%thread = alloca [{len(THREAD_STATE)} x i32], align 4, addrspace(5)")
    for name in THREAD_STATE:
        frame.thread_state(name).store(ir.constant("i32", 0))
    frame.launch.end_idle_lanes()
    prepare_reserve(frame)
    prepare_barriers(frame)
    lower_body(frame)
    if unit.program.watched:
        frame.library_call("warps", "void", "check_missed", frame.thread_state("missed").load("i32"))
    ir.do("ret void")
    block = f"{CONSTANT} byref([{unit.trailer_offset + TRAILER_SIZE} x i8]) align 16 %arguments"
    head = f"{global_name(frame.routine.name)}({block}) #0"
    if unit.program.block and not frame.launch.unpaired:
        head += " !reqd_work_group_size !{{i32 {}, i32 {}, i32 {}}}".format(*unit.program.block)
    return f"define amdgpu_kernel void {head} {{\n{ir.text()}\n}}"


def lower_function(unit: Unit, routine: Routine) -> str:
    frame = Frame(unit, routine)
    head = convention.enter(frame)
    if routine.name in unit.stack.recursive:
        check_depth(frame)
    if any(op.operation == "alloca" for op in routine.ops()):
        frame.stack_on_entry = frame.thread_state("stack").load("i32")
    lower_body(frame)
    result = convention.return_type(routine.signature)
    frame.ir.do("ret void" if result == "void" else f"ret {result} zeroinitializer")
    return f"define internal {head} #1 {{\n{frame.ir.text()}\n}}"


def lower_body(frame: Frame) -> None:
    """Leaves the builder in the block to which a thread goes when it ends."""
    ir, routine, anchors = frame.ir, frame.routine, Anchors(frame)
    for variable in routine.variables:
        frame.spaces.stack[variable.name] = convention.allocate(frame, variable)
    phis = {
        phi: ir.reserve_value(LLVM_TYPES[phi.writes[0].type])
        for block in routine.blocks
        for phi in block.phis
    }
    entries: dict[Op, list[str]] = {phi: [] for phi in phis}
    gaps: dict[Block, list[str]] = {}
    ir.jump(frame.labels[routine.entry])
    for block in routine.blocks:
        frame.block = block
        ir.start(frame.labels[block])
        gaps[block] = ir.reserve()
        frame.values |= {phi.writes[0]: phis[phi] for phi in block.phis}
        try:
            for op in block.ops:
                if op.guard:
                    anchors.end_run()
                (lower_guarded if op.guard else lower_op)(frame, op)
                anchors.run.append(op)
            anchors.end_run()
            for successor in (other for other in block.successors if other.phis):
                place = 1 + successor.origins.index(block)
                for op in successor.phis:
                    entries[op].append(
                        f"[ {frame.carried(op.operands[place], op.writes[0]).text}, %{ir.label} ]"
                    )
            if block.end:
                lower_op(frame, op := block.end)
            else:
                frame.go_to("br {}")
        except (Malformed, Unsupported) as problem:
            raise blaming(problem, op.file, op.line, frame.unit.program.kernel.name) from None
    for block, gap in gaps.items():
        gap += (f"{phis[phi].text} = phi {phis[phi].type} {', '.join(entries[phi])}" for phi in block.phis)
    ir.start(RETURN_LABEL)


def lower_guarded(frame: Frame, op: Op) -> None:
    """A branch, not a select: a guarded load must not touch memory."""
    assert op.guard
    ir, condition = frame.ir, frame.read(op.guard, "pred")
    otherwise, skipping = list(map(frame.carried, op.otherwise, op.writes)), ir.label
    with ir.when(condition):
        lower_op(frame, op)
        results, doing = [frame.carried(value, value) for value in op.writes], ir.label
    for value, result, other in zip(op.writes, results, otherwise, strict=True):
        frame.values[value] = ir.emit(
            result.type, f"phi {result.type} [ {result.text}, %{doing} ], [ {other.text}, %{skipping} ]"
        )


class Plan(NamedTuple):
    """How the operands of every instruction of one kind are handled."""

    rule: Callable[..., Result]
    start: int  # 1 if the rule returns the first operand's value
    sources: tuple[Slot, ...]
    widening: bool
    sees_lanes: bool  # it reads what another lane may just have stored, on a path that has joined this one


@functools.lru_cache(maxsize=1 << 14)
def plan_of(kind: Kind) -> Plan:
    start = int(kind.form.has_destination and kind.slots[0].shape != "any")
    opcode, sees_lanes = kind.form.opcode, "observes" in kind.form.effects
    return Plan(RULES[kind.form.operation], start, kind.slots[start:], opcode in WIDENING_OPCODES, sees_lanes)


def lower_op(frame: Frame, op: Op) -> None:
    operands = op.operands
    if frame.bases and op.writes and op.writes[0] in frame.bases:
        offset, *added = map(frame.read_offset, op.sources)
        frame.values[op.writes[0]] = offset.apply(op.kind.form.opcode, added[0]) if added else offset
        return
    rule, start, slots, widening, sees_lanes = plan_of(op.kind)
    sources: list[Value | list[Value] | Operand | int] = []
    for index, operand in enumerate(operands[start:]):
        slot = slots[index]
        if slot.shape == "scalar":
            sources.append(frame.read(operand, slot.type, cut=widening))
        else:
            sources.append(read(frame, op, slot, operand, widening))
    if op.effects & frame.unit.program.watched:
        mask = frame.read(operands[-1] if "syncs_mask" in op.effects else Integer(-1), "b32")
        missed = frame.thread_state("missed")
        missed.store(missed.load("i32") | mask & ~frame.lanes.active())
    if sees_lanes:
        frame.lanes.keep_together()
    result = rule(Step(frame, op), *sources)
    if start and type(result) is Value:
        frame.write(operands[0], result, op.kind.slots[0].type, extend=widening)
    elif start:
        write(frame, op.kind.slots[0], operands[0], result, widening)


def read(
    frame: Frame, op: Op, slot: Slot, operand: Operand, cut: bool
) -> Value | list[Value] | Operand | int:
    match slot.shape:
        case "address":
            is_aligned = op.operation in ("ld", "st") and not slot.type.startswith("param")
            return frame.pointer(
                operand, slot.type, to_words=is_aligned and TYPE_BITS[op.kind.fields["type"]] >= 32
            )
        case "vector":
            return [frame.read(item, slot.type, cut=cut) for item in items_of(operand)]
        case "constant":
            if not isinstance(operand, Integer):
                raise Malformed(f"the operand {slot.name} must be an integer constant")
            return operand.value
    return operand


def write(frame: Frame, slot: Slot, operand: Operand, result: Result, extend: bool) -> None:
    assert result is not None
    if isinstance(result, tuple):
        result, second = result
        if isinstance(operand, Pair) and slot.second:
            frame.write(operand.second, second, slot.second.type)
            operand = operand.first
    if isinstance(result, Value):
        frame.write(operand, result, slot.type, extend=extend)
        return
    if len(items_of(operand)) != len(result):
        raise Malformed(f"a destination of {len(result)} elements is expected")
    for item, value in zip(items_of(operand), result, strict=True):
        frame.write(item, value, slot.type, extend=extend)
