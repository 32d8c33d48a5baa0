"""Plans the kernels that test some rows of the table, and runs them."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from random import Random
from typing import NamedTuple

from redwarp.ptx.isa.form import Form
from redwarp.tools.conformance import kernel, references, sampling, scenarios  # noqa: F401
from redwarp.tools.conformance.case import GENERATORS, Case, Shape
from redwarp.tools.conformance.gpu import Gpu
from redwarp.tools.conformance.numbers import F32
from redwarp.tools.conformance.spelling import Spelling, spelt
from redwarp.tools.cuda import DriverError

# Large enough to spread the fixed cost of a compilation, and small enough for LLVM to stay linear.
STATEMENTS_PER_KERNEL = 600
# A kernel that is mostly .ftz has this many cases without it, and this many instructions with it.
FEW_CASES, MANY_INSTRUCTIONS = 12, 64
# An illegal address, which a surface gives, an illegal instruction, and a failed launch.
TRAP_ERRORS = (700, 715, 719)


class Batch(NamedTuple):
    """The cases of one kernel, and a word on why they are together."""

    cases: Sequence[Case]
    company: str = ""


class Failure(NamedTuple):
    case: str
    complaint: str
    mismatches: Sequence[kernel.Mismatch] = ()
    error: int | None = None  # of the driver, if the launch failed

    def __str__(self) -> str:
        return f"{self.case}: {self.complaint}"


def cases_of(spelling: Spelling) -> list[Case]:
    seed = f"{spelling} {len(spelling.form.slots)}"
    return list(GENERATORS[spelling.form.operation](spelling, Random(seed)))


def spellings_of(form: Form, exhaustive: bool) -> list[Spelling]:
    return sampling.every(form) if exhaustive else sampling.sample(form)


def _similar(cases: Iterable[Case]) -> Iterable[list[Case]]:
    """Groups the cases that can share a kernel."""
    groups: dict[object, list[Case]] = {}
    for case in cases:
        groups.setdefault(id(case) if case.ending else (case.arch, case.shape, case.kind), []).append(case)
    return groups.values()


def packed(cases: Iterable[Case], company: str = "") -> Iterator[Batch]:
    for group in _similar(cases):
        batch: list[Case] = []
        statements = 0
        for case in group:
            if statements >= STATEMENTS_PER_KERNEL:
                yield Batch(batch, company)
                batch, statements = [], 0
            batch.append(case)
            statements += case.text.count(";") + len(case.inputs) + len(case.outputs)
        yield Batch(batch, company)


@cache
def _ballast(arch: int, shape: Shape) -> Case:
    """A long chain of .ftz instructions, which starts from a subnormal number and so gives zero."""
    [spelling] = spelt("mul.rn.ftz.f32")
    text = f".reg .f32 %by; or.b32 %by, %thread, {F32.sign | F32.one}; mov.b32 %d, %thread;\n"
    text += f"{spelling} %d, %d, %by;\n" * MANY_INSTRUCTIONS
    return Case(spelling, text, {}, {"d": 32}, lambda thread: [0], "in a chain", shape=shape, least_arch=arch)


def _minds_subnormals(case: Case) -> bool:
    # Loads and stores move bits, and matrix products may treat subnormals as they like.
    indifferent = case.spelling.opcode in ("ld", "ldu", "st", "mma", "wmma")
    return not indifferent and any(kind in case.spelling for kind in ("f32", "f32x2", "bf16", "bf16x2"))


def plan(cases: Sequence[Case]) -> Iterator[Batch]:
    """AMD GPUs flush f32 subnormals by a mode, so a case may fare differently beside .ftz instructions."""
    sensitive = list(filter(_minds_subnormals, cases))
    keeping = [case for case in sensitive if "ftz" not in case.spelling]
    flushing = [case for case in sensitive if "ftz" in case.spelling]
    yield from packed(case for case in cases if not _minds_subnormals(case))
    yield from packed(keeping)
    yield from packed(flushing, "in a kernel that is all .ftz")
    if flushing and keeping:
        mixed = flushing + Random(0).choices(keeping, k=len(flushing))
        Random(0).shuffle(mixed)
        yield from packed(mixed, "in a mixed kernel")
    yield from _among_flushing(keeping)


def _among_flushing(keeping: Sequence[Case]) -> Iterator[Batch]:
    """One instruction can decide a kernel's mode for the rest, so only the most alike go together."""
    # A spelling's first case has its operands in registers.
    firsts = {case.spelling: case for case in reversed(keeping)}
    alike: dict[object, list[Case]] = {}
    for spelling, case in firsts.items():
        traits = [spelling[group] for group in ("round", "whole", "sat", "space")]
        alike.setdefault((spelling.form.operation, "f64" in spelling, *traits), []).append(case)
    for group in (group for cases in alike.values() for group in _similar(cases)):
        ballast = _ballast(group[0].arch, group[0].shape)
        for start in range(0, len(group), FEW_CASES):
            yield Batch([*group[start : start + FEW_CASES], ballast], "in a kernel that is mostly .ftz")


def run(gpu: Gpu, batch: Batch) -> list[Failure]:
    """When a kernel fails as a whole, its halves are tried, until the cases at fault stand alone."""
    cases, company = batch
    must_trap = cases[0].ending == "traps"
    names = [f"{case.name} {company}".strip() for case in cases]
    try:
        _, outputs = gpu.run(kernel.launch_of(cases))
    except DriverError as error:
        if len(cases) > 1:
            halves = cases[: len(cases) // 2], cases[len(cases) // 2 :]
            if failures := [failure for half in halves for failure in run(gpu, Batch(half, company))]:
                return failures
            return [Failure(f"{cases[0].name} and the {len(cases) - 1} cases after it, together", str(error))]
        return (
            [] if must_trap and error.code in TRAP_ERRORS else [Failure(names[0], str(error), (), error.code)]
        )
    if must_trap:
        return [Failure(names[0], "the launch did not fail")]
    return [
        Failure(name, kernel.complaint_about(wrong), wrong)
        for name, wrong in zip(names, kernel.mismatches(cases, outputs), strict=True)
        if wrong
    ]
