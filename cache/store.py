"""The entries and their catalogue, within a limit on size.

A hit is what was put. A damaged entry is a miss. A full, read-only or vanished folder costs time only.
"""

import contextlib
import errno
import os
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from redwarp.cache import catalogue, entry, eviction, queries
from redwarp.cache.catalogue import Catalogue, DamagedCatalogue, Unavailable, Use
from redwarp.cache.entry import DamagedEntry, Entry
from redwarp.cache.files import EntryFiles
from redwarp.cache.queries import Item, Selection

# Eviction goes a little further than it must, so that it does not run for every new entry.
FILLED_AFTER_EVICTION = 0.9
REMOVED_AT_ONCE = 2000
MAX_UNSAVED_USES = 50_000
ORDINARY_ENTRY_BYTES = 256 << 10  # with the catalogue's journal
NOBODY = -1  # the user of counts that are no single user's

Result = TypeVar("Result")


class Store:
    """Uses and counts are kept in memory until `flush`, so that a hit writes nothing."""

    def __init__(self, directory: Path, limit: int | None = None) -> None:
        self.directory = directory
        self.limit = limit
        self.files = EntryFiles(directory)
        self._catalogue_path = self.files.root / catalogue.FILE_NAME
        self._unsaved_lock = threading.Lock()
        self._uses: dict[tuple[str, int], Use] = {}
        self._counts = defaultdict[tuple[int, str], float](int)
        # Threads take turns here, since SQLite would make them poll.
        self._writing = threading.RLock()

    def get(self, key: str) -> Entry | None:
        try:
            return self.files.read(key)
        except OSError:
            return None
        except DamagedEntry:
            self.count("damaged")
            with contextlib.suppress(OSError):
                self.remove([key])
            return None

    def put(self, key: str, new: Entry, user: int | None = None) -> None:
        """Raises OSError when the entry could not be kept."""
        try:
            self.put_all([(key, new)], user)
        except OSError:
            self.count("failed_writes")
            with contextlib.suppress(OSError):
                if key not in self.files:
                    self.change(lambda listed: listed.remove([key]))
            raise

    def put_all(self, entries: Sequence[tuple[str, Entry]], user: int | None = None) -> None:
        encoded = {key: entry.encode(key, new) for key, new in entries}

        def add(listed: Catalogue) -> int:
            for key, new in entries:
                listed.add(key, new.description, len(encoded[key]), time.time())
                if user is not None:
                    listed.note_use(key, user, Use(0, time.time(), None))
            return listed.size()

        # Listed first: if we are killed in between, no file escapes the limit.
        size = self.change(add)
        for key, content in encoded.items():
            self.files.write(key, content)
        if self.limit is not None and size > self.limit:
            self.enforce_limit()

    def note_use(self, key: str, user: int, program: str | None = None, hits: int = 0) -> None:
        with self._unsaved_lock:
            earlier = self._uses.get((key, user))
            if earlier or len(self._uses) < MAX_UNSAVED_USES:
                self._uses[key, user] = Use(hits + (earlier.hits if earlier else 0), time.time(), program)

    def count(self, name: str, user: int = NOBODY, amount: float = 1) -> None:
        with self._unsaved_lock:
            self._counts[user, name] += amount

    def flush(self) -> None:
        """Counting is a convenience, so a catalogue that cannot be written only loses counts."""
        with self._writing:
            with self._unsaved_lock:
                uses, self._uses = self._uses, {}
                counts, self._counts = self._counts, defaultdict(int)

            def save(listed: Catalogue) -> None:
                listed.count(counts)
                for (key, user), use in uses.items():
                    if not listed.note_use(key, user, use) and self._adopt(listed, key):
                        listed.note_use(key, user, use)

            if (uses or counts) and os.path.isdir(self.files.root):
                with contextlib.suppress(OSError):
                    self.change(save)

    def enforce_limit(self) -> None:
        with self._writing:
            if self.limit is not None and self.ask(Catalogue.size) > self.limit:
                evicted = self.excess(Selection(), int(self.limit * FILLED_AFTER_EVICTION))
                self.remove([item.key for item in evicted])
                self.count("evictions", amount=len(evicted))

    def excess(self, selection: Selection, size: int) -> list[Item]:
        """What has to go for the selection to fit in `size`."""

        def choose(listed: Catalogue) -> list[Item]:
            users = queries.users_of_entries(listed) if selection.user is None else {}
            return eviction.choose(queries.oldest_first(listed, selection), users, size)

        return self.ask(choose)

    def remove(self, keys: Sequence[str], user: int | None = None) -> None:
        """For a user, an entry that others have used too only ceases to be that user's."""

        def remove_some(listed: Catalogue) -> None:
            gone = [key for key in some if user is None or not listed.has_other_user(key, user)]
            for key in gone:
                self.files.remove(key)
            listed.remove(gone)
            if user is not None:
                listed.disown(some, user)

        for start in range(0, len(keys), REMOVED_AT_ONCE):
            some = keys[start : start + REMOVED_AT_ONCE]
            if user is None:
                for key in some:
                    self.files.remove(key)
            try:
                self.shrink(remove_some)
            except OSError as error:
                # The files are gone. A catalogue that there is no room to build lists none of them.
                if user is not None or error.errno != errno.ENOSPC:
                    raise

    def shrink(self, action: Callable[[Catalogue], object]) -> None:
        """A change that removes things, and so has to work on a disk that has no room for a journal."""
        try:
            self.change(action)
        except OSError as error:
            if error.errno != errno.ENOSPC:
                raise
            self.change(action, journal_on_disk=False)

    def has_room(self) -> bool:
        """Whether an ordinary entry could be kept now."""
        try:
            self.change(Catalogue.size)
            self.files.try_writing(ORDINARY_ENTRY_BYTES)
        except OSError:
            return False
        return True

    def clear(self) -> None:
        """Removes every entry and the counts."""
        with self._writing:
            self.flush()
            self.files.clear()

    def ask(self, question: Callable[[Catalogue], Result]) -> Result:
        """Works on a cache that is absent or read-only too, and creates none."""

        def answer_if_complete(listed: Catalogue) -> list[Result]:
            return [question(listed)] if listed.is_complete() else []

        self.flush()
        if os.path.isdir(self.files.root):
            with contextlib.suppress(DamagedCatalogue, Unavailable):
                for answer in self._within(self._catalogue_path, False, answer_if_complete):
                    return answer
            with contextlib.suppress(OSError):
                return self.change(question)
        return self._within(None, True, question)

    def change(self, action: Callable[[Catalogue], Result], journal_on_disk: bool = True) -> Result:
        """One transaction, on a catalogue that is rebuilt if it is missing or damaged. Raises OSError."""
        with self._writing:
            self.files.make_root()
            with contextlib.suppress(DamagedCatalogue):
                return self._within(self._catalogue_path, True, action, journal_on_disk)
            self.discard_catalogue()
            try:
                return self._within(self._catalogue_path, True, action, journal_on_disk)
            except DamagedCatalogue as error:
                raise Unavailable(0, f"the catalogue cannot be rebuilt: {error}") from None

    def check_catalogue(self) -> None:
        """Raises DamagedCatalogue."""
        if os.path.exists(self._catalogue_path):
            self._within(self._catalogue_path, False, Catalogue.check)

    def discard_catalogue(self) -> None:
        for suffix in ("", "-journal"):
            Path(f"{self._catalogue_path}{suffix}").unlink(missing_ok=True)

    def reconcile(self, listed: Catalogue) -> None:
        """Makes the catalogue list just the files that are there."""
        known = listed.sizes()
        for key in self.files:
            if known.pop(key, None) is None:
                self._adopt(listed, key)
        listed.remove(known)
        listed.mark_complete()

    def _within(
        self,
        path: Path | None,
        writing: bool,
        action: Callable[[Catalogue], Result],
        journal_on_disk: bool = True,
    ) -> Result:
        with catalogue.opened(path, writing, journal_on_disk) as listed:
            if writing and not listed.is_complete():
                self.reconcile(listed)
            return action(listed)

    def _adopt(self, listed: Catalogue, key: str) -> bool:
        try:
            description, status = self.files.describe(key)
        except (OSError, DamagedEntry):
            return False
        listed.add(key, description, status.st_size, status.st_mtime)
        return True
