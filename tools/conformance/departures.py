"""Where an H200 with driver 580 did not do what the specification says, which redwarp follows.

That run recorded each departure's cause and how many cases it failed, but not their names. So a failure
counts as known only if each of its wrong results follows from the cause, and only up to the recorded number.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from redwarp.tools.conformance.expected import admits
from redwarp.tools.conformance.kernel import Mismatch
from redwarp.tools.conformance.numbers import F32, unsigned
from redwarp.tools.conformance.suite import Failure

ILLEGAL_INSTRUCTION = 715
CONSTANT = re.compile(r"(\w+)=(0x[0-9a-f]+)")
SCALAR_VIDEO = r"v(add|sub|absdiff|min|max|shl|shr|set|mad)"

Operands = Mapping[str, int]


class Departure(NamedTuple):
    cases: str  # a pattern for the start of a case's name
    explains: Callable[[Operands, Mismatch], bool] = lambda operands, wrong: True
    error: int | None = None  # with which the launch fails, in place of giving results


class Record(NamedTuple):
    """A row of the table in docs/conformance.md."""

    cause: str
    failures: int
    departures: Sequence[Departure]


def _is_subnormal(bits: int) -> bool:
    return 0 < unsigned(bits, 31) < 1 << 23


def _is_one_unit_off(_: Operands, wrong: Mismatch) -> bool:
    """In either half."""
    low, high = unsigned(wrong.actual, 16), wrong.actual >> 16
    steps = (-1, 0, 1)
    return any(admits(wrong.expected, high + up << 16 | low + down) for up in steps for down in steps)


def _is_nan_by_low_bits_alone(operands: Operands, _: Mismatch) -> bool:
    return F32.is_nan(operands["a"]) and not F32.is_nan(operands["a"] >> 13 << 13)


RECORDS = [
    Record(
        "scalar video instructions with .sat, .min, .max, a merge or mixed signs are emulated inexactly",
        302,
        [
            Departure(rf"{SCALAR_VIDEO}(\.\w+)*\.(sat|min|max)\b"),
            Departure(rf"{SCALAR_VIDEO}\.\S+ %d\.[bh]"),
            Departure(rf"{SCALAR_VIDEO}(?=\S*\.s32)(?=\S*\.u32)\."),
        ],
    ),
    Record(
        "wmma ignores .satfinite, which PTX has since dropped",
        96,
        [Departure(r"wmma\.mma\S*\.f(16|32)\.satfinite")],
    ),
    Record(
        "integer coordinates read zero from a 1D array, and do not work with gradients",
        48,
        [
            Departure(r"tex(\.\w+)?\.1d\.\S*\.s32( |$)", lambda _, wrong: wrong.actual == 0),
            Departure(r"tex\.grad\.\S*\.s32( |$)"),
        ],
    ),
    Record(
        "a narrow store to an argument clears its neighbours, and half of a 128-bit result is lost",
        39,
        [Departure(r"st\S*\.param\S*\.[bsu](8|16)\b"), Departure(r"ld\S*\.param::func\S*\.b128")],
    ),
    Record(
        "a position or length above 255 is not cut to 8 bits",
        21,
        [Departure(r"bf[ei]\.[bsu]64", lambda given, _: max(given["position"], given["length"]) > 255)],
    ),
    Record(
        "only sizes can be asked of an object, and it counts as neither a texture nor a surface",
        16,
        [Departure(r"(txq|suq)\.(?!width|height|depth|level)"), Departure(r"istypep\.(\w+) of a \1")],
    ),
    Record(
        "a bulk copy to a cluster's shared memory needs a cluster of several blocks",
        13,
        [Departure(r"cp\.(reduce\.)?async\.bulk\.shared::cluster\.shared::cta", error=ILLEGAL_INSTRUCTION)],
    ),
    Record(
        "subnormal numbers are not flushed",
        10,
        [
            Departure(r"cvt\.r[mp]\.ftz(\.sat)?\.f16\.f32", lambda given, _: _is_subnormal(given["a"])),
            Departure(r"cp\.reduce\.async\.bulk\.global\S*\.add\.f32"),
        ],
    ),
    Record(
        "a few results are one unit outside the bound",
        4,
        [Departure(r"ex2\.approx\.f16|tanh\.approx\.bf16", _is_one_unit_off)],
    ),
    Record(
        "a NaN with only low payload bits counts as infinite",
        4,
        [Departure(r"cvt\.rna(\.satfinite)?\.tf32", _is_nan_by_low_bits_alone)],
    ),
    Record(
        "a constant carry of 0 gives a wrong sum, and an offset of -2^31 finds bit 0",
        3,
        [
            Departure(r"madc\.hi\.cc\.[su]64 .*carry=0x0"),
            Departure(r"fns\.b32(?! with small)", lambda given, _: given["offset"] == 1 << 31),
        ],
    ),
]


def _covers(departure: Departure, failure: Failure) -> bool:
    if not re.match(departure.cases, failure.case) or failure.error != departure.error:
        return False
    if departure.error:
        return True
    constants = {name: int(value, 16) for name, value in CONSTANT.findall(failure.case)}
    return bool(failure.mismatches) and all(
        departure.explains({**constants, **wrong.inputs}, wrong) for wrong in failure.mismatches
    )


def unexplained(failures: Sequence[Failure]) -> list[Failure]:
    """Those that NVIDIA's card is not known to give. Where a cause has too many, all of its own are kept."""
    by_record = defaultdict(set)
    for place, failure in enumerate(failures):
        for number, record in enumerate(RECORDS):
            if any(_covers(departure, failure) for departure in record.departures):
                by_record[number].add(place)
    known = {
        place
        for number, places in by_record.items()
        if len(places) <= RECORDS[number].failures
        for place in places
    }
    return [failure for place, failure in enumerate(failures) if place not in known]
