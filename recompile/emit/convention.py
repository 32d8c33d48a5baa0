"""How device functions are called.

After the trailer and the thread's state, each parameter is one integer of its size, and the results come
back as a structure of such. Large and unsized ones are passed as the address of the caller's variable.
"""

from redwarp.ir.kinds import Malformed
from redwarp.ptx.tree import TYPE_BITS, Operand, Register, Signature, Sink, Symbol, Variable
from redwarp.recompile.emit.builder import PRIVATE, Value, global_name
from redwarp.recompile.emit.frame import Frame

LARGEST_BY_VALUE = 64


def function_name(name: str) -> str:
    """Apart from the names of kernels and of the device library."""
    return global_name(f"function.{name}")


def by_address(formal: Variable) -> bool:
    return not 0 < formal.size <= LARGEST_BY_VALUE and formal.type != "pred"


def passed_type(formal: Variable) -> str:
    return PRIVATE if by_address(formal) else "i1" if formal.type == "pred" else f"i{8 * formal.size}"


def returned(signature: Signature) -> list[Variable]:
    return [formal for formal in signature.results if not by_address(formal)]


def passed(signature: Signature) -> list[Variable]:
    return [*signature.parameters, *filter(by_address, signature.results)]


def return_type(signature: Signature) -> str:
    results = returned(signature)
    return f"{{ {', '.join(map(passed_type, results))} }}" if results else "void"


def allocate(frame: Frame, variable: Variable) -> Value:
    # Words, not bytes: LLVM can then keep an array that is indexed at run time in registers.
    return frame.ir.allocate(f"[{-(-variable.size // 4)} x i32]", max(variable.align, 4))


def take(frame: Frame, operand: Operand, formal: Variable) -> Value:
    """The value to pass or return."""
    kind = passed_type(formal)
    if isinstance(operand, Symbol) and operand.name in frame.variables:
        pointer = frame.spaces.stack[operand.name]
        return pointer if by_address(formal) else pointer.load(kind, min(formal.align, 4))
    if isinstance(operand, Sink) and formal.size == 0:
        return Value(frame.ir, PRIVATE, "null")
    held_as = f"b{8 * formal.size}" if formal.is_array else formal.type
    if by_address(formal) or held_as not in TYPE_BITS:
        raise Malformed(f"the argument for {formal.name} must be a .param variable")
    return frame.read(operand, held_as, cut=True).as_integer()


def give(frame: Frame, operand: Operand, value: Value) -> None:
    """Puts a value that was passed or returned in its place."""
    if isinstance(operand, Symbol) and operand.name in frame.variables:
        frame.spaces.stack[operand.name].store(value, min(frame.variables[operand.name].align, 4))
    elif isinstance(operand, Register):
        frame.write(operand, value.resize(TYPE_BITS[operand.type]), operand.type)
    elif not isinstance(operand, Sink):
        raise Malformed("a result needs a register or a .param variable")


def enter(frame: Frame) -> str:
    """Takes a function's parameters in, and returns the head of its definition."""
    signature = frame.routine.signature
    for formal in (*signature.parameters, *signature.results):
        if formal.space == "param" and not by_address(formal):
            frame.spaces.stack[formal.name] = allocate(frame, formal)
    parameters = [frame.launch.trailer, frame.thread]
    for index, formal in enumerate(passed(signature)):
        parameters.append(Value(frame.ir, passed_type(formal), f"%parameter{index}"))
        if by_address(formal):
            frame.spaces.stack[formal.name] = parameters[-1]
        elif formal.space == "reg":
            frame.arguments[index] = parameters[-1]
        else:
            give(frame, Symbol(formal.name), parameters[-1])
    return f"{return_type(signature)} {function_name(frame.routine.name)}({', '.join(map(str, parameters))})"


def leave(frame: Frame, registers: tuple[Operand, ...]) -> None:
    signature, in_registers = frame.routine.signature, iter(registers)
    if frame.stack_on_entry:
        frame.thread_state("stack").store(frame.stack_on_entry)
    results = Value(frame.ir, return_type(signature), "poison")
    for index, formal in enumerate(returned(signature)):
        value = take(frame, next(in_registers) if formal.space == "reg" else Symbol(formal.name), formal)
        results = frame.ir.emit(results.type, f"insertvalue {results}, {value}, {index}")
    frame.ir.do("ret void" if results.type == "void" else f"ret {results}")


def call(
    frame: Frame,
    name: str,
    signature: Signature,
    results: tuple[Operand, ...],
    arguments: tuple[Operand, ...],
) -> None:
    outputs = list(zip(results, signature.results, strict=True))
    inputs = [
        *zip(arguments, signature.parameters, strict=True),
        *(pair for pair in outputs if by_address(pair[1])),
    ]
    values = [frame.launch.trailer, frame.thread, *(take(frame, *pair) for pair in inputs)]
    structure = frame.ir.invoke(return_type(signature), function_name(name), values)
    for index, (operand, formal) in enumerate(pair for pair in outputs if not by_address(pair[1])):
        give(frame, operand, frame.ir.emit(passed_type(formal), f"extractvalue {structure}, {index}"))
