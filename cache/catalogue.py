"""What the cache holds and who used it, in SQLite. No hit reads it, and it can be rebuilt from the files."""

import contextlib
import errno
import os
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from redwarp.cache.entry import Description

FILE_NAME = "catalogue-v1.sqlite"
BUSY_SECONDS = 10
# Reading and writing do not always report damage as such: it may also break the schema or a text.
PASSING_FAULTS = ("BUSY", "LOCKED", "FULL", "IOERR", "CANTOPEN", "PERM", "NOMEM", "PROTOCOL")
MAX_TEXT_LENGTH = 1 << 14

SCHEMA = """
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS entries (
    id INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, size INTEGER NOT NULL, hits INTEGER NOT NULL,
    last_used REAL NOT NULL, kind TEXT, target TEXT, variant INTEGER, lifted INTEGER, compile_seconds REAL,
    translator TEXT, module TEXT, options TEXT, program TEXT, kernel TEXT, demangled TEXT);
CREATE INDEX IF NOT EXISTS by_age ON entries (kind, last_used, size);
CREATE TABLE IF NOT EXISTS uses (
    entry INTEGER NOT NULL, user INTEGER NOT NULL, hits INTEGER NOT NULL, last_used REAL NOT NULL,
    program TEXT, PRIMARY KEY (entry, user)) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS by_user ON uses (user, last_used);
CREATE TABLE IF NOT EXISTS counters (
    user INTEGER NOT NULL, name TEXT NOT NULL, total NUMERIC NOT NULL, PRIMARY KEY (user, name));
CREATE TABLE IF NOT EXISTS whole (id INTEGER PRIMARY KEY, size INTEGER NOT NULL, is_complete INTEGER);
INSERT OR IGNORE INTO whole VALUES (0, 0, 0);
CREATE TRIGGER IF NOT EXISTS added AFTER INSERT ON entries BEGIN
    UPDATE whole SET size = size + new.size; END;
CREATE TRIGGER IF NOT EXISTS resized AFTER UPDATE OF size ON entries BEGIN
    UPDATE whole SET size = size + new.size - old.size; END;
CREATE TRIGGER IF NOT EXISTS removed AFTER DELETE ON entries BEGIN
    UPDATE whole SET size = size - old.size; DELETE FROM uses WHERE entry = old.id; END;
PRAGMA user_version = 1;
COMMIT;
"""
DESCRIBED: dict[str, type] = {
    "kind": str,
    "target": str,
    "variant": int,
    "lifted": bool,
    "compile_seconds": float,
    "translator": str,
    "module": str,
    "options": str,
    "program": str,
    "kernel": str,
    "demangled": str,
}
ADD_ENTRY = f"""
INSERT INTO entries (key, size, hits, last_used, {", ".join(DESCRIBED)})
VALUES (?, ?, 0, ?{", ?" * len(DESCRIBED)})
ON CONFLICT (key) DO UPDATE SET size = excluded.size,
{", ".join(f"{name} = excluded.{name}" for name in DESCRIBED)}"""
COUNT_USE = """
UPDATE entries SET hits = hits + :hits, last_used = max(last_used, :time),
program = coalesce(:program, program) WHERE key = :key"""
NOTE_USER = """
INSERT INTO uses SELECT id, :user, :hits, :time, :program FROM entries WHERE key = :key
ON CONFLICT DO UPDATE SET hits = hits + :hits, last_used = max(last_used, :time),
program = coalesce(:program, program)"""


class Use(NamedTuple):
    hits: int
    time: float
    program: str | None


class DamagedCatalogue(Exception):
    pass


class Unavailable(OSError):
    """The catalogue cannot be read or written just now."""


def storable(value: object, kind: type) -> object:
    """A description may come from a bundle, with anything in any field."""
    if kind is str and isinstance(value, str):
        return value[:MAX_TEXT_LENGTH].encode(errors="backslashreplace").decode()
    is_number = kind is not str and isinstance(value, int | float) and abs(value) < 1 << 62
    return kind(value) if is_number else None


