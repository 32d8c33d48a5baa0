"""`redwarp run` as a wrapper: with and without a report, a program must not notice it."""

import json
import os
import pty
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from redwarp.daemon.config import places
from redwarp.interceptor.run import gpus
from support import scanned
from support.redwarp import REDWARP, redwarp, run_program


@pytest.fixture(params=["plain", "with report"])
def run(request, tmp_path):
    """The arguments up to the program's name."""
    report = ["--report", str(tmp_path / "report.json")] if request.param == "with report" else []
    return ["run", "--gpu", "soft", *report, "--"]


def start(run, script, **options):
    """Returns once the script has printed its first line."""
    process = subprocess.Popen(
        [REDWARP, *run, "sh", "-c", script], stdout=subprocess.PIPE, text=True, **options
    )
    assert process.stdout.readline() == "ready\n"
    return process


def test_streams_arguments_and_exit_status_pass_through(run):
    script = 'cat; printf "[%s]" "$@"; echo complaint >&2; exit 42'
    result = redwarp(*run, "sh", "-c", script, "sh", "--", "--report", "", "a b", input="input")
    assert (result.returncode, result.stdout, result.stderr) == (
        42,
        "input[--][--report][][a b]",
        "complaint\n",
    )


def test_without_a_separator_the_programs_options_are_its_own():
    assert redwarp("run", "--gpu", "soft", "echo", "--c", "--sync").stdout == "--c --sync\n"


def test_other_descriptors_pass_through_and_none_is_added(run):
    reader, writer = os.pipe()
    listing = ["sh", "-c", "ls /proc/$$/fd"]
    expected = subprocess.check_output(listing, pass_fds=[writer], stdin=subprocess.DEVNULL, text=True)
    assert redwarp(*run, *listing, pass_fds=[writer]).stdout == expected
    assert str(writer) in expected.split()
    os.close(reader)
    os.close(writer)


def test_a_new_daemon_holds_none_of_the_programs_pipes_and_is_not_its_child(run, empty_cache):
    reader, writer = os.pipe()
    script = "import os\ntry: os.waitpid(-1, os.WNOHANG)\nexcept ChildProcessError: print('no child')"
    assert redwarp(*run, sys.executable, "-c", script, pass_fds=[writer]).stdout == "no child\n"
    os.close(writer)
    os.set_blocking(reader, False)
    assert os.read(reader, 1) == b""
    os.close(reader)
    assert redwarp("daemon", "status").returncode == 0


@pytest.mark.parametrize("number", [signal.SIGSEGV, signal.SIGKILL, signal.SIGPIPE, signal.SIGINT])
def test_death_by_a_signal_passes_through(run, number, tmp_path):
    result = redwarp(*run, "sh", "-c", f"ulimit -c 0; kill -{int(number)} $$", cwd=tmp_path)
    assert (result.returncode, result.stderr) == (-number, "")


@pytest.mark.parametrize("name", ["TERM", "USR1", "XCPU"])
def test_a_signal_reaches_the_program(run, name):
    with start(run, f"trap 'kill $!; exit 7' {name}; sleep 60 & echo ready; wait") as process:
        process.send_signal(signal.Signals[f"SIG{name}"])
        assert process.wait() == 7


def test_killing_redwarp_kills_the_program(run):
    with start(run, "echo ready; read line", stdin=subprocess.PIPE) as process:
        process.kill()
        assert process.stdout.read() == ""


def test_control_c_reaches_the_program_once(run):
    script = """if True:
        import signal
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        print("ready", flush=True)
        senders = [signal.sigwaitinfo([signal.SIGINT]).si_pid]
        while again := signal.sigtimedwait([signal.SIGINT], 0.3):
            senders.append(again.si_pid)
        print(senders)
    """
    keyboard, terminal = pty.openpty()
    command = ["setsid", "--ctty", REDWARP, *run, sys.executable, "-c", script]
    with subprocess.Popen(command, stdin=terminal, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline() == "ready\n"
        os.write(keyboard, b"\x03")
        assert process.stdout.read() == "[0]\n"
    os.close(keyboard)
    os.close(terminal)


def test_the_environment_gains_only_what_the_driver_needs(run):
    given = {name: os.environ[name] for name in ("PATH", "REDWARP_CACHE_DIR", "XDG_RUNTIME_DIR")}
    output = subprocess.check_output(
        [REDWARP, *run, "env"], env=given | {"LD_LIBRARY_PATH": "/mine"}, text=True
    )
    seen = dict(line.split("=", 1) for line in output.splitlines())
    del seen["REDWARP_EVENTS"]
    libraries = seen["TRITON_LIBCUDA_PATH"]
    assert Path(libraries, "libcuda.so.1").is_file()
    assert Path(seen.pop("REDWARP_SOCKET")).is_socket()
    assert os.path.samefile(seen.pop("REDWARP_PYTHON"), sys.executable)
    assert os.path.isfile(seen.pop("REDWARP_LAPACK"))
    assert seen == given | {
        "LD_LIBRARY_PATH": f"{libraries}:/mine",
        "LD_AUDIT": f"{libraries}/audit/$PLATFORM/libredwarp-audit.so",
        "TRITON_LIBCUDA_PATH": libraries,
        "CUPY_COMPILE_WITH_PTX": "1",
        "REDWARP_GPU": "soft",
    }


@pytest.mark.parametrize(
    ("name", "content", "mode", "cause"),
    [
        ("./absent", None, 0, "no such file"),
        ("absent-from-path", None, 0, "no such program on PATH"),
        ("here", "#!/bin/sh\n", 0o755, "write ./here"),
        ("./data", "#!/bin/sh\n", 0o644, "not executable"),
        ("./notes", "some text\n", 0o755, "neither a Linux x86-64 program nor a script"),
        ("./script", "#!/absent/interpreter\n", 0o755, "interpreter"),
        ("/", None, 0, "directory"),
    ],
)
def test_a_program_that_cannot_start_gets_one_line(run, tmp_path, name, content, mode, cause):
    if content:
        (tmp_path / name).write_text(content)
        (tmp_path / name).chmod(mode)
    result = redwarp(*run, name, cwd=tmp_path)
    [line] = result.stderr.splitlines()
    assert (result.returncode, result.stdout) == (1, "")
    assert line.startswith(f"redwarp: cannot run {name}: ")
    assert cause in line


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "name the program"),
        (["--"], "name the program"),
        (["--gpu", "nvidia", "true"], "auto, amd, soft"),
        (["--gpu", "soft:gfx1", "true"], "gfx1100"),
    ],
)
def test_wrong_usage_exits_2(arguments, cause):
    result = redwarp("run", *arguments)
    assert result.returncode == 2
    assert cause in result.stderr


