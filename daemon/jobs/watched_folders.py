"""Precompiles what appears in the folders of the settings, when nothing else needs the workers."""

import contextlib
import logging
import os
import threading
from collections import Counter
from pathlib import Path

from redwarp.daemon.config.settings import Settings
from redwarp.daemon.jobs.precompilation import Precompiler
from redwarp.daemon.jobs.scheduler import Caller, Priority
from redwarp.daemon.protocol.messages import PrecompileRequest
from redwarp.errors import RedwarpError
from redwarp.interceptor.run.gpus import SOFTWARE_TARGET, find_cards
from redwarp.interceptor.scan.files import candidates_in

log = logging.getLogger(__name__)

# A failure may pass, but one that does not must not keep the workers busy for ever.
ATTEMPTS = 3

Stamp = tuple[int, int, int, int]


class FolderWatcher:
    """It polls, because software is often on a network file system, which sends no notice of changes."""

    def __init__(self, settings: Settings, precompiler: Precompiler, ending: threading.Event) -> None:
        self._settings = settings
        self._precompiler = precompiler
        self._ending = ending
        self._caller = Caller(os.geteuid(), os.getpid(), Priority.BACKGROUND, ending.is_set)
        self._attempts_left: dict[Stamp, int] = {}
        self._unreadable: set[Path] = set()
        self.rounds = 0

    def run(self) -> None:
        while not self._ending.is_set():
            seen = {stamp for folder in self._settings.watch for stamp in self._visit(folder)}
            self._attempts_left = {stamp: self._attempts_left[stamp] for stamp in seen}
            self.rounds += 1
            self._ending.wait(self._settings.watch_seconds)

    def _visit(self, folder: Path) -> set[Stamp]:
        if not os.access(folder, os.R_OK | os.X_OK):
            if folder not in self._unreadable:
                log.warning("cannot read the watched folder %s", folder)
            self._unreadable.add(folder)
            return set()
        self._unreadable.discard(folder)
        stamps = set()
        with contextlib.suppress(OSError, RedwarpError):
            for path in candidates_in(folder):
                if self._ending.is_set():
                    break
                with contextlib.suppress(OSError):
                    stamps.add(self._consider(path))
        return stamps

    def _consider(self, path: Path) -> Stamp:
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
        try:
            status = os.fstat(descriptor)
            stamp = (status.st_dev, status.st_ino, status.st_size, status.st_ctime_ns)
            if left := self._attempts_left.setdefault(stamp, ATTEMPTS):
                cards = dict.fromkeys(card.target for card in find_cards())
                targets = self._settings.watch_targets or cards or [SOFTWARE_TARGET]
                outcomes = [self._precompile(path, descriptor, target) for target in targets]
                self._attempts_left[stamp] = 0 if all(outcomes) else left - 1
            return stamp
        finally:
            os.close(descriptor)

    def _precompile(self, path: Path, descriptor: int, target: str) -> bool:
        """Returns whether nothing failed."""
        request = PrecompileRequest(path.name, path.resolve().name, target)
        events = Counter[str]()
        try:
            with contextlib.closing(self._precompiler.run(request, descriptor, self._caller)) as steps:
                for progress in steps:
                    if self._ending.is_set():
                        return False
                    events[progress.event] += 1
        except RedwarpError as error:
            log.info("%s: %s", path, error)
            return False
        counts = [events[event] for event in ("compiled", "refused", "failed")]
        if any(counts):
            log.info("%s for %s: %d kernels compiled, %d refused, %d failed", path, target, *counts)
        return not events["failed"] and not events["bad_module"]
