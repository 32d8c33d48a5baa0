"""The recompiler's entry points: one kernel of a module to IR, assembly or a code object."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from redwarp.ir.kinds import Malformed, Unsupported
from redwarp.ptx.module import Module
from redwarp.recompile import debug
from redwarp.recompile.abi import MAX_PARAMETER_BYTES, LaunchInfo, Needs, Variant
from redwarp.recompile.analysis.stack import local_bytes
from redwarp.recompile.analysis.waves import declared_threads, max_threads, max_work_items
from redwarp.recompile.emit.lower import lower
from redwarp.recompile.emit.unit import Unit
from redwarp.recompile.frontend.gather import gather
from redwarp.recompile.llvm import toolchain
from redwarp.recompile.llvm.code_object import count_spills, read_resources
from redwarp.recompile.passes.barriers import arrange_barriers
from redwarp.recompile.passes.contraction import round_shared_products
from redwarp.recompile.passes.copies import defer_copies
from redwarp.recompile.passes.exits import expose_exits
from redwarp.recompile.passes.float_mode import choose_float_mode
from redwarp.recompile.passes.general_form import use_general_form
from redwarp.recompile.passes.inline import inline_waiting_functions
from redwarp.recompile.passes.matrix.rewrite import use_matrix_unit
from redwarp.recompile.passes.reconvergence import arrange_reconvergence
from redwarp.recompile.passes.scans import use_scans
from redwarp.recompile.program import blaming
from redwarp.recompile.targets import Target

PASSES = (
    inline_waiting_functions,
    use_general_form,
    arrange_barriers,
    expose_exits,
    arrange_reconvergence,
    round_shared_products,
    use_matrix_unit,
    defer_copies,
    use_scans,
    choose_float_mode,
)
PLAIN = Variant(0)
# The only shape that the kernel will be launched with, if that is known.
Block = tuple[int, int, int] | None


class CompiledKernel(NamedTuple):
    code_object: bytes
    launch: LaunchInfo


@contextmanager
def collector_paused() -> Iterator[None]:
    """Nearly every object made here lives to the end, so the search for garbage is time wasted."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@collector_paused()
def translate(
    module: Module,
    kernel: str,
    target: Target,
    variant: Variant,
    block: Block = None,
    *,
    defers_copies: bool = True,
) -> tuple[Unit, str]:
    program = gather(module, kernel, target, variant)
    program.may_defer_copies = defers_copies
    if block:
        program.directives = {**program.directives, "reqntid": block}
    debug.after("gather", program)
    try:
        for step in PASSES:
            step(program)
            debug.after(step.__name__, program)
        unit = Unit(program)
        check_limits(unit)
    except (Malformed, Unsupported) as problem:
        raise blaming(problem, program.kernel.file, program.kernel.line, kernel) from None
    return unit, lower(unit, max_work_items(program))


def check_limits(unit: Unit) -> None:
    for what, size, limit in (
        ("parameters", unit.parameter_bytes, MAX_PARAMETER_BYTES),
        ("static shared memory", unit.shared.lds_bytes, unit.target.lds_bytes),
        ("local memory", max(map(local_bytes, unit.program.routines())), unit.target.local_bytes),
    ):
        if size > limit:
            raise Unsupported(f"{size} bytes of {what} are past the limit of {limit}")


def check_kernel(module: Module, kernel: str, target: Target) -> None:
    """Raises what compiling the kernel would, short of running LLVM."""
    translate(module, kernel, target, PLAIN)


def emit_llvm(
    module: Module, kernel: str, target: Target, variant: Variant = PLAIN, block: Block = None
) -> str:
    return translate(module, kernel, target, variant, block)[1]


def build(
    finish: Callable[..., bytes], module: Module, kernel: str, target: Target, variant: Variant, block: Block
) -> tuple[Unit, bytes]:
    """Copies that are on their way take registers, which must not cost a spill."""
    attempts: list[tuple[Unit, bytes]] = []
    for defers_copies in (True, False):
        unit, ir = translate(module, kernel, target, variant, block, defers_copies=defers_copies)
        built = finish(ir, target, frozenset(unit.library), unit.program.is_tuned, unit.stack)
        if not attempts and not (unit.program.has_deferred_copies and count_spills(built)):
            return unit, built
        attempts.append((unit, built))
    return min(attempts, key=lambda attempt: count_spills(attempt[1]))


def emit_assembly(
    module: Module, kernel: str, target: Target, variant: Variant = PLAIN, block: Block = None
) -> str:
    return build(lambda *work: toolchain.to_assembly(*work).encode(), module, kernel, target, variant, block)[
        1
    ].decode()


def compile_kernel(
    module: Module, kernel: str, target: Target, variant: Variant = PLAIN, block: Block = None
) -> CompiledKernel:
    unit, code_object = build(toolchain.to_code_object, module, kernel, target, variant, block)
    resources = read_resources(code_object, kernel)
    x, y, z = unit.program.block or (0, 0, 0)
    # Without a bound LLVM plans for 1,024 threads, which leaves each fewer registers than it could have.
    if resources.spilled_registers and not declared_threads(unit.program):
        unit.needs |= Needs.BLOCK_VARIANT
    launch = LaunchInfo(
        needs=unit.needs,
        trailer_offset=unit.trailer_offset,
        static_shared=unit.shared.static_bytes,
        lds_bytes=resources.lds_bytes,
        local_bytes=resources.scratch_bytes,
        registers=resources.registers,
        max_threads=max_threads(unit.program),
        required_x=x,
        required_y=y,
        required_z=z,
        ptx_target=module.target,
    )
    return CompiledKernel(code_object, launch)
