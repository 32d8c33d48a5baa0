"""What a worker does with a load request: links the module, and encodes its index."""

import contextlib
import struct
from collections.abc import Mapping

from redwarp.daemon.protocol.frames import blob, text, u32
from redwarp.daemon.protocol.messages import LoadFlags, LoadRequest
from redwarp.errors import BadImage, Refused
from redwarp.ptx.fatbin import Fatbin, without_machine_code
from redwarp.ptx.images import members_of
from redwarp.ptx.module import Module, layout
from redwarp.ptx.tree import Signature, Variable
from redwarp.recompile.targets import TARGETS
from redwarp.recompile.translate import check_kernel
from redwarp.sass.images import load_module

# Checking costs about as much as translating, so a larger module is left to fail kernel by kernel.
MAX_CHECKED_BYTES = 256 << 10
CONSTANT, MANAGED = 1, 2
REFERENCE_FLAGS = {"texref": 4, "surfref": 8}


def load(request: LoadRequest) -> Module:
    module = load_module(request.images, prefer_sass=bool(request.flags & LoadFlags.PREFER_SASS))
    if request.flags & LoadFlags.CHECK and not module.lifted and module.size <= MAX_CHECKED_BYTES:
        _check_validity(module)
    return module


def attempts(request: LoadRequest) -> list[LoadRequest]:
    """The requests that the driver makes for a program's module, until one succeeds."""
    if len(request.images) == 1 and not request.flags & LoadFlags.PREFER_SASS:
        with contextlib.suppress(BadImage):
            [member, *others] = members_of(request.images[0]) or [b""]
            if isinstance(member, Fatbin) and not others and (short := without_machine_code(member.data)):
                return [request._replace(images=[short]), request]
    return [request]


def _encode_kernel(name: str, signature: Signature) -> bytes:
    offsets, _ = layout(signature.parameters)
    places = map(u32, offsets, (parameter.size for parameter in signature.parameters))
    return text(name) + u32(len(offsets)) + b"".join(places)


def _encode_variable(variable: Variable, numbers: Mapping[str, int]) -> bytes:
    flags = (CONSTANT if variable.space == "const" else 0) | (MANAGED if variable.managed else 0)
    flags |= REFERENCE_FLAGS.get(variable.type, 0)
    fields = [
        text(variable.name),
        struct.pack("<IIQ", flags, variable.align, variable.size),
        blob(variable.initial),
        u32(len(variable.relocations)),
    ]
    for offset, symbol, addend in variable.relocations:
        fields.append(struct.pack("<QIQ", offset, numbers[symbol], addend % 2**64))
    return b"".join(fields)


def encode_index(module: Module) -> bytes:
    numbers = {variable.name: number for number, variable in enumerate(module.variables)}
    fields = [
        bytes.fromhex(module.digest),
        u32(len(module.kernels)),
        *(_encode_kernel(name, signature) for name, signature in module.kernels.items()),
        u32(len(module.variables)),
        *(_encode_variable(variable, numbers) for variable in module.variables),
    ]
    return b"".join(fields)


def _check_validity(module: Module) -> None:
    """Raises InvalidPtx now, as NVIDIA's driver would. A refusal waits until its kernel is used."""
    any_target = next(iter(TARGETS.values()))
    for name in module.function_names:
        with contextlib.suppress(Refused):
            if name in module.kernels:
                check_kernel(module, name, any_target)
            else:
                module.function(name)
