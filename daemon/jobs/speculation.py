"""While a program waits for one kernel, idle workers compile those that it is likely to ask for next."""

import contextlib
import functools
import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from redwarp.cache import queries
from redwarp.cache.queries import Selection
from redwarp.cache.store import Store
from redwarp.daemon.config.settings import Settings
from redwarp.daemon.jobs.scheduler import Caller, Priority
from redwarp.daemon.protocol.messages import KernelRequest

MAX_REMEMBERED = 1000
MAX_GUESSES = 64
# Each holds its module in memory.
MAX_PENDING = 256


def _has_ended(pid: int) -> bool:
    """A process of another PID namespace has the number 0, and is taken to run."""
    try:
        os.kill(pid, 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False


class SpeculativeCompiler:
    def __init__(self, store: Store, settings: Settings) -> None:
        self._store = store
        self._small_module = settings.compile_ahead
        self._threads = ThreadPoolExecutor(settings.workers)
        self._places = threading.Semaphore(MAX_PENDING)

    def guesser(self, program: Caller, kernels: Sequence[str]) -> Caller:
        """Guesses end with their program, unless the settings ask for the whole module."""
        is_whole = len(kernels) <= self._small_module
        return Caller(
            program.user, program.pid, Priority.GUESS, lambda: not is_whole and _has_ended(program.pid)
        )

    def start(
        self,
        missed: KernelRequest,
        user: int,
        kernels: Sequence[str],
        fetch: Callable[[KernelRequest], object],
    ) -> None:
        def plan() -> None:
            for request in self._guess(missed, user, kernels):
                self._submit(functools.partial(fetch, request))

        if len(kernels) > 1:
            self._submit(plan)

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)

    def _submit(self, work: Callable[[], object]) -> None:
        """A guess that fails is left for the program to find out."""
        if self._places.acquire(blocking=False):
            with contextlib.suppress(RuntimeError):  # The daemon is stopping.
                self._threads.submit(work).add_done_callback(lambda _: self._places.release())

    def _guess(self, missed: KernelRequest, user: int, kernels: Sequence[str]) -> list[KernelRequest]:
        """What the program used before it or redwarp was upgraded, and then all of a small module."""
        selection = Selection(user, "kernel", program=missed.program, target=missed.target)
        rows = self._store.ask(
            lambda listed: queries.page(listed, selection, "used", False, MAX_REMEMBERED, 0)
        )
        names = set(kernels)
        guesses = [
            missed._replace(kernel=row["kernel"], variant=row["variant"], options="")
            for row in reversed(rows)
            if row["program"] == missed.program and row["kernel"] in names
        ]
        if len(kernels) <= self._small_module:
            guesses += [missed._replace(kernel=name, variant=0, options="") for name in kernels]
        return [guess for guess in dict.fromkeys(guesses) if guess != missed][
            : max(MAX_GUESSES, self._small_module)
        ]
