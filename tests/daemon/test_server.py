"""The daemon's life, and what it does with bad clients."""

import contextlib
import os
import random
import shutil
import signal
import struct
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from redwarp.daemon.client.requests import Client, daemon_status
from redwarp.daemon.client.start import ensure_daemon
from redwarp.daemon.protocol import frames, listener, messages
from redwarp.daemon.protocol.frames import Kind, Status
from redwarp.daemon.protocol.messages import KernelRequest, LoadRequest
from redwarp.daemon.server import connections, loop
from redwarp.daemon.server.handlers import Setup
from redwarp.errors import RedwarpError
from support import samples
from support.caches import fetch
from support.nvidia import ROOT
from support.redwarp import REDWARP, redwarp
from support.waiting import has_ended, wait_until

LOAD = LoadRequest([samples.module(samples.kernel("first")).encode()]).encode()


def header(magic=b"RWRP", version=2, kind=1, size=0):
    return struct.pack("<4sHHQ", magic, version, kind, size)


@pytest.fixture
def connection():
    with listener.connect(ensure_daemon()) as connection:
        connection.settimeout(60)
        yield connection


def test_the_start_command_prints_the_socket(empty_cache):
    command = [sys.executable, "-E", "-P", "-m", "redwarp.daemon.start"]
    starters = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(4)]
    printed = {starter.communicate()[0] for starter in starters}
    assert printed == {daemon_status()["socket"] + "\n"}
    assert printed == {redwarp("daemon", "start", "--print-socket").stdout}


def test_an_idle_daemon_exits_and_leaves_nothing(empty_cache, monkeypatch):
    monkeypatch.setenv("REDWARP_IDLE_SECONDS", "0.5")
    with Client() as client:
        client.call(Kind.STATUS)
        pid = daemon_status()["pid"]
    wait_until(lambda: has_ended(pid))
    assert list(client.path.parent.iterdir()) == []


def test_a_daemon_whose_socket_was_removed_exits(empty_cache):
    path = ensure_daemon()
    pid = daemon_status()["pid"]
    path.unlink()
    wait_until(lambda: has_ended(pid))


def test_a_client_outlives_its_daemon(empty_cache):
    with Client() as client:
        module = messages.module_identifier(client.call(Kind.LOAD, LOAD))
        pid = daemon_status()["pid"]
        os.kill(pid, signal.SIGKILL)
        wait_until(lambda: has_ended(pid))
        assert b"\x7fELF" in client.get_kernel(KernelRequest(module, "first", "gfx1100", 0, "test"), LOAD)


def test_a_daemon_that_cannot_start_says_why(empty_cache):
    result = redwarp("daemon", "start", env={"REDWARP_IDLE_SECONDS": "soon"})
    [line] = result.stderr.splitlines()
    assert result.returncode == 1
    assert "REDWARP_IDLE_SECONDS must be a positive number" in line


def test_serving_in_the_foreground(empty_cache):
    with subprocess.Popen([REDWARP, "daemon", "serve"], stderr=subprocess.PIPE, text=True) as daemon:
        assert "serving at" in daemon.stderr.readline()
        assert daemon_status()["pid"] == daemon.pid
        assert "already running" in redwarp("daemon", "serve").stderr
        daemon.terminate()
        assert (daemon.wait(), daemon.stderr.read()) == (0, "")


def test_an_outdated_daemon_leaves_a_client_of_another_version_to_its_successor(
    empty_cache, tmp_path, monkeypatch
):
    settings = tmp_path / "settings.toml"
    settings.touch()
    monkeypatch.setenv("REDWARP_SETTINGS", str(settings))
    ensure_daemon()
    pid = daemon_status()["pid"]
    settings.write_text("workers = 1")
    with listener.connect(ensure_daemon()) as connection:
        connection.sendall(header(version=3))
        assert connection.recv(1) == b""
    wait_until(lambda: has_ended(pid))


