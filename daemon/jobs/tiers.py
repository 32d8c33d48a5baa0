"""Gets an entry from the nearest place that has it: the disk, the shared tier, or a worker."""

import contextlib
import logging
import time
from collections.abc import Callable
from enum import Enum
from typing import TYPE_CHECKING

from redwarp.cache.entry import Description, Entry, keyed, make_key
from redwarp.cache.store import Store
from redwarp.daemon.config.settings import Settings, decoded, read_secret
from redwarp.daemon.jobs.scheduler import Caller, Scheduler, Task
from redwarp.daemon.jobs.upgrades import UpgradeMonitor
from redwarp.daemon.protocol import frames
from redwarp.errors import InvalidPtx, NoTranslatableCode, Refused

if TYPE_CHECKING:
    from redwarp.cache.shared_tier import SharedTier

log = logging.getLogger(__name__)


class Source(Enum):
    DISK = "hits"
    SHARED = "shared_hits"
    WORKER = "misses"


def open_shared_tier(settings: Settings, store: Store) -> "SharedTier | None":
    if not settings.shared_url or not settings.shared_key_file:
        return None
    from redwarp.cache.shared_tier import SharedTier  # The client library is large.

    site_key = read_secret("shared_key_file", settings.shared_key_file)
    path = settings.shared_password_file
    password = decoded(read_secret("shared_password_file", path), path) if path else None
    return SharedTier(settings.shared_url, site_key, password, settings.shared_seconds, store.count)


def raise_if_refusal(found: Entry) -> None:
    if "refusal" in found.description:
        raise frames.error_of(found.description["refusal"], found.payload.decode(errors="replace"))


class Tiers:
    def __init__(
        self, store: Store, shared_tier: "SharedTier | None", scheduler: Scheduler, upgrades: UpgradeMonitor
    ) -> None:
        self.store = store
        self.shared_tier = shared_tier
        self.cache_problem: str | None = None
        self._scheduler = scheduler
        self._upgrades = upgrades

    def identify(self, inputs: Description) -> tuple[str, Description]:
        """The key, and the start of the description."""
        inputs = inputs | {"translator": self._upgrades.fingerprint, "protocol": frames.VERSION}
        return make_key(inputs), keyed(inputs)

    def obtain(
        self, caller: Caller, task: Task, description: Description, make: Callable[[Caller], Entry]
    ) -> tuple[Entry, Source]:
        """The entry may be a refusal, which is remembered like any other answer."""
        if found := self.store.get(task.key):
            return found, Source.DISK
        if self.shared_tier and (found := self.shared_tier.get(task.key)):
            self._keep_answer(caller, task, found)
            return found, Source.SHARED

        def work(callers: Caller) -> tuple[Entry, Source]:
            # An equal request may have finished while this one was on its way to the queue.
            if found := self.store.get(task.key):
                return found, Source.DISK
            self._upgrades.require_current()
            with self.shared_tier.turn(task.key) if self.shared_tier else contextlib.nullcontext() as found:
                if found:
                    self._keep_answer(caller, task, found)
                    return found, Source.SHARED
                made = _make_or_refuse(description, lambda: make(callers))
                # If the files changed meanwhile, the worker may have run other code than the key names.
                if not self._upgrades.has_changed():
                    self._keep_answer(caller, task, made)
                    if self.shared_tier:
                        self.shared_tier.put(task.key, made)
                return made, Source.WORKER

        (found, source), is_mine = self._scheduler.run(caller, task, work)
        return found, source if is_mine else Source.DISK

    def keep(self, key: str, new: Entry, user: int) -> None:
        try:
            self.store.put(key, new, user)
        except OSError as error:
            if not self.cache_problem:
                log.warning(
                    "cannot write to the cache, so kernels will be compiled again: %s", error.strerror
                )
            self.cache_problem = error.strerror
        else:
            self.cache_problem = None

    def current_cache_problem(self) -> str | None:
        """The last write may have failed long ago, and room been made since."""
        if self.cache_problem and self.store.has_room():
            self.cache_problem = None
        return self.cache_problem

    def _keep_answer(self, caller: Caller, task: Task, answer: Entry) -> None:
        program = {"program": task.program} if task.program else {}
        self.keep(task.key, Entry(answer.description | program, answer.payload), caller.user)


def _make_or_refuse(description: Description, make: Callable[[], Entry]) -> Entry:
    try:
        made = make()
    except (Refused, InvalidPtx, NoTranslatableCode) as error:  # These depend on nothing but the key.
        made = Entry({"refusal": frames.status_of(error)}, str(error).encode(errors="backslashreplace"))
    return Entry(made.description | description | {"created": int(time.time())}, made.payload)
