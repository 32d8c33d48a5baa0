"""Checks that this machine's GPU runs each PTX instruction as the specification says,
and that each library's stand-in computes what NumPy does. Exits with 1 if any case fails.

examples:
  redwarp selftest
  redwarp selftest --gpu soft --only 'cvt.*.f16.*'
  redwarp selftest --only 'lib*'
  redwarp selftest --all --json
  redwarp selftest --nvidia
"""

import argparse
import sys
from dataclasses import dataclass, field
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
from redwarp.tools.cuda import DriverError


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
        help="only instructions or libraries whose name starts like this, such as 'atom.*.f16' or libcufft",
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


def _chosen_library_checks(pattern: str | None) -> list[str]:
    from redwarp.tools.conformance.libraries.cases import CHECKS  # It loads NumPy.

    return [name for name in CHECKS if fnmatchcase(f"{name}.", f"{pattern or '*'}.*")]


@dataclass
class _LibraryResults:
    may_be_missing: bool
    failures: list[suite.Failure] = field(default_factory=list)
    skipped: int = 0
    amd_libraries: set[str] = field(default_factory=set)

    def check(self, gpu: Gpu, name: str) -> None:
        try:
            complaint, is_missing, loaded = gpu.check_library(name)
        except DriverError as error:
            complaint, is_missing, loaded = str(error), False, ()
        self.amd_libraries.update(loaded)
        if is_missing and self.may_be_missing:
            self.skipped += 1
        elif complaint:
            self.failures.append(suite.Failure(name, complaint))


def main(options: argparse.Namespace) -> int:
    cases = [
        case for spelling in _chosen_spellings(options.only, options.all) for case in suite.cases_of(spelling)
    ]
    checks, libraries = _chosen_library_checks(options.only), _LibraryResults(options.nvidia)
    if not cases and not checks:
        advice = "" if options.all else "; try --all"
        raise RedwarpError(f"no instruction matches {options.only!r}, and no library{advice}")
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
        with Progress(len(checks), "library check") as progress:
            for name in checks:
                libraries.check(gpu, name)
                progress.advance()
    total = sum(len(batch.cases) for batch in batches) + len(checks) - libraries.skipped
    skipped = len(cases) - len(runnable)
    passed = total - len(failures) - len(libraries.failures)
    failures = (unexplained(failures) if options.nvidia else failures) + libraries.failures
    departed = total - passed - len(failures)
    if options.json:
        print_json(
            {
                "device": device.name,
                "kernels": len(batches),
                "passed": passed,
                "departures": departed,
                "skipped": skipped + libraries.skipped,
                "amd_libraries": sorted(libraries.amd_libraries),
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
        if libraries.skipped:
            print(f"Skipped {count(libraries.skipped, 'case')} for libraries that are not installed")
        if libraries.amd_libraries:
            print(f"With AMD's {', '.join(sorted(libraries.amd_libraries))}")
    return 1 if failures else 0
