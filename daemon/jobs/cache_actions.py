"""What the `redwarp cache` actions do. The daemon runs them, or else the command itself."""

import base64
import itertools
import json
import os
import time
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO

from redwarp.cache import bundle, queries
from redwarp.cache.catalogue import Catalogue, DamagedCatalogue
from redwarp.cache.entry import DamagedEntry, Entry
from redwarp.cache.queries import Item, Selection
from redwarp.cache.store import Store
from redwarp.daemon.protocol.frames import ProtocolError, Request
from redwarp.errors import RedwarpError

COUNTERS = (
    *("hits", "misses", "refusals", "failures", "damaged", "failed_writes", "evictions"),
    *("shared_hits", "shared_writes", "shared_rejected", "shared_failures"),
    *("compile_seconds", "saved_seconds"),
)
FILTERS = ("key", "program", "kernel", "target", "lifted")
ARGUMENTS: dict[str, tuple[type, ...]] = {
    **dict.fromkeys(("action", "key", "program", "kernel", "target", "sort"), (str,)),
    **dict.fromkeys(
        ("lifted", "refused", "reverse", "source", "repair", "outdated", "dry_run", "zero"), (bool,)
    ),
    **dict.fromkeys(("limit", "offset", "max_size"), (int,)),
    "older_than": (int, float),
}
MAX_ARGUMENT_LENGTH = 4096
IMPORTED_AT_ONCE = 64

Document = dict[str, Any]


def _parse(body: bytes) -> Document:
    try:
        given: Document = {name: value for name, value in json.loads(body).items() if value is not None}
    except (ValueError, AttributeError, RecursionError):
        raise ProtocolError("a cache request is not a JSON object") from None
    for name, value in given.items():
        # An argument that was ignored could remove more than was meant.
        if type(value) not in ARGUMENTS.get(name, ()):
            raise ProtocolError(f"the cache request's {name[:40]!r} is unknown or has the wrong type")
        if not (len(value) <= MAX_ARGUMENT_LENGTH if isinstance(value, str) else 0 <= value < 1 << 62):
            raise ProtocolError(f"the cache request's {name!r} is out of range")
    return given


def _tally(items: list[Item]) -> Document:
    return {
        "entries": sum(item.kind == "kernel" for item in items),
        "module_indexes": sum(item.kind == "index" for item in items),
        "size_bytes": sum(item.size for item in items),
    }


