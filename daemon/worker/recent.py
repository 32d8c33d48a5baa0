"""The modules that were used last, within a budget of memory."""

import threading
import time
from collections import Counter, OrderedDict
from typing import Generic, TypeVar

from redwarp.daemon.protocol.frames import UnknownModule

Value = TypeVar("Value")


class RecentModules(Generic[Value]):
    """Each user has only the modules that they added. The newest is always kept, however large it is."""

    def __init__(self, max_count: int, max_bytes: int) -> None:
        # Each module weighs at least this, so that one budget limits their number too.
        self._least_weight = max_bytes // max_count
        self._max_bytes = max_bytes
        self._lock = threading.Lock()
        self._modules: dict[int, OrderedDict[bytes, tuple[Value, int, float]]] = {}
        self._weights = Counter[int]()

    def add(self, identifier: bytes, value: Value, size: int, user: int = 0) -> None:
        weight = max(size, self._least_weight)
        with self._lock:
            if identifier in self._modules.get(user, ()):
                self._forget(user, identifier)
            self._modules.setdefault(user, OrderedDict())[identifier] = (value, weight, time.monotonic())
            self._weights[user] += weight
            while self._weights.total() > self._max_bytes:
                # Whoever holds the most gives way, but keeps one, so that every user can make progress.
                users = [user for user, modules in self._modules.items() if len(modules) > 1]
                if not users:
                    break
                heaviest = max(users, key=self._weights.__getitem__)
                self._forget(heaviest, next(iter(self._modules[heaviest])))

    def get(self, identifier: bytes, user: int = 0) -> Value:
        with self._lock:
            modules = self._modules.get(user)
            if not modules or identifier not in modules:
                raise UnknownModule("the module is not loaded")
            value, weight, _ = modules.pop(identifier)
            modules[identifier] = (value, weight, time.monotonic())
            return value

    def forget_unused(self, seconds: float) -> None:
        with self._lock:
            for user, modules in list(self._modules.items()):
                while modules and modules[oldest := next(iter(modules))][2] < time.monotonic() - seconds:
                    self._forget(user, oldest)

    def _forget(self, user: int, identifier: bytes) -> None:
        self._weights[user] -= self._modules[user].pop(identifier)[1]
        if not self._modules[user]:
            del self._modules[user], self._weights[user]
