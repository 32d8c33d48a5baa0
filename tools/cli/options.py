"""Options that several verbs share. `redwarp run` imports this: keep it light."""

import argparse
import contextlib
from collections.abc import Iterator
from pathlib import Path

from redwarp import configuration
from redwarp.errors import RedwarpError
from redwarp.interceptor.run.gpus import SOFTWARE_TARGET, find_cards, has_amd_gpu
from redwarp.terminal import say

MAX_SECONDS = 10**9


def target_name(text: str) -> str:
    from redwarp.recompile.targets import find_target

    try:
        return find_target(text).name
    except RedwarpError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _gpu_choice(text: str) -> str:
    if text.startswith("soft:"):
        return "soft:" + ",".join(map(target_name, text.removeprefix("soft:").split(",")))
    if text not in ("auto", "amd", "soft"):
        raise argparse.ArgumentTypeError(f"{text!r} is none of auto, amd, soft and soft:GFX")
    return text


def add_gpu_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--gpu",
        type=_gpu_choice,
        default=configuration.GPU.get() or "auto",
        metavar="auto|amd|soft[:GFX]",
        help="an AMD GPU or the software GPU; auto takes an AMD GPU if there is one "
        "(default: $REDWARP_GPU, else auto)",
    )


def resolve_gpu(choice: str) -> str:
    """Turns the --gpu option into the driver's REDWARP_GPU."""
    if choice != "auto":
        return choice
    if has_amd_gpu():
        return "amd"
    say(f"no AMD GPU found, so this runs on the software GPU ({SOFTWARE_TARGET}), which is slow")
    return "soft"


def add_json_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON document")


def add_prefer_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--prefer",
        choices=("ptx", "sass"),
        default="sass" if configuration.PREFER.get() == "sass" else "ptx",
        help="what to translate where there is both PTX and NVIDIA machine code "
        "(default: $REDWARP_PREFER, else ptx)",
    )


def _seconds(text: str) -> float:
    with contextlib.suppress(ValueError):
        if 0 < float(text) <= MAX_SECONDS:
            return float(text)
    raise argparse.ArgumentTypeError(f"{text!r} is not a number of seconds above 0, such as 5 or 0.5")


def add_timeout_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--kernel-timeout",
        type=_seconds,
        metavar="SECONDS",
        help="give up when one kernel runs for longer than this, and name it",
    )


def add_target_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--target",
        type=target_name,
        metavar="GFX",
        help=f"the GPU to translate for (default: this machine's, else {SOFTWARE_TARGET})",
    )


def chosen_target(options: argparse.Namespace) -> str:
    from redwarp.recompile.targets import TARGETS

    candidates = [options.target, *(card.target for card in find_cards())]
    return next((name for name in candidates if name in TARGETS), SOFTWARE_TARGET)


def add_file_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="an ELF file, a fatbinary, a cubin or PTX")


@contextlib.contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Makes a failure name the file that the user gave."""
    try:
        yield
    except RedwarpError as error:
        if str(error).startswith(f"{path.name}:"):
            raise
        raise type(error)(f"{path}: {error}") from None
