"""The open connections, with limits for each user, so that nobody can use up what the others need."""

import contextlib
import select
import socket
import threading
import time
from collections import Counter
from collections.abc import Iterator

from redwarp.daemon.protocol import frames
from redwarp.daemon.protocol.frames import ProtocolError, Status

MAX_CONNECTIONS_FOR_EACH_USER = 512
MAX_BYTES_FOR_EACH_USER = 2 * frames.MAX_BODY_BYTES


class Connection:
    def __init__(self, link: socket.socket) -> None:
        self.socket = link
        self.pid, self.user = frames.peer(link)
        self.is_busy = False  # with a request that has arrived whole
        self.held_bytes = 0
        self._sending = threading.Lock()

    def has_left(self) -> bool:
        return bool(self._events() & select.POLLHUP)

    def send(self, status: int, body: bytes = b"") -> None:
        with self._sending:
            frames.send(self.socket, status, body)

    def show_life(self) -> None:
        """If the client has asked for that while it waits. This never blocks."""
        if self._sending.acquire(blocking=False):
            with contextlib.suppress(OSError):
                if self._events() == select.POLLIN | select.POLLOUT and frames.has_ping_waiting(self.socket):
                    frames.send(self.socket, Status.ALIVE)
            self._sending.release()

    def _events(self) -> int:
        if (descriptor := self.socket.fileno()) < 0:
            return select.POLLHUP
        events = select.poll()
        events.register(descriptor, select.POLLIN | select.POLLOUT)
        return dict(events.poll(0)).get(descriptor, 0)


class Connections:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._by_user: dict[int, dict[Connection, None]] = {}  # the oldest first
        self._held_bytes = Counter[int]()
        self.last_active = time.monotonic()

    def count(self, user: int | None = None) -> int:
        with self._lock:
            return sum(len(open_) for owner, open_ in self._by_user.items() if user in (None, owner))

    def is_any_busy(self) -> bool:
        with self._lock:
            return any(connection.is_busy for open_ in self._by_user.values() for connection in open_)

    def show_life(self) -> None:
        with self._lock:  # which keeps them busy, so that nobody else reads
            for open_ in self._by_user.values():
                for connection in open_:
                    if connection.is_busy:
                        connection.show_life()

    def add(self, connection: Connection) -> None:
        """At the limit, the user's oldest connection that is silent or stalled gives way."""
        with self._lock:
            own = self._by_user.setdefault(connection.user, {})
            if len(own) >= MAX_CONNECTIONS_FOR_EACH_USER:
                oldest = next((other for other in own if not other.is_busy), None)
                if not oldest:
                    raise ProtocolError(f"a user may have {len(own)} requests under way, and no more")
                del own[oldest]
                with contextlib.suppress(OSError):
                    oldest.socket.shutdown(socket.SHUT_RDWR)
            own[connection] = None

    def close(self, connection: Connection) -> None:
        with self._lock:
            self._release(connection)
            own = self._by_user.get(connection.user, {})
            own.pop(connection, None)
            if not own:
                self._by_user.pop(connection.user, None)
            connection.socket.close()

    def hold(self, connection: Connection, size: int) -> None:
        with self._lock:
            connection.held_bytes += size
            self._held_bytes[connection.user] += size
            if self._held_bytes[connection.user] > MAX_BYTES_FOR_EACH_USER:
                # The client sends it again after a pause.
                raise ConnectionAbortedError

    @contextlib.contextmanager
    def serving(self, connection: Connection) -> Iterator[None]:
        connection.is_busy = True
        try:
            yield
        finally:
            with self._lock:
                self._release(connection)

    def _release(self, connection: Connection) -> None:
        self._held_bytes[connection.user] -= connection.held_bytes
        connection.held_bytes, connection.is_busy = 0, False
        self.last_active = time.monotonic()
