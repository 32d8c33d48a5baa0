"""What the first client does to itself must not reach the daemon of the later ones."""

import os
import resource
import signal
import subprocess
from pathlib import Path

import psutil
import pytest

from redwarp import folders
from redwarp.daemon.client.requests import daemon_status, status_at
from redwarp.daemon.client.start import ensure_daemon
from redwarp.daemon.config import inheritance, places
from support.caches import FOUR_RESULTS, fetch, four_kernels
from support.redwarp import REDWARP, run_program
from support.waiting import has_ended


def daemon_started_by(prefix):
    script = f'{prefix} "$0" daemon start --print-socket'
    path = subprocess.check_output(["bash", "-c", script, REDWARP], text=True).strip()
    return psutil.Process(status_at(Path(path))["pid"])


def test_a_program_runs_after_a_first_client_that_could_write_no_file(empty_cache):
    subprocess.run(["bash", "-c", 'ulimit -f 1; "$0" run --gpu soft -- true', REDWARP], check=True)
    run = run_program(four_kernels())
    assert (run.stdout, run.report["launches"]) == (FOUR_RESULTS, 4)


@pytest.mark.parametrize(
    "prefix",
    ["ulimit -v 900000;", "ulimit -t 100;", "ulimit -n 64;", "nice", "chrt --idle 0", "PYTHONPATH=/absent"],
)
def test_a_confined_client_gives_its_daemon_to_no_other_but_takes_theirs(empty_cache, prefix):
    confined = daemon_started_by(prefix)
    assert daemon_status()["pid"] == confined.pid  # It can be seen.
    free = status_at(ensure_daemon())["pid"]
    assert free != confined.pid
    if not inheritance.confinement():  # Else this process's own daemon is a confined one too.
        assert daemon_started_by(prefix).pid == free
    subprocess.run([REDWARP, "daemon", "stop"], check=True)
    assert has_ended(confined.pid) and has_ended(free)


def test_the_daemon_sheds_all_that_it_can(empty_cache):
    core = min(os.sched_getaffinity(0))
    daemon = daemon_started_by(
        "ulimit -S -f 1 -t 100 -v 900000 -s 200; umask 377; trap '' USR1 XCPU; exec 7</dev/zero;"
        f"CCC_OVERRIDE_OPTIONS=+--nonsense taskset -c {core} ionice -c3 chrt --batch 0"
    )
    assert fetch()[0] and daemon_status()["pid"] == daemon.pid
    for process in (daemon, *daemon.children()):
        for kind in (resource.RLIMIT_FSIZE, resource.RLIMIT_CPU, resource.RLIMIT_AS):
            assert process.rlimit(kind) == (resource.getrlimit(kind)[1],) * 2
        assert process.rlimit(resource.RLIMIT_STACK)[0] == 8 << 20
        assert set(process.cpu_affinity()) >= os.sched_getaffinity(0)
        assert process.ionice().ioclass != psutil.IOPRIO_CLASS_IDLE
        assert (os.sched_getscheduler(process.pid), process.cwd()) == (os.SCHED_OTHER, "/")
        status = dict(
            line.split(":\t") for line in Path(f"/proc/{process.pid}/status").read_text().splitlines()
        )
        assert status["Umask"] == "0077"
        assert not int(status["SigIgn"], 16) & (1 << signal.SIGUSR1 - 1 | 1 << signal.SIGXCPU - 1)
        assert "/dev/zero" not in map(os.readlink, Path(f"/proc/{process.pid}/fd").iterdir())
    assert folders.runtime_directory().stat().st_mode & 0o777 == 0o700


def test_a_client_with_other_settings_gets_another_daemon(empty_cache, tmp_path):
    daemon_started_by(f"XDG_CONFIG_HOME={tmp_path}")
    assert status_at(ensure_daemon())["settings"] == str(places.settings_path())


def test_the_limits_of_a_cgroup_confine_but_its_name_does_not(tmp_path, monkeypatch):
    files = {
        "a/memory.max": "max",
        "a/cpu.max": "max 100000",
        "b/memory.max": "1000000",
        "b/c/cpu.max": "max 1",
    }
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(content + "\n")
    monkeypatch.setattr(inheritance, "CGROUPS", tmp_path)
    monkeypatch.setattr(inheritance, "OWN_PROCESS", tmp_path)

    def socket_in(group):
        (tmp_path / "cgroup").write_text(f"0::{group}\n")
        return places.private_socket()

    assert socket_in("/") == socket_in("/a") != socket_in("/b") == socket_in("/b/c")
