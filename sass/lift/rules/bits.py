"""Logic, shifts and bit fields, and the moves between predicates and registers."""

from collections.abc import Callable, Sequence

from redwarp.sass.decode.encoding import UP, P
from redwarp.sass.lift.machine import Machine, lifts
from redwarp.sass.lift.pairs import pack
from redwarp.sass.lift.registers import PREDICATES
from redwarp.sass.lift.rules.integer import word_type
from redwarp.sass.lift.values import WORD, Node, Value

# Selectors that only widen a byte or a half: its position, length, and whether it is signed.
_EXTENSIONS = {
    **{0x8880 + 0x1111 * byte: (8 * byte, 8, "s32") for byte in range(4)},
    0x9910: (0, 16, "s32"),
    0xBB32: (16, 16, "s32"),
}


def _by_table(
    table: int,
    inputs: Sequence[Value],
    ones: int,
    combine: Callable[[str, Value, Value], Value],
    invert: Callable[[Value], Value],
) -> Value:
    """A truth table as plain operations, by splitting it on its first input."""
    if not inputs:
        return ones if table else 0
    first, *rest = inputs
    size = 1 << len(rest)
    full = (1 << size) - 1
    if_set, if_clear = table >> size, table & full

    def of_rest(part: int) -> Value:
        return _by_table(part, rest, ones, combine, invert)

    if if_set == if_clear or first in (0, ones):
        return of_rest(if_set if first == ones else if_clear)
    if if_set == if_clear ^ full:
        return first if if_set == full else combine("xor", first, of_rest(if_clear))
    if full in (if_set, if_clear):
        return combine("or", first if if_set == full else invert(first), of_rest(if_set & if_clear))
    return combine(
        "or", combine("and", first, of_rest(if_set)), combine("and", invert(first), of_rest(if_clear))
    )


@lifts("LOP3")
def logic(machine: Machine) -> Value:
    code, inputs = machine.code, [machine.word(name) for name in "abc"]
    result = _by_table(machine.number("table"), inputs, WORD, code.bitwise, code.invert)
    if machine.wants("p"):
        is_set = code.compare("ne", "u32", result, 0)
        machine.set("p", code.logic("and" if "PAND" in machine else "or", is_set, machine.test("with")))
    return result


@lifts("PLOP3")
def predicate_logic(machine: Machine) -> None:
    code, third = machine.code, machine.operand("c")
    last = machine.get(third.number + (UP - P) * machine.number("cuniform"))
    inputs = [machine.test("a"), machine.test("b"), code.negate(last) if third.negated else last]
    tables = {"q": machine.number("second"), "p": machine.number("high") << 3 | machine.number("low")}
    _set_by_tables(machine, inputs, tables)


@lifts("PLOP3.SIGN")
def sign_logic(machine: Machine) -> None:
    inputs = [machine.code.compare("lt", "s32", machine.word(name), 0) for name in "abc"]
    _set_by_tables(machine, inputs, {"q": machine.number("second"), "p": machine.number("table")})


def _set_by_tables(machine: Machine, inputs: Sequence[Value], tables: dict[str, int]) -> None:
    for name, table in tables.items():
        machine.set(name, _by_table(table, inputs, True, machine.code.logic, machine.code.negate))


def _predicates(machine: Machine) -> range:
    first = UP if machine.instruction.is_uniform else P
    return range(first, first + PREDICATES)


@lifts("P2R")
def predicates_to_register(machine: Machine) -> Value:
    code, start = machine.code, 8 * machine.number("byte")
    mask = code.shift_left(code.bitwise("and", machine.word("b"), 0xFF), start)
    result = code.bitwise("and", machine.word("a"), code.invert(mask))
    for position, register in enumerate(_predicates(machine), start):
        bit = code.bitwise("and", mask, 1 << position)
        result = code.bitwise("or", result, code.select(machine.get(register), bit, 0))
    return result


@lifts("R2P")
def register_to_predicates(machine: Machine) -> None:
    code, bits, mask = machine.code, machine.word("a"), machine.word("b")

    def has_bit(value: Value, position: int) -> Value:
        return code.compare("ne", "u32", code.bitwise("and", value, 1 << position), 0)

    for position, register in enumerate(_predicates(machine)):
        if is_named := has_bit(mask, position):
            bit = has_bit(bits, position + 8 * machine.number("byte"))
            machine.put(register, code.select(is_named, bit, machine.get(register), kind="pred"))


@lifts("SHF")
def funnel_shift(machine: Machine) -> Value:
    code, low, count, high = machine.code, *map(machine.word, "abc")
    width, is_signed, right = int(machine["type"][1:]), machine["type"][0] == "S", "right" in machine
    if "W" in machine:
        count = code.bitwise("and", count, width - 1)
    if width == 64 and (isinstance(count, Node) or count >= 32):
        spelling = f"shr.{machine['type'].lower()}" if right else "shl.b64"
        return code.halves(code.wide(spelling, pack(code, low, high), count))["HI" in machine]
    if right == ("HI" in machine):
        return code.shift_right(high, count, is_signed) if right else code.shift_left(low, count)
    mode = "wrap" if "W" in machine and isinstance(count, Node) else "clamp"
    return code.pure(f"shf.{'r' if right else 'l'}.{mode}.b32", low, high, count)


@lifts("PRMT")
def permute(machine: Machine) -> Value:
    code, a, selector, c = machine.code, *map(machine.word, "abc")
    if machine["mode"] or isinstance(selector, Node):
        return code.pure(f"prmt.b32.{machine['mode'].lower()}".rstrip("."), a, c, selector)
    selector &= 0xFFFF
    if selector in _EXTENSIONS:
        position, length, kind = _EXTENSIONS[selector]
        return code.pure(f"bfe.{kind}", a, position, length)
    # The bytes that are left once those of a zero source are taken out, if they lie in a row at the bottom.
    picks = [selector >> shift & 15 for shift in range(0, 16, 4)]
    while picks and (a, c)[picks[-1] >> 2 & 1] == 0:
        picks.pop()
    if not picks:
        return 0
    if picks == list(range(picks[0], picks[0] + len(picks))) and picks[0] >> 2 == picks[-1] >> 2 < 2:
        shifted = code.shift_right((a, c)[picks[0] >> 2], 8 * (picks[0] & 3))
        return code.bitwise("and", shifted, (1 << 8 * len(picks)) - 1)
    return code.pure("prmt.b32", a, c, selector)


def _counting(machine: Machine) -> str:
    return "wrap" if "W" in machine else "clamp"


@lifts("SGXT")
def extend(machine: Machine) -> Value:
    return machine.code.pure(f"szext.{_counting(machine)}.{word_type(machine)}", *map(machine.word, "ab"))


@lifts("BMSK")
def bit_mask(machine: Machine) -> Value:
    return machine.code.pure(f"bmsk.{_counting(machine)}.b32", *map(machine.word, "ab"))


def _perhaps_inverted(machine: Machine) -> Value:
    value = machine.word("b")
    return machine.code.invert(value) if machine.operand("b").negated else value


@lifts("FLO")
def find_leading_one(machine: Machine) -> Value:
    spelling = f"bfind{'.shiftamt' * ('SH' in machine)}.{word_type(machine)}"
    return machine.code.pure(spelling, _perhaps_inverted(machine))


@lifts("POPC", "BREV")
def count_or_reverse(machine: Machine) -> Value:
    return machine.code.pure(f"{machine.instruction.name.lower()}.b32", _perhaps_inverted(machine))
