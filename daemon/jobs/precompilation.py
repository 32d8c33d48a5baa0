"""Fills the cache with the kernels of a file that only a worker reads."""

import os
import threading
from collections import defaultdict
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import NamedTuple

from redwarp.daemon.jobs.pool import Pool
from redwarp.daemon.jobs.scheduler import Caller, Scheduler, Task
from redwarp.daemon.jobs.translations import Loaded, Translations
from redwarp.daemon.protocol import messages
from redwarp.daemon.protocol.frames import Fields, Kind
from redwarp.daemon.protocol.messages import KernelRequest, Origin, PrecompileRequest, Progress
from redwarp.errors import InvalidPtx, NoTranslatableCode, RedwarpError, Refused

# A file's modules are in memory until its last kernel is done.
FILES_FOR_EACH_USER = 4


class Extracted(NamedTuple):
    has_machine_code: bool
    attempts: list[Loaded]


def _decode_extracted(part: bytes) -> Extracted:
    fields = Fields(part)
    module = Extracted(bool(fields.u32()), [])
    while not fields.is_at_end():
        module.attempts.append(Loaded(fields.blob()))
    return module


class Precompiler:
    def __init__(self, translations: Translations, scheduler: Scheduler, pool: Pool, threads: int) -> None:
        self._translations = translations
        self._scheduler = scheduler
        self._pool = pool
        self._threads = threads
        self._places = defaultdict[int, threading.Semaphore](lambda: threading.Semaphore(FILES_FOR_EACH_USER))

    def run(
        self, request: PrecompileRequest, descriptor: int, caller: Caller
    ) -> Generator[Progress, None, None]:
        with self._places[caller.user]:
            modules = self._extract(request, descriptor, caller)
            yield Progress("modules", count=len(modules))
            # One more than the workers, so that the next kernel is queued when a seat comes free.
            threads = ThreadPoolExecutor(self._threads + 1)
            try:
                jobs: dict[tuple[bytes, str], Loaded] = {}
                indexes = threads.map(lambda module: self._index(module, request, caller), modules)
                for number, index in enumerate(indexes):
                    if isinstance(index, RedwarpError):
                        yield Progress("bad_module", str(number), reason=str(index))
                        continue
                    known = len(jobs)
                    jobs |= index
                    yield Progress("indexed", str(number), count=len(jobs) - known)
                kernels = [
                    (KernelRequest(module, kernel, request.target, 0, request.name), loaded)
                    for (module, kernel), loaded in jobs.items()
                ]
                for done in as_completed([threads.submit(self._compile, *job, caller) for job in kernels]):
                    yield done.result()
            finally:
                threads.shutdown(cancel_futures=True)

    def _extract(self, request: PrecompileRequest, descriptor: int, caller: Caller) -> list[Extracted]:
        def work(caller: Caller) -> list[bytes]:
            body = request.encode()
            return self._pool.run(caller, lambda worker: worker.collect(Kind.PRECOMPILE, body, descriptor))

        parts, _ = self._scheduler.run(caller, Task(os.urandom(16).hex(), "scanning", request.name), work)
        return list(map(_decode_extracted, parts))

    def _index(
        self, module: Extracted, request: PrecompileRequest, caller: Caller
    ) -> dict[tuple[bytes, str], Loaded] | RedwarpError:
        for loaded in module.attempts:
            try:
                index = self._translations.index(loaded, caller, request.name)
            except RedwarpError as error:
                failure = error
                continue
            identifier = messages.module_identifier(index)
            return {(identifier, kernel): loaded for kernel in messages.kernel_names(index)}
        return {} if isinstance(failure, NoTranslatableCode) and not module.has_machine_code else failure

    def _compile(self, request: KernelRequest, loaded: Loaded, caller: Caller) -> Progress:
        step = f"{request.module.hex()} {request.kernel}"
        try:
            origin = messages.origin(self._translations.code(request, loaded, caller))
        except RedwarpError as error:
            event = "refused" if isinstance(error, Refused | InvalidPtx | NoTranslatableCode) else "failed"
            return Progress(event, step, request.kernel, str(error))
        return Progress("compiled" if Origin.COMPILED_NOW in origin else "cached", step, request.kernel)
