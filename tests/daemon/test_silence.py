"""A daemon that is suspended, stuck or only busy. Its clients must tell which, and never wait for ever."""

import contextlib
import os
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from redwarp import folders
from redwarp.daemon.client import link
from redwarp.daemon.client.link import Link, SilentDaemon
from redwarp.daemon.client.requests import daemon_status
from redwarp.daemon.client.start import ensure_daemon
from redwarp.daemon.client.stop import stop_daemons
from redwarp.daemon.config import places
from redwarp.interceptor.run.environment import program_environment
from redwarp.tools.commands.cache.request import ask_cache
from redwarp.tools.commands.doctor.software import check_daemon
from support.caches import FOUR_RESULTS, fetch, four_kernels, watched_compiler
from support.redwarp import redwarp, run_program
from support.waiting import has_ended


@pytest.fixture
def suspended(empty_cache):
    ensure_daemon()
    daemon = psutil.Process(daemon_status()["pid"])
    daemon.suspend()
    yield daemon
    with contextlib.suppress(psutil.Error):
        daemon.kill()


@pytest.fixture
def stuck(suspended, monkeypatch):
    """No signal brings it back, and this process has little patience for it."""
    monkeypatch.setattr(Link, "wake", lambda _: None)
    monkeypatch.setattr(link, "SILENT_PAUSES", 2)
    return suspended


@pytest.fixture
def silent_service(empty_cache):
    """As a socket unit whose service never starts."""
    path = folders.runtime_directory() / "service"
    with socket.socket(socket.AF_UNIX) as listening:
        listening.bind(str(path))
        listening.listen()
        yield path


@pytest.mark.slow
def test_a_program_resumes_a_suspended_daemon(suspended):
    run = run_program(four_kernels())
    assert (run.stdout, run.report["launches"]) == (FOUR_RESULTS, 4)
    assert run.stderr == f"redwarp: resumed the daemon (process {suspended.pid}), which was suspended\n"


def test_stop_ends_a_suspended_daemon(suspended):
    assert redwarp("daemon", "stop").returncode == 0
    assert has_ended(suspended.pid)


def test_stop_ends_a_stuck_daemon(stuck):
    assert stop_daemons()
    assert has_ended(stuck.pid)


@pytest.mark.slow
def test_a_stuck_daemon_fails_the_doctor_and_is_replaced_for_a_client(stuck, monkeypatch):
    finding, _ = check_daemon()
    assert (finding.state, "does not answer" in finding.text) == ("failed", True)
    with pytest.raises(SilentDaemon):
        ask_cache("clear")
    monkeypatch.setattr(link, "SILENT_PAUSES", 3)
    assert fetch()[0]
    assert has_ended(stuck.pid)


def test_workers_that_were_suspended_with_the_daemon_go_on_too(empty_cache):
    fetch("first")
    daemon = psutil.Process(daemon_status()["pid"])
    for process in (daemon, *daemon.children()):
        process.suspend()
    assert fetch("second")[0]


@pytest.mark.slow
def test_a_busy_daemon_is_waited_for(empty_cache, tmp_path, monkeypatch):
    """For longer than the driver, or this client, would wait for a silent one."""
    watched_compiler(
        tmp_path, monkeypatch, f"echo >> {tmp_path}/runs; [ $(wc -l < {tmp_path}/runs) -gt 2 ] || sleep 8"
    )
    monkeypatch.setenv("REDWARP_WORKERS", "2")
    monkeypatch.setattr(link, "SILENT_PAUSES", 5)
    ensure_daemon()
    with ThreadPoolExecutor() as threads:
        fetched = threads.submit(fetch)
        run = run_program(four_kernels())
    assert (run.stdout, run.stderr, fetched.result()[0]) == (FOUR_RESULTS, "", True)
    assert (tmp_path / "runs").read_text() == "\n" * 5


@pytest.mark.slow
def test_a_program_passes_over_a_service_that_does_not_answer(silent_service, tmp_path, monkeypatch):
    monkeypatch.delenv("REDWARP_CACHE_DIR")
    if places.service_sockets():
        pytest.skip("this machine's own service would answer")
    run = run_program(four_kernels(), env={"REDWARP_SOCKET": silent_service, "XDG_CACHE_HOME": tmp_path})
    assert (run.stdout, run.report["launches"]) == (FOUR_RESULTS, 4)
    assert f"the daemon at {silent_service} does not answer" in run.stderr


@pytest.mark.slow
def test_a_program_without_python_says_what_it_waits_for(suspended):
    environment = program_environment("soft", places.socket_path()) | {"REDWARP_PYTHON": "/nonexistent"}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([four_kernels()], env=environment, text=True, **pipes) as program:
        assert "the daemon does not answer" in program.stderr.readline()
        os.kill(suspended.pid, signal.SIGCONT)
        assert program.stdout.read() == FOUR_RESULTS
