"""The system's service as an administrator installs it, with real accounts and real socket activation."""

import json
import os
import re
import shlex
import subprocess
import sys

import pytest

from support import samples
from support.caches import FOUR_RESULTS, four_kernels, json_of
from support.machine import throwaway_machine
from support.redwarp import REDWARP

SOCKET = "/run/redwarp/daemon.sock"
SOFT = {"REDWARP_GPU": "soft"}
PROGRAM = "/tmp/simulation"


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    if os.geteuid() != 0:
        give_up = pytest.fail if os.environ.get("REDWARP_TEST_ROOT") else pytest.skip
        give_up("only root can make a machine with accounts")
    with throwaway_machine(tmp_path_factory.mktemp("machine")) as machine:
        for name in ("translator", "alice", "bob"):
            machine.add_user(name)
        machine.redwarp("daemon", "install", "--register-libraries", "--exempt", "editor*")
        # What systemd would do for the units.
        unit = machine.run("cat", "/etc/systemd/system/redwarp.service").stdout
        serve = shlex.split(re.search("^ExecStart=(.*)", unit, re.MULTILINE)[1])
        machine.run("install", "-d", "-m700", "-otranslator", "/var/cache/redwarp")
        machine.run("install", "-d", "-m755", os.path.dirname(SOCKET))
        unprivileged = ["setpriv", "--reuid=translator", "--regid=translator", "--clear-groups"]
        machine.in_background("systemd-socket-activate", "-l", SOCKET, *unprivileged, *serve, log="/tmp/log")
        machine.wait_for(f"chmod 666 {SOCKET}")
        machine.write(PROGRAM, four_kernels().read_bytes(), mode="755")
        yield machine


def programs_of(machine, user):
    entries = json_of(machine.redwarp("cache", "list", "--json", user=user))["entries"]
    return {entry["program"]: entry["key"] for entry in entries}


def precompile(machine, user, name, kernel):
    path = f"/home/{user}/{name}"
    machine.write(path, samples.module(samples.kernel(kernel)), user=user, mode="600")
    return json_of(machine.redwarp("precompile", path, "--json", user=user))["kernels_compiled"]


def test_users_share_compilations_and_need_no_wrapper(machine):
    assert machine.run(PROGRAM, user="alice", env=SOFT).stdout == FOUR_RESULTS
    command = ["run", "--gpu", "soft", "--report", "-", "--", PROGRAM]
    report = json.loads(machine.redwarp(*command, user="bob").stdout.removeprefix(FOUR_RESULTS))
    assert (report["launches"], report["kernels_compiled"], report["kernels_cached"]) == (4, 0, 4)
    status = json_of(machine.redwarp("daemon", "status", "--json", user="bob"))
    assert (status["kind"], status["cache"]) == ("system", "/var/cache/redwarp")
    assert machine.run("stat", "-c%U", f"/proc/{status['pid']}/task").stdout == "translator\n"
    assert machine.run("find", "/home", "-name", "redwarp").stdout == ""


@pytest.mark.slow
def test_nobody_reads_or_removes_what_only_another_used(machine):
    assert precompile(machine, "alice", "secret.ptx", "secret") == 1
    assert [precompile(machine, user, f"{user}.ptx", "common") for user in ("alice", "bob")] == [1, 0]
    alices = programs_of(machine, "alice")
    bobs = programs_of(machine, "bob")
    assert bobs["bob.ptx"] == alices["alice.ptx"]
    assert not {"secret.ptx", "alice.ptx"} & bobs.keys()
    assert machine.redwarp("cache", "show", alices["secret.ptx"], user="bob", check=False).returncode == 1
    assert "alice" not in machine.redwarp("cache", "show", "common", "--json", user="bob").stdout
    assert ".entry secret" in machine.redwarp("cache", "show", "secret", "--ptx", user="alice").stdout
    bundle = machine.redwarp("cache", "export", "-", user="bob", text=False).stdout
    assert b"common" in bundle and b"secret" not in bundle and b"alice" not in bundle
    assert machine.run("ls", "/var/cache/redwarp", user="bob", check=False).returncode

    machine.redwarp("cache", "prune", "--max-size", "0", user="bob")
    machine.redwarp("cache", "clear", user="bob")
    assert (programs_of(machine, "bob"), programs_of(machine, "alice")) == ({}, alices)
    assert json_of(machine.redwarp("cache", "verify", "--json"))["problems"] == []
    machine.redwarp("cache", "prune", "--kernel", "secret", user="alice")
    assert alices["secret.ptx"] not in programs_of(machine, "root").values()


ASK_BY_IDENTIFIER = """
import sys
from redwarp.daemon.client.requests import Client
from redwarp.daemon.protocol.frames import Kind
from redwarp.daemon.protocol.messages import KernelRequest, LoadRequest
client = Client()
module = bytes.fromhex(sys.argv[1]) or client.call(Kind.LOAD, LoadRequest([sys.stdin.buffer.read()]).encode())
client.call(Kind.KERNEL, KernelRequest(module[:32], "private", "gfx1100", 0, "test").encode())
print(module[:32].hex())
"""


@pytest.mark.slow
def test_a_modules_identifier_gives_another_user_nothing(machine):
    ask, text = [sys.executable, "-c", ASK_BY_IDENTIFIER], samples.module(samples.kernel("private"))
    module = machine.run(*ask, "", user="alice", input=text).stdout.strip()
    assert "UnknownModule" in machine.run(*ask, module, user="bob", check=False).stderr


