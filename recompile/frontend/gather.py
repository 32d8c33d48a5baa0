"""Collects a kernel and every function that it can reach, from PTX or from machine code."""

from dataclasses import replace

from redwarp.errors import RedwarpError
from redwarp.ir.code import Routine, leaves
from redwarp.ir.kinds import Unsupported
from redwarp.ptx.isa.refused import CLUSTERS
from redwarp.ptx.module import Module
from redwarp.ptx.tree import Operand, Special, Symbol
from redwarp.recompile.abi import Variant
from redwarp.recompile.frontend.from_ptx import build_routine
from redwarp.recompile.program import RESERVED_SHARED, Program, blaming, callees
from redwarp.recompile.targets import Target
from redwarp.sass.module import LiftedModule

REFUSED_DIRECTIVES = {
    **dict.fromkeys(("reqnctapercluster", "explicitcluster", "blocksareclusters"), CLUSTERS),
    "minperctamemory": "it needs a kind of memory that AMD GPUs lack",
}


def gather(module: Module, name: str, target: Target, variant: Variant) -> Program:
    if name not in module.kernels:
        raise RedwarpError(f"the module has no kernel named {name}")
    if isinstance(module, LiftedModule):
        directives, lifted = module.lift(name)
        kernel = lifted[name]
    else:
        parsed, lifted = module.function(name), {}
        assert parsed
        directives, kernel = parsed.directives, build_routine(module, parsed, name)
    for directive, reason in REFUSED_DIRECTIVES.items():
        if directive in directives:
            problem = Unsupported(f".{directive} is not supported: {reason}")
            raise blaming(problem, kernel.file, kernel.line, name)
    program = Program(module, target, variant, kernel, directives)
    pending = callees(kernel)
    while pending:
        if (callee := pending.pop()) in program.functions:
            continue
        function = module.function(callee)
        routine = build_routine(module, function, name) if function else lifted.get(callee)
        if routine and not routine.is_kernel:
            program.functions[callee] = routine
            pending += callees(routine)
    for routine in program.routines():
        collect_shared(program, routine)
    return program


def collect_shared(program: Program, routine: Routine) -> None:
    """Moves the shared variables that a routine uses to the program: a block has one copy of each."""
    formals = (*routine.signature.parameters, *routine.signature.results)
    own = {variable.name: variable for variable in (*routine.variables, *formals)}
    routine.variables = [variable for variable in routine.variables if variable.space != "shared"]

    def collected(leaf: Operand) -> Operand:
        if isinstance(leaf, Special) and leaf.name.startswith("%reserved_smem_offset"):
            program.shared_variables[RESERVED_SHARED.name] = RESERVED_SHARED
        if not isinstance(leaf, Symbol):
            return leaf
        variable = own.get(leaf.name) or program.module.variable(leaf.name)
        if variable is None or variable.space != "shared":
            return leaf
        name = f"{routine.name} {leaf.name}" if leaf.name in own else leaf.name
        program.shared_variables[name] = replace(variable, name=name)
        return Symbol(name, leaf.offset)

    for block in routine.blocks:
        block.ops = [
            op if {Symbol, Special}.isdisjoint(map(type, leaves(op.operands))) else op.changed(collected)
            for op in block.ops
        ]
