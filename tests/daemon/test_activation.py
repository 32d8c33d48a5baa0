"""The daemon under a service manager: readiness, logs, draining and new settings."""

import contextlib
import os
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from redwarp import folders
from redwarp.cache.store import Store
from redwarp.daemon.client.requests import daemon_status
from redwarp.daemon.config import places
from redwarp.tools.commands.doctor.software import check_daemon
from support.caches import fetch, watched_compiler
from support.redwarp import REDWARP
from support.waiting import has_ended, wait_until


@pytest.fixture
def manager(empty_cache):
    """The socket on which a service manager hears from its services."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as notices:
        notices.bind(os.path.join(os.environ["XDG_RUNTIME_DIR"], "notify"))
        notices.settimeout(60)
        yield notices


@contextlib.contextmanager
def activated(manager, log, monkeypatch):
    path = folders.runtime_directory() / "daemon.sock"
    with open(log, "w") as journal:
        stream = "{0.st_dev}:{0.st_ino}".format(os.fstat(journal.fileno()))
        variables = {"NOTIFY_SOCKET": manager.getsockname(), "JOURNAL_STREAM": stream}
        variables |= places.daemon_settings()
        settings = [f"--setenv={name}={value}" for name, value in variables.items()]
        command = ["systemd-socket-activate", "-l", path, *settings, REDWARP, "daemon", "serve"]
        with subprocess.Popen(command, stderr=journal) as service:
            try:
                wait_until(path.exists)
                monkeypatch.setattr(places, "service_sockets", lambda: [path])
                yield service
            finally:
                service.kill()


def test_a_service_tells_its_state_and_drains_on_sigterm(manager, tmp_path, monkeypatch):
    gate, log = tmp_path / "gate", tmp_path / "journal"
    watched_compiler(tmp_path, monkeypatch, f"until [ -e {gate} ]; do sleep 0.05; done")
    with activated(manager, log, monkeypatch) as service, ThreadPoolExecutor() as threads:
        try:
            reply = threads.submit(fetch, program="forged\n<0>line")
            assert manager.recv(100) == b"READY=1"
            wait_until(lambda: [one for one in daemon_status()["requests"] if one["state"] == "compiling"])
            [waiting] = daemon_status()["requests"]
            assert (waiting["pid"], waiting["kernel"], waiting["priority"]) == (
                os.getpid(),
                "first",
                "program",
            )
            service.terminate()
            assert manager.recv(100) == b"STOPPING=1"
        finally:
            gate.touch()
        assert reply.result()[0]
        assert service.wait() == 0
    lines = log.read_text().partition("<6>redwarp")[2].splitlines()[1:]
    assert [line[:3] for line in lines] == ["<6>", "<6>"]
    assert "first for gfx1100 compiled in" in lines[0]
    assert (folders.runtime_directory() / "daemon.sock").exists()  # It is the manager's.


def test_new_settings_bring_a_new_daemon_unless_they_are_wrong(empty_cache, tmp_path, monkeypatch):
    settings = Path(tmp_path, "settings.toml")
    settings.touch()
    monkeypatch.setenv("REDWARP_SETTINGS", str(settings))
    subprocess.run([REDWARP, "daemon", "start"], check=True)
    first = daemon_status()["pid"]
    settings.write_text('cache_size = "plenty"')
    assert (daemon_status()["pid"], "not 'plenty'" in daemon_status()["settings_problem"]) == (first, True)
    settings.write_text('cache_size = "1M"')
    subprocess.run([REDWARP, "daemon", "start"], check=True)
    assert daemon_status()["cache_limit_bytes"] == 1 << 20
    wait_until(lambda: has_ended(first))


TYPOS = {
    "wokers = 2": "no setting 'wokers'",
    'cache_size = "500 Gigs"': "cache_size must be a size",
    "cache_size = 500G": "line 1",
    'shared_url = "valkey://host"\nshared_key_file = "/nonexistent"': "cannot read shared_key_file",
}


@pytest.mark.parametrize("typo", TYPOS)
def test_a_service_with_a_typo_in_its_settings_serves_and_fails_the_doctor(
    manager, tmp_path, monkeypatch, typo
):
    settings = tmp_path / "settings.toml"
    settings.write_text(typo)
    with monkeypatch.context() as for_service:
        for_service.setenv("REDWARP_SETTINGS", str(settings))
        with activated(manager, tmp_path / "journal", monkeypatch) as service:
            for_service.undo()  # The doctor's own settings are sound.
            finding, status = check_daemon()
            assert (finding.state, TYPOS[typo] in finding.text, status["pid"]) == (
                "failed",
                True,
                service.pid,
            )
            assert fetch()[0]
    assert TYPOS[typo] in (tmp_path / "journal").read_text().partition("<3>")[2]


def test_a_typo_in_the_limit_evicts_nothing(manager, tmp_path, monkeypatch):
    (tmp_path / "settings.toml").write_text('cache_size = "500 Gigs"')
    Store(places.cache_directory()).change(lambda listed: listed.add("0" * 64, {}, 100 << 30, 0))
    monkeypatch.setenv("REDWARP_SETTINGS", str(tmp_path / "settings.toml"))
    with activated(manager, tmp_path / "journal", monkeypatch):
        fetch()
        assert daemon_status()["cache_size_bytes"] > 100 << 30


def test_the_doctor_reads_the_settings_of_a_service_that_does_not_run(empty_cache, tmp_path, monkeypatch):
    (tmp_path / "settings.toml").write_text("wokers = 2")
    monkeypatch.setattr(places, "SYSTEM_SETTINGS", tmp_path / "settings.toml")
    monkeypatch.setattr(places, "daemon_settings", dict)
    finding, _ = check_daemon()
    assert (finding.state, "no setting 'wokers'" in finding.text) == ("failed", True)
