"""The daemon's parts, and which of them answers each kind of request."""

import contextlib
import ctypes
import json
import logging
import os
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Generator
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from redwarp import __version__
from redwarp.cache.catalogue import Catalogue
from redwarp.cache.store import Store
from redwarp.daemon.config import settings
from redwarp.daemon.jobs.cache_actions import CacheRequest
from redwarp.daemon.jobs.pool import Pool
from redwarp.daemon.jobs.precompilation import Precompiler
from redwarp.daemon.jobs.scheduler import Caller, Priority, Scheduler
from redwarp.daemon.jobs.speculation import SpeculativeCompiler
from redwarp.daemon.jobs.tiers import Tiers, open_shared_tier
from redwarp.daemon.jobs.translations import Translations
from redwarp.daemon.jobs.upgrades import Outdated, UpgradeMonitor
from redwarp.daemon.protocol import frames
from redwarp.daemon.protocol.frames import Kind, ProtocolError, Reply, Request
from redwarp.daemon.protocol.messages import PrecompileRequest
from redwarp.daemon.server.connections import Connection, Connections
from redwarp.errors import RedwarpError

TICK_SECONDS = 1
SWEEP_SECONDS = 3600
M_ARENA_MAX = -8

log = logging.getLogger(__name__)


class Setup(NamedTuple):
    kind: str  # system, user or private
    socket: Path
    cache: Path
    settings: Path