@pytest.mark.slow
def test_only_root_imports_and_stops(machine):
    machine.redwarp("cache", "export", "/home/bob/bundle", user="bob")
    for arguments in (["cache", "import", "/home/bob/bundle"], ["daemon", "stop"]):
        refused = machine.redwarp(*arguments, user="bob", check=False)
        assert (refused.returncode, "only root" in refused.stderr) == (1, True)
    machine.redwarp("cache", "import", "/home/bob/bundle")


@pytest.mark.slow
def test_an_exempt_program_finds_no_device_unless_it_is_run_by_redwarp(machine):
    no_device = "-100\n"
    machine.run("cp", PROGRAM, "/tmp/editor-2")
    machine.run("install", "-m4755", PROGRAM, "/tmp/setuid")
    for program, variables in (("/tmp/editor-2", {}), ("/tmp/setuid", {}), (PROGRAM, {"REDWARP_DISABLE": 1})):
        assert machine.run(program, user="bob", env=SOFT | variables, check=False).stdout == no_device
    assert machine.redwarp("run", "--gpu", "soft", "/tmp/editor-2", user="bob").stdout == FOUR_RESULTS


CONTAINER = """
set -e
cd "$(mktemp -d)"
chmod 755 .
cp --parents /lib/x86_64-linux-gnu/lib{{m.so.6,dl.so.2,pthread.so.0,rt.so.1}} .
cp --parents -n $(ldd /tmp/simulation | grep -o '/[^ ]*') .
cp /tmp/simulation .
mkdir proc && mount -t proc proc proc
{mounts}
exec env -i {variables} "$(command -v chroot)" --userspec=4242:4242 . /simulation
"""


@pytest.mark.slow
def test_a_container_without_python_needs_only_what_the_cdi_file_gives(machine):
    cdi = json.loads(machine.run("cat", "/etc/cdi/redwarp.json").stdout)
    [soft] = [device for device in cdi["devices"] if device["name"] == "soft"]
    mounts = [
        "mkdir -p .{containerPath}; mount -o {0} {hostPath} .{containerPath}".format(
            ",".join(one["options"]), **one
        )
        for one in cdi["containerEdits"]["mounts"]
    ]
    variables = shlex.join(cdi["containerEdits"]["env"] + soft["containerEdits"]["env"])
    script = CONTAINER.format(mounts="\n".join(mounts), variables=variables)
    assert machine.run("unshare", "--mount", "bash", "-c", script).stdout == FOUR_RESULTS


@pytest.mark.slow
def test_a_program_without_python_waits_for_a_service_that_is_restarted(machine):
    path = "/home/alice/own.sock"
    serve = [REDWARP, "daemon", "serve", "--socket", path]
    own = SOFT | {"REDWARP_SOCKET": path, "REDWARP_CACHE_DIR": "/home/alice/own"}
    machine.in_background(*serve, log="/home/alice/log", user="alice", env=own)
    machine.wait_for(f"test -S {path}")
    command = machine.command(PROGRAM, "pause", user="alice", env=own)
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as program:
        first = program.stdout.readline()
        machine.redwarp("daemon", "stop", user="alice", env={"REDWARP_SOCKET": path})
        program.stdin.close()
        machine.in_background(*serve, log="/home/alice/log", user="alice", env=own)
        assert first + program.stdout.read() == FOUR_RESULTS
    assert machine.run("grep", "-c", "compiled in", "/home/alice/log").stdout == "3\n"


def run_privately(machine, cache, **variables):
    own = {"REDWARP_CACHE_DIR": cache} | variables
    assert machine.redwarp("run", "--gpu", "soft", PROGRAM, user="bob", env=own).stdout == FOUR_RESULTS
    return lambda *arguments: json_of(machine.redwarp(*arguments, "--json", user="bob", env=own))


@pytest.mark.slow
def test_a_read_only_cache_serves_what_it_has_and_costs_time_for_the_rest(machine):
    ask = run_privately(machine, "/home/bob/frozen")
    ask("cache", "prune", "--kernel", "scale<7>")
    machine.run("chmod", "-R", "a-w", "/home/bob/frozen")
    run_privately(machine, "/home/bob/frozen")
    assert ask("daemon", "status")["cache_problem"] == "it is read-only"
    assert ask("cache", "list")["total"] == 3
    machine.run("chmod", "0", "/home/bob/frozen")
    assert (ask("daemon", "status")["cache_size_bytes"], ask("cache", "list")["total"]) == (0, 0)


@pytest.mark.slow
@pytest.mark.parametrize("kibibytes", [4, 56])
def test_a_full_disk_costs_only_time(machine, kibibytes):
    """At the larger size it fills up during the run. The compiler's temporary folder is on it too."""
    disk = f"/tmp/disk-{kibibytes}"
    machine.run("sh", "-c", f"mkdir {disk} && mount -t tmpfs -o size={kibibytes}k full {disk}")
    ask = run_privately(machine, f"{disk}/cache", TMPDIR=disk)
    assert ask("daemon", "status")["cache_problem"]
    assert ask("cache", "list")["total"] < 4
    machine.run("mount", "-o", "remount,size=1m", disk)
    run_privately(machine, f"{disk}/cache", TMPDIR=disk)
    assert (ask("cache", "list")["total"], ask("cache", "verify")["problems"]) == (4, [])


@pytest.mark.slow
def test_uninstalling_takes_the_libraries_from_the_loader(tmp_path):
    with throwaway_machine(tmp_path) as machine:
        survey = ["sh", "-c", "find /etc /run /var/cache -not -name aux-cache | sort; ldconfig -p"]
        machine.run("ldconfig", "-X")
        before = machine.run(*survey).stdout
        machine.redwarp("daemon", "install", "--register-libraries")
        assert "libcuda.so.1" in machine.run("ldconfig", "-p").stdout
        machine.redwarp("daemon", "uninstall")
        assert machine.run(*survey).stdout == before
