"""What the driver shows to the world outside the process: output, events, settings and the daemon."""

import contextlib
import re
import socket
import struct
import subprocess
import threading

import pytest

from support.driver_cases import SOFTWARE_GPU, SOURCES, CaseRunner, built, installation
from support.redwarp import redwarp

THREE_DEVICES = "soft:gfx1100,gfx1100,gfx1100"


@pytest.fixture
def runner(tmp_path):
    return CaseRunner(tmp_path)


@pytest.fixture
def idle_runner(tmp_path):
    """Its GPU takes launches without running them."""
    source = SOURCES / "idle_hip.c"
    behind_it = ["-Wl,--no-as-needed", SOFTWARE_GPU, f"-Wl,-rpath,{SOFTWARE_GPU.parent}"]
    gpu = built("idle.so", [source], "gcc", "-shared", "-fPIC", source, *behind_it)
    runner = CaseRunner(tmp_path, libraries=installation(tmp_path, gpu=gpu))
    runner.environment["REDWARP_GPU"] = "soft"
    return runner


def test_device_output_comes_in_order_with_the_hosts_and_at_exit(runner):
    lines = runner.run("prints_in_order_with_the_host").assert_passed().stdout.splitlines()
    assert lines[:5] + lines[6:] == ["host 0", "line 0", "host 1", "line 1", "host 2", "line 2"]


def test_a_full_printf_buffer_loses_only_the_newest_lines_and_says_so(runner):
    outcome = runner.run("prints_round_and_past_a_small_buffer").assert_passed()
    lines = outcome.stdout.splitlines()[:-1]
    assert 1100 < len(lines) < 2000
    assert lines == [f"line {number}" for number in range(len(lines))]
    assert re.fullmatch(r"nothing lost so far\nredwarp: .*cudaLimitPrintfFifoSize\n", outcome.stderr)


def test_a_kernel_that_stops_is_explained(runner):
    assert runner.run("a_trap_is_sticky").stderr == "redwarp: kernel give_up stopped: it executed trap\n"
    assert (
        "greedy stopped: a thread overflowed"
        in runner.run("an_alloca_past_the_stack_stops_its_kernel").stderr
    )
    place = r".*kernels.cu:\d+: void insist\(int\): block: \[0,0,0\], thread: \[0,0,0\]"
    assert re.fullmatch(
        f"{place} Assertion `value > 0` failed.\n", runner.run("a_failed_assert_is_sticky").stderr
    )
    assert runner.run("an_illegal_address_is_sticky").stdout.startswith("before the store\n")


def test_launches_can_be_made_to_block(runner):
    runner.run("fails_in_the_launch_itself", CUDA_LAUNCH_BLOCKING="1").assert_passed()


def test_launch_counts_survive_a_sudden_end(runner):
    outcome = runner.run("launches_and_dies")
    assert outcome.returncode == 9
    launches = [event for event in outcome.events if event["event"] == "launches"]
    assert [(event["kernel"], event["count"], event["last"]) for event in launches] == [
        ("add", 105, 105),
        ("multiply", 1, 106),
    ]
    assert [event["kernel"] for event in outcome.events if event["event"] == "kernel"] == ["add", "multiply"]


def test_each_lap_of_a_graphs_loop_is_counted(runner):
    events = runner.run("a_loop_starts_from_its_default_at_each_launch").assert_passed().events
    counts = {event["kernel"]: event["count"] for event in events if event["event"] == "launches"}
    assert counts == {"add": 17, "choose": 17}  # From 3 to 10, and from 10 to 20.


def test_a_grid_too_long_for_hip_is_split(idle_runner):
    output = idle_runner.run("launches_a_vast_grid").assert_passed().stdout
    next_block = 0
    for blocks, threads, first in re.findall(r"(\d+) blocks of (\d+) from block (\d+)", output):
        assert int(first) == next_block
        assert int(blocks) * int(threads) < 2**32
        next_block += int(blocks)
    assert next_block == 2**31 - 1


