"""What REDWARP_DEBUG asks for after each pass. It never changes what is compiled."""

import sys

from redwarp import configuration
from redwarp.errors import RedwarpError
from redwarp.ir.printer import print_routine
from redwarp.ir.validator import problems
from redwarp.recompile.program import Program

SWITCHES = ("print", "validate")


def after(step: str, program: Program) -> None:
    switches = set(configuration.DEBUG.get().replace(",", " ").split())
    if unknown := switches.difference(SWITCHES):
        raise RedwarpError(f"REDWARP_DEBUG takes {' and '.join(SWITCHES)}, not {min(unknown)!r}")
    for routine in program.routines() if switches else ():
        if "print" in switches:
            print(f"// after {step}\n{print_routine(routine)}", file=sys.stderr, flush=True)
        if "validate" in switches and (problem := next(problems(routine), None)):
            raise AssertionError(f"{step} broke the IR of {routine.name!r}: {problem}")
