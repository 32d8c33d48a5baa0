"""On NVIDIA's card, only a failure that has a recorded cause is passed over."""

import pytest

from redwarp.tools.conformance import suite
from redwarp.tools.conformance.departures import RECORDS, unexplained
from redwarp.tools.conformance.expected import Between
from redwarp.tools.conformance.kernel import Mismatch
from redwarp.tools.conformance.spelling import spelt
from redwarp.tools.conformance.suite import Failure

BULK = "cp.async.bulk.shared::cluster.shared::cta.mbarrier::complete_tx::bytes"


def wrong(case, *threads, actual=0, expected=1):
    return Failure(case, "", [Mismatch(0, inputs, "d", actual, expected) for inputs in threads or [{}]])


@pytest.mark.parametrize(
    ("known", "new"),
    [
        (wrong("bfe.u64 length=0x8", {"position": 256}), wrong("bfe.u64 length=0x8", {"position": 255})),
        (
            wrong("bfi.b64 position=0x1", {"length": 256}, {"length": 300}),
            wrong("bfi.b64 position=0x1", {"length": 256}, {"length": 3}),
        ),
        (wrong("fns.b32", {"offset": 1 << 31}), wrong("fns.b32", {"offset": 1})),
        (wrong("cvt.rm.ftz.f16.f32", {"a": 0x8000_0001}), wrong("cvt.rm.ftz.f16.f32", {"a": 0x0080_0000})),
        (wrong("cvt.rna.tf32.f32", {"a": 0x7F80_0001}), wrong("cvt.rna.tf32.f32", {"a": 0x7FC0_0000})),
        (wrong("tex.1d.v4.u32.s32"), wrong("tex.1d.v4.u32.s32", actual=5)),
        (
            wrong("ex2.approx.f16", actual=8, expected=Between(5, 7)),
            wrong("ex2.approx.f16", actual=9, expected=Between(5, 7)),
        ),
        (wrong("vadd.s32.s32.s32.sat %d, %a, %b"), wrong("vadd.s32.s32.s32 %d, %a, %b")),
        (wrong("vmin.s32.u32.u32 %d, %a, %b"), wrong("vmin.u32.u32.u32 %d, %a.b1, %b")),
        (wrong("vsub.u32.u32.u32 %d.h0, %a, %b, %c"), wrong("vsub4.s32.u32.u32.sat %d, %a, %b, %c")),
        (wrong("istypep.texref of a texref"), wrong("istypep.texref of a surfref")),
        (wrong("txq.filter_mode.b32"), Failure("txq.filter_mode.b32", "the process ended")),
        (Failure(BULK, "", error=715), Failure(BULK, "", error=700)),
        (Failure(BULK, "", error=715), wrong(BULK)),
    ],
    ids=lambda failure: failure.case[:20],
)
def test_a_failure_must_follow_from_the_cause(known, new):
    assert unexplained([known, new]) == [new]


def test_more_failures_than_were_recorded_are_all_reported():
    failures = [wrong("madc.hi.cc.u64 carry=0x0")] * 4
    assert (unexplained(failures[:3]), unexplained(failures)) == ([], failures)


def test_the_records_add_up_to_the_run():
    assert sum(record.failures for record in RECORDS) == 556


@pytest.mark.parametrize(
    "spelling", ["bfe.s64", "bfi.b64", "fns.b32", "cvt.rp.ftz.f16.f32", "cvt.rna.tf32.f32"]
)
def test_the_suites_own_cases_have_inputs_with_and_without_the_cause(spelling):
    failures = [
        wrong(case.name, {name: column.values[thread] for name, column in case.inputs.items()})
        for case in suite.cases_of(*spelt(spelling))
        for thread in range(case.shape.threads)
    ]
    assert {bool(unexplained([failure])) for failure in failures} == {False, True}