@pytest.mark.parametrize(
    ("setting", "expected"), [("2,0", [2, 0]), ("1", [1]), ("1,7,0", [1]), ("0, 1", [0, 1]), ("2,x", [2])]
)
def test_visible_devices_are_chosen_and_ordered(runner, setting, expected):
    def buses(**settings):
        return re.findall(
            r"bus (\d+)", runner.run("lists_devices", REDWARP_GPU=THREE_DEVICES, **settings).stdout
        )

    every_bus = buses()
    assert len(set(every_bus)) == 3
    assert buses(CUDA_VISIBLE_DEVICES=setting) == [every_bus[index] for index in expected]


@pytest.mark.parametrize(("setting", "error"), [("", 100), ("-1", 100), ("GPU-nothing", 100), ("0,0", 101)])
def test_without_a_visible_device_init_fails(runner, setting, error):
    assert f"got error {error} " in runner.run("lists_devices", CUDA_VISIBLE_DEVICES=setting).stderr


def test_a_lost_daemon_is_replaced_and_sent_the_module_again(empty_cache, runner):
    command = [runner.program, "launches_after_each_line_of_input"]
    with subprocess.Popen(
        command, env=runner.environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as program:
        assert program.stdout.readline() == "4\n"
        assert redwarp("daemon", "stop").returncode == 0
        assert program.communicate("\n\n")[0].startswith("12\npassed")


def test_without_a_daemon_the_user_is_told(runner):
    outcome = runner.run("launches_and_dies", REDWARP_PYTHON="/nonexistent")
    assert "redwarp: the daemon could not be started" in outcome.stderr
    assert "got error 999 " in outcome.stderr


def frame(status, body):
    return struct.pack("<4sHHQ", b"RWRP", 1, status, len(body)) + body


def text(data):
    return struct.pack("<I", len(data)) + data


@pytest.mark.parametrize(
    ("reply", "message", "error"),
    [
        (frame(4, text("a\x1b[2J\nb\x9bé".encode())), r"a\x1b[2J\x0ab\x9bé", 218),
        (frame(0, bytes(32) + struct.pack("<I", 2**31)), "the daemon's index is malformed", 999),
        (frame(2, b"\xff"), "the daemon's answer is malformed", 200),
        (frame(0, bytes(100))[:50], "the daemon keeps hanging up without an answer", 999),
    ],
)
def test_a_daemons_complaint_stays_text(runner, reply, message, error, tmp_path, monkeypatch):
    def serve(listener):
        with contextlib.suppress(OSError):
            while True:
                with listener.accept()[0] as connection, connection.makefile("rb") as request:
                    request.read(struct.unpack("<8xQ", request.read(16))[0])
                    connection.sendall(reply)

    monkeypatch.chdir(tmp_path)  # A socket's path has to be short.
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind("socket")
        listener.listen()
        threading.Thread(target=serve, args=[listener], daemon=True).start()
        lines = runner.run("launches_and_dies", REDWARP_SOCKET="socket").stderr.splitlines()
        listener.shutdown(socket.SHUT_RDWR)
    assert lines[0] == f"redwarp: {message}"
    assert lines[1].startswith(f"got error {error} ")


def test_a_launch_neither_allocates_nor_talks_to_the_daemon(idle_runner):
    source = SOURCES / "count_calls.c"
    counter = built("count_calls.so", [source], "gcc", "-shared", "-fPIC", source)

    def calls(launches):
        outcome = idle_runner.run(
            "launches_many_times", LD_PRELOAD=counter, LAUNCHES=str(launches)
        ).assert_passed()
        assert outcome.launches() == launches
        return [
            int(count) for count in re.fullmatch(r"(\d+) allocations, (\d+) sends\n", outcome.stderr).groups()
        ]

    calls(1)  # The daemon may need starting.
    few, many = calls(1000), calls(9000)
    assert min(few) > 0
    assert few == many


@pytest.mark.parametrize("launches", [4000, pytest.param(1_000_000, marks=pytest.mark.workload)])
def test_churn_leaves_memory_and_descriptors_flat(runner, launches):
    exact_accounts = "glibc.malloc.tcache_count=0:glibc.malloc.arena_max=1"
    outcome = runner.run("churns", LAUNCHES=str(launches), GLIBC_TUNABLES=exact_accounts).assert_passed()
    assert outcome.launches() == launches
    early, late = ([int(number) for number in line.split()] for line in outcome.stdout.splitlines()[:2])
    assert late[1:] == early[1:]
    assert late[0] - early[0] < 1024  # The smallest leak in each of 180 rounds would be more.
