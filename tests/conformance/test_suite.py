"""The generated suite: it covers the table, ptxas accepts it, and the GPU passes it."""

import json
import re

import pytest

from redwarp.ptx.isa import CHAPTERS, FORMS
from redwarp.tools.conformance import kernel, sampling, suite
from redwarp.tools.conformance.case import GENERATORS
from redwarp.tools.conformance.numbers import width
from redwarp.tools.conformance.spelling import Spelling
from redwarp.tools.conformance.validity import is_valid
from support.conformance import check_on, check_validity, complaint_about
from support.ptx_runner import open_gpu
from support.redwarp import GPU

LONG_CHAPTERS = {"Matrices", "Memory", "Video", "Comparison and selection", "Barrier objects and bulk copies"}
LONG_CHAPTERS |= {"Conversion", "Textures and surfaces", "Floating point"}
MARKED_CHAPTERS = [
    pytest.param(name, marks=[pytest.mark.slow] * (name in LONG_CHAPTERS)) for name in CHAPTERS
]


def cases_in(chapter, exhaustive=False):
    spellings = [spelling for form in CHAPTERS[chapter] for spelling in suite.spellings_of(form, exhaustive)]
    return [case for spelling in spellings for case in suite.cases_of(spelling)]


def test_every_row_has_cases_and_every_generator_a_row():
    assert {form.operation for form in FORMS} == set(GENERATORS)
    for form in FORMS:
        spellings = sampling.sample(form)
        assert spellings, form
        assert suite.cases_of(spellings[0]), form


def test_the_sample_has_every_choice_that_ptxas_accepts():
    for form in FORMS:
        sampled = sampling.sample(form)
        for group in form.groups:
            for choice in set(sampling.options(group)) - {spelling[group.name] for spelling in sampled}:
                missing = Spelling(form, {**sampled[0].choices, group.name: choice})
                assert not is_valid(missing), missing.text
                assert complaint_about(suite.cases_of(missing)[:1]), f"{missing} is valid, and untested"


@pytest.mark.parametrize("chapter", MARKED_CHAPTERS)
def test_ptxas_accepts_the_sample(chapter):
    check_validity(cases_in(chapter))


@pytest.mark.parametrize("chapter", MARKED_CHAPTERS)
def test_the_sample_conforms(gpu, chapter):
    check_on(gpu, cases_in(chapter))


@pytest.mark.skipif(GPU != "soft", reason="only the software GPU has a seeded mode")
def test_synchronisation_conforms_when_waves_are_shuffled_and_stores_held_back():
    operations = ("fence", "bar.", "mbarrier.wait", "cp.bulk", "stmatrix")
    spellings = [sampling.sample(form)[-1] for form in FORMS if form.operation.startswith(operations)]
    cases = [case for spelling in spellings for case in suite.cases_of(spelling)]
    for seed in (1, 2, 3):
        with open_gpu(env={"REDWARP_SOFTGPU": f"strict,seed={seed}"}) as gpu:
            check_on(gpu, cases)


@pytest.mark.skipif(GPU == "nvidia", reason="the report is redwarp's")
def test_the_cases_are_launched_as_kernels(tmp_path):
    report = tmp_path / "report.json"
    cases = cases_in("Control flow")[:3]
    with open_gpu(GPU, "--report", str(report)) as gpu:
        assert [suite.run(gpu, suite.Batch([case])) for case in cases] == [[], [], []]
    assert json.loads(report.read_text())["launches"] == 3


@pytest.mark.workload
@pytest.mark.parametrize("chapter", CHAPTERS)
def test_every_combination_is_valid_and_conforms(gpu, chapter):
    cases = cases_in(chapter, exhaustive=True)
    check_validity(cases)
    check_on(gpu, cases)


@pytest.mark.workload
@pytest.mark.parametrize("chapter", CHAPTERS)
def test_ptxas_rejects_each_combination_that_is_left_out(chapter):
    left_out = [
        spelling
        for form in CHAPTERS[chapter]
        for spelling in sampling.candidates(form)
        if not is_valid(spelling)
    ]
    # The specification allows .v8 for 32-bit types only. ptxas takes narrower ones too, and crashes on some.
    left_out = [s for s in left_out if not (s.opcode in ("ld", "st") and "v8" in s and width(s["type"]) < 32)]
    accepted = []
    for batch in suite.packed(suite.cases_of(spelling)[0] for spelling in left_out):
        lines = kernel.launch_of(batch.cases).ptx.splitlines()
        numbers = re.findall(r"line (\d+); error", complaint_about(batch.cases) or "")
        faulted = " ".join(lines[int(number) - 1] for number in numbers).replace(";", " ").split()
        accepted += [
            case.name
            for case in batch.cases
            if case.spelling.text not in faulted and not complaint_about([case])
        ]
    assert not accepted
