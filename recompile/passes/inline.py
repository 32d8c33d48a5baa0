"""Inlines into the kernel the functions in which lanes may wait for each other, so that every wait is seen.

Other calls are left for LLVM to decide. Recursive ones, and those past a limit of size, are the next pass's.
"""

from collections import deque
from collections.abc import Container

from redwarp.ir.code import Op, Routine, call_parts, leaves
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
            name = call_parts(block.ops[0])[1]
            if sizes.get(name, room + 1) > room:
                continue
            room -= sizes[name]
            body = Body(program.functions[name], aliases(block.ops[0], program.functions[name], variables))
            body.link(block, located_in(variables))
            variables |= body.variables
            pending += body.calls
        kernel.variables = list(variables.values())
        promote_parameters(kernel)
    merge_blocks(kernel)
    drop_uncalled(program)


def aliases(call: Op, function: Routine, variables: Container[str]) -> dict[str, str]:
    """The formals that can be the caller's own variables, since no copy would come to differ from those."""
    results, _, arguments = call_parts(call)
    signature, actuals = function.signature, (*results, *arguments)
    others = (op.operands for op in function.ops() if op.operation != "ld")
    exposed = {leaf.name for operands in others for leaf in leaves(operands) if isinstance(leaf, Symbol)}
    exposed &= {formal.name for formal in signature.parameters if formal.size}
    return {
        formal.name: actual.name
        for formal, actual in zip((*signature.results, *signature.parameters), actuals, strict=False)
        if isinstance(actual, Symbol) and actual.name in variables and actuals.count(actual) == 1
        if formal.space == "param" and formal.name not in exposed
    }
