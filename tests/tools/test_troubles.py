"""What `run` and `ps` tell of a program that fails, hangs or waits."""

import contextlib
import json
import os
import pty
import re
import signal
import socket
import subprocess

import psutil
import pytest

from redwarp.daemon.client import link
from redwarp.daemon.config import places
from redwarp.tools.commands.run.failure_summary import FailedRun, explain
from redwarp.tools.commands.run.progress import CompileProgress
from support.redwarp import REDWARP, redwarp, run_program
from support.waiting import wait_until

AWAIT, WARM_UP = "_Z5awaitPVi", "_Z7warm_upPi"
RUN = ["run", "--gpu", "soft"]


def failure_summary(result):
    return result.stderr.rpartition("redwarp: ")[2]


def test_a_failure_of_the_programs_own_gets_no_words(troubles):
    result = redwarp(*RUN, troubles, "own")
    assert (result.returncode, result.stderr) == (3, "")


def test_a_refused_kernel_is_the_likely_cause(troubles):
    words = failure_summary(redwarp(*RUN, troubles, "refused"))
    assert all(
        part in words for part in ("status 3", "count_events(unsigned int*)", "%pm0", "redwarp inspect")
    )


def test_an_unsupported_call_is_in_the_failure_summary_and_the_report(troubles):
    run = run_program(troubles, "unsupported")
    assert run.report["unsupported"] == ["cuGraphicsUnregisterResource"]
    assert "cuGraphicsUnregisterResource: there is no graphics" in failure_summary(run)


def test_a_fault_leads_to_sync_which_names_the_launch(troubles):
    words = failure_summary(redwarp(*RUN, troubles, "fault"))
    assert "CUDA_ERROR_ILLEGAL_ADDRESS" in words
    assert "--sync" in words
    result = redwarp(*RUN, "--sync", troubles, "fault")
    assert result.returncode == 3
    assert "stray(int*) gave CUDA_ERROR_ILLEGAL_ADDRESS (launch 2, grid 1 x 1 x 1" in failure_summary(result)


def test_a_gpu_that_cannot_be_opened_leads_to_the_doctor(troubles):
    result = redwarp("run", "--gpu", "amd", troubles, "own", env={"REDWARP_HIP": "/absent/libamdhip64.so"})
    assert "no GPU could be opened" in failure_summary(result)
    assert "redwarp doctor" in failure_summary(result)


def test_a_timeout_names_the_hanging_kernel_and_not_the_one_behind_it(troubles):
    result = redwarp(*RUN, "--kernel-timeout", "2", troubles, "hang", env={"REDWARP_SOFTGPU": "threads=1"})
    assert (result.returncode, result.stdout) == (124, "launching\n")
    assert "await(int volatile*) was still running after 2 s" in result.stderr
    assert "launch 2, grid 2 x 1 x 1, block 32 x 1 x 1" in result.stderr


def test_a_timeout_leaves_launches_asynchronous(troubles):
    """The kernel waits for what the host does after launching it."""
    result = redwarp(*RUN, "--kernel-timeout", "300", troubles, "handshake")
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize("seconds", ["0", "-1", "nan", "inf", "1,5", "soon"])
def test_a_timeout_is_a_positive_number(command, seconds):
    status, _, messages = command("run", f"--kernel-timeout={seconds}", "true")
    assert status == 2
    assert "number of seconds" in messages


@contextlib.contextmanager
def waiting_program(command, troubles, *options):
    """Gives the process, and what `ps` says of it once it waits for its endless kernel."""
    arguments = [REDWARP, *RUN, *options, troubles, "wait"]
    environment = os.environ | {"REDWARP_SOFTGPU": "threads=1"}
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(arguments, env=environment, text=True, **pipes) as process:
        seen = []

        def is_waiting():
            programs = json.loads(command("ps", "--json")[1])["programs"]
            seen[:] = [one for one in programs if one["pid"] in children_of(process)]
            waits = [wait for one in seen for wait in one["waits"]]
            return any(wait["for"] == "gpu" and AWAIT in wait["kernels"] for wait in waits)

        try:
            wait_until(is_waiting)
            yield process, seen[0]
        finally:
            process.kill()


def children_of(process):
    return [child.pid for child in psutil.Process(process.pid).children()]


