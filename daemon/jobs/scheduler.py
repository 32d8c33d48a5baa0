"""Decides whose work runs next. Equal requests share one attempt."""

import itertools
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from enum import IntEnum
from typing import Any, NamedTuple, TypeVar

# Beyond the usual seats, for users who have none: nobody waits for another's long compilation to end.
SPARE_SEATS = 4
CHECK_SECONDS = 1

Result = TypeVar("Result")


class Priority(IntEnum):
    PROGRAM = 0
    PRECOMPILE = 1
    GUESS = 2
    BACKGROUND = 3


class Caller(NamedTuple):
    user: int
    pid: int = 0
    priority: Priority = Priority.PROGRAM
    has_left: Callable[[], bool] = lambda: False


class Task(NamedTuple):
    key: str
    activity: str
    program: str = ""
    kernel: str = ""
    target: str = ""


class _Ticket:
    def __init__(self, caller: Caller, task: Task) -> None:
        self.caller = caller
        self.task = task
        self.since = time.monotonic()
        self.called = threading.Event()
        self.leader: _Ticket | None = None  # whose attempt answers this one, which may be its own
        self.outcome = Future[Any]()


class Scheduler:
    """Work runs in its caller's thread, once that has a seat. Less urgent work never takes up a seat of the
    more urgent: its workers give way to theirs by their niceness."""

    def __init__(self, seats: int) -> None:
        self._seats = seats
        self._lock = threading.Lock()
        self._tickets: dict[_Ticket, None] = {}  # in order of arrival
        self._running: dict[str, _Ticket] = {}
        self._turns = itertools.count(1)
        self._last_turn: dict[int, int] = {}

    def run(self, caller: Caller, task: Task, work: Callable[[Caller], Result]) -> tuple[Result, bool]:
        """Also returns whether this very call did the work.

        The work gets a caller that stands for all who share it, and has left only when they all have.
        """
        while True:
            ticket = _Ticket(caller, task)
            try:
                leader = self._wait_for_turn(ticket)
                if leader is ticket:
                    return self._lead(ticket, work), True
                # One user's failure is not another's answer, nor is work that was given up before we joined.
                failure = leader.outcome.exception()
                if not failure or (
                    leader.caller.user == caller.user and not isinstance(failure, ConnectionError)
                ):
                    return leader.outcome.result(), False
            finally:
                self._leave(ticket)

    def describe(self, user: int | None) -> list[dict[str, Any]]:
        with self._lock:
            tickets = [ticket for ticket in self._tickets if user in (None, ticket.caller.user)]
        return [
            {
                "pid": ticket.caller.pid,
                "user": ticket.caller.user,
                "program": ticket.task.program,
                "state": ticket.task.activity if ticket.leader else "queued",
                "kernel": ticket.task.kernel,
                "target": ticket.task.target,
                "priority": ticket.caller.priority.name.lower(),
                "seconds": round(time.monotonic() - ticket.since, 1),
            }
            for ticket in tickets
        ]

    def _wait_for_turn(self, ticket: _Ticket) -> _Ticket:
        with self._lock:
            self._tickets[ticket] = None
            self._dispatch()
        while not ticket.called.wait(CHECK_SECONDS):
            with self._lock:
                if not ticket.leader and ticket.caller.has_left():
                    del self._tickets[ticket]
                    raise ConnectionAbortedError
        assert ticket.leader
        return ticket.leader

    def _is_abandoned(self, task: Task) -> bool:
        with self._lock:
            return all(ticket.caller.has_left() for ticket in self._tickets if ticket.task.key == task.key)

    def _lead(self, ticket: _Ticket, work: Callable[[Caller], Result]) -> Result:
        try:
            try:
                result = work(ticket.caller._replace(has_left=lambda: self._is_abandoned(ticket.task)))
            finally:
                with self._lock:
                    del self._running[ticket.task.key]
                    self._dispatch()
        except BaseException as error:
            ticket.outcome.set_exception(error)
            raise
        ticket.outcome.set_result(result)
        return result

    def _leave(self, ticket: _Ticket) -> None:
        with self._lock:
            self._tickets.pop(ticket, None)
            ticket.leader = None  # A cycle would keep the result until the next collection.
            if not self._tickets:
                self._last_turn.clear()

    def _dispatch(self) -> None:
        while True:
            waiting = []
            for ticket in self._tickets:
                if not ticket.leader:
                    ticket.leader = self._running.get(ticket.task.key)
                    if ticket.leader:
                        ticket.called.set()
                    else:
                        waiting.append(ticket)
            # Only the first of a user's tickets at each priority can be next.
            firsts = {(ticket.caller.user, ticket.caller.priority): ticket for ticket in reversed(waiting)}
            chosen = min(filter(self._has_seat, firsts.values()), key=self._rank, default=None)
            if not chosen:
                return
            self._running[chosen.task.key] = chosen
            self._last_turn[chosen.caller.user] = next(self._turns)

    def _rivals(self, ticket: _Ticket) -> list[int]:
        """The user of each running task that is at least as urgent."""
        callers = (running.caller for running in self._running.values())
        return [caller.user for caller in callers if caller.priority <= ticket.caller.priority]

    def _has_seat(self, ticket: _Ticket) -> bool:
        rivals = self._rivals(ticket)
        has_claim = ticket.caller.priority <= Priority.PRECOMPILE and ticket.caller.user not in rivals
        return len(rivals) < self._seats + (SPARE_SEATS if has_claim else 0)

    def _rank(self, ticket: _Ticket) -> tuple[int, int, int, float]:
        user = ticket.caller.user
        return (
            ticket.caller.priority,
            self._rivals(ticket).count(user),
            self._last_turn.get(user, 0),
            ticket.since,
        )
