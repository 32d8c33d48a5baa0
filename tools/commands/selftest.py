"""Checks that this machine's GPU runs each PTX instruction as the specification says.
Exits with 1 if any case fails.

examples:
  redwarp selftest
  redwarp selftest --gpu soft --only 'cvt.*.f16.*'
  redwarp selftest --all --json
  redwarp selftest --nvidia
"""

import argparse
import sys
from fnmatch import fnmatchcase

from redwarp.errors import RedwarpError
from redwarp.ptx.isa import FORMS
from redwarp.tools.cli.options import add_gpu_option, add_json_option, resolve_gpu
from redwarp.tools.cli.output import Progress, count, print_json
from redwarp.tools.conformance import suite
from redwarp.tools.conformance.departures import unexplained
from redwarp.tools.conformance.gpu import Gpu
from redwarp.tools.conformance.spelling import Spelling, spelt
from redwarp.tools.conformance.validity import is_valid


def configure(parser: argparse.ArgumentParser) -> None:
    add_gpu_option(parser)
    parser.add_argument(
        "--nvidia",
        action="store_true",
        help="use NVIDIA's own driver and card instead of redwarp, which checks the tests themselves",
    )
    parser.add_argument("--all", action="store_true", help="try every combination of modifiers, not a sample")
    parser.add_argument(
        "--only",
        metavar="PATTERN",
        help="only instructions whose spelling starts like this, such as fma.rz or 'atom.*.f16'",
    )
    add_json_option(parser)


def _chosen_spellings(pattern: str | None, exhaustive: bool) -> list[Spelling]:
    pattern = pattern or "*"
    forms = [
        form for form in FORMS if fnmatchcase(form.opcode, pattern.partition(".")[0]) or pattern[0] == "*"
    ]
    spellings = (spelling for form in forms for spelling in suite.spellings_of(form, exhaustive))
    matching = [spelling for spelling in spellings if fnmatchcase(f"{spelling}.", f"{pattern}.*")]
    # One that is spelt out need not be in the sample.
    return matching or list(filter(is_valid, spelt(pattern)))


def main(options: argparse.Namespace) -> int:
    cases = [
        case for spelling in _chosen_spellings(options.only, options.all) for case in suite.cases_of(spelling)
    ]
    if not cases:
        raise RedwarpError(f"no instruction matches {options.only!r}{'' if options.all else '; try --all'}")
    launcher = (
        [] if options.nvidia else [sys.executable, "-m", "redwarp", "run", "--gpu", resolve_gpu(options.gpu)]
    )
    with Gpu(launcher) as gpu:
        device = gpu.device()
        # redwarp takes PTX for any target, whatever capability it reports.
        runnable = [case for case in cases if not options.nvidia or case.arch <= device.arch]
        batches = list(suite.plan(runnable))
        failures = []
        with Progress(len(batches), "kernel") as progress:
            for batch in batches:
                failures += suite.run(gpu, batch)
                progress.advance()
    total, skipped = sum(len(batch.cases) for batch in batches), len(cases) - len(runnable)
    passed = total - len(failures)
    failures = unexplained(failures) if options.nvidia else failures
    departed = total - passed - len(failures)
    if options.json:
        print_json(
            {
                "device": device.name,
                "kernels": len(batches),
                "passed": passed,
                "departures": departed,
                "skipped": skipped,
                "failures": [{"case": failure.case, "complaint": failure.complaint} for failure in failures],
            }
        )
    else:
        for failure in failures:
            print(failure)
        print(f"{device.name}: {passed:,} of {count(total, 'case')} passed")
        if departed:
            print(f"NVIDIA is known to depart from the specification in {count(departed, 'case')}")
        if skipped:
            print(f"Skipped {count(skipped, 'case')} for targets newer than sm_{device.arch}")
    return 1 if failures else 0
