"""`run --capture` and `replay`."""

import json
import random
import stat
import struct

import pytest

from redwarp.errors import RedwarpError
from redwarp.tools.commands.replay.capture_file import HEADER, Flags, parse, read_capture
from redwarp.tools.commands.replay.differences import places
from redwarp.tools.commands.replay.pointers import Move, Relocation
from support import scanned
from support.nvidia import PROGRAMS
from support.programs import build
from support.redwarp import redwarp

COUNT = 64
# troubles.cu: three times the sum of an array read backwards, a texture and two rows.
ONE_ROUND = [3 * (1000 * (COUNT - 1 - i) + 100 * i + i + 10 * i) for i in range(COUNT)]


def ints(values):
    return struct.pack(f"<{len(values)}i", *values)


def capture(troubles, folder, mode, *options):
    return redwarp("run", "--gpu", "soft", *options, troubles, mode, cwd=folder)


@pytest.fixture(scope="module")
def saved(troubles, tmp_path_factory):
    folder = tmp_path_factory.mktemp("capture")
    result = capture(troubles, folder, "gather", "--capture", "gather<int>", "--capture-launch", "2")
    assert (result.returncode, result.stdout) == (0, f"{2 * ONE_ROUND[5]}\n")
    assert "holds your data" in result.stderr
    [path] = folder.iterdir()
    return path


def test_a_capture_is_private_and_holds_only_what_the_kernel_can_reach(saved):
    assert (saved.name, stat.S_IMODE(saved.stat().st_mode)) == ("gather_int_.capture", 0o600)
    for step, is_reached in ((10, True), (100, True), (1000, True), (77777, False)):
        assert (ints([step * i for i in range(COUNT)]) in saved.read_bytes()) == is_reached


def test_a_capture_holds_the_chosen_launch_before_and_after(saved):
    named = {place.name: place.region for place in places(read_capture(saved))}
    out, calls = named["the buffer of parameter 1"], named["variable calls"]
    assert bytes(out.before) == ints([0] * 4 + ONE_ROUND)
    assert out.after() == ints([0] * 4 + [2 * value for value in ONE_ROUND])
    assert (bytes(calls.before), calls.after()) == (ints([1]), ints([2]))


def test_a_sound_launch_gives_the_same_in_every_way(command, saved, empty_cache):
    status, output, _ = command("replay", saved, "--gpu", "soft", "--json")
    result = json.loads(output)
    assert (status, result["agree"], result["reference"]) == (0, True, "unoptimised")
    assert result["races"] == []
    assert [run["name"] for run in result["runs"]] == ["captured run", "software GPU", "unoptimised"]
    # Unoptimised code is other code.
    assert len(json.loads(command("cache", "list", "--json")[1])["entries"]) >= 2


def test_the_first_difference_is_named(command, saved, tmp_path):
    """As if the card that it was captured on had got two elements wrong."""
    right = [2 * value for value in ONE_ROUND]
    wrong = [*right[:9], right[9] + 256, *right[10:-1], right[-1] + 1]
    (tmp_path / "wrong").write_bytes(saved.read_bytes().replace(ints(right), ints(wrong)))
    status, output, _ = command("replay", "wrong", "--gpu", "soft")
    rows = [line.split() for line in output.splitlines()]
    assert status == 1
    assert "First difference: byte 36 of the buffer of parameter 1" in output
    assert ["captured", "run", "differs", "in", "2", "bytes"] in rows
    assert ["software", "GPU", "the", "same"] in rows
    assert all(f"(int {value}, " in output for value in (wrong[9], right[9]))


@pytest.mark.slow
@pytest.mark.parametrize("prefer", ["ptx", "sass"])
def test_a_device_link_is_replayed_as_it_was_loaded(command, tmp_path, prefer):
    options = ["--gpu", "soft", "--prefer", prefer, "--capture", "fill<int>", "--capture-file", "f"]
    assert redwarp("run", *options, scanned.program(rdc=True), cwd=tmp_path).returncode == 0
    saved = read_capture(tmp_path / "f")
    assert (len(saved.images) > 1, saved.launch.flags) == (True, Flags.PREFERS_SASS * (prefer == "sass"))
    assert any(region.changes for region in saved.regions)
    assert command("replay", "f", "--gpu", "soft")[0] == 0


