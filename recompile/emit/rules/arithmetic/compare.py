"""Comparison and selection."""

from redwarp.recompile.emit.builder import FLOAT_PACKING, Value
from redwarp.recompile.emit.rules.arithmetic.numbers import flushed_input, unpack
from redwarp.recompile.emit.rules.registry import Step, lowers

RELATIONS = ("lt", "le", "gt", "ge")
EQUALITY = {"eq": "eq", "ne": "ne"}
SIGNED_TESTS = EQUALITY | {test: f"s{test}" for test in RELATIONS}
UNSIGNED_TESTS = EQUALITY | {test: f"u{test}" for test in RELATIONS}
UNSIGNED_TESTS |= {"lo": "ult", "ls": "ule", "hi": "ugt", "hs": "uge"}
# PTX's plain tests are false on NaN, `ne` among them.
FLOAT_TESTS = {test: f"o{test}" for test in (*EQUALITY, *RELATIONS)} | {"num": "ord", "nan": "uno"}
FLOAT_TESTS |= {f"{test}u": f"u{test}" for test in (*EQUALITY, *RELATIONS)}
BITS_OF_ONE = {"f16": 0x3C00, "f16x2": 0x3C00, "bf16": 0x3F80, "bf16x2": 0x3F80, "f32": 0x3F800000}


def outcomes(step: Step, a: Value, b: Value) -> list[Value]:
    """The test, for each element of the type."""
    results = []
    for first, second in zip(unpack(a, step["type"]), unpack(b, step["type"]), strict=True):
        tests = (
            FLOAT_TESTS if first.type in FLOAT_PACKING else SIGNED_TESTS if step.signed else UNSIGNED_TESTS
        )
        results.append(flushed_input(step, first).compare(tests[step["test"]], flushed_input(step, second)))
    return results


def combined(step: Step, outcome: Value, c: Value | None) -> Value:
    return outcome if c is None else outcome.apply(step["combine"], c)


@lowers("setp")
def set_predicates(step: Step, a: Value, b: Value, c: Value | None = None) -> Value | tuple[Value, Value]:
    first, *second = outcomes(step, a, b)
    if not step.has_two_destinations:
        return combined(step, first, c)
    return combined(step, first, c), combined(step, second[0] if second else ~first, c)


@lowers("set")
def set_number(step: Step, a: Value, b: Value, c: Value | None = None) -> Value:
    results = outcomes(step, a, b)
    bits = 16 if len(results) == 2 or step["dtype"].endswith("16") else 32
    true = step.ir.from_bits(f"i{bits}", BITS_OF_ONE.get(step["dtype"], -1))
    return step.ir.pack([combined(step, result, c).select(true, 0) for result in results])


@lowers("selp")
def select(step: Step, a: Value, b: Value, c: Value) -> Value:
    return c.select(a, b)


@lowers("slct")
def select_by_sign(step: Step, a: Value, b: Value, c: Value) -> Value:
    return flushed_input(step, c).compare("sge" if step.signed else "oge", 0).select(a, b)
