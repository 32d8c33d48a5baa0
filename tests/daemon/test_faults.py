"""A real program, while its daemon and its cache are mistreated. Full and read-only disks need a machine of
their own, and are in test_many_users.py."""

import contextlib
import os
import random
import shutil
import signal
import subprocess
import sys
import time

import psutil
import pytest

from redwarp.daemon.client.requests import daemon_status
from redwarp.daemon.client.start import ensure_daemon
from redwarp.errors import RedwarpError
from redwarp.interceptor.run.environment import program_environment
from redwarp.tools.commands.cache.request import ask_cache
from support import samples
from support.caches import FOUR_RESULTS, fetch, four_kernels, load_request, watched_compiler
from support.redwarp import REDWARP, TIMEOUT_SECONDS, run_program
from support.waiting import has_ended, wait_until

KILLS_IN_A_RUN = 8


def start(*arguments):
    environment = program_environment("soft", ensure_daemon()) | {"REDWARP_SOFTGPU": "strict,threads=1"}
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen([four_kernels(), *arguments], env=environment, text=True, **pipes)


def finishes_right(program, already_read=""):
    output, messages = program.communicate(timeout=TIMEOUT_SECONDS)
    assert (already_read + output, messages, program.returncode) == (FOUR_RESULTS, "", 0)


def processes_of(cache):
    """The daemons of this test's cache, with their workers and compilers."""
    found = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            is_ours = process.environ().get("REDWARP_CACHE_DIR") == str(cache)
            command = " ".join(process.cmdline()) if is_ours else ""
            if any(word in command for word in ("daemon.background", "daemon.worker", "ziglang/zig")):
                found.append(process)
    return found


@pytest.mark.parametrize("kills", [4, pytest.param(200, marks=pytest.mark.workload)])
def test_kills_at_random_moments_cost_only_time(empty_cache, kills):
    generator = random.Random(kills)
    began = time.monotonic()
    finishes_right(start())
    span = time.monotonic() - began  # so that the moments cover a whole run on any machine
    while kills:
        ask_cache("prune", max_size=generator.choice([0, 0, 10_000]))
        program, allowed = start(), min(kills, KILLS_IN_A_RUN)
        while allowed and program.poll() is None:
            time.sleep(generator.uniform(0, span / 3))
            with contextlib.suppress(IndexError, psutil.Error):
                generator.choice(processes_of(empty_cache)).kill()
                allowed, kills = allowed - 1, kills - 1
        finishes_right(program)
        # A kill may fall between listing an entry and writing it, but it damages none.
        assert {problem["problem"] for problem in ask_cache("verify")["problems"]} <= {"its file is missing"}


