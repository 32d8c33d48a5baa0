"""Answers requests for modules and kernels."""

import hashlib
import json
import logging
import time

import zstandard

from redwarp.cache.entry import Entry
from redwarp.daemon.jobs.pool import Pool, Worker
from redwarp.daemon.jobs.scheduler import Caller, Priority, Task
from redwarp.daemon.jobs.speculation import SpeculativeCompiler
from redwarp.daemon.jobs.tiers import Source, Tiers, raise_if_refusal
from redwarp.daemon.protocol import messages
from redwarp.daemon.protocol.frames import Fields, Kind, UnknownModule
from redwarp.daemon.protocol.messages import KernelRequest
from redwarp.daemon.worker.recent import RecentModules
from redwarp.errors import RedwarpError

MAX_LOADED_MODULES = 4096
MAX_LOADED_BYTES = 512 << 20
# A client sends a forgotten module again.
LOADED_SECONDS = 30
MAX_PROGRAM_LENGTH = 255
MAX_GUESSED = 4096
# A module's source is kept only for `redwarp cache show`, so it must not crowd out kernels.
MAX_SOURCE_SHARE = 0.05

log = logging.getLogger(__name__)


class Loaded:
    """The request that loaded a module, to pass on to a worker that has to compile."""

    def __init__(self, body: bytes) -> None:
        self.body = body
        self.digest = hashlib.sha256(body).hexdigest()
        self.index = b""
        self.is_source_kept = False
        self.has_speculated = False


class Translations:
    """The payload of an entry is the reply itself, so a hit needs no worker and no parsing."""

    def __init__(self, tiers: Tiers, pool: Pool, speculation: SpeculativeCompiler) -> None:
        self._tiers = tiers
        self._speculation = speculation
        self._store = tiers.store
        self._pool = pool
        # For each user, so that knowing a module's identifier gives nobody its kernels.
        self._loaded = RecentModules[Loaded](MAX_LOADED_MODULES, MAX_LOADED_BYTES)
        # The process for which each key was compiled on a guess: its first request is no hit.
        self._guessed = dict[str, int]()

    def load(self, body: bytes, caller: Caller) -> bytes:
        loaded = Loaded(body)
        reply = loaded.index = self.index(loaded, caller)
        self._loaded.add(messages.module_identifier(reply), loaded, len(body) + len(reply), caller.user)
        return reply

    def kernel(self, body: bytes, caller: Caller) -> bytes:
        request = KernelRequest.decode(body)
        return self.code(request, self._loaded.get(request.module, caller.user), caller)

    def forget_unused(self) -> None:
        self._loaded.forget_unused(LOADED_SECONDS)

    def index(self, loaded: Loaded, caller: Caller, program: str = "") -> bytes:
        def make(worker: Worker) -> Entry:
            reply = worker.call(Kind.LOAD, loaded.body)
            worker.last_module = messages.module_identifier(reply)
            return Entry({"module": worker.last_module.hex()}, reply)

        key, description = self._tiers.identify({"kind": "index", "images": loaded.digest})
        task = Task(key, "indexing", program)
        found, _ = self._tiers.obtain(
            caller, task, description, lambda callers: self._pool.run(callers, make)
        )
        if caller.priority != Priority.BACKGROUND:
            self._store.note_use(key, caller.user, program or None)
        raise_if_refusal(found)
        return found.payload

    def code(self, request: KernelRequest, loaded: Loaded, caller: Caller) -> bytes:
        def make(callers: Caller) -> Entry:
            if caller.priority == Priority.PROGRAM:
                self._look_ahead(request, loaded, caller)
            elif caller.priority == Priority.GUESS:
                if len(self._guessed) >= MAX_GUESSED:
                    self._guessed.clear()
                self._guessed[key] = caller.pid
            return self._pool.run(callers, lambda worker: _compile(worker, request, loaded), request.module)

        inputs = request._asdict() | {"kind": "kernel", "module": request.module.hex()}
        program = inputs.pop("program")[:MAX_PROGRAM_LENGTH]
        key, description = self._tiers.identify(inputs)
        task = Task(key, "compiling", program, request.kernel, request.target)
        try:
            found, source = self._tiers.obtain(caller, task, description, make)
        except RedwarpError as error:
            self._store.count("failures", caller.user)
            log.info("user %d, %s: %.200s failed: %.500s", caller.user, program, request.kernel, error)
            raise
        is_new = source == Source.WORKER
        if caller.priority == Priority.PROGRAM and self._guessed.pop(key, None) == caller.pid and not is_new:
            is_new = True
            self._store.note_use(key, caller.user, program)
        elif is_new or caller.priority <= Priority.PRECOMPILE:
            self._record(task, found, source, caller)
        raise_if_refusal(found)
        if not loaded.is_source_kept:
            loaded.is_source_kept = True
            self._keep_source(request.module, loaded, program, caller)
        return messages.mark_compiled_now(found.payload) if is_new else found.payload

    def _look_ahead(self, missed: KernelRequest, loaded: Loaded, caller: Caller) -> None:
        if not loaded.has_speculated:
            loaded.has_speculated = True
            kernels = messages.kernel_names(loaded.index)
            guesser = self._speculation.guesser(caller, kernels)
            self._speculation.start(
                missed, caller.user, kernels, lambda guess: self.code(guess, loaded, guesser)
            )

    def _record(self, task: Task, found: Entry, source: Source, caller: Caller) -> None:
        is_refusal, seconds = "refusal" in found.description, found.description.get("compile_seconds", 0)
        self._store.note_use(task.key, caller.user, task.program, hits=source != Source.WORKER)
        self._store.count("refusals" if is_refusal else source.value, caller.user)
        if source == Source.WORKER:
            outcome = "refused" if is_refusal else f"compiled in {seconds} s"
            log.info(
                "user %d, %s: %.200s for %s %s", caller.user, task.program, task.kernel, task.target, outcome
            )
            self._store.count("compile_seconds", caller.user, seconds)
        elif caller.priority == Priority.PROGRAM:
            self._store.count("saved_seconds", caller.user, seconds)

    def _keep_source(self, module: bytes, loaded: Loaded, program: str, caller: Caller) -> None:
        key, description = self._tiers.identify({"kind": "source", "images": loaded.digest})
        if key not in self._store.files:
            if self._store.limit is not None and len(loaded.body) > MAX_SOURCE_SHARE * self._store.limit:
                return
            packed = zstandard.compress(loaded.body, level=1)
            self._tiers.keep(key, Entry(description | {"module": module.hex()}, packed), caller.user)
        if caller.priority != Priority.BACKGROUND:
            self._store.note_use(key, caller.user, program)


def _compile(worker: Worker, request: KernelRequest, loaded: Loaded) -> Entry:
    started = time.monotonic()
    worker.last_module = request.module
    try:
        reply = worker.call(Kind.KERNEL, request.encode())
    except UnknownModule:
        worker.call(Kind.LOAD, loaded.body)
        started = time.monotonic()
        reply = worker.call(Kind.KERNEL, request.encode())
    fields = Fields(reply)
    description = json.loads(fields.blob()) | {"compile_seconds": round(time.monotonic() - started, 3)}
    return Entry(description, fields.rest())
