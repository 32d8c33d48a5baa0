"""Parses a kernel and every function that it can reach, and checks each instruction against the table.

Leaves only direct calls: a call through a pointer becomes a search among the functions it may name.
"""

from collections.abc import Iterator
from dataclasses import replace

from redwarp.errors import RedwarpError
from redwarp.ptx.isa.refused import CLUSTERS
from redwarp.ptx.module import Module
from redwarp.ptx.tree import (
    BAD_CALL,
    Address,
    Arguments,
    Float,
    Function,
    Instruction,
    Integer,
    Label,
    Not,
    Operand,
    Register,
    Signature,
    Special,
    Symbol,
)
from redwarp.recompile.abi import Variant
from redwarp.recompile.emit.shared_memory import RESERVED_SHARED
from redwarp.recompile.program import (
    Malformed,
    Op,
    Program,
    Routine,
    Unsupported,
    blaming,
    callees,
    find_kind,
    leaves,
    renamed,
)
from redwarp.recompile.targets import Target

ONLY_VALUES = frozenset((Register, Integer, Float))
REFUSED_DIRECTIVES = {
    **dict.fromkeys(("reqnctapercluster", "explicitcluster", "blocksareclusters"), CLUSTERS),
    "minperctamemory": "it needs a kind of memory that AMD GPUs lack",
}


def gather(module: Module, name: str, target: Target, variant: Variant) -> Program:
    kernel = module.function(name) if name in module.kernels else None
    if kernel is None:
        raise RedwarpError(f"the module has no kernel named {name}")
    for directive, reason in REFUSED_DIRECTIVES.items():
        if directive in kernel.directives:
            raise blaming(
                Unsupported(f".{directive} is not supported: {reason}"), kernel.file, kernel.line, name
            )
    program = Program(module, target, variant, decode(module, kernel, name), kernel.directives)
    pending = callees(program.kernel)
    while pending:
        callee = pending.pop()
        function = None if callee in program.functions else module.function(callee)
        if function and not function.is_kernel:
            program.functions[callee] = decode(module, function, name)
            pending += callees(program.functions[callee])
    for routine in program.routines():
        collect_shared(program, routine)
    return program


def decode(module: Module, function: Function, kernel: str) -> Routine:
    body: list[Op | Label] = []
    for item in function.body:
        if isinstance(item, Label):
            body.append(item)
            continue
        try:
            op = decode_instruction(function, item)
            if item.opcode == "call":
                body += direct_calls(module, function, op, f" call{len(body)}")
            else:
                body.append(op)
        except (Malformed, Unsupported) as problem:
            raise blaming(problem, function.file, item.line, kernel) from None
    head = function.name, function.is_kernel, function.signature
    return Routine(*head, body, list(function.variables), function.file, function.line, function.rolled_loops)


def decode_instruction(function: Function, instruction: Instruction) -> Op:
    modifiers, operands = instruction.modifiers, instruction.operands
    if "L2::cache_hint" in modifiers and operands:
        operands = operands[:-1]
    if not function.is_kernel and not {"param", "param::func"}.isdisjoint(modifiers):
        # The address of a device function's parameter is a local one.
        by_register = any(isinstance(item, Address) and isinstance(item.base, Register) for item in operands)
        if by_register:
            modifiers = tuple("local" if word in ("param", "param::func") else word for word in modifiers)
    kind = find_kind(instruction.opcode, modifiers, len(operands))
    if instruction.opcode in ("bra", "brx"):
        if instruction.opcode == "brx":
            operands = (operands[0], Arguments(tuple(map(Label, target_list(function, operands[1])))))
        if not all(isinstance(leaf, Label) for leaf in leaves(operands[-1:])):
            raise Malformed(f"{kind.spelling} needs a label")
    return Op(kind, operands, instruction.guard, function.file, instruction.line)


def target_list(function: Function, operand: Operand) -> tuple[str, ...]:
    if not isinstance(operand, Label) or not function.target_lists.get(operand.name):
        raise Malformed("a list of targets is expected")
    return function.target_lists[operand.name]


def direct_calls(module: Module, function: Function, op: Op, prefix: str) -> Iterator[Op | Label]:
    rest = list(op.operands)
    results = rest.pop(0) if isinstance(rest[0], Arguments) else Arguments(())
    callee = rest.pop(0) if rest else None
    arguments = rest.pop(0) if rest and isinstance(rest[0], Arguments) else Arguments(())
    if isinstance(callee, Symbol) and not rest:
        yield op.beside("call", results, callee, arguments, guard=op.guard)
        return
    if not isinstance(callee, Register) or len(rest) != 1:
        raise Malformed("call needs a function, or a register and a prototype")
    candidates = possible_callees(module, function, rest[0])
    done, matches = Label(f"{prefix} done"), Register(f"{prefix} matches", "pred")
    if op.guard:
        yield op.beside("bra", done, guard=negated(op.guard))
    for index, name in enumerate(candidates):
        other = Label(f"{prefix} not {index}")
        yield op.beside("setp.eq.u64", matches, callee, Integer(module.function_ids[name]))
        yield op.beside("bra", other, guard=Not(matches))
        yield op.beside("call", results, Symbol(name), arguments)
        yield op.beside("bra", done)
        yield other
    yield op.beside(BAD_CALL)
    yield done


def negated(guard: Register | Not) -> Register | Not:
    return guard.predicate if isinstance(guard, Not) else Not(guard)


def sizes(signature: Signature) -> tuple[list[int], list[int]]:
    return [result.size for result in signature.results], [
        parameter.size for parameter in signature.parameters
    ]


def possible_callees(module: Module, function: Function, description: Operand) -> list[str]:
    if isinstance(description, Label) and description.name in function.prototypes:
        wanted = sizes(function.prototypes[description.name])
        declared = ((name, module.declaration(name)) for name in module.function_ids)
        return [name for name, signature in declared if signature and sizes(signature) == wanted]
    if isinstance(description, Symbol) and (table := module.variable(description.name)):
        entries = {
            int.from_bytes(table.initial[at : at + 8], "little") for at in range(0, len(table.initial), 8)
        }
        return [name for name, identifier in module.function_ids.items() if identifier in entries]
    return [name for name in target_list(function, description) if name in module.function_ids]


def collect_shared(program: Program, routine: Routine) -> None:
    """Moves the shared variables that a routine uses to the program: a block has one copy of each."""
    own = {variable.name: variable for variable in routine.variables}
    unique = {name: f"{routine.name} {name}" for name, variable in own.items() if variable.space == "shared"}
    routine.variables = [variable for variable in routine.variables if variable.name not in unique]
    parameters = {item.name for item in (*routine.signature.parameters, *routine.signature.results)}
    for position, op in enumerate(routine.body):
        if isinstance(op, Label):
            continue
        if ONLY_VALUES.issuperset(map(type, op.operands)):
            continue
        for leaf in leaves(op.operands):
            if type(leaf) is Register:
                continue
            if isinstance(leaf, Special) and leaf.name.startswith("%reserved_smem_offset"):
                program.shared_variables[RESERVED_SHARED.name] = RESERVED_SHARED
            if not isinstance(leaf, Symbol) or leaf.name in parameters:
                continue
            variable = own.get(leaf.name) or program.module.variable(leaf.name)
            if variable and variable.space == "shared":
                name = unique.get(leaf.name, leaf.name)
                program.shared_variables[name] = replace(variable, name=name)
            if leaf.name in unique:
                routine.body[position] = renamed(op, lambda item: unique.get(item.name, item.name))
