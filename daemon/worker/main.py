"""A worker process: the only part of the daemon that parses and translates.

It answers requests on its standard input, and knows nothing of the cache. Its arguments are a scratch folder
to make, and its limit on memory.
"""

import contextlib
import json
import os
import resource
import select
import shutil
import signal
import socket
import sys
import threading
import traceback
from collections.abc import Generator, Iterator

from redwarp.daemon.protocol import frames
from redwarp.daemon.protocol.frames import Kind, Reply, Request, blob, u32
from redwarp.daemon.protocol.messages import KernelRequest, LoadRequest, PrecompileRequest
from redwarp.daemon.worker import indexing, translation
from redwarp.daemon.worker.recent import RecentModules
from redwarp.errors import RedwarpError, ToolchainError
from redwarp.names import demangle
from redwarp.ptx.module import Module
from redwarp.recompile.llvm.compiler import COMPILER_WAS_KILLED, OUT_OF_MEMORY
from redwarp.terminal import say

MAX_PARSED_MODULES = 16
MAX_PARSED_BYTES = 64 << 20


class Translator:
    def __init__(self, memory_limit: int) -> None:
        self._modules = RecentModules[Module](MAX_PARSED_MODULES, MAX_PARSED_BYTES)
        self._too_large = (
            f"translation needs more than {memory_limit >> 20} MiB (worker_memory sets the limit)"
        )

    def handle(self, request: Request) -> Reply:
        if request.kind == Kind.PRECOMPILE:
            return self._extract(PrecompileRequest.decode(request.body), request.file())
        with self._explaining():
            if request.kind == Kind.LOAD:
                return self._load(LoadRequest.decode(request.body))
            return self._compile(KernelRequest.decode(request.body))

    @contextlib.contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except MemoryError:
            raise RedwarpError(self._too_large) from None
        except ToolchainError as error:
            if COMPILER_WAS_KILLED.search(str(error)):  # The daemon tries again when a worker is killed.
                os.kill(os.getpid(), signal.SIGKILL)
            raise RedwarpError(self._too_large) if OUT_OF_MEMORY.search(str(error)) else error from None
        except RedwarpError:
            raise
        except Exception as error:
            say(traceback.format_exc())  # It may quote the module.
            raise RedwarpError(f"internal error in the translator: {error!r}") from None

    def _load(self, request: LoadRequest) -> bytes:
        module = indexing.load(request)
        self._modules.add(bytes.fromhex(module.digest), module, module.size)
        return indexing.encode_index(module)

    def _compile(self, request: KernelRequest) -> bytes:
        """The description for the cache, and then the reply for the client."""
        made = translation.compile_request(self._modules.get(request.module), request)
        description = made.description | {"demangled": demangle(request.kernel)}
        return blob(json.dumps(description).encode()) + made.payload

    def _extract(self, request: PrecompileRequest, descriptor: int) -> Generator[bytes, None, None]:
        """For each module of the file: whether it has machine code, and the requests that may load it."""
        with self._explaining():
            from redwarp.interceptor.scan.files import is_nvidia_library, scan_descriptor

            name = request.real_name if is_nvidia_library(request.real_name) else request.name
            for module in scan_descriptor(descriptor, name).modules:
                attempts = indexing.attempts(LoadRequest(module.images, request.flags))
                yield u32(module.has_machine_code()) + b"".join(blob(load.encode()) for load in attempts)


def _end_with_daemon(connection: socket.socket, scratch: str) -> None:
    """Even in the middle of a compilation, and along with the compiler."""
    hang_up = select.poll()
    hang_up.register(connection, select.POLLRDHUP)
    hang_up.poll()
    shutil.rmtree(scratch, ignore_errors=True)
    os.killpg(os.getpid(), signal.SIGKILL)


@contextlib.contextmanager
def _existing(folder: str) -> Iterator[None]:
    """Only during a request, so that an idle worker leaves nothing if it is killed with its daemon."""
    with contextlib.suppress(OSError):
        os.mkdir(folder, 0o700)
    try:
        yield
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _limit(kind: int, value: int) -> None:
    current = resource.getrlimit(kind)[0]
    value = value if current == resource.RLIM_INFINITY else min(value, current)
    resource.setrlimit(kind, (value, value))


def main(scratch: str, memory_limit: int) -> None:
    # The compiler must not inherit the connection.
    connection = socket.socket(fileno=os.dup(sys.stdin.fileno()))
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), sys.stdin.fileno())
    os.environ["TMPDIR"] = scratch
    hang_up_thread = threading.Thread(target=_end_with_daemon, args=[connection, scratch], daemon=True)
    hang_up_thread.start()
    _limit(resource.RLIMIT_DATA, memory_limit)
    _limit(resource.RLIMIT_CORE, 0)  # A core file would hold the user's code.
    translator = Translator(memory_limit)
    with contextlib.suppress(ConnectionError):
        while True:
            with frames.next_request(connection) as request, _existing(scratch):
                frames.answer(connection, request, translator.handle)
    hang_up_thread.join()


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
