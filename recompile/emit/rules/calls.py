"""Calls of the module's functions, and of those that CUDA's driver supplies."""

from typing import NamedTuple

from redwarp.ir.code import call_parts
from redwarp.ir.kinds import Malformed, Unsupported
from redwarp.ptx.tree import Operand, Signature, Sink
from redwarp.recompile.abi import Needs
from redwarp.recompile.emit import convention
from redwarp.recompile.emit.builder import FLAT, bits_of
from redwarp.recompile.emit.rules.registry import Step, lowers


class Service(NamedTuple):
    part: str
    function: str
    result: str
    parameters: tuple[str, ...]
    needs: Needs
    takes_thread: bool = False  # %tid follows the parameters


SERVICES = {
    "vprintf": Service("messages", "vprintf", "i32", (FLAT, FLAT), Needs.MESSAGES),
    "__assertfail": Service(
        "messages", "assertfail", "void", (FLAT, FLAT, "i32", FLAT, "i64"), Needs.MESSAGES, takes_thread=True
    ),
    "malloc": Service("heap", "malloc", FLAT, ("i64",), Needs.HEAP),
    "free": Service("heap", "free", "void", (FLAT,), Needs.HEAP),
    "cudaGraphSetConditional": Service("conditions", "set_condition", "void", ("i64", "i32"), Needs(0)),
}
DEVICE_RUNTIME_PREFIXES = ("cuda", "__cuda")


@lowers("call")
def call(step: Step, *operands: Operand) -> None:
    frame, unit = step.frame, step.frame.unit
    results, name, arguments = call_parts(step.op)
    signature = unit.module.declaration(name)
    if signature is None:
        raise Malformed(f"{name} is not a device function")
    if signature.parameters[len(arguments) :] and signature.parameters[-1].size == 0:
        arguments += (Sink(),)  # a variadic call with nothing in its variable part
    if (len(results), len(arguments)) != (len(signature.results), len(signature.parameters)):
        raise Malformed(f"the call does not match the declaration of {name}")
    if name in unit.program.functions:
        convention.call(frame, name, unit.program.functions[name].signature, results, arguments)
    elif name in SERVICES:
        call_service(step, name, signature, results, arguments)
    elif name.startswith(DEVICE_RUNTIME_PREFIXES):
        raise Unsupported(f"{name} is not supported: it needs device-side launch, which AMD GPUs lack")
    else:
        raise Malformed(f"the function {name} is declared but not defined")


def call_service(
    step: Step, name: str, signature: Signature, results: tuple[Operand, ...], arguments: tuple[Operand, ...]
) -> None:
    frame, service = step.frame, SERVICES[name]
    sizes = [8 * formal.size for formal in signature.parameters]
    if sizes != list(map(bits_of, service.parameters)) or len(results) > (service.result != "void"):
        raise Malformed(f"{name} is not declared as CUDA defines it")
    values = []
    for argument, formal, kind in zip(arguments, signature.parameters, service.parameters, strict=True):
        value = convention.take(frame, argument, formal)
        values.append(value.cast("inttoptr", FLAT) if kind == FLAT else value)
    if service.takes_thread:
        values += map(frame.launch.thread, "xyz")
    frame.unit.needs |= service.needs
    result = frame.library_call(service.part, service.result, service.function, *values)
    for destination in results:
        convention.give(frame, destination, result.cast("ptrtoint", "i64") if result.type == FLAT else result)
