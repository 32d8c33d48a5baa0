"""Inlines into the kernel the functions in which lanes may wait for each other, so that every wait is seen.

Other calls are left for LLVM to decide. Recursive ones, and those past a limit of size, are the next pass's.
"""

from collections import deque

from redwarp.ir.code import call_parts
from redwarp.ir.edit import merge_blocks
from redwarp.ir.ssa import rewiring
from redwarp.ptx.tree import Symbol
from redwarp.recompile.analysis.polls import may_wait
from redwarp.recompile.passes.parameters import promote_parameters
from redwarp.recompile.passes.splice import Body, calls_in, drop_uncalled, located_in
from redwarp.recompile.program import Calls, Program, callees

MOST_INSTRUCTIONS = 200_000


def inline_waiting_functions(program: Program) -> None:
    kernel, calls = program.kernel, Calls(program)
    sizes = {
        name: len(list(program.functions[name].ops())) for name in calls.holding(may_wait) - calls.recursive
    }
    if not sizes or sizes.keys().isdisjoint(callees(kernel)):
        return
    variables, room = {variable.name: variable for variable in kernel.variables}, MOST_INSTRUCTIONS
    with rewiring(kernel):
        pending = deque(calls_in(kernel))
        while pending:
            block = pending.popleft()
            results, name, arguments = call_parts(block.ops[0])
            if sizes.get(name, room + 1) > room:
                continue
            function, room = program.functions[name], room - sizes[name]
            formals = function.signature
            pairs = (
                *zip(formals.parameters, arguments, strict=False),
                *zip(formals.results, results, strict=False),
            )
            aliases = {
                formal.name: actual.name
                for formal, actual in pairs
                if formal.space == "param" and isinstance(actual, Symbol) and actual.name in variables
            }
            body = Body(function, aliases)
            body.link(block, located_in(variables))
            variables |= body.variables
            pending += body.calls
        kernel.variables = list(variables.values())
        promote_parameters(kernel)
    merge_blocks(kernel)
    drop_uncalled(program)
