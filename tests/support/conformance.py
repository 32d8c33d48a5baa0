"""Assertions on cases of the conformance suite."""

from redwarp.tools.conformance import kernel, suite
from redwarp.tools.conformance.departures import unexplained
from support.nvidia import ptxas_complaint
from support.redwarp import GPU


def complaint_about(cases):
    return ptxas_complaint(kernel.launch_of(cases).ptx, f"sm_{max(cases[0].arch, 86)}")


def check_validity(cases):
    for batch in suite.packed(cases):
        complaint = complaint_about(batch.cases)
        assert complaint is None, f"{complaint}in the kernel that starts with {batch.cases[0].name}"


def check_on(gpu, cases):
    assert cases
    if GPU == "nvidia":
        arch = gpu.device().arch
        cases = [case for case in cases if case.arch <= arch]
    failures = [failure for batch in suite.plan(cases) for failure in suite.run(gpu, batch)]
    if GPU == "nvidia":
        failures = unexplained(failures)
    assert not failures, f"{len(failures)} failed:\n" + "\n".join(map(str, failures[:40]))
