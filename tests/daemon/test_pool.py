"""The pool, with a worker that misbehaves on request."""

import os
import signal
import sys

import pytest

from redwarp.daemon.config.settings import Settings
from redwarp.daemon.jobs.pool import Pool
from redwarp.daemon.jobs.scheduler import Caller, Priority
from redwarp.daemon.protocol.frames import Kind
from redwarp.errors import RedwarpError
from support.waiting import has_ended, wait_until

WORKER = """
import os, socket, subprocess
from redwarp.daemon.protocol import frames

def handle(request):
    body = request.body
    if body.startswith(b"die once") and not os.path.exists(body[8:]):
        open(body[8:], "w").close()
        os.kill(os.getpid(), 9)
    if body == b"crash":
        os.kill(os.getpid(), 11)
    if body.startswith(b"hang"):
        subprocess.run(["sh", "-c", 'echo $$ > "$0"; exec sleep 600', body[4:]])
    return str(os.getpid()).encode()

connection = socket.socket(fileno=0)
while True:
    with frames.next_request(connection) as request:
        frames.answer(connection, request, handle)
"""


@pytest.fixture
def make_pool(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # where a core file would land

    def make(time_limit=60):
        pool = Pool(Settings(workers=2, compile_seconds=time_limit), [sys.executable, "-c", WORKER])
        request.addfinalizer(pool.close)
        return pool

    return make


def ask(pool, body=b"", module=b"", user=1, priority=Priority.PROGRAM):
    return int(pool.run(Caller(user, 0, priority), lambda worker: worker.call(Kind.KERNEL, body), module))


def test_a_crash_fails_one_request(make_pool):
    pool = make_pool()
    first = ask(pool)
    assert ask(pool) == first
    with pytest.raises(RedwarpError, match=r"died \(Segmentation fault\)"):
        ask(pool, b"crash")
    assert ask(pool) != first


def test_a_worker_that_died_while_idle_fails_no_request(make_pool):
    pool = make_pool()
    first = ask(pool)
    os.kill(first, signal.SIGKILL)
    wait_until(lambda: has_ended(first))
    assert ask(pool) != first


def test_a_hang_is_ended_along_with_the_compiler(make_pool, tmp_path):
    pool = make_pool(time_limit=3)
    with pytest.raises(RedwarpError, match="more than 3 s"):
        ask(pool, b"hang" + bytes(tmp_path / "pid"))
    wait_until(lambda: has_ended(int((tmp_path / "pid").read_text())))
    assert not has_ended(ask(pool))


def test_work_whose_worker_was_killed_is_done_again(make_pool, tmp_path):
    pool = make_pool()
    first = ask(pool)
    assert ask(pool, b"die once" + bytes(tmp_path / "died")) != first


def test_users_never_share_a_worker_and_background_work_is_nice(make_pool):
    pool = make_pool()
    first, second, background = ask(pool), ask(pool, user=2), ask(pool, priority=Priority.BACKGROUND)
    assert len({first, second, background}) == 3
    own = os.getpriority(os.PRIO_PROCESS, 0)
    assert [os.getpriority(os.PRIO_PROCESS, pid) for pid in (first, background)] == [own, min(own + 10, 19)]


def test_a_worker_that_knows_the_module_is_preferred(make_pool):
    pool = make_pool()
    expected = {}

    def learn(worker, module):
        worker.last_module = module
        expected[module] = int(worker.call(Kind.KERNEL, b""))
        if module == b"a":
            pool.run(Caller(1), lambda second: learn(second, b"b"))

    pool.run(Caller(1), lambda first: learn(first, b"a"))
    for module in (b"a", b"b", b"b", b"a"):
        assert ask(pool, module=module) == expected[module]