class Handlers:
    def __init__(
        self, setup: Setup, connections: Connections, retire: Callable[[], None], must_start: bool
    ) -> None:
        """With `must_start`, it does without the settings that are wrong, and reports them."""
        self._setup = setup
        self._connections = connections
        self._retire = retire
        self.ending = threading.Event()
        self.is_told_to_stop = False
        self.upgrades = UpgradeMonitor(setup.settings)
        self.settings, sources, problems = settings.read(setup.settings)
        self._store = Store(setup.cache, self.settings.cache_size)
        self._scheduler = Scheduler(self.settings.workers)
        self.pool = Pool(self.settings)
        shared_tier = None
        try:
            shared_tier = open_shared_tier(self.settings, self._store)
        except RedwarpError as error:
            problems.append(str(error))
        if problems and not must_start:
            raise RedwarpError(problems[0])
        if problems and "cache_size" not in sources:  # The limit that was meant may be far above the default.
            self._store.limit = self.settings.cache_size + self._store.ask(Catalogue.size)
        self.upgrades.settings_problem = "; ".join(problems) or None
        self._tiers = Tiers(self._store, shared_tier, self._scheduler, self.upgrades)
        self._speculation = SpeculativeCompiler(self._store, self.settings)
        self._translations = Translations(self._tiers, self.pool, self._speculation)
        self._precompiler = Precompiler(self._translations, self._scheduler, self.pool, self.settings.workers)
        self._cache_turns = defaultdict[int, threading.Lock](threading.Lock)
        self._started = time.monotonic()
        self._watch_rounds: Callable[[], int] = lambda: 0
        self._by_kind: dict[int, Callable[[Request, Connection], Reply]] = {
            Kind.LOAD: self._load,
            Kind.KERNEL: lambda request, connection: self._translations.kernel(
                request.body, _caller(connection)
            ),
            Kind.STATUS: self._status,
            Kind.PRECOMPILE: self._precompile,
            Kind.CACHE: self._cache,
            Kind.STOP: self._stop,
        }

    def start(self) -> None:
        if problem := self.upgrades.settings_problem:
            log.error("doing without the settings that are wrong: %s", problem)
        threading.Thread(target=self._keep_house, daemon=True).start()
        if self.settings.watch:
            threading.Thread(target=self._watch, daemon=True).start()

    def close(self) -> None:
        self._speculation.close()
        self.pool.close()
        self._store.flush()

    def handle(self, request: Request, connection: Connection) -> Reply:
        if request.kind not in self._by_kind:
            raise ProtocolError(f"requests of kind {request.kind} are not known to redwarp {__version__}")
        return self._by_kind[request.kind](request, connection)

    def _load(self, request: Request, connection: Connection) -> bytes:
        # Hits on kernels skip this check, but every program loads a module before it can have one.
        self.upgrades.require_recent()
        return self._translations.load(request.body, _caller(connection))

    def _precompile(self, request: Request, connection: Connection) -> Generator[bytes, None, None]:
        self.upgrades.require_current()
        caller = _caller(connection)._replace(priority=Priority.PRECOMPILE)
        steps = self._precompiler.run(PrecompileRequest.decode(request.body), request.file(), caller)
        with contextlib.closing(steps):
            for progress in steps:
                if self.ending.is_set() and progress.event != "compiled":  # The next daemon carries on.
                    raise ConnectionAbortedError
                yield json.dumps(progress._asdict()).encode()
                if self.ending.is_set():
                    raise ConnectionAbortedError

    def _cache(self, request: Request, connection: Connection) -> bytes:
        self.upgrades.require_current()
        asked = CacheRequest(self._store, lambda: self.upgrades.fingerprint, _viewer(connection), request)
        with self._cache_turns[connection.user]:
            return json.dumps(asked.answer()).encode()

    def _stop(self, _request: Request, connection: Connection) -> bytes:
        if _viewer(connection) is not None:
            raise RedwarpError("only root may stop the system's service")
        self.is_told_to_stop = True
        self._retire()
        return frames.u32(os.getpid())

    def _status(self, _request: Request, connection: Connection) -> bytes:
        self.upgrades.require_current()
        viewer = _viewer(connection)
        is_blocked = os.path.exists(self._store.files.root) and not os.access(self._store.files.root, os.W_OK)
        status: dict[str, Any] = {
            "pid": os.getpid(),
            "version": __version__,
            "protocol": frames.VERSION,
            **{name: str(value) for name, value in self._setup._asdict().items()},
            "settings_problem": self.upgrades.settings_problem,
            "uptime_seconds": round(time.monotonic() - self._started, 1),
            "clients": self._connections.count(viewer) - 1,
            "workers": len(self.pool),
            "memory_bytes": psutil.Process(os.getpid()).memory_info().rss,
            "cache_size_bytes": self._store.ask(Catalogue.size),
            "cache_limit_bytes": self._store.limit,
            "cache_problem": "it is read-only" if is_blocked else self._tiers.current_cache_problem(),
            "shared": self._tiers.shared_tier and self._tiers.shared_tier.status(),
            "watch_rounds": self._watch_rounds(),
            "requests": self._scheduler.describe(viewer),
        }
        return frames.text(json.dumps(status))

    def _watch(self) -> None:
        from redwarp.daemon.jobs.watched_folders import FolderWatcher

        watcher = FolderWatcher(self.settings, self._precompiler, self.ending)
        self._watch_rounds = lambda: watcher.rounds
        try:
            watcher.run()
        except Outdated:
            self._retire()

    def _keep_house(self) -> None:
        # glibc would keep an arena for each of many threads, and what is freed in them.
        libc = ctypes.CDLL(None)
        libc.mallopt(M_ARENA_MAX, 1)
        next_sweep = 0.0
        while not self.ending.wait(TICK_SECONDS):
            try:
                self._store.flush()
                self.pool.dismiss_idle()
                self._translations.forget_unused()
                libc.malloc_trim(0)
                if time.monotonic() > next_sweep:
                    next_sweep = time.monotonic() + SWEEP_SECONDS
                    with contextlib.suppress(OSError):
                        self._store.files.sweep()
                        self._store.enforce_limit()
            except Exception:
                log.exception("housekeeping failed")


def _caller(connection: Connection) -> Caller:
    return Caller(connection.user, connection.pid, Priority.PROGRAM, connection.has_left)


def _viewer(connection: Connection) -> int | None:
    """The user to whose own things a request is confined: none for root and for the daemon's own user."""
    return None if connection.user in (0, os.geteuid()) else connection.user
