import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from redwarp.daemon.jobs import scheduler
from redwarp.daemon.jobs.scheduler import Caller, Priority, Scheduler, Task
from support.waiting import wait_until


class Stage:
    """Tasks that run until they are told to finish."""

    def __init__(self, threads):
        self.scheduler = Scheduler(seats=1)
        self.threads = threads
        self.started = []
        self.gates = {}
        self.callers = {}

    def submit(self, key, user=1, priority=Priority.PROGRAM, fails=False, has_left=lambda: False):
        def work(callers):
            self.callers[key] = callers
            self.started.append(key)
            assert gate.wait(60)
            if fails:
                raise ValueError
            return key

        gate, known = self.gates.setdefault(key, threading.Event()), len(self.states())
        caller = Caller(user, 0, priority, has_left)
        future = self.threads.submit(self.scheduler.run, caller, Task(key, "running", kernel=key), work)
        wait_until(lambda: len(self.states()) > known)
        return future

    def states(self):
        return [(request["kernel"], request["state"]) for request in self.scheduler.describe(None)]

    def running(self):
        return [key for key, state in self.states() if state == "running"]

    def finish(self, key):
        self.gates[key].set()
        wait_until(lambda: key not in dict(self.states()))


@pytest.fixture
def stage():
    with ThreadPoolExecutor(20) as threads:
        stage = Stage(threads)
        yield stage
        for gate in stage.gates.values():
            gate.set()


def test_a_waiting_program_goes_before_background_work(stage):
    stage.submit("watched", priority=Priority.BACKGROUND)
    stage.submit("watched next", priority=Priority.BACKGROUND)
    stage.submit("program")
    stage.submit("program next")
    assert stage.running() == ["watched", "program"]
    stage.finish("watched")
    stage.finish("program")
    assert stage.running() == ["program next"]


def test_a_user_who_fills_the_seats_delays_nobody_else(stage):
    for number in range(5):
        stage.submit(f"greedy {number}", user=1)
    stage.submit("modest", user=2)
    assert stage.running() == ["greedy 0", "modest"]
    assert [request["kernel"] for request in stage.scheduler.describe(2)] == ["modest"]


def test_users_take_turns(stage, monkeypatch):
    monkeypatch.setattr(scheduler, "SPARE_SEATS", 0)
    for key in ("1a", "1b", "1c", "2a", "2b", "3a"):
        stage.submit(key, user=int(key[0]))
    while stage.states():
        stage.finish(*stage.running())
    assert stage.started == ["1a", "2a", "3a", "1b", "2b", "1c"]


def test_an_urgent_request_takes_equal_ones_out_of_the_queue(stage):
    stage.submit("first", priority=Priority.BACKGROUND)
    results = [stage.submit("same", priority=Priority.BACKGROUND), stage.submit("same", user=2)]
    stage.finish("same")
    assert [result.result() for result in results] == [("same", False), ("same", True)]
    assert stage.started.count("same") == 1


def test_a_failure_is_shared_only_with_the_same_user(stage):
    results = [stage.submit("same", fails=True), stage.submit("same"), stage.submit("same", user=2)]
    stage.finish("same")
    assert [type(result.exception()) for result in results[:2]] == [ValueError, ValueError]
    assert results[2].result() == ("same", True)


def test_the_queued_request_of_a_client_that_left_is_dropped(stage, monkeypatch):
    monkeypatch.setattr(scheduler, "CHECK_SECONDS", 0.01)
    left = threading.Event()
    stage.submit("first")
    abandoned = stage.submit("second", has_left=left.is_set)
    left.set()
    assert isinstance(abandoned.exception(), ConnectionAbortedError)
    assert stage.states() == [("first", "running")]


def test_shared_work_is_abandoned_only_when_all_have_left(stage):
    first, second = threading.Event(), threading.Event()
    stage.submit("same", has_left=first.is_set)
    stage.submit("same", user=2, has_left=second.is_set)
    wait_until(lambda: stage.callers)
    first.set()
    assert not stage.callers["same"].has_left()
    second.set()
    assert stage.callers["same"].has_left()
