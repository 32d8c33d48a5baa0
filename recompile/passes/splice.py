"""Puts a copy of a function's blocks into the kernel. Both are out of SSA form while that is done."""

from collections.abc import Callable, Container, Iterator, Mapping
from dataclasses import replace

from redwarp.ir.code import Block, Op, Routine, Value, call_parts, constant, items_of
from redwarp.ir.edit import isolate
from redwarp.ir.graph import reach
from redwarp.ir.kinds import CALL, PARAMETER, RETURN, Malformed
from redwarp.ir.ssa import from_ssa
from redwarp.ptx.tree import TYPE_BITS, Address, Operand, Register, Sink, Symbol, Variable
from redwarp.recompile.program import Calls, Program, callees

# Where an argument or a result is: in a register, or in memory if it is an address.
Locate = Callable[[Operand], Operand]


def copy_of(function: Routine, symbols: Mapping[str, str]) -> Routine:
    values: dict[Operand, Value] = {}

    def own(leaf: Operand) -> Operand:
        if isinstance(leaf, Value):
            return values.setdefault(leaf, Value(leaf.name, leaf.type))
        return Symbol(symbols.get(leaf.name, leaf.name), leaf.offset) if isinstance(leaf, Symbol) else leaf

    blocks = {block: Block(is_rolled=block.is_rolled) for block in function.blocks}
    for block, copy in blocks.items():
        copy.phis, copy.ops = ([op.changed(own, own) for op in ops] for ops in (block.phis, block.ops))
        copy.successors, copy.origins = (
            [blocks[b] for b in each] for each in (block.successors, block.origins)
        )
        copy.end = block.end and block.end.changed(own)
    return replace(function, entry=blocks[function.entry])


def calls_in(routine: Routine) -> list[Block]:
    """Gives each call a block of its own, and returns those."""
    isolate(routine, lambda op: op.kind is CALL)
    return [block for block in routine.blocks if block.ops and block.ops[0].kind is CALL]


class Body:
    """It is entered with its arguments in `parameters`, and comes to `exit` with its results in `results`."""

    def __init__(self, function: Routine, aliases: Mapping[str, str]) -> None:
        """`aliases` names the caller's variable for each formal that is to be that very variable."""
        signature, model = function.signature, function.start
        in_memory = (item for item in (*signature.parameters, *signature.results) if item.space == "param")
        own = [variable for variable in (*function.variables, *in_memory) if variable.name not in aliases]
        # Unless it recurses, a thread is in one copy at a time, so the copies share their variables.
        symbols = {variable.name: f"{function.name} {variable.name}" for variable in own} | dict(aliases)
        self.variables = {symbols[item.name]: replace(item, name=symbols[item.name]) for item in own}
        self.parameters, self.results = (
            [Value(f.name, f.type) if f.space == "reg" else Address(Symbol(symbols[f.name])) for f in formals]
            for formals in (signature.parameters, signature.results)
        )
        self.routine, self.exit = copy_of(function, symbols), Block()
        from_ssa(self.routine)
        entry = self.routine.entry
        entry.ops = [
            op.move(op.writes[0], self.parameters[constant(op.operands[1]) or 0])
            if op.kind is PARAMETER
            else op
            for op in entry.ops
        ]
        for block in self.routine.blocks:
            if block.end and block.end.kind is RETURN:
                registers = (result for result in self.results if isinstance(result, Value))
                block.ops += map(model.move, registers, items_of(block.end.operands[0]))
                block.end, block.successors = None, [self.exit]
        if any(op.operation == "alloca" for op in function.ops()):  # A return gives back what that took.
            entry.ops.insert(0, model.beside("stacksave.u32", top := Value("top", "u32")))
            self.exit.ops.append(model.beside("stackrestore.u32", top))
        self.calls = calls_in(self.routine)

    def link(self, block: Block, locate: Locate) -> Block:
        """Replaces the call that is this block. Returns the block that the body then comes back to."""
        [call], signature = block.ops, self.routine.signature
        results, name, arguments = call_parts(call)
        # A variadic call may have nothing in its variable part.
        needed = len(signature.parameters) - any(formal.size == 0 for formal in signature.parameters[-1:])
        if len(results) != len(self.results) or not needed <= len(arguments) <= len(self.parameters):
            raise Malformed(f"the call does not match the declaration of {name}")
        inputs = zip(signature.parameters, self.parameters, map(locate, arguments), strict=False)
        outputs = zip(signature.results, map(locate, results), self.results, strict=True)
        back = Block([op for passing in outputs for op in transfer(call, *passing)], block.successors)
        block.ops = [op for passing in inputs for op in transfer(call, *passing)]
        block.successors = [self.routine.entry]
        self.exit.successors.append(back)
        return back


def located_in(variables: Container[str]) -> Locate:
    return lambda item: Address(item) if isinstance(item, Symbol) and item.name in variables else item


def transfer(call: Op, formal: Variable, target: Operand, source: Operand) -> Iterator[Op]:
    kind = formal.type if formal.type in ("f32", "f64") and not formal.is_array else f"b{8 * formal.size}"
    if target == source or isinstance(target, Sink):
        return
    if isinstance(target, Address) and isinstance(source, Address):
        for offset in range(0, formal.size, 4):
            yield call.beside(
                "ld.local.b32", word := Value("word", "b32"), Address(source.base, source.offset + offset)
            )
            yield call.beside("st.local.b32", Address(target.base, target.offset + offset), word)
    elif isinstance(target, Address) or isinstance(source, Address):
        yield call.beside(f"{'st' if isinstance(target, Address) else 'ld'}.local.{kind}", target, source)
    elif not isinstance(target, Register):
        raise Malformed("a result needs a register or a .param variable")
    elif isinstance(source, Register) and TYPE_BITS[source.type] != TYPE_BITS[target.type]:
        yield call.beside(f"cvt.u{TYPE_BITS[target.type]}.u{TYPE_BITS[source.type]}", target, source)
    else:
        yield call.beside(f"mov.{kind}", target, source) if kind[0] == "f" else call.move(target, source)


def drop_uncalled(program: Program) -> None:
    called = filter(program.functions.__contains__, callees(program.kernel))
    needed = reach(called, Calls(program).callees.__getitem__)
    program.functions = {name: function for name, function in program.functions.items() if name in needed}
