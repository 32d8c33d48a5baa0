"""What a worker does with a kernel request, and the stages of it that `redwarp cache show` prints."""

import re
from collections.abc import Callable

from redwarp.cache.entry import Entry
from redwarp.daemon.protocol.frames import ProtocolError, blob, u32
from redwarp.daemon.protocol.messages import KernelRequest, Origin
from redwarp.ir.printer import print_routine
from redwarp.ptx.module import Module
from redwarp.ptx.printer import print_function
from redwarp.recompile.abi import MAX_THREADS, Variant
from redwarp.recompile.targets import Target, find_target
from redwarp.recompile.translate import Block, compile_kernel, emit_assembly, emit_llvm, translate
from redwarp.sass.module import LiftedModule


def _block(options: str) -> Block:
    if not options:
        return None
    match = re.fullmatch(r"block=([1-9]\d{0,3})x([1-9]\d{0,3})x([1-9]\d?)", options, re.ASCII)
    if match:
        x, y, z = map(int, match.groups())
        if x * y * z <= MAX_THREADS:
            return x, y, z
    raise ProtocolError(f"the options {options!r} are not known")


def _arguments(module: Module, request: KernelRequest) -> tuple[Module, str, Target, Variant, Block]:
    if request.kernel not in module.kernels:
        raise ProtocolError(f"the module has no kernel named {request.kernel!r}")
    if request.variant & ~sum(Variant):
        raise ProtocolError(f"the variant flags {request.variant:#x} are not known")
    return (
        module,
        request.kernel,
        find_target(request.target),
        Variant(request.variant),
        _block(request.options),
    )


def compile_request(module: Module, request: KernelRequest) -> Entry:
    """The payload is the reply. The description is what the cache shows of it."""
    compiled = compile_kernel(*_arguments(module, request))
    lifted = getattr(module, "lifted", False)
    description = {
        "lifted": lifted,
        "registers": compiled.launch.registers,
        "lds_bytes": compiled.launch.lds_bytes,
        "scratch_bytes": compiled.launch.local_bytes,
        "code_bytes": len(compiled.code_object),
    }
    origin = Origin.LIFTED if lifted else 0
    return Entry(description, u32(origin, *compiled.launch) + blob(compiled.code_object))


def _ptx(module: Module, request: KernelRequest) -> str:
    """The kernel and the functions that it still calls once it is translated. Machine code has no PTX."""
    if isinstance(module, LiftedModule):
        return "\n".join(map(print_routine, module.lift(request.kernel)[1].values()))
    unit, _ = translate(*_arguments(module, request))
    functions = (module.function(name) for name in (request.kernel, *unit.program.functions))
    return "\n".join(print_function(function) for function in functions if function)


STAGES: dict[str, Callable[[Module, KernelRequest], str]] = {
    "ptx": _ptx,
    "llvm": lambda module, request: emit_llvm(*_arguments(module, request)),
    "asm": lambda module, request: emit_assembly(*_arguments(module, request)),
}
