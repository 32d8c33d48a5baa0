"""The tier that a fleet shares, on a Valkey or Redis server.

The server is not trusted: each value carries an HMAC under the site's key. Nor is it needed: whatever goes
wrong is a miss, and no caller waits long for it.
"""

import contextlib
import hmac
import logging
import os
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from typing import Any, TypeVar
from urllib.parse import urlsplit

import valkey

from redwarp.cache import entry
from redwarp.cache.entry import DamagedEntry, Entry
from redwarp.errors import RedwarpError

PREFIX = f"redwarp:v{entry.FORMAT_VERSION}"
MIN_KEY_BYTES = 16
TAG_BYTES = 32
MAX_VALUE_BYTES = 64 << 20
# After a failure the server is left alone for this long.
REST_SECONDS = 30
# Whoever compiles holds a lease and keeps renewing it, so that it runs out soon after a crash.
LEASE_SECONDS = 6
POLL_SECONDS = 0.1
MAX_LEASE_WAIT_SECONDS = 60

Result = TypeVar("Result")
log = logging.getLogger(__name__)


class SharedTier:
    def __init__(
        self, url: str, site_key: bytes, password: str | None, seconds: float, count: Callable[[str], None]
    ) -> None:
        if len(site_key) < MIN_KEY_BYTES:
            raise RedwarpError(f"the site key must have at least {MIN_KEY_BYTES} bytes")
        options = {"socket_timeout": seconds, "socket_connect_timeout": seconds, "password": password}
        try:
            self._server: Any = valkey.Valkey.from_url(url, **options)
            parts = urlsplit(url)
        except ValueError as error:
            raise RedwarpError(f"shared_url is wrong: {error}") from None
        self._url = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"  # without a password
        self._site_key = site_key
        # Sites with different keys can use one server, and do not overwrite each other's entries.
        self._prefix = f"{PREFIX}:{self._tag('site', b'').hex()[:8]}"
        self._seconds = seconds
        self._count = count
        self._state = "unknown"
        self._problem: str | None = None
        self._resting_until = 0.0

    def status(self) -> dict[str, str | None]:
        return {"url": self._url, "state": self._state, "problem": self._problem}

    def get(self, key: str) -> Entry | None:
        value = self._try(lambda: self._server.getrange(f"{self._prefix}:{key}", 0, MAX_VALUE_BYTES))
        if not value or not isinstance(value, bytes):
            return None
        tag, encoded = value[:TAG_BYTES], value[TAG_BYTES:]
        if hmac.compare_digest(tag, self._tag(key, encoded)):
            with contextlib.suppress(DamagedEntry):
                return entry.decode(key, encoded)
        self._count("shared_rejected")
        return None

    def put(self, key: str, new: Entry) -> None:
        encoded = entry.encode(key, new)
        if TAG_BYTES + len(encoded) <= MAX_VALUE_BYTES:
            value = self._tag(key, encoded) + encoded
            if self._try(lambda: self._server.set(f"{self._prefix}:{key}", value)):
                self._count("shared_writes")
                self._problem = None

    @contextlib.contextmanager
    def turn(self, key: str) -> Iterator[Entry | None]:
        """Gives the entry if another machine is making it, once it is there. Else the caller makes it."""
        name, token = f"{self._prefix}:lease:{key}", os.urandom(16)
        deadline = time.monotonic() + MAX_LEASE_WAIT_SECONDS
        while True:
            # True when it is ours, False when it is another's, and None without a server.
            is_ours = self._try(lambda: bool(self._server.set(name, token, nx=True, ex=LEASE_SECONDS)))
            if is_ours is not False or time.monotonic() > deadline:
                break
            time.sleep(POLL_SECONDS)
        finished = threading.Event()
        if is_ours:
            threading.Thread(target=self._renew, args=[name, finished], daemon=True).start()
        try:
            yield self.get(key)
        finally:
            finished.set()
            if is_ours:
                self._try(lambda: self._server.get(name) == token and self._server.delete(name))

    def _renew(self, name: str, finished: threading.Event) -> None:
        while not finished.wait(LEASE_SECONDS / 3):
            self._try(lambda: self._server.expire(name, LEASE_SECONDS))

    def _tag(self, key: str, encoded: bytes) -> bytes:
        return hmac.digest(self._site_key, f"{PREFIX}:{key}:".encode() + encoded, "sha256")

    def _try(self, command: Callable[[], Result]) -> Result | None:
        """In a thread, because a socket's time limit covers neither a name server nor a slow trickle."""
        if time.monotonic() < self._resting_until:
            return None
        outcome = Future[Result]()

        def run() -> None:
            try:
                outcome.set_result(command())
            except Exception as error:
                outcome.set_exception(error)

        threading.Thread(target=run, daemon=True).start()
        try:
            result = outcome.result(self._seconds)
        except valkey.ResponseError as error:  # Full or read-only, it still serves what it has.
            self._note_failure("up", str(error))
        except Exception as error:
            self._resting_until = time.monotonic() + REST_SECONDS
            self._note_failure("down", str(error) or f"no answer in {self._seconds:g} s")
        else:
            if self._state != "up":
                self._state, self._problem = "up", None
            return result
        return None

    def _note_failure(self, state: str, problem: str) -> None:
        if not self._problem:
            log.warning("the shared tier at %s fails, so work goes on locally: %s", self._url, problem)
        self._state, self._problem = state, problem
        self._count("shared_failures")
