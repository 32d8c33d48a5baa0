"""Puts a rule's work in a function, which LLVM compiles once however often the instruction occurs."""

from collections.abc import Callable

from redwarp.recompile.emit.builder import Builder, Value, global_name
from redwarp.recompile.emit.lanes import Lanes
from redwarp.recompile.emit.rules.registry import Step

Operands = list[list[Value]]


def call_outlined(
    step: Step,
    body: Callable[[Step, Lanes, Operands], list[Value]],
    operands: Operands,
    result: str,
    *,
    variant: int = 0,
    reads_memory: bool = False,
) -> list[Value]:
    """Calls the function for this spelling and variant, which `body` writes on first use.

    `body` has only its operands and the lanes: `frame` belongs to the caller.
    """
    declarations, name = step.frame.unit.declarations, f"{step.op.kind.spelling} {variant}"
    if name not in declarations:
        inner = Step(step.frame, step.op)
        ir = inner.ir = Builder(declarations)
        parameters = [
            [Value(ir, value.type, f"%p{group}.{place}") for place, value in enumerate(values)]
            for group, values in enumerate(operands)
        ]
        ir.do(f"ret {ir.vector(body(inner, type(step.frame.lanes)(ir), parameters))}")
        listed = ", ".join(str(value) for values in parameters for value in values)
        attributes = f"noinline memory({'read' if reads_memory else 'none'}) willreturn #1"
        declarations[name] = (
            f"define internal {result} {global_name(name)}({listed}) {attributes} {{\n{ir.text()}\n}}"
        )
    arguments = [value for values in operands for value in values]
    return step.ir.invoke(result, global_name(name), arguments).elements()
