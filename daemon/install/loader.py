"""Registers the libraries with the dynamic loader, so that programs find them without `redwarp run`."""

import contextlib
import os
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from redwarp.daemon.config.settings import decoded
from redwarp.daemon.install.layout import Layout
from redwarp.errors import RedwarpError
from redwarp.interceptor.run.environment import LIBRARIES

KERNEL_DRIVER = ("/proc/driver/nvidia", "/sys/module/nvidia")
LIBRARY_FOLDERS = (
    *("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/usr/lib/wsl/lib"),
    *("/lib/x86_64-linux-gnu", "/usr/lib/x86_64-linux-gnu", "/usr/lib/x86_64-linux-gnu/nvidia/current"),
)
EXEMPTIONS_HEADING = "# Programs that find no CUDA device: a name or a path on each line. * is a wildcard."


def _configured_folders(layout: Layout) -> list[str]:
    own = layout.staged(layout.loader_entry)
    lines = []
    for path in (own.parent.with_name("ld.so.conf"), *own.parent.glob("*.conf")):
        with contextlib.suppress(OSError):
            lines += path.read_text(errors="replace").splitlines() if path != own else []
    return [line.partition("#")[0].strip() for line in lines if line.lstrip().startswith("/")]


def refuse_beside_nvidia(layout: Layout) -> None:
    """Which of two drivers a program got would depend on the loader's order."""
    folders = [Path(folder) for folder in (*LIBRARY_FOLDERS, *_configured_folders(layout))]
    # The toolkit's stubs are for linking only.
    real = [folder for folder in folders if folder.name != "stubs" and folder != LIBRARIES]
    signs = [layout.staged(Path(path)) for path in KERNEL_DRIVER]
    signs += [path for folder in real for path in layout.staged(folder).glob("libcuda.so.[0-9]*")]
    for sign in filter(os.path.lexists, signs):
        raise RedwarpError(
            f"an NVIDIA driver is installed ({sign}), so the libraries cannot be registered.\n"
            "Install with --no-register-libraries, and start programs with `redwarp run`."
        )


def entry() -> str:
    if not (LIBRARIES / "libcuda.so.1").exists():
        raise RedwarpError(f"{LIBRARIES}/libcuda.so.1 is missing: install redwarp again")
    if set(str(LIBRARIES)) & set("#=\n"):
        raise RedwarpError(f"the loader's configuration cannot name {LIBRARIES}: it has # or = in it")
    return f"# Written by `redwarp daemon install`.\n{LIBRARIES}\n"


def exemptions(layout: Layout, added: Sequence[str]) -> str:
    path = layout.staged(layout.exemptions)
    lines = decoded(path.read_bytes(), path).splitlines() if path.exists() else [EXEMPTIONS_HEADING]
    for program in added:
        if not program.isprintable() or program[:1] in ("", "#"):
            raise RedwarpError(f"{program!r} is not a program's name")
        # The driver compares the executable's real path.
        line = os.path.realpath(program) if "/" in program else program
        lines += [] if line in lines else [line]
    return "\n".join(lines) + "\n"


def refresh(layout: Layout) -> None:
    """A root folder without a loader's cache gets one when it boots or is packaged."""
    if layout.is_live or layout.staged(Path("/etc/ld.so.cache")).exists():
        ldconfig = shutil.which("ldconfig", path=f"/sbin:/usr/sbin:{os.environ.get('PATH', '')}")
        command = [ldconfig or "ldconfig", "-X", *([] if layout.is_live else ["-r", str(layout.root)])]
        result = subprocess.run(command, capture_output=True, text=True)
        if result.returncode:
            raise RedwarpError(f"ldconfig failed: {result.stderr.strip()}")
