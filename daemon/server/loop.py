"""Accepts connections, gives each a thread, and decides when the daemon ends."""

import contextlib
import logging
import os
import resource
import select
import signal
import socket
import threading
import time
from queue import SimpleQueue

from redwarp import __version__
from redwarp.daemon.client.start import spawn
from redwarp.daemon.jobs.upgrades import Outdated
from redwarp.daemon.protocol import frames, listener
from redwarp.daemon.protocol.frames import Kind, OtherVersion, ProtocolError, Reply, Request, Status
from redwarp.daemon.server import systemd
from redwarp.daemon.server.connections import Connection, Connections
from redwarp.daemon.server.handlers import Handlers, Setup
from redwarp.errors import RedwarpError

# How long a client may pause in the middle of a frame.
STALL_SECONDS = 30
TICK_SECONDS = 1
SPARE_THREADS = 4

log = logging.getLogger(__name__)


class Server:
    def __init__(self, listening: socket.socket, setup: Setup, is_activated: bool = False) -> None:
        self._listening = listening
        self._setup = setup
        self._is_activated = is_activated
        # Whoever wrote a socket unit chose who may connect, by the mode of its file.
        self._serves_everyone = setup.kind == "system" or (is_activated and setup.socket.is_absolute())
        self._notifier = systemd.Notifier()
        self._connections = Connections()
        # Programs would queue on a socket unit's socket, while systemd tried again and again.
        self._handlers = Handlers(setup, self._connections, self._retire, must_start=is_activated)
        self._settings = self._handlers.settings
        self._retiring = self._handlers.ending  # It finishes the requests under way, and takes no more.
        self._stopping = False  # It drops them.
        self._signals = 0
        self._resumed = False
        self._spare_threads: list[SimpleQueue[Connection]] = []
        self._woken, self._waker = socket.socketpair()

    def run(self) -> None:
        systemd.start_logging(logging.WARNING if self._setup.kind == "private" else logging.INFO)
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, self._on_signal)
        signal.signal(signal.SIGCONT, self._on_resume)
        # This makes the socket's credentials ours, by which a client can find us if we are suspended.
        self._listening.listen(socket.SOMAXCONN)
        most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
        try:
            self._handlers.start()
            threading.Thread(target=self._attend_to_waiting_clients, daemon=True).start()
            log.info("redwarp %s serves %s from %s", __version__, self._setup.socket, self._setup.cache)
            if self._setup.kind == "system" and os.geteuid() == 0:
                log.warning("running as root, which the service does not need")
            self._notifier.send("READY=1")
            self._accept_connections()
        finally:
            self._drain()

    def _needs_successor(self) -> bool:
        """No client may come to start one, and the folders would go unwatched."""
        if self._signals or self._handlers.is_told_to_stop or self._setup.kind != "private":
            return False
        return bool(self._settings.watch) and self._handlers.upgrades.is_outdated

    def _give_up_socket(self) -> None:
        # A successor inherits it at once, so that `daemon stop` never finds it unattended.
        try:
            if self._needs_successor():
                spawn(self._listening)
        except (RedwarpError, OSError) as error:
            log.error("no daemon takes over: %s", error)
        listener.release(self._listening)

    def _drain(self) -> None:
        self._retiring.set()
        self._notifier.send("STOPPING=1")
        if not self._is_activated:
            self._give_up_socket()
        deadline = time.monotonic() + self._settings.drain_seconds
        while self._connections.is_any_busy() and self._signals < 2 and time.monotonic() < deadline:
            time.sleep(0.01)
        # From here on no failure is sent to a client, which will ask the next daemon instead.
        self._stopping = True
        self._handlers.close()
        log.info("stopped")

    def _on_signal(self, *_: object) -> None:
        self._signals += 1
        self._waker.close()

    def _on_resume(self, *_: object) -> None:
        self._resumed = True

    def _attend_to_waiting_clients(self) -> None:
        """In a thread that never waits for the disk or for a worker."""
        while True:
            time.sleep(TICK_SECONDS)
            self._connections.show_life()
            self._handlers.pool.interrupt_abandoned()
            if self._resumed:  # Whatever suspended the daemon may have suspended its workers too.
                self._resumed = False
                self._handlers.pool.resume()

    def _retire(self) -> None:
        self._retiring.set()
        self._waker.close()

    def _is_unwanted(self) -> bool:
        if not self._is_activated and not self._setup.socket.exists():
            return True
        # Nothing would start it again, or it has folders to watch.
        if self._settings.watch or not (self._is_activated or self._setup.kind == "private"):
            return False
        idle_seconds = time.monotonic() - self._connections.last_active
        return not self._connections.count() and idle_seconds > self._settings.idle_seconds

    def _accept_connections(self) -> None:
        waiting = select.poll()
        waiting.register(self._listening, select.POLLIN)
        waiting.register(self._woken, select.POLLIN)
        while True:
            ready = waiting.poll(1000 * min(TICK_SECONDS, self._settings.idle_seconds))
            if self._signals or self._retiring.is_set() or (not ready and self._is_unwanted()):
                return
            if ready:
                self._accept()

    def _accept(self) -> None:
        try:
            connection = Connection(self._listening.accept()[0])
        except OSError as error:
            log.warning("cannot accept a connection: %s", error)
            time.sleep(TICK_SECONDS)
            return
        try:
            if not self._serves_everyone and connection.user != os.geteuid():
                raise ProtocolError("this daemon serves only the user who started it")
            self._connections.add(connection)
            self._hand_over(connection)
        except ProtocolError as error:
            self._turn_away(connection, error)
        except RuntimeError:  # There is no thread for it, so the client must try again.
            self._connections.close(connection)

    def _hand_over(self, connection: Connection) -> None:
        """Starting a thread costs as much as a hit, so a few wait for the next connection."""
        try:
            self._spare_threads.pop().put(connection)
        except IndexError:
            threading.Thread(target=self._serve_connections, args=[connection], daemon=True).start()

    def _serve_connections(self, connection: Connection) -> None:
        mailbox = SimpleQueue[Connection]()
        self._converse(connection)
        while len(self._spare_threads) < SPARE_THREADS:
            self._spare_threads.append(mailbox)
            self._converse(mailbox.get())

    def _turn_away(self, connection: Connection, error: RedwarpError) -> None:
        with contextlib.suppress(OSError):
            connection.socket.setblocking(False)
            frames.send_error(connection.socket, error)
        self._connections.close(connection)

    def _converse(self, connection: Connection) -> None:
        try:
            self._answer_all(connection)
        except ProtocolError as error:
            self._turn_away(connection, error)
        except Outdated:
            log.info("redwarp or its settings have changed, so a new daemon takes over")
            self._retire()
        except OSError:
            pass  # The client went away, or stalled.
        except Exception as error:
            log.exception("a request failed")
            self._turn_away(connection, RedwarpError(f"internal error in the daemon: {error!r}"))
        finally:
            self._connections.close(connection)

    def _answer_all(self, connection: Connection) -> None:
        try:
            while self._answer_next(connection):
                pass
        except OtherVersion:
            self._handlers.upgrades.require_current()  # The daemon may be the older of the two.
            raise

    def _answer_next(self, connection: Connection) -> bool:
        def handle(request: Request) -> Reply:
            try:
                return self._handlers.handle(request, connection)
            except RedwarpError:
                if self._stopping:
                    raise ConnectionAbortedError from None
                raise
            except ConnectionError:
                raise
            except OSError as error:  # It would pass for the client's leaving.
                raise RedwarpError(f"the daemon failed: {error}") from None

        def hold(size: int) -> None:
            self._connections.hold(connection, size)

        with (
            frames.next_request(connection.socket, STALL_SECONDS, hold) as request,
            self._connections.serving(connection),
        ):
            if self._retiring.is_set():
                return False
            if request.kind == Kind.PING:
                connection.send(Status.ALIVE)
                return True
            with contextlib.closing(frames.replies(request, handle)) as replies:
                for status, body in replies:
                    connection.send(status, body)
        if request.kind == Kind.STOP and self._retiring.is_set():
            threading.Event().wait()  # The connection closes with the process, which the client waits for.
        return True