class CacheRequest:
    """Without a user it is the administrator's, and reaches everything."""

    def __init__(
        self, store: Store, translator: Callable[[], str], user: int | None, request: Request
    ) -> None:
        self._store = store
        self._translator = translator
        self._user = user
        self._request = request
        self._given = _parse(request.body)
        self._everything = Selection(user)
        self._selection = Selection(user, **{name: self._given.get(name) for name in FILTERS})

    def answer(self) -> Document:
        actions = {
            "list": self._list,
            "show": self._show,
            "stats": self._stats,
            "verify": self._verify,
            "prune": self._prune,
            "clear": self._clear,
            "export": self._export,
            "import": self._import,
        }
        if self._given.get("action") not in actions:
            raise ProtocolError(f"the cache has no action {self._given.get('action')!r}")
        try:
            return {"directory": str(self._store.directory)} | actions[self._given["action"]]()
        except OSError as error:
            raise RedwarpError(f"`cache {self._given['action']}` failed: {error.strerror}") from None

    def _rows(self, selection: Selection, limit: int = 0) -> list[Document]:
        return self._store.ask(lambda listed: queries.page(listed, selection, "used", False, limit, 0))

    def _entry_of(self, row: Document) -> Entry | None:
        """With the caller's own program in place of the one that came first."""
        found = self._store.get(row["key"])
        return found and Entry(found.description | {"program": row["program"]}, found.payload)

    def _list(self) -> Document:
        given: Document = {"sort": "used", "reverse": False, "limit": 0, "offset": 0} | self._given
        if given["sort"] not in queries.ORDERS:
            raise ProtocolError(f"entries cannot be sorted by {given['sort']!r}")
        selection = self._selection._replace(kind="refusal" if given.get("refused") else "kernel")

        def page(listed: Catalogue) -> Document:
            rows = queries.page(
                listed, selection, *(given[name] for name in ("sort", "reverse", "limit", "offset"))
            )
            totals = queries.totals_by_kind(listed, selection)
            return {"total": sum(count for count, _ in totals.values()), "entries": rows}

        return self._store.ask(page) | {"translator": self._translator()}

    def _show(self) -> Document:
        for kind in ("kernel", "refusal"):
            if rows := self._rows(self._selection._replace(kind=kind), limit=10):
                break
        found = self._entry_of(rows[0]) if len(rows) == 1 else None
        if not found:
            return {"matches": rows if len(rows) > 1 else [], "translator": self._translator()}
        shown: Document = {
            "matches": rows,
            "description": found.description,
            "translator": self._translator(),
        }
        if "refusal" in found.description:
            shown["reason"] = found.payload.decode(errors="replace")
        if self._given.get("source"):
            sources = self._rows(self._everything._replace(kind="source", module=rows[0]["module"]))
            source = next(filter(None, map(self._entry_of, sources)), None)
            shown["source"] = source and base64.b64encode(source.payload).decode()
        return shown

    def _stats(self) -> Document:
        def totals(listed: Catalogue) -> Document:
            kinds, counts = queries.totals_by_kind(listed, self._everything), listed.totals(self._user)
            return {
                "entries": kinds.get("kernel", (0, 0))[0],
                "refused_entries": kinds.get("refusal", (0, 0))[0],
                "module_indexes": kinds.get("index", (0, 0))[0],
                "size_bytes": sum(size for _, size in kinds.values()),
                "limit_bytes": self._store.limit,
                "scope": "all" if self._user is None else "user",
                **{name: round(counts.get(name) or 0, 3) for name in COUNTERS},
            }

        stats = self._store.ask(totals)
        if self._given.get("zero") and any(stats[name] for name in COUNTERS):
            self._store.shrink(lambda listed: listed.reset_totals(self._user))
        return stats

    def _verify(self) -> Document:
        problems = []
        if self._user is None:
            try:
                self._store.check_catalogue()
            except DamagedCatalogue as error:
                problems.append({"key": None, "problem": f"the catalogue is damaged: {error}"})
                if not self._given.get("repair"):
                    return self._verify_entries(set(self._store.files), None, problems)
                self._store.discard_catalogue()
        listed = {item.key for item in self._store.excess(self._everything, -1)}
        return self._verify_entries(
            listed | set(self._store.files if self._user is None else ()), listed, problems
        )

    def _verify_entries(self, keys: set[str], listed: set[str] | None, problems: list[Document]) -> Document:
        lost = []
        for key in sorted(keys):
            try:
                self._store.files.read(key)
            except (DamagedEntry, OSError) as error:
                lost.append(key)
                reasons = {FileNotFoundError: "its file is missing", DamagedEntry: str(error)}
                problem = reasons.get(type(error)) or f"it cannot be read: {getattr(error, 'strerror', '')}"
                problems.append({"key": key, "problem": problem})
            else:
                if listed is not None and key not in listed:
                    problems.append({"key": key, "problem": "the catalogue does not list it"})
        is_repaired = bool(problems and self._given.get("repair"))
        if is_repaired:
            self._store.remove(lost)
            if self._user is None:
                self._store.shrink(self._store.reconcile)
        return {"checked": len(keys), "problems": problems, "repaired": is_repaired}

    def _prune(self) -> Document:
        selection = self._selection
        if "older_than" in self._given:
            selection = selection._replace(used_before=time.time() - self._given["older_than"])
        if self._given.get("outdated"):
            selection = selection._replace(other_translator=self._translator())
        size = self._given.get("max_size", (self._store.limit or 0) if selection == self._everything else 0)
        chosen = self._store.excess(selection, size)
        if not self._given.get("dry_run"):
            self._store.remove([item.key for item in chosen], self._user)
            self._store.files.sweep()
        return _tally(chosen)

    def _clear(self) -> Document:
        chosen = self._store.excess(self._everything, 0)
        if self._given.get("dry_run"):
            return _tally(chosen)
        if self._user is None:
            self._store.clear()
        else:
            self._store.remove([item.key for item in chosen], self._user)
            self._store.shrink(lambda listed: listed.reset_totals(self._user))
        return _tally(chosen)

    def _descriptor(self) -> int:
        os.lseek(self._request.file(), 0, os.SEEK_SET)
        return self._request.file()

    def _export(self) -> Document:
        """The chosen kernels, with the indexes and sources of their modules."""
        rows = self._rows(self._selection)
        modules = {row["module"] for row in rows}
        for kind in ("index", "source"):
            rows += [
                row for row in self._rows(self._everything._replace(kind=kind)) if row["module"] in modules
            ]
        written: list[Item] = []

        def entries() -> Iterator[tuple[str, Entry]]:
            for row in reversed({row["key"]: row for row in rows}.values()):
                if found := self._entry_of(row):
                    written.append(Item(row["key"], row["size"], row["kind"]))
                    yield row["key"], found

        with open(self._descriptor(), "wb", closefd=False) as file:
            file.truncate()  # An earlier daemon may have begun it.
            bundle.write(file, entries())
            return _tally(written) | {"size_bytes": file.tell()}

    def _import(self) -> Document:
        if self._user is not None:
            raise RedwarpError(
                "only root may import into the system's cache, since others would run that code. "
                "REDWARP_CACHE_DIR gives you a cache of your own"
            )
        with open(self._descriptor(), "rb", closefd=False) as file:
            for _ in bundle.read(file):  # Nothing is written until all of it has been checked.
                pass
        counts = dict.fromkeys(("entries", "already_cached", "outdated"), 0)
        translator = self._translator()

        def new_entries(file: BinaryIO) -> Iterator[tuple[str, Entry]]:
            for key, found in bundle.read(file):
                description = found.description
                is_kernel = description.get("kind") == "kernel" and "refusal" not in description
                is_new = self._store.get(key) is None
                counts["entries" if is_new else "already_cached"] += is_kernel
                counts["outdated"] += is_kernel and description.get("translator") != translator
                if is_new:
                    yield key, found

        with open(self._descriptor(), "rb", closefd=False) as file:
            entries = new_entries(file)
            while some := list(itertools.islice(entries, IMPORTED_AT_ONCE)):
                self._store.put_all(some)
        return counts
