"""A replay has the limits that the program had set."""

from support.nvidia import PROGRAMS
from support.programs import build
from support.redwarp import redwarp


def test_a_launch_that_needs_a_deep_stack_replays(tmp_path):
    program, saved = build(PROGRAMS / "language" / "stack_limit.cu"), tmp_path / "deep.capture"
    options = ["--capture", "_Z4callIXadL_Z5rallyijEEEvPji", "--capture-file", saved]
    captured = redwarp("run", "--gpu", "soft", *options, program)
    assert captured.returncode == 0, captured.stderr
    replayed = redwarp("replay", saved, "--gpu", "soft")
    assert replayed.returncode == 0, replayed.stdout + replayed.stderr
