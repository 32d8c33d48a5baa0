"""Checks redwarp's own parts, and then all of them together."""

import shutil
import struct
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from redwarp import configuration
from redwarp.daemon.client.requests import daemon_status, status_at
from redwarp.daemon.client.start import ensure_daemon
from redwarp.daemon.config import places, settings
from redwarp.errors import RedwarpError
from redwarp.ptx.images import module_from_text
from redwarp.recompile.llvm import compiler, toolchain
from redwarp.recompile.targets import Target
from redwarp.recompile.translate import compile_kernel
from redwarp.tools.cli.output import format_size
from redwarp.tools.commands.doctor.finding import Finding
from redwarp.tools.conformance.driver import Launch
from redwarp.tools.conformance.gpu import Gpu

REINSTALL = "Install redwarp again, with `pip install --force-reinstall`."
CORRECT_SETTING = "Correct or remove that setting."
LITTLE_ROOM_BYTES = 100 << 20
THREADS = 64
SQUARES = """
.version 7.0
.target sm_80
.address_size 64
.visible .entry test(.param .u64 out) {
    .reg .u32 %thread, %square;
    .reg .u64 %place;
    ld.param.u64 %place, [out];
    mov.u32 %thread, %tid.x;
    mul.lo.u32 %square, %thread, %thread;
    mad.wide.u32 %place, %thread, 4, %place;
    st.u32 [%place], %square;
    ret;
}
"""


def check_toolchain(target: Target) -> Finding:
    try:
        compile_kernel(module_from_text(SQUARES), "test", target)
        version = toolchain.run([*compiler.clang_command(), "--version"]).decode(errors="replace")
    except RedwarpError as error:
        other = "Unset REDWARP_CLANG, or make it name a clang of version 22 or later."
        remedy = other if configuration.CLANG.get() else f"See that $TMPDIR can be written. {REINSTALL}"
        return Finding("toolchain", "failed", str(error), remedy)
    name = version.partition("\n")[0].partition(" (")[0]
    return Finding("toolchain", "ok", f"{name} compiles for {target.name}")


def check_daemon() -> tuple[Finding, dict[str, Any] | None]:
    """Also gives its status. Like a program, this starts a private daemon if there is none."""
    try:
        settings.load()
        if not places.daemon_settings():  # The system's service would serve, if it runs.
            settings.load(places.SYSTEM_SETTINGS)
    except RedwarpError as error:
        return Finding("daemon", "failed", str(error), CORRECT_SETTING), None
    try:
        daemon_status()  # A program would pass over one that is stuck.
        status = status_at(ensure_daemon())
    except (RedwarpError, OSError) as error:
        remedy = (
            "`redwarp daemon stop` ends a stuck one, and `redwarp daemon serve` shows why none starts.\n"
            "For the service, see `journalctl -u redwarp`."
        )
        return Finding("daemon", "failed", str(error), remedy), None
    if not status:
        return Finding("daemon", "failed", "it ended at once", "`redwarp daemon serve` shows why."), None
    if problem := status.get("settings_problem"):
        remedy = f"{CORRECT_SETTING} After mending a secret's file, run `redwarp daemon install` again."
        return Finding("daemon", "failed", problem, remedy), status
    text = f"a {status['kind']} one, of redwarp {status['version']}, answers at {status['socket']}"
    return Finding("daemon", "ok", text), status


def _free_bytes(directory: Path) -> int | None:
    for folder in (directory, *directory.parents):
        try:
            return shutil.disk_usage(folder).free
        except FileNotFoundError:
            continue
        except OSError:
            break
    return None


def check_cache(status: Mapping[str, Any] | None) -> Iterator[Finding]:
    if not status:
        yield Finding("cache", "skipped", "it is the daemon's")
        return
    directory, free = status["cache"], _free_bytes(Path(status["cache"]))
    make_room = "Make room, as `redwarp cache prune --max-size 1G` does, or set REDWARP_CACHE_DIR."
    if problem := status.get("cache_problem"):
        text = f"{directory} cannot be written, so every run compiles anew: {problem}"
        yield Finding("cache", "failed", text, f"Check the folder's owner and mode. {make_room}")
    elif free is not None and free < LITTLE_ROOM_BYTES:
        yield Finding("cache", "warning", f"{directory} has only {format_size(free)} free", make_room)
    else:
        yield Finding("cache", "ok", f"{directory} can be written")
    if shared := status.get("shared"):
        if shared["state"] == "down":
            text = f"{shared['url']} is down, so kernels are compiled here: {shared['problem']}"
            yield Finding(
                "shared cache", "warning", text, "Start that server, or correct the daemon's settings."
            )
        else:
            yield Finding("shared cache", "ok", f"{shared['url']} is {shared['state']}")


def check_a_run(gpu: str) -> Finding:
    remedy = "Attach `redwarp doctor --report` to a bug report."
    try:
        with Gpu([sys.executable, "-P", "-m", "redwarp", "run", "--gpu", gpu, "--"]) as process:
            name = process.device().name
            [squares] = process.run(Launch(SQUARES, [bytearray(4 * THREADS)], block=(THREADS, 1, 1)))
    except RedwarpError as error:
        return Finding("trial run", "failed", str(error), remedy)
    if squares != struct.pack(f"<{THREADS}I", *(thread * thread for thread in range(THREADS))):
        return Finding("trial run", "failed", f"a kernel gave a wrong result on {name}", remedy)
    return Finding("trial run", "ok", f"a kernel gave the right result on {name}")
