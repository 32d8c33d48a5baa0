"""The frames and field types of docs/internals/protocol.md."""

import contextlib
import os
import socket
import stat
import struct
from collections.abc import Callable, Generator, Iterator, Mapping
from enum import IntEnum
from typing import NamedTuple

from redwarp.errors import BadImage, InvalidPtx, NoTranslatableCode, RedwarpError, Refused

MAGIC = b"RWRP"
VERSION = 2
HEADER = struct.Struct("<4sHHQ")
DESCRIPTOR = struct.Struct("i")
CREDENTIALS = struct.Struct("iII")
MAX_BODY_BYTES = 1 << 30
MAX_SMALL_BODY_BYTES = 16 << 20  # for every request but a load
CHUNK_BYTES = 1 << 20


class Kind(IntEnum):
    LOAD = 1
    KERNEL = 2
    STATUS = 3
    PRECOMPILE = 4
    CACHE = 5
    STOP = 6
    PING = 7


class Status(IntEnum):
    DONE = 0
    UNKNOWN_MODULE = 1
    BAD_IMAGE = 2
    NOTHING_TRANSLATABLE = 3
    INVALID_PTX = 4
    REFUSED = 5
    FAILED = 6
    PART = 7
    ALIVE = 8


class UnknownModule(RedwarpError):
    """The other side does not hold the module, or no longer: load it again."""


class ProtocolError(RedwarpError):
    """A frame or its body is malformed, or past a limit."""


class OtherVersion(ProtocolError):
    """One side was started before an upgrade, and the other after it."""


class Request(NamedTuple):
    kind: int
    body: bytes
    descriptor: int | None = None

    def file(self) -> int:
        """Only a regular file, since a pipe or a device could keep its reader waiting."""
        if self.descriptor is None:
            raise ProtocolError("the request came without a file's descriptor")
        mode = os.fstat(self.descriptor).st_mode
        if not stat.S_ISREG(mode):
            raise RedwarpError("this is a directory" if stat.S_ISDIR(mode) else "this is not a regular file")
        return self.descriptor


Reply = bytes | Generator[bytes, None, None]

ERRORS: dict[int, type[RedwarpError]] = {
    Status.UNKNOWN_MODULE: UnknownModule,
    Status.BAD_IMAGE: BadImage,
    Status.NOTHING_TRANSLATABLE: NoTranslatableCode,
    Status.INVALID_PTX: InvalidPtx,
    Status.REFUSED: Refused,
}


def u32(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}I", *values)


def blob(data: bytes) -> bytes:
    return u32(len(data)) + data


def text(value: str) -> bytes:
    return blob(value.encode(errors="backslashreplace"))


class Fields:
    """Reads a body from front to back."""

    def __init__(self, body: bytes) -> None:
        self._body = body
        self._position = 0

    def is_at_end(self) -> bool:
        return self._position == len(self._body)

    def take(self, size: int) -> bytes:
        start = self._position
        self._position += size
        if self._position > len(self._body):
            raise ProtocolError("a message ends in the middle of a field")
        return self._body[start : self._position]

    def rest(self) -> bytes:
        return self.take(len(self._body) - self._position)

    def u32(self) -> int:
        return int.from_bytes(self.take(4), "little")

    def blob(self) -> bytes:
        return self.take(self.u32())

    def text(self) -> str:
        return self.blob().decode(errors="backslashreplace")


def send(connection: socket.socket, code: int, body: bytes = b"", descriptor: int | None = None) -> None:
    frame = HEADER.pack(MAGIC, VERSION, code, len(body)) + body
    sent = 0
    if descriptor is not None:
        rights = (socket.SOL_SOCKET, socket.SCM_RIGHTS, DESCRIPTOR.pack(descriptor))
        sent = connection.sendmsg([frame[: HEADER.size]], [rights], socket.MSG_NOSIGNAL)
    connection.sendall(memoryview(frame)[sent:], socket.MSG_NOSIGNAL)


def _receive_exactly(
    connection: socket.socket, size: int, admit: Callable[[int], None] | None = None
) -> bytes:
    # Memory grows with what arrives, not with what the header announces.
    chunks = []
    while size:
        chunk = connection.recv(min(size, CHUNK_BYTES))
        if not chunk:
            raise ConnectionResetError("the connection was closed")
        if admit:
            admit(len(chunk))
        chunks.append(chunk)
        size -= len(chunk)
    return b"".join(chunks)


def _parse_header(header: bytes, limits: Mapping[int, int], other_limit: int) -> tuple[int, int]:
    magic, version, code, size = HEADER.unpack(header)
    if magic != MAGIC:
        raise ProtocolError("this is not redwarp's protocol")
    if version != VERSION:
        raise OtherVersion(
            f"this program and the daemon are of different versions of redwarp (protocols {version} and "
            f"{VERSION}): restart the program"
        )
    if size > (limit := limits.get(code, other_limit)):
        raise ProtocolError(f"a message of {size} bytes is over the limit of {limit}")
    return code, size


