"""What an instruction is: a row of PTX's table, or one of the few that only the compiler writes."""

import functools
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace

from redwarp.ptx import isa
from redwarp.ptx.isa.form import Effect, Form, Slot, form, parse_slot
from redwarp.ptx.isa.refused import refusal

SYNCS: frozenset[Effect] = frozenset(("syncs_mask", "syncs_warp", "syncs_block"))
CARRY_SLOT = parse_slot("carry:pred")
FORMS_OF: dict[str, list[Form]] = defaultdict(list)
for row in isa.FORMS:
    FORMS_OF[row.opcode].append(row)
INTERNAL_FORMS: list[Form] = []


class Malformed(Exception):
    """An instruction breaks PTX's rules. Whoever catches this adds the place."""


class Unsupported(Exception):
    """An instruction is valid, but has no exact translation. Whoever catches this adds the place."""


@dataclass(frozen=True, slots=True, eq=False)
class Kind:
    """What all instructions of one spelling and operand count have in common."""

    form: Form
    spelling: str
    fields: Mapping[str, str]
    slots: tuple[Slot, ...]
    effects: frozenset[Effect]
    destination_count: int


def kind_of(row: Form, spelling: str, fields: Mapping[str, str]) -> Kind:
    """The carry flag is a value like any other: a second result, and a last source."""
    effects, slots = row.effects_with(fields), [slot.resolved(fields) for slot in row.slots]
    if "sets_carry" in effects:
        slots[0] = replace(slots[0], second=CARRY_SLOT)
    if "takes_carry" in effects:
        slots.append(CARRY_SLOT)
    return Kind(row, spelling, fields, tuple(slots), effects, int(row.has_destination))


@functools.lru_cache(maxsize=1 << 14)
def find_kind(opcode: str, modifiers: tuple[str, ...], operand_count: int) -> Kind:
    spelling = ".".join((opcode, *modifiers))
    matches = [
        (row, fields) for row in FORMS_OF.get(opcode, ()) if (fields := row.match(modifiers)) is not None
    ]
    for row, fields in matches:
        if row.takes(operand_count):
            return kind_of(row, spelling, fields)
    if matches:
        raise Malformed(f"{spelling} does not take {operand_count} operands")
    if reason := refusal(opcode, modifiers):
        raise Unsupported(f"{spelling} is not supported: {reason}")
    if opcode in FORMS_OF:
        raise Malformed(f"{spelling} is not a known form of the instruction {opcode}")
    raise Malformed(f"{spelling} is not a known instruction")


def internal(operation: str, operands: str = "", *, does: str, **fields: str) -> Kind:
    """An instruction that no PTX text can name."""
    INTERNAL_FORMS.append(form(operation, operation, operands, does=does))
    return kind_of(INTERNAL_FORMS[-1], ".".join((operation, *fields.values())), fields)


PHI = internal("phi", "~d", does="")  # then one source for each of its block's `origins`
PARAMETER = internal("parameter", "~d, #index", does="varies")  # one of a function's that is in a register
UNDEFINED = internal("undefined", "~d", does="")  # what a register holds before it is written
MOVE_BYTE = internal("mov", "~d, ~a", does="", type="b8")
CALL = internal("call", "~d, ~callee, ~arguments", does="calls reads writes varies")
# The ends of blocks. A branch takes the first successor if its condition holds.
BRANCH = internal("bra", "condition:pred", does="jumps")
SWITCH = internal("brx", "index:u32", does="jumps")
RETURN = internal("ret", "~results", does="jumps")  # those of the function's that are in registers
# The upper end of the stack that `stacksave` finds the lower end of, and two errors.
STACK_TOP = internal("stack_top", "d:u32, #least_bytes", does="varies")
OVERFLOW = internal("overflow", does="stops")
BAD_CALL = internal("bad_call", does="stops")


def plain_space(space: str) -> str:
    """Without clusters, `shared::cluster` is the block's own shared memory."""
    return space.partition("::")[0]