class Catalogue:
    """One transaction."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self.execute = connection.execute
        self._execute_many = connection.executemany

    def is_complete(self) -> bool:
        return bool(self._whole("is_complete"))

    def mark_complete(self) -> None:
        self.execute("UPDATE whole SET is_complete = 1, size = (SELECT coalesce(sum(size), 0) FROM entries)")

    def size(self) -> int:
        return self._whole("size")

    def sizes(self) -> dict[str, int]:
        return dict(self.execute("SELECT key, size FROM entries"))

    def check(self) -> None:
        if self.execute("PRAGMA integrity_check").fetchall() != [("ok",)]:
            raise DamagedCatalogue("it fails SQLite's check")

    def add(self, key: str, description: Description, size: int, time: float) -> None:
        if "refusal" in description:  # It stands under the key of what was asked for.
            description = description | {"kind": "refusal"}
        described = [storable(description.get(name), kind) for name, kind in DESCRIBED.items()]
        self.execute(ADD_ENTRY, [key, size, time, *described])

    def note_use(self, key: str, user: int, use: Use) -> bool:
        """Returns whether the entry is listed."""
        values: dict[str, Any] = use._asdict() | {"key": key, "user": user}
        values["program"] = storable(use.program, str)
        self.execute(NOTE_USER, values)
        return bool(self.execute(COUNT_USE, values).rowcount)

    def remove(self, keys: Iterable[str]) -> None:
        self._execute_many("DELETE FROM entries WHERE key = ?", ([key] for key in keys))

    def disown(self, keys: Iterable[str], user: int) -> None:
        statement = "DELETE FROM uses WHERE user = ? AND entry = (SELECT id FROM entries WHERE key = ?)"
        self._execute_many(statement, ([user, key] for key in keys))

    def has_other_user(self, key: str, user: int) -> bool:
        query = "SELECT 1 FROM entries JOIN uses ON entry = id WHERE key = ? AND user != ?"
        return bool(self.execute(query, [key, user]).fetchone())

    def count(self, amounts: Mapping[tuple[int, str], float]) -> None:
        statement = (
            "INSERT INTO counters VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET total = total + excluded.total"
        )
        self._execute_many(statement, ([*counter, amount] for counter, amount in amounts.items()))

    def totals(self, user: int | None) -> dict[str, float]:
        query = "SELECT name, sum(total) FROM counters WHERE :user IS NULL OR user = :user GROUP BY name"
        return dict(self.execute(query, {"user": user}))

    def reset_totals(self, user: int | None) -> None:
        self.execute("DELETE FROM counters WHERE :user IS NULL OR user = :user", {"user": user})

    def _whole(self, column: str) -> int:
        row = self.execute(f"SELECT {column} FROM whole").fetchone()
        if not row or not isinstance(row[0], int):
            raise DamagedCatalogue("its totals are missing")
        return row[0]


def _is_writable(path: Path | None) -> bool:
    return path is not None and os.access(path, os.W_OK, effective_ids=True)


@contextlib.contextmanager
def opened(path: Path | None, writing: bool, journal_on_disk: bool = True) -> Iterator[Catalogue]:
    """Opened anew each time, since the cache may have been removed. Without a path it is in memory."""
    try:
        with contextlib.closing(
            sqlite3.connect(path or ":memory:", BUSY_SECONDS, isolation_level=None)
        ) as link:
            # The journal is enough for a killed process. After a power cut it may have to be rebuilt.
            link.execute("PRAGMA synchronous = OFF")
            if not journal_on_disk:
                link.execute("PRAGMA journal_mode = MEMORY")
            link.execute("PRAGMA temp_store = MEMORY")
            if link.execute("PRAGMA user_version").fetchone() == (0,):
                link.executescript(SCHEMA)
            link.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
            yield Catalogue(link)
            link.execute("COMMIT")
    except sqlite3.Error as error:
        name = getattr(error, "sqlite_errorname", "").removeprefix("SQLITE_")
        # A flipped bit in the header can mark a file as read-only that is not.
        is_read_only = name.startswith("READONLY") and not (name == "READONLY" and _is_writable(path))
        if is_read_only or name.startswith(PASSING_FAULTS):
            # A quota, or a lack of inodes, is not reported as a full disk.
            may_be_full = name.startswith(("FULL", "IOERR", "CANTOPEN"))
            raise Unavailable(
                errno.ENOSPC if may_be_full else 0, f"the catalogue cannot be used: {error}"
            ) from None
        raise DamagedCatalogue(str(error)) from None
    except (UnicodeDecodeError, MemoryError) as error:  # SQLite's complaint quotes the damage, or believes it
        raise DamagedCatalogue(str(error)) from None
