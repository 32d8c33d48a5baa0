"""Moves, integer arithmetic and comparison."""

from collections.abc import Sequence

from redwarp.sass.decode.decoder import Unliftable
from redwarp.sass.decode.encoding import signed
from redwarp.sass.lift.machine import Machine, lifts
from redwarp.sass.lift.pairs import Sum, Term, add_wide, carried_sum, extend_sum, pack
from redwarp.sass.lift.values import WIDE, Node, Value, match


def word_type(machine: Machine, flag: str = "signed") -> str:
    return "s32" if flag in machine else "u32"


@lifts("MOV")
def move(machine: Machine) -> Value:
    return machine.word("b")


@lifts("SEL")
def select(machine: Machine) -> Value:
    return machine.code.select(machine.test("if"), machine.word("a"), machine.word("b"))


def term(machine: Machine, name: str) -> Term:
    return Term(machine.word(name), machine.operand(name).negated)


def add_terms(machine: Machine, *terms: Term) -> Value:
    """What all additions share. Without `.X` a negated term is subtracted; with it, only inverted."""
    code = machine.code
    used = [item for item in terms if item != Term(0)]
    carries = [machine.test(name) if machine.has(name) else False for name in ("carry", "carry2")]
    lows = None
    if "X" in machine:
        lows = carried_sum(*carries)
        addends = [Term(code.invert(value) if negated else value) for value, negated in used]
        addends += [Term(code.select(carry, 1, 0)) for carry in carries if carry]
    else:
        addends = used
    total: Value = 0
    for value, negated in sorted(addends, key=lambda item: (isinstance(item.value, int), item.negated)):
        total = code.subtract(total, value) if negated else code.add(total, value)
    if machine.wants("p") or machine.wants("q"):
        _set_carries(machine, addends, total)
    return extend_sum(code, lows, used) if lows else total


def _set_carries(machine: Machine, terms: Sequence[Term], total: Value) -> None:
    code = machine.code
    negated = [item for item in terms if item.negated]
    second: Value = False
    if len(terms) == 2 and not negated:
        first = code.compare("lt", "u32", total, terms[0].value)
    elif len(terms) == 2 and len(negated) == 1:
        first = code.compare("ge", "u32", terms[terms[0].negated].value, negated[0].value)
    else:
        exact: Value = len(negated) << 32
        for value, is_negated in terms:
            exact = add_wide(code, exact, pack(code, value, 0), is_negated)
        first, second = (code.compare("ge", "u32", code.high(exact), count) for count in (1, 2))
    if isinstance(first, Node) and "X" not in machine:
        # A copy, because a comparison that the code makes as well must not pass for a carry.
        first = code.append("mov.pred", "pred", first)
        first.origin = Sum(terms, total, len(terms) <= 2 and len(negated) < 2, second)
    machine.set("p", first)
    if machine.has("q"):
        machine.set("q", second)


@lifts("IADD3")
def add(machine: Machine) -> Value:
    return add_terms(machine, *(term(machine, name) for name in "abc"))


@lifts("LEA")
def shift_and_add(machine: Machine) -> Value:
    code, (a, negated), count = machine.code, term(machine, "a"), machine.number("shift")
    if "HI" in machine:
        upper = code.shift_right(a, 31, is_signed=True) if "SX32" in machine else machine.word("c")
        shifted = code.pure("shf.l.clamp.b32", a, upper, count) if count else upper
    else:
        shifted = code.shift_left(a, count)
    return add_terms(machine, Term(shifted, negated), term(machine, "b"))


@lifts("IMAD")
def multiply_and_add(machine: Machine) -> Value:
    return add_terms(
        machine, Term(machine.code.multiply(machine.word("a"), machine.word("b"))), term(machine, "c")
    )


@lifts("IMAD.WIDE", "IMAD.HI")
def multiply_wide(machine: Machine) -> Value | list[Value]:
    code, a, b, c = machine.code, machine.word("a"), machine.word("b"), machine.pair("c")
    negated = machine.operand("c").negated
    if isinstance(a, int) and isinstance(b, int):
        product: Value = (signed(a, 32) * signed(b, 32) if "signed" in machine else a * b) & WIDE
    else:
        product = code.wide(f"mul.wide.{word_type(machine)}", a, b)
    if "X" in machine and negated:
        c, negated = add_wide(code, WIDE, c, subtract=True), False
    total = add_wide(code, product, c, negated)
    carry = code.compare("ge", "u64", product, c) if negated else code.compare("lt", "u64", total, c)
    if "X" in machine:
        partial, total = total, add_wide(code, total, code.select(machine.test("carry"), 1, 0, kind="b64"))
        carry = code.logic("or", carry, code.compare("lt", "u64", total, partial))
    machine.set("p", carry)
    return code.high(total) if machine.instruction.name == "IMAD.HI" else code.halves(total)


@lifts("IABS")
def absolute(machine: Machine) -> Value:
    return machine.code.pure("abs.s32", machine.word("b"))


def least_or_greatest(machine: Machine, modifiers: str, a: Value, b: Value) -> Value:
    code, wants_least = machine.code, machine.test("min")
    return code.select(wants_least, *(code.pure(f"{name}.{modifiers}", a, b) for name in ("min", "max")))


@lifts("IMNMX")
def extreme(machine: Machine) -> Value:
    return least_or_greatest(machine, word_type(machine), machine.word("a"), machine.word("b"))


@lifts("VABSDIFF")
def distance(machine: Machine) -> Value:
    return machine.code.pure(f"sad.{word_type(machine)}", *map(machine.word, "abc"))


@lifts("VABSDIFF4")
def distance_of_bytes(machine: Machine) -> Value:
    code, kind = machine.code, word_type(machine)
    total = machine.word("c") if "ACC" in machine else 0
    for position in range(0, 32, 8):
        a, b = (code.pure(f"bfe.{kind}", machine.word(name), position, 8) for name in "ab")
        total = code.add(
            total, code.shift_left(code.pure(f"sad.{kind}", a, b, 0), position * ("ACC" not in machine))
        )
    return total


@lifts("IDP")
def dot_product(machine: Machine) -> Value:
    types = f"{word_type(machine, 'asigned')}.{word_type(machine, 'bsigned')}"
    return machine.code.pure(f"dp{machine['mode'].lower()}.{types}", *map(machine.word, "abc"))


def set_predicates(machine: Machine, first: Value, second: Value | None = None) -> None:
    code, combine, other = machine.code, machine["combine"].lower(), machine.test("with")
    if machine.wants("q"):
        machine.set("q", code.logic(combine, code.negate(first) if second is None else second, other))
    machine.set("p", code.logic(combine, first, other))


@lifts("ISETP")
def compare(machine: Machine) -> None:
    code, a, b, test = machine.code, machine.word("a"), machine.word("b"), machine["test"].lower()
    if test in ("f", "t"):
        if "EX" in machine:
            raise Unliftable("a constant test of high words is not known")
        result: Value = test == "t"
    elif "EX" not in machine:
        result = code.compare(test, word_type(machine), a, b)
    elif lows := match(machine.test("low"), f"setp.{test}.u32"):
        kind = word_type(machine).replace("32", "64")
        result = code.compare(test, kind, pack(code, lows[0], a), pack(code, lows[1], b))
    else:
        same, differing = code.compare("eq", "u32", a, b), code.compare(test, word_type(machine), a, b)
        result = code.select(same, machine.test("low"), differing, kind="pred")
    set_predicates(machine, result)