def test_an_edited_translator_gets_a_new_daemon_and_new_entries(empty_cache, tmp_path):
    package = tmp_path / "site" / "redwarp"
    shutil.copytree(ROOT / "redwarp", package)
    for folder in ("ptx", "ir", "sass", "recompile", "cache", "daemon", "interceptor", "tools"):
        shutil.copytree(ROOT / folder, package / folder, ignore=shutil.ignore_patterns("lib"))
    source = tmp_path / "one.ptx"
    source.write_text(samples.module(samples.kernel("first")))

    def precompile():
        return redwarp("precompile", source, env={"PYTHONPATH": package.parent}).stdout

    assert "1 compiled" in precompile()
    assert "0 compiled" in precompile()
    with open(package / "recompile" / "translate.py", "a") as file:
        file.write("# edited\n")
    assert "1 compiled" in precompile()


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        (b"GET / HTTP/1.0\r\n", "not redwarp's protocol"),
        (header(version=1), "restart the program"),
        (header(version=3), "restart the program"),
        (header(size=1 << 40), "over the limit"),
        (header(kind=2, size=1 << 25), "over the limit"),
        (b"?", "not redwarp's protocol"),
    ],
)
def test_a_bad_frame_gets_an_answer_and_ends_the_connection(connection, frame, cause):
    connection.sendall(frame)
    status, body = frames.receive(connection)
    assert status == Status.FAILED
    assert cause in frames.Fields(body).text()
    assert connection.recv(1) == b""


def test_garbage_in_a_body_fails_that_request_only(connection):
    generator = random.Random(1)
    for _ in range(100):
        body = generator.choice([b"", LOAD[:8], bytes(32)]) + generator.randbytes(generator.randrange(40))
        with pytest.raises(RedwarpError) as failure:
            frames.call(
                connection, generator.choice([Kind.LOAD, Kind.KERNEL, Kind.PRECOMPILE, Kind.CACHE, 99]), body
            )
        assert "internal error" not in str(failure.value)
    assert messages.kernel_names(frames.call(connection, Kind.LOAD, LOAD)) == ["first"]


def test_the_daemon_is_small_and_keeps_nothing_of_a_request(empty_cache):
    fetch()
    daemon = psutil.Process(daemon_status()["pid"])
    files, memory = daemon.num_fds(), daemon.memory_info().rss
    for _ in range(200):
        fetch()
        with listener.connect(ensure_daemon()) as connection, open(os.devnull) as file:
            frames.send(connection, Kind.PRECOMPILE, bytes(100_000), file.fileno())
    wait_until(lambda: daemon.num_threads() < 10 and daemon.num_fds() <= files)
    wait_until(lambda: daemon.memory_info().rss < min(memory + 5e6, 60e6))


def test_a_stalled_client_delays_nobody(connection):
    connection.sendall(header(size=len(LOAD)) + LOAD[:5])
    with Client() as other:
        index = other.call(Kind.LOAD, LOAD)
    connection.sendall(LOAD[5:])
    assert frames.receive(connection) == (Status.DONE, index)


@pytest.fixture
def accept(tmp_path):
    """Has a server in this process accept a new connection, and returns the client's end."""
    path = Path(os.environ["XDG_RUNTIME_DIR"], "other.sock")
    with listener.claim(path) as listening, contextlib.ExitStack() as clients:
        own = loop.Server(listening, Setup("private", path, tmp_path, tmp_path / "settings.toml"))

        def connect():
            client = clients.enter_context(listener.connect(path))
            client.settimeout(60)
            own._accept()
            return client

        yield connect


def test_a_stalled_client_is_dropped(accept, monkeypatch):
    monkeypatch.setattr(loop, "STALL_SECONDS", 0.05)
    client = accept()
    client.sendall(header(size=100))
    assert client.recv(1) == b""


def test_silent_connections_give_way_to_new_ones(accept, monkeypatch):
    monkeypatch.setattr(connections, "MAX_CONNECTIONS_FOR_EACH_USER", 3)
    oldest, *_, newest = [accept() for _ in range(4)]
    assert oldest.recv(1) == b""
    assert b'"clients": 2' in frames.call(newest, Kind.STATUS)


def test_a_user_has_a_limit_on_the_bytes_of_requests(accept, monkeypatch):
    monkeypatch.setattr(connections, "MAX_BYTES_FOR_EACH_USER", 1000)
    for _ in range(3):
        assert frames.call(accept(), Kind.STATUS, bytes(300))
    with pytest.raises(ConnectionError):
        frames.call(accept(), Kind.STATUS, bytes(1001))


def test_another_user_is_turned_away(accept, monkeypatch):
    monkeypatch.setattr(frames, "peer", lambda _connection: (1, os.geteuid() + 1))
    with pytest.raises(RedwarpError, match="only the user who started it"):
        frames.call(accept(), Kind.STATUS)
