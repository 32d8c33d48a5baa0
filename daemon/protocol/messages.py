"""The bodies of the requests, and as much of the replies as Python has to read."""

from collections.abc import Sequence
from enum import IntFlag
from typing import NamedTuple

from redwarp.daemon.protocol.frames import Fields, ProtocolError, blob, text, u32

IDENTIFIER_BYTES = 32
MAX_IMAGES = 1 << 16
MAX_NAME_LENGTH = 1 << 20


class Origin(IntFlag):
    COMPILED_NOW = 1
    LIFTED = 2


class LoadFlags(IntFlag):
    CHECK = 1
    PREFER_SASS = 2


class LoadRequest(NamedTuple):
    images: Sequence[bytes]
    flags: int = 0

    def encode(self) -> bytes:
        return u32(len(self.images)) + b"".join(map(blob, self.images)) + u32(self.flags)

    @classmethod
    def decode(cls, body: bytes) -> "LoadRequest":
        fields = Fields(body)
        count = fields.u32()
        if not 1 <= count <= MAX_IMAGES:
            raise ProtocolError(f"a module has 1 to {MAX_IMAGES} images, not {count}")
        images = [fields.blob() for _ in range(count)]
        return cls(images, fields.u32())


def module_identifier(load_reply: bytes) -> bytes:
    return Fields(load_reply).take(IDENTIFIER_BYTES)


def kernel_names(load_reply: bytes) -> list[str]:
    fields = Fields(load_reply)
    fields.take(IDENTIFIER_BYTES)
    names = []
    for _ in range(fields.u32()):
        names.append(fields.text())
        fields.take(8 * fields.u32())  # each parameter's offset and size
    return names


class KernelRequest(NamedTuple):
    module: bytes
    kernel: str
    target: str
    variant: int
    program: str
    # Whatever else changes the code. The daemon only puts it in the key, and `translation` reads it.
    options: str = ""

    def encode(self) -> bytes:
        names = text(self.kernel) + text(self.target)
        return self.module + names + u32(self.variant) + text(self.program) + text(self.options)

    @classmethod
    def decode(cls, body: bytes) -> "KernelRequest":
        fields = Fields(body)
        module = fields.take(IDENTIFIER_BYTES)
        request = cls(module, fields.text(), fields.text(), fields.u32(), fields.text(), fields.text())
        if (
            max(map(len, (request.kernel, request.target, request.program, request.options)))
            > MAX_NAME_LENGTH
        ):
            raise ProtocolError(f"a name is over the limit of {MAX_NAME_LENGTH} characters")
        return request


class PrecompileRequest(NamedTuple):
    name: str
    real_name: str  # what a link leads to, which may be one of NVIDIA's libraries
    target: str
    flags: int = 0  # for loading its modules

    def encode(self) -> bytes:
        return text(self.name) + text(self.real_name) + text(self.target) + u32(self.flags)

    @classmethod
    def decode(cls, body: bytes) -> "PrecompileRequest":
        fields = Fields(body)
        return cls(fields.text(), fields.text(), fields.text(), fields.u32())


class Progress(NamedTuple):
    """One step of a precompilation: see docs/internals/protocol.md."""

    event: str
    step: str = ""  # the same when the file is sent again
    kernel: str = ""
    reason: str = ""
    count: int = 0  # type: ignore[assignment]


def origin(kernel_reply: bytes) -> Origin:
    return Origin(Fields(kernel_reply).u32())


def mark_compiled_now(kernel_reply: bytes) -> bytes:
    return u32(origin(kernel_reply) | Origin.COMPILED_NOW) + kernel_reply[4:]