@pytest.mark.skipif(bool(gpus.find_cards()), reason="this machine has an AMD GPU")
def test_falling_back_to_the_software_gpu_is_said_in_one_line():
    result = redwarp("run", "printenv", "REDWARP_GPU")
    [line] = result.stderr.splitlines()
    assert "software GPU" in line
    assert result.stdout == "soft\n"


def test_the_flag_beats_the_variable():
    variable = {"REDWARP_GPU": "soft:gfx1100"}
    assert redwarp("run", "printenv", "REDWARP_GPU", env=variable).stdout == "soft:gfx1100\n"
    assert redwarp("run", "--gpu", "amd", "printenv", "REDWARP_GPU", env=variable).stdout == "amd\n"


def test_a_report_is_written_even_when_the_program_is_killed(empty_cache):
    event = json.dumps({"event": "launches", "kernel": "scale", "count": 2})
    result = run_program("sh", "-c", 'echo "$0" >> "$REDWARP_EVENTS"; kill -9 $$', event)
    assert result.returncode == -signal.SIGKILL
    assert (result.report["launches"], result.report["target"]) == (2, None)
    assert not list(Path(os.environ["XDG_RUNTIME_DIR"]).rglob("*.events"))


@pytest.mark.parametrize("name", ["-", "/dev/stdout"])
def test_a_report_on_standard_output_follows_the_programs_own(tmp_path, name):
    with open(tmp_path / "log", "w") as log:
        print("before", file=log, flush=True)
        subprocess.run([REDWARP, "run", "--gpu", "soft", "--report", name, "echo", "during"], stdout=log)
    before, during, report = (tmp_path / "log").read_text().split("\n", 2)
    assert (before, during, json.loads(report)["launches"]) == ("before", "during", 0)


def test_a_report_that_cannot_be_written_fails_before_the_run(tmp_path):
    result = redwarp("run", "--gpu", "soft", "--report", tmp_path / "absent" / "report.json", "echo", "ran")
    assert (result.returncode, result.stdout) == (1, "")
    assert "cannot write the report" in result.stderr


def test_a_dead_daemons_socket_does_not_stop_a_run(empty_cache):
    with socket.socket(socket.AF_UNIX) as dead:
        dead.bind(str(places.socket_path()))
    assert run_program(scanned.program()).report["launches"] == 2


def test_the_reader_of_a_pipe_sees_the_program_close_it(run):
    with start(run, "echo ready; exec >&-; read line", stdin=subprocess.PIPE) as process:
        assert (process.stdout.read(), process.poll()) == ("", None)


def test_a_run_needs_no_room_for_events():
    script = """if True:
        from redwarp.tools import main
        from redwarp.tools.commands.run import program
        program._events_file = lambda: open("/absent/events", "x+b")
        main.main(["run", "--gpu", "soft", "sh", "-c", "exit 9"])
    """
    assert subprocess.run([sys.executable, "-P", "-c", script]).returncode == 9


def test_run_imports_nothing_heavy():
    redwarp("daemon", "start")
    log = redwarp("run", "--gpu", "soft", "true", env={"PYTHONPROFILEIMPORTTIME": 1}).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "redwarp.interceptor.run.launch" in imported
    assert not imported & {"redwarp.ptx", "redwarp.recompile", "lief", "psutil", "subprocess", "dataclasses"}
    assert not imported & {"json", "shutil", "hashlib", "typing", "socket", "rich"}


@pytest.mark.parametrize(("launched", "explained"), [(["_Z4blurPf", "sc\x1bale"], True), ([], False)])
def test_an_abort_on_a_card_names_the_last_kernels(tmp_path, launched, explained):
    events = "\n".join(
        json.dumps({"event": "launches", "kernel": kernel, "count": 1, "pid": 1, "last": number})
        for number, kernel in enumerate(launched)
    )
    script = 'printf "%s\\n" "$0" >> "$REDWARP_EVENTS"; ulimit -c 0; kill -ABRT $$'
    result = redwarp("run", "--gpu", "amd", "sh", "-c", script, events, cwd=tmp_path)
    assert result.returncode == -signal.SIGABRT
    assert result.stderr.splitlines()[-2:] == (["    sc\\x1bale", "    blur(float*)"] if explained else [])
