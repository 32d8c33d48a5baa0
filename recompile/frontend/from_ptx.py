"""Builds a routine from PTX's tree, and checks each instruction against the table.

It leaves only direct calls: a call through a pointer becomes a search among the functions that it may name.
"""

from redwarp.ir.code import Block, Op, Routine, Value
from redwarp.ir.edit import merge_blocks
from redwarp.ir.kinds import (
    BAD_CALL,
    BRANCH,
    CALL,
    PARAMETER,
    RETURN,
    SWITCH,
    Malformed,
    Unsupported,
    find_kind,
)
from redwarp.ir.ssa import to_ssa
from redwarp.ptx.module import Module
from redwarp.ptx.tree import (
    Address,
    Arguments,
    Function,
    Instruction,
    Integer,
    Label,
    Operand,
    Pair,
    Register,
    Signature,
    Symbol,
)
from redwarp.recompile.program import blaming


def build_routine(module: Module, function: Function, kernel: str) -> Routine:
    builder = RoutineBuilder(module, function)
    for item in function.body:
        if isinstance(item, Label):
            builder.go_on(builder.labelled[item.name])
            continue
        try:
            builder.add(item)
        except (Malformed, Unsupported) as problem:
            raise blaming(problem, function.file, item.line, kernel) from None
    builder.current.end = builder.routine.start.beside(RETURN, builder.results)
    to_ssa(builder.routine)
    merge_blocks(builder.routine)
    return builder.routine


class RoutineBuilder:
    def __init__(self, module: Module, function: Function) -> None:
        self.module, self.function, self.current = module, function, Block()
        head = function.name, function.is_kernel, function.signature
        self.routine = Routine(*head, self.current, list(function.variables), function.file, function.line)
        labels = (item.name for item in function.body if isinstance(item, Label))
        self.labelled = {name: Block(is_rolled=name in function.rolled_loops) for name in labels}
        self.carry = Value("carry", "pred")
        formals = function.signature
        self.results = Arguments(tuple(Register(r.name, r.type) for r in formals.results if r.space == "reg"))
        self.current.ops = [
            self.routine.start.beside(PARAMETER, Register(formal.name, formal.type), Integer(index))
            for index, formal in enumerate(formals.parameters)
            if formal.space == "reg" and not function.is_kernel
        ]

    def go_on(self, *successors: Block, end: Op | None = None) -> None:
        """Ends the current block. What follows goes into the last successor."""
        self.current.successors, self.current.end = list(successors), end
        self.current = successors[-1] if successors else Block()

    def add(self, instruction: Instruction) -> None:
        op = self.decode(instruction)
        if "jumps" not in op.effects and "calls" not in op.effects:
            self.current.ops.append(op)
            return
        after = Block()
        if op.operation == "bra" and op.guard:
            self.go_on(self.target(op.operands[0]), after, end=op.beside(BRANCH, op.guard))
            return
        if op.guard:
            self.go_on(own := Block(), after, end=op.beside(BRANCH, op.guard))
            self.current = own
        if op.operation == "call":
            self.call(op, after)
        elif op.operation == "bra":
            self.go_on(self.target(op.operands[0]))
        elif op.operation == "brx":
            targets = (self.target(Label(name)) for name in target_list(self.function, op.operands[1]))
            self.go_on(*targets, end=op.beside(SWITCH, op.operands[0]))
        else:
            self.go_on(end=op.beside(RETURN, self.results) if op.operation == "ret" else op.beside(op.kind))
        self.current = after

    def target(self, label: Operand) -> Block:
        if not isinstance(label, Label) or label.name not in self.labelled:
            raise Malformed("a branch needs a label")
        return self.labelled[label.name]

    def decode(self, instruction: Instruction) -> Op:
        modifiers, operands = instruction.modifiers, instruction.operands
        if "L2::cache_hint" in modifiers and operands:
            operands = operands[:-1]
        if not self.function.is_kernel and not {"param", "param::func"}.isdisjoint(modifiers):
            # The address of a device function's parameter is a local one.
            by_register = any(isinstance(at, Address) and isinstance(at.base, Register) for at in operands)
            if by_register:
                modifiers = tuple("local" if word in ("param", "param::func") else word for word in modifiers)
        kind = find_kind(instruction.opcode, modifiers, len(operands))
        if "sets_carry" in kind.effects:
            operands = (Pair(operands[0], self.carry), *operands[1:])
        if "takes_carry" in kind.effects:
            operands = (*operands, self.carry)
        return Op(kind, operands, self.function.file, instruction.line, instruction.guard)

    def call(self, op: Op, after: Block) -> None:
        rest = list(op.operands)
        results = rest.pop(0) if isinstance(rest[0], Arguments) else Arguments(())
        callee = rest.pop(0) if rest else None
        arguments = rest.pop(0) if rest and isinstance(rest[0], Arguments) else Arguments(())
        if isinstance(callee, Symbol) and not rest:
            self.current.ops.append(op.beside(CALL, results, callee, arguments))
        elif isinstance(callee, Register) and len(rest) == 1:
            for name in possible_callees(self.module, self.function, rest[0]):
                matches, found = (
                    Value("matches", "pred"),
                    Block([op.beside(CALL, results, Symbol(name), arguments)], [after]),
                )
                self.current.ops.append(
                    op.beside("setp.eq.u64", matches, callee, Integer(self.module.function_ids[name]))
                )
                self.go_on(found, Block(), end=op.beside(BRANCH, matches))
            self.current.ops.append(op.beside(BAD_CALL))
        else:
            raise Malformed("call needs a function, or a register and a prototype")
        self.go_on(after)


def target_list(function: Function, operand: Operand) -> tuple[str, ...]:
    if not isinstance(operand, Label) or not function.target_lists.get(operand.name):
        raise Malformed("a list of targets is expected")
    return function.target_lists[operand.name]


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
