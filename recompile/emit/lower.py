"""Writes a program as an LLVM module: one function for each routine, one rule for each instruction."""

import functools
from collections.abc import Callable
from typing import NamedTuple

from redwarp.ptx.isa.form import Slot
from redwarp.ptx.tree import TYPE_BITS, Integer, Label, Operand, Pair, Register
from redwarp.recompile.abi import TRAILER_SIZE
from redwarp.recompile.emit import convention
from redwarp.recompile.emit.builder import CONSTANT, ROLLED_LOOP, Value, global_name
from redwarp.recompile.emit.frame import RETURN_LABEL, THREAD_STATE, Frame
from redwarp.recompile.emit.rules.barrier import leave_barriers, prepare_barriers
from redwarp.recompile.emit.rules.registry import RULES, Result, Step
from redwarp.recompile.emit.rules.stack import check_depth, giving_back, prepare_reserve
from redwarp.recompile.emit.unit import Unit
from redwarp.recompile.llvm.workarounds import attributor
from redwarp.recompile.program import Kind, Malformed, Op, Routine, Unsupported, blaming, items_of

# These take registers that are wider than their type.
WIDENING_OPCODES = frozenset(("ld", "ldu", "st", "cvt"))
JUMPS = frozenset(("bra", "ret"))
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
    leave_barriers(frame)
    if unit.watches_masks:
        frame.library_call("warps", "void", "check_missed", frame.thread_state("missed").load("i32"))
    ir.do("ret void")
    frame.registers.finish()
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
    with giving_back(frame):
        lower_body(frame)
    convention.leave(frame)
    frame.registers.finish()
    return f"define internal {head} #1 {{\n{frame.ir.text()}\n}}"


def lower_body(frame: Frame) -> None:
    for variable in frame.routine.variables:
        frame.spaces.stack[variable.name] = convention.allocate(frame, variable)
    for item in frame.routine.body:
        if isinstance(item, Label):
            fall_into(frame, frame.label(item.name))
            continue
        try:
            (lower_op if item.guard is None or item.operation in JUMPS else lower_guarded)(frame, item)
        except (Malformed, Unsupported) as problem:
            raise blaming(problem, item.file, item.line, frame.unit.program.kernel.name) from None
    fall_into(frame, RETURN_LABEL)


def fall_into(frame: Frame, label: str) -> None:
    frame.registers.save()
    frame.ir.jump(label)
    frame.ir.start(label)
    frame.registers.forget()


def lower_guarded(frame: Frame, op: Op) -> None:
    assert op.guard
    # A branch, not a select: a guarded load must not touch memory.
    condition = frame.read(op.guard, "pred")
    frame.registers.save()
    with frame.ir.when(condition):
        lower_op(frame, op)
        frame.registers.save()
    frame.registers.forget()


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
    opcode = kind.form.opcode
    sees_lanes = opcode == "atom" or (
        opcode == "ld" and ("volatile" in kind.fields or "order" in kind.fields)
    )
    return Plan(RULES[kind.form.operation], start, kind.slots[start:], opcode in WIDENING_OPCODES, sees_lanes)


def lower_op(frame: Frame, op: Op) -> None:
    operands = op.operands
    if op.writes and op.writes[0] in frame.bases and isinstance(operands[0], Register):
        offset, *added = map(frame.read_offset, op.sources)
        frame.registers.set(operands[0], offset.apply(op.kind.form.opcode, added[0]) if added else offset)
        return
    rule, start, slots, widening, sees_lanes = plan_of(op.kind)
    sources: list[Value | list[Value] | Operand | int] = []
    for index, operand in enumerate(operands[start:]):
        slot = slots[index]
        if slot.shape == "scalar":
            sources.append(frame.read(operand, slot.type, cut=widening))
        else:
            sources.append(read(frame, op, slot, operand, widening))
    if op.watched:
        missed, mask = frame.thread_state("missed"), frame.read(operands[-1], "b32")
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
