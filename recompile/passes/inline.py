"""Inlines the functions in which lanes may wait for each other, so that the next pass sees every wait.

Other calls are left for LLVM to decide. So are recursive ones, and those past a limit of size.
"""

from collections.abc import Iterator
from dataclasses import replace

from redwarp.ptx.tree import Address, Label, Operand, Register, Symbol, Variable
from redwarp.recompile.analysis.divergence import may_wait
from redwarp.recompile.frontend.gather import negated
from redwarp.recompile.program import Op, Program, Routine, call_parts, callees, renamed, routines_reaching

MOST_INSTRUCTIONS = 200_000
DEEPEST_CALL = 100


def inline_waiting_functions(program: Program) -> None:
    if not program.functions:
        return
    waiting = routines_reaching(program, may_wait)
    wanted = {name: function for name, function in program.functions.items() if name in waiting}
    started: set[str] = set()
    finished: set[str] = set()

    def flatten(routine: Routine, depth: int) -> None:
        started.add(routine.name)
        for name in callees(routine):
            if name in wanted and name not in started and depth < DEEPEST_CALL:
                flatten(wanted[name], depth + 1)
        body: list[Op | Label] = []
        for op in routine.body:
            name = call_parts(op)[1] if isinstance(op, Op) and op.operation == "call" else ""
            callee = wanted.get(name) if name in finished else None
            if (
                isinstance(op, Op)
                and callee
                and fits(op, callee)
                and len(body) + len(callee.body) < MOST_INSTRUCTIONS
            ):
                body += expand(op, routine, callee, f"{routine.name} {len(body)} ")
            else:
                body.append(op)
        routine.body = body
        routine.variables = list({variable.name: variable for variable in routine.variables}.values())
        finished.add(routine.name)

    flatten(program.kernel, 0)
    drop_uncalled(program)


def fits(call: Op, callee: Routine) -> bool:
    results, _, arguments = call_parts(call)
    return (len(results), len(arguments)) == (len(callee.signature.results), len(callee.signature.parameters))


def expand(call: Op, caller: Routine, callee: Routine, prefix: str) -> Iterator[Op | Label]:
    results, _, arguments = call_parts(call)
    inputs = list(zip(callee.signature.parameters, arguments, strict=True))
    outputs = list(zip(callee.signature.results, results, strict=True))
    # Two copies of one function are never live at once, so they share their local arrays.
    symbols = {
        variable.name: (variable.name if " " in variable.name else f"{callee.name} {variable.name}")
        if variable.space == "local"
        else prefix + variable.name
        for variable in callee.variables
    }
    caller.variables += [replace(variable, name=symbols[variable.name]) for variable in callee.variables]
    copied = set()
    for formal, actual in inputs + outputs:
        if formal.space == "param" and isinstance(actual, Symbol):
            symbols[formal.name] = actual.name
        else:
            copied.add(formal.name)
            if formal.space == "param":
                symbols[formal.name] = prefix + formal.name
                caller.variables.append(replace(formal, name=prefix + formal.name))

    def rename(item: Register | Symbol | Label) -> str:
        return symbols.get(item.name, item.name) if isinstance(item, Symbol) else prefix + item.name

    def inside(formal: Variable) -> Operand:
        return (
            Register(prefix + formal.name, formal.type)
            if formal.space == "reg"
            else Symbol(symbols[formal.name])
        )

    returned, done = Label(prefix + " returned"), Label(prefix + " done")
    if call.guard:
        yield call.beside("bra", done, guard=negated(call.guard))
    yield from (
        copy(call, formal, inside(formal), actual) for formal, actual in inputs if formal.name in copied
    )
    # A return gives back what `alloca` took.
    top = [Register(prefix + " stack", "u32")] if any(op.operation == "alloca" for op in callee.ops()) else []
    yield from (call.beside("stacksave.u32", register) for register in top)
    for item in callee.body:
        if isinstance(item, Label):
            yield Label(rename(item))
        else:
            op = renamed(item, rename)
            yield op.beside("bra", returned, guard=op.guard) if op.operation == "ret" else op
    yield returned
    yield from (call.beside("stackrestore.u32", register) for register in top)
    yield from (
        copy(call, formal, actual, inside(formal)) for formal, actual in outputs if formal.name in copied
    )
    yield done


def copy(call: Op, formal: Variable, destination: Operand, source: Operand) -> Op:
    kind = "pred" if formal.type == "pred" else f"b{8 * formal.size}"
    if isinstance(destination, Symbol):
        return call.beside(f"st.param.{kind}", Address(destination), source)
    if isinstance(source, Symbol):
        return call.beside(f"ld.param.{kind}", destination, Address(source))
    return call.beside(f"mov.{kind}", destination, source)


def drop_uncalled(program: Program) -> None:
    called: dict[str, Routine] = {}
    pending = callees(program.kernel)
    while pending:
        name = pending.pop()
        if name in program.functions and name not in called:
            called[name] = program.functions[name]
            pending += callees(called[name])
    program.functions = called