def test_the_workers_of_a_killed_daemon_end_too(empty_cache, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    watched_compiler(tmp_path, monkeypatch, f"touch {tmp_path}/hanging; sleep 600")
    with start() as program:
        wait_until((tmp_path / "hanging").exists)
        program.send_signal(signal.SIGSTOP)  # so that it neither leaves nor starts another daemon
        psutil.Process(daemon_status()["pid"]).kill()
        program.kill()
    wait_until(lambda: not processes_of(empty_cache))
    assert list(tmp_path.glob("redwarp-*")) == []


def test_a_compilation_ends_with_its_program(empty_cache, tmp_path, monkeypatch):
    monkeypatch.setenv("REDWARP_WORKERS", "1")
    watched_compiler(tmp_path, monkeypatch, f"mkdir {tmp_path}/once && echo $$ > {tmp_path}/pid && sleep 600")
    with start() as program:
        wait_until(lambda: (tmp_path / "pid").exists() and (tmp_path / "pid").read_text())
        program.kill()
    wait_until(lambda: has_ended(int((tmp_path / "pid").read_text())))
    finishes_right(start())
    assert (ask_cache("stats")["failures"], ask_cache("stats")["refused_entries"]) == (0, 0)


def test_guesses_end_with_their_program(empty_cache, tmp_path, monkeypatch):
    monkeypatch.setenv("REDWARP_WORKERS", "2")
    watched_compiler(tmp_path, monkeypatch, f"[ -e {tmp_path}/slow ] && sleep 600")
    for name in ("first", "second"):
        fetch(name, load_request("first", "second"), program=os.path.basename(sys.executable))
    (tmp_path / "slow").touch()
    (tmp_path / "new.ptx").write_text(samples.module(*map(samples.kernel, ("first", "second", "added"))))
    command = [REDWARP, "run", "--gpu", "soft", sys.executable, "-c", RETRYING_PROGRAM]
    with open(tmp_path / "new.ptx") as module, subprocess.Popen(command, stdin=module) as run:
        wait_until(lambda: "guess" in [request["priority"] for request in daemon_status()["requests"]])
        run.terminate()
    wait_until(lambda: not daemon_status()["requests"])


RETRYING_PROGRAM = """
import ctypes, sys
cuda, handle, function = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p(), ctypes.c_void_p()
cuda.cuInit(0), cuda.cuDevicePrimaryCtxRetain(ctypes.byref(handle), 0), cuda.cuCtxSetCurrent(handle)
cuda.cuModuleLoadData(ctypes.byref(handle), sys.stdin.buffer.read())
for _ in range(2):
    error = cuda.cuModuleGetFunction(ctypes.byref(function), handle, b"first")
    print(error or cuda.cuFuncLoad(function))
"""


def test_a_program_gets_its_kernel_once_a_failure_has_passed(empty_cache, tmp_path, monkeypatch):
    watched_compiler(tmp_path, monkeypatch, f"mkdir {tmp_path}/once && exit 1")
    run = run_program(sys.executable, "-c", RETRYING_PROGRAM, input=samples.module(samples.kernel("first")))
    assert run.stdout.split() == ["999", "0"], run.stderr


def test_a_crash_in_llvm_fails_one_kernel_and_a_killed_llvm_none(empty_cache, tmp_path, monkeypatch):
    faults = f"*crashes*) kill -SEGV $$;; *unlucky*) mkdir {tmp_path}/once && kill -KILL $$;;"
    watched_compiler(tmp_path, monkeypatch, f'case "$ir" in {faults} esac')
    load = load_request("crashes", "unlucky")
    with pytest.raises(RedwarpError, match="LLVM failed"):
        fetch("crashes", load)
    assert fetch("unlucky", load)[0] and (tmp_path / "once").exists()
    assert (ask_cache("stats")["failures"], ask_cache("stats")["refused_entries"]) == (1, 0)


@pytest.mark.parametrize("rounds", [1, pytest.param(20, marks=pytest.mark.workload)])
def test_flipped_bits_and_a_cache_removed_during_a_run_cost_only_time(empty_cache, rounds):
    generator = random.Random(rounds)
    for _ in range(rounds):
        program = start("pause")
        first = program.stdout.readline()
        wait_until(lambda: shutil.rmtree(empty_cache, ignore_errors=True) or not empty_cache.exists())
        finishes_right(program, first)
        for path in filter(os.path.isfile, empty_cache.rglob("*")):
            with contextlib.suppress(FileNotFoundError, ValueError), open(path, "r+b") as file:
                content = bytearray(file.read())
                content[generator.randrange(len(content))] ^= 1 << generator.randrange(8)
                file.seek(0)
                file.write(content)
        finishes_right(start())
        ask_cache("verify", repair=True)
        assert (ask_cache("verify")["problems"], ask_cache("list")["total"]) == ([], 4)


@pytest.mark.parametrize("programs", [6, pytest.param(64, marks=pytest.mark.slow)])
def test_programs_that_start_at_once_compile_each_kernel_once(empty_cache, tmp_path, monkeypatch, programs):
    watched_compiler(tmp_path, monkeypatch, f"echo >> {tmp_path}/runs")
    for program in [start() for _ in range(programs)]:
        finishes_right(program)
    assert (tmp_path / "runs").read_text() == "\n" * 4
    assert (ask_cache("stats")["misses"], ask_cache("stats")["hits"]) == (4, 4 * (programs - 1))