def test_ps_shows_a_wait_for_the_gpu(command, troubles):
    with waiting_program(command, troubles) as (process, program):
        [wait] = program["waits"]
        assert (program["program"], program["target"]) == ("troubles", "gfx1100")
        assert (wait["state"], wait["kernels"]) == ("all its work", [WARM_UP, AWAIT])
        [row] = [line for line in command("ps")[1].splitlines() if line.split()[0] == str(program["pid"])]
        assert row.endswith("last launched warm_up(int*); await(int volatile*)")
        assert process.communicate("\n") == ("launching\n", "")
    assert program["pid"] not in [one["pid"] for one in json.loads(command("ps", "--json")[1])["programs"]]


def test_ps_shows_a_wait_for_the_compiler(command, troubles, empty_cache, tmp_path, monkeypatch):
    """The compiler here waits at a gate, and then fails."""
    os.mkfifo(tmp_path / "gate")
    (tmp_path / "clang").write_text(f"#!/bin/sh\ncat {tmp_path}/gate\nrm -f {tmp_path}/gate\nexit 1\n")
    (tmp_path / "clang").chmod(0o755)
    monkeypatch.setenv("REDWARP_CLANG", str(tmp_path / "clang"))
    with subprocess.Popen([REDWARP, *RUN, troubles, "own"], stderr=subprocess.DEVNULL) as process:
        with open(tmp_path / "gate", "w"):
            [pid] = children_of(process)
            [row] = [row for row in command("ps")[1].splitlines() if row.split()[0] == str(pid)]
        assert row.endswith("the daemon: compiling warm_up(int*)")


def test_ps_does_not_wait_for_a_stuck_daemon(command, empty_cache, monkeypatch):
    monkeypatch.setattr(link, "PAUSE_SECONDS", 0.001)
    with socket.socket(socket.AF_UNIX) as stuck:
        stuck.bind(str(places.socket_path()))
        stuck.listen()
        status, _, messages = command("ps")
    assert (status, "does not answer" in messages) == (0, True)


def test_sync_names_the_kernel_that_was_interrupted(command, troubles):
    with waiting_program(command, troubles, "--sync") as (process, program):
        assert program["waits"][0]["kernels"][0] == AWAIT
        process.send_signal(signal.SIGTERM)
        assert process.wait() == -signal.SIGTERM
        assert "while kernel await(int volatile*) was running" in process.stderr.read()


def shown_on_a_terminal(*arguments):
    screen, terminal = pty.openpty()
    subprocess.run([REDWARP, *arguments], stdout=terminal, stderr=terminal)
    os.close(terminal)
    shown = b""
    with contextlib.suppress(OSError), open(screen, "rb", buffering=0) as file:
        while chunk := file.read(4096):
            shown += chunk
    return shown.decode()


def test_a_first_run_on_a_terminal_says_that_it_compiles(troubles, empty_cache):
    shown = shown_on_a_terminal(*RUN, troubles, "own")
    assert re.match(r"redwarp: compil.*, which only a first run has to do: warm_up\(int\*\)", shown)


def line(event, **fields):
    return json.dumps({"event": event, **fields}) + "\n"


def test_progress_is_rare_and_silent_for_cached_kernels(capsys):
    now, unread = 0.0, []
    progress = CompileProgress(unread.pop, lambda: now)

    def at(time, *lines):
        nonlocal now
        now = time
        unread.append("".join(lines).encode())
        progress.update()
        return capsys.readouterr().err

    def answer(kernel, compiled):
        return line("kernel", kernel=kernel, compiled=compiled, lifted=False)

    assert at(0.0, line("asking", kernel="a"), answer("a", False), line("asking", kernel="b")[:9]) == ""
    assert at(0.1, line("asking", kernel="b")[9:]) == ""
    assert at(0.7).endswith("has to do: b\n")
    assert at(1.0, answer("b", True), line("asking", kernel="c")) == ""
    assert at(6.0) == "redwarp: still compiling, 1 done: c\n"
    assert at(7.0, answer("c", True)) == ""
    assert at(60.0) == ""


def test_failure_summary_keep_a_strangers_text_to_one_line(capsys):
    refusals = [line("refused", kernel=f"k{number}\x1b[2J", reason="a\nredwarp: b") for number in range(7)]
    explain(FailedRun("./a b", 1, False, None, refusals))
    lines = capsys.readouterr().err.splitlines()
    assert all(map(str.isprintable, lines))
    assert (lines[1], lines[7]) == ("  7 kernels could not be translated:", "    and 2 more")
    assert "`redwarp inspect './a b'`" in lines[-1]


def test_a_program_that_the_user_stopped_is_not_explained(capsys):
    explain(FailedRun("./a", -signal.SIGINT, False, None, [line("unsupported", function="cuX")]))
    assert capsys.readouterr().err == ""
