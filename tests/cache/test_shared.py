"""The shared tier, on a real Valkey server. Each cache directory stands for one machine of a fleet."""

import os
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
import valkey

from redwarp.cache.entry import Entry, make_key
from redwarp.cache.shared_tier import SharedTier
from redwarp.daemon.client.requests import daemon_status
from redwarp.tools.commands.cache.request import ask_cache
from support.caches import fetch
from support.installed import from_conda_forge
from support.waiting import wait_until

pytestmark = pytest.mark.slow

SITE_KEY, PASSWORD = b"the secret of this site", "open sesame"
KEY, OTHER_KEY = make_key({"kernel": "a"}), make_key({"kernel": "b"})
ENTRY = Entry({"kernel": "a"}, b"code")


@pytest.fixture
def server(tmp_path):
    program = from_conda_forge("valkey", "valkey-server", dependencies=True) / "bin" / "valkey-server"
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    options = ["--bind", "127.0.0.1", "--port", str(port), "--save", "", "--requirepass", PASSWORD]
    with subprocess.Popen([program, *options], cwd=tmp_path, stdout=subprocess.PIPE) as process:
        try:
            assert any(b"Ready to accept" in line for line in process.stdout)
            with valkey.Valkey("127.0.0.1", port, password=PASSWORD) as client:
                client.process, client.url = process, f"valkey://127.0.0.1:{port}"
                yield client
        finally:
            process.kill()


def tier(server, counted, site_key=SITE_KEY):
    return SharedTier(server.url, site_key, PASSWORD, 60, counted.append)


def test_only_what_the_site_wrote_under_that_key_is_accepted(server):
    counted = []
    ours = tier(server, counted)
    ours.put(KEY, ENTRY)
    [name] = server.keys()
    sound = server.get(name)
    assert (ours.get(KEY), ours.get(OTHER_KEY)) == (ENTRY, None)
    server.flushall()
    tier(server, [], b"another site's secret").put(KEY, ENTRY)
    foreign = server.get(*server.keys())
    for forged in (foreign, sound[:-1] + b"?", sound[32:], b"x"):
        server.set(name, forged)
        assert ours.get(KEY) is None
    server.set(name.replace(KEY.encode(), OTHER_KEY.encode()), sound)
    assert ours.get(OTHER_KEY) is None
    assert counted == ["shared_writes"] + ["shared_rejected"] * 5


def test_a_machine_waits_for_the_one_that_is_compiling(server):
    def second_machine():
        with tier(server, []).turn(KEY) as found:
            return found

    first = tier(server, [])
    with ThreadPoolExecutor() as threads:
        with first.turn(KEY) as found:
            waiting = threads.submit(second_machine)
            wait_until(lambda: server.info("commandstats")["cmdstat_set"]["calls"] > 2)
            first.put(KEY, ENTRY)
        assert (found, waiting.result()) == (None, ENTRY)
    assert len(server.keys()) == 1


@pytest.fixture
def use_machine(server, empty_cache, tmp_path, monkeypatch):
    (tmp_path / "key").write_bytes(SITE_KEY + b"\n")
    (tmp_path / "password").write_text(PASSWORD)

    def use(name, seconds=60):
        (tmp_path / f"{name}.toml").write_text(
            f'shared_url = "{server.url}"\nshared_seconds = {seconds}\n'
            f'shared_key_file = "{tmp_path}/key"\nshared_password_file = "{tmp_path}/password"'
        )
        monkeypatch.setenv("REDWARP_SETTINGS", str(tmp_path / f"{name}.toml"))
        monkeypatch.setenv("REDWARP_CACHE_DIR", str(tmp_path / name))

    return use


def test_a_fleet_compiles_a_kernel_once(server, use_machine):
    use_machine("first")
    compiled, code = fetch(program="private name")
    use_machine("second")
    assert (compiled, fetch()) == (True, (False, code))
    assert (daemon_status()["workers"], daemon_status()["shared"]["state"]) == (0, "up")
    assert (ask_cache("stats")["shared_hits"], ask_cache("list")["total"]) == (1, 1)
    assert not any(b"private name" in server.get(name) for name in server.keys("*"))


@pytest.mark.parametrize(("fault", "state"), [("down", "down"), ("stalled", "down"), ("full", "up")])
def test_work_goes_on_without_the_server(server, use_machine, fault, state):
    if fault == "full":
        server.config_set("maxmemory", 1)
    else:
        os.kill(server.process.pid, signal.SIGKILL if fault == "down" else signal.SIGSTOP)
    use_machine("alone", seconds=0.2 if fault == "stalled" else 60)
    assert [fetch()[0], fetch()[0]] == [True, False]
    shared = daemon_status()["shared"]
    assert (shared["state"], bool(shared["problem"])) == (state, True)