@pytest.mark.parametrize(
    ("kernel", "race"),
    [
        ("reverse_rows", "A race in shared memory: wave 0 overwrites what wave 3 read"),
        ("subtract_first", "A race in global memory: block 0,0,0 overwrites what block 127,0,0 read"),
    ],
)
def test_a_race_that_timing_hides_is_named(command, tmp_path, kernel, race):
    program = build(PROGRAMS / "faults" / "racing.cu")
    run = redwarp("run", "--gpu", "soft", "--capture", kernel, program, cwd=tmp_path)
    assert (run.returncode, run.stdout) == (0, "passed 2 checks\n")
    status, output, _ = command("replay", f"{kernel}.capture", "--gpu", "soft")
    assert (status, race in output, "only by their timing" in output) == (0, True, True), output


def test_a_launch_that_faults_is_saved_and_faults_again(command, troubles, tmp_path):
    assert capture(troubles, tmp_path, "fault", "--capture", "stray", "--capture-file", "f").returncode == 3
    status, output, _ = command("replay", "f", "--gpu", "soft", "--json")
    errors = [run["error"] for run in json.loads(output)["runs"]]
    assert (status, errors[0]) == (1, "CUDA error 700")
    assert all("illegal address" in error for error in errors[1:])


@pytest.mark.slow
def test_a_launch_that_hangs_is_saved_and_hangs_again(command, troubles, tmp_path):
    assert (
        capture(troubles, tmp_path, "hang", "--capture", "await", "--kernel-timeout", "2").returncode == 124
    )
    output = command("replay", "await.capture", "--gpu", "soft", "--kernel-timeout", "0.2", "--json")[1]
    errors = [run["error"] for run in json.loads(output)["runs"]]
    assert errors[0] == "it never finished"
    assert all("ran for too long" in error for error in errors[1:])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--capture", "gath"], "warm_up(int*)"),
        (["--capture", "gather", "--capture-launch", "3"], "2 in all"),
    ],
)
def test_a_launch_that_never_comes_spares_an_older_file(troubles, tmp_path, options, cause):
    (tmp_path / "old").write_text("older")
    result = capture(troubles, tmp_path, "gather", *options, "--capture-file", "old")
    assert result.returncode == 1
    assert cause in result.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["older"]


def test_a_capture_without_room_does_not_harm_the_program(troubles, tmp_path):
    arguments = [
        "--gpu",
        "soft",
        "--capture",
        "gather",
        "sh",
        "-c",
        'ulimit -f 2; exec "$0" gather',
        troubles,
    ]
    result = redwarp("run", *arguments, cwd=tmp_path)
    assert (result.returncode, result.stdout) == (1, f"{2 * ONE_ROUND[5]}\n")
    assert "File too large" in result.stderr
    assert not list(tmp_path.iterdir())


def test_a_capture_that_cannot_be_written_fails_before_the_run(troubles, tmp_path):
    result = capture(troubles, tmp_path, "gather", "--capture", "gather", "--capture-file", "absent/file")
    assert (result.returncode, result.stdout) == (1, "")
    assert "cannot write the capture" in result.stderr


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: b"", "not a file from"),
        (lambda data: data[:4] + b"\x09" + data[5:], "format 9"),
        (lambda data: data[: len(data) // 2], "truncated"),
    ],
)
def test_a_bad_capture_gets_one_line(command, saved, tmp_path, damage, cause):
    (tmp_path / "bad").write_bytes(damage(saved.read_bytes()))
    status, _, messages = command("replay", "bad")
    [line] = messages.splitlines()
    assert (status, line.startswith("redwarp: bad: "), cause in line) == (1, True, True)


def test_random_damage_is_refused_or_read(saved):
    sound = saved.read_bytes()[HEADER.size :]
    structured = [*range(200), *range(len(sound) - 3000, len(sound))]
    generator, outcomes = random.Random(5), set()
    for _ in range(1000):
        data = bytearray(sound)
        for position in generator.sample(structured, 3):
            data[position] = generator.choice([0, 0xFF, generator.randrange(256)])
        try:
            read = parse(memoryview(data))
            outcomes.add(all(len(region.after()) == len(region.before) for region in read.regions))
        except RedwarpError:
            outcomes.add("refused")
    assert outcomes == {True, "refused"}


def test_only_aligned_words_in_a_range_are_moved():
    old, new = 0x7F00_FFFF_FF00, 0x5500_0000_1000
    relocation = Relocation([Move(old, new, 0x200)])
    words = struct.pack("<5Q", old - 1, old, old + 0x180, old + 0x200, old + 0x201)
    moved = struct.pack("<5Q", old - 1, new, new + 0x180, new + 0x200, old + 0x201)
    assert relocation.apply(bytearray(words)) == moved
    assert relocation.reversed().apply(bytearray(moved)) == words
    assert relocation.apply(bytearray(b"skew" + words)) == b"skew" + words
    assert relocation.apply(bytearray(b"skew" + words), address=4) == b"skew" + moved