def receive(connection: socket.socket) -> tuple[int, bytes]:
    """Returns a reply's status and body."""
    while True:
        try:
            status, size = _parse_header(_receive_exactly(connection, HEADER.size), {}, MAX_BODY_BYTES)
        except OtherVersion:
            raise OtherVersion(
                f"the daemon (process {peer(connection)[0]}) is of another version of redwarp: "
                "end it, or for a service run `redwarp daemon install` again"
            ) from None
        body = _receive_exactly(connection, size)
        if status != Status.ALIVE:
            return status, body


def has_ping_waiting(connection: socket.socket) -> bool:
    """Behind the request that is being answered. The connection must be readable."""
    return connection.recv(HEADER.size, socket.MSG_PEEK) == HEADER.pack(MAGIC, VERSION, Kind.PING, 0)


@contextlib.contextmanager
def next_request(
    connection: socket.socket, stall_seconds: float | None = None, admit: Callable[[int], None] | None = None
) -> Iterator[Request]:
    """A client may be silent for hours between requests, but not inside one. This closes its descriptor."""
    connection.settimeout(None)
    room = socket.CMSG_LEN(DESCRIPTOR.size)
    start, ancillary, _, _ = connection.recvmsg(HEADER.size, room, socket.MSG_CMSG_CLOEXEC)
    descriptors = [
        descriptor
        for level, kind, data in ancillary
        if (level, kind) == (socket.SOL_SOCKET, socket.SCM_RIGHTS)
        for (descriptor,) in DESCRIPTOR.iter_unpack(data)
    ]
    try:
        connection.settimeout(stall_seconds)
        if not MAGIC.startswith(start[: len(MAGIC)]):
            raise ProtocolError("this is not redwarp's protocol")
        header = start + _receive_exactly(connection, HEADER.size - len(start))
        code, size = _parse_header(header, {Kind.LOAD: MAX_BODY_BYTES}, MAX_SMALL_BODY_BYTES)
        yield Request(code, _receive_exactly(connection, size, admit), next(iter(descriptors), None))
    finally:
        for descriptor in descriptors:
            os.close(descriptor)


def _send_request(connection: socket.socket, kind: Kind, body: bytes, descriptor: int | None) -> None:
    # A daemon that refuses a request may answer and hang up before it has read it all.
    with contextlib.suppress(ConnectionError):
        send(connection, kind, body, descriptor)


def error_of(status: int, message: str) -> RedwarpError:
    return ERRORS.get(status, RedwarpError)(message)


def status_of(error: RedwarpError) -> int:
    return next((status for status, kind in ERRORS.items() if isinstance(error, kind)), Status.FAILED)


def call(connection: socket.socket, kind: Kind, body: bytes = b"", descriptor: int | None = None) -> bytes:
    """Sends a request and returns the reply's body, or raises the error that its status stands for."""
    _send_request(connection, kind, body, descriptor)
    status, reply = receive(connection)
    if status != Status.DONE:
        raise error_of(status, Fields(reply).text())
    return reply


def stream(connection: socket.socket, kind: Kind, body: bytes, descriptor: int) -> Iterator[bytes]:
    """Like `call`, for a request whose reply comes in parts."""
    _send_request(connection, kind, body, descriptor)
    while (frame := receive(connection))[0] == Status.PART:
        yield frame[1]
    if frame[0] != Status.DONE:
        raise error_of(frame[0], Fields(frame[1]).text())


def send_error(connection: socket.socket, error: RedwarpError) -> None:
    send(connection, status_of(error), text(str(error)))


def replies(request: Request, handle: Callable[[Request], Reply]) -> Generator[tuple[int, bytes], None, None]:
    """The other side of `call` and `stream`: the frames for what `handle` returns, yields or raises."""
    try:
        reply = handle(request)
        if not isinstance(reply, bytes):
            with contextlib.closing(reply):
                for part in reply:
                    yield Status.PART, part
            reply = b""
    except RedwarpError as error:
        yield status_of(error), text(str(error))
    else:
        yield Status.DONE, reply


def answer(connection: socket.socket, request: Request, handle: Callable[[Request], Reply]) -> None:
    for status, body in replies(request, handle):
        send(connection, status, body)


def peer(connection: socket.socket) -> tuple[int, int]:
    """The process and the user at the other end, as the kernel knows them."""
    option = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, CREDENTIALS.size)
    process, user, _group = CREDENTIALS.unpack(option)
    return process, user
