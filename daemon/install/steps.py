"""Installing and uninstalling. Both can be repeated, and neither asks a question."""

import contextlib
import json
import os
import shutil
import stat
import subprocess
from collections.abc import Sequence
from pathlib import Path

from redwarp.daemon.config import places, settings
from redwarp.daemon.install import cdi, loader, units
from redwarp.daemon.install.layout import SERVICE_UNIT, SOCKET_UNIT, Layout
from redwarp.errors import RedwarpError
from redwarp.interceptor.run.environment import LIBRARIES
from redwarp.terminal import say

RECORD_VERSION = 1
# With DynamicUser, systemd keeps the cache in the first, and makes the second a link to it.
CACHES = (Path("/var/cache/private/redwarp"), places.SYSTEM_CACHE)
TEMPLATE = """\
# The settings of redwarp's daemon. `redwarp daemon settings` shows them all.
# After changing `watch`, `drain_seconds` or a `shared_` setting, run `redwarp daemon install` again:
# it opens the service's sandbox no further than they need.

# cache_size = "5G"
# workers = 8
# worker_memory = "8G"
# compile_seconds = 900

# Folders whose programs are precompiled in the background.
# watch = ["/opt/software"]

# A Valkey or Redis server that several machines share, and the site's secret.
# shared_url = "valkey://cache.example.org:6379"
# shared_key_file = "/etc/redwarp/site.key"
"""


def install(layout: Layout, register: bool | None, exempt: Sequence[str]) -> None:
    """Everything is checked before anything is written."""
    chosen, _ = settings.load_with_sources(layout.staged(layout.settings), variables=False)
    was_registered = layout.is_system and layout.staged(layout.loader_entry).exists()
    register = was_registered if register is None else register
    files = {
        layout.units / SOCKET_UNIT: units.socket_unit(layout),
        layout.units / SERVICE_UNIT: units.service_unit(layout, chosen),
    }
    if not layout.staged(layout.settings).exists():
        files[layout.settings] = TEMPLATE
    if register:
        loader.refuse_beside_nvidia(layout)
        files[layout.loader_entry] = loader.entry()
    if exempt:
        files[layout.exemptions] = loader.exemptions(layout, exempt)
    if layout.is_system:
        files[layout.cdi] = cdi.specification()
        _check_access(layout, register)

    _make_folders(layout, [*files, *layout.links])
    changed = [path for path, content in files.items() if _write(layout.staged(path), content)]
    for link, unit in layout.links.items():
        layout.staged(link).unlink(missing_ok=True)
        layout.staged(link).symlink_to(unit)
    if was_registered and not register:
        layout.staged(layout.loader_entry).unlink()
    if was_registered or register:
        loader.refresh(layout)
    say(
        "\n".join(["wrote", *(str(layout.staged(path)) for path in changed)])
        if changed
        else "nothing to write"
    )
    _start(layout)


def uninstall(layout: Layout, purge: bool, keep_cache: bool) -> None:
    present = [path for path in (*layout.owned(), layout.record) if os.path.lexists(layout.staged(path))]
    is_running = layout.units / SOCKET_UNIT in present and _has_manager(layout)
    if is_running:
        _systemctl(layout, "stop", SOCKET_UNIT, SERVICE_UNIT, must_succeed=False)
    folders = _recorded_folders(layout)
    for path in present:
        layout.staged(path).unlink()
    if layout.loader_entry in present:
        loader.refresh(layout)
    settings_file = layout.staged(layout.settings)
    if settings_file.exists() and (purge or settings_file.read_bytes() == TEMPLATE.encode()):
        settings_file.unlink()
    elif settings_file.exists():
        say(f"kept {settings_file}, which was edited; --purge removes it")
    if layout.is_system:
        for cache in () if keep_cache else CACHES:
            _remove(layout.staged(cache))
        if present:
            _remove(layout.staged(places.SYSTEM_SOCKET.parent))
    for folder in sorted({*folders, layout.settings.parent}, reverse=True):
        with contextlib.suppress(OSError):
            layout.staged(folder).rmdir()
    if is_running:
        _systemctl(layout, "daemon-reload")
        _systemctl(layout, "reset-failed", SOCKET_UNIT, SERVICE_UNIT, must_succeed=False)
    say("the service is uninstalled" if present else "the service is not installed")


def _check_access(layout: Layout, register: bool) -> None:
    settings_file = layout.staged(layout.settings)
    if settings_file.exists() and not settings_file.stat().st_mode & stat.S_IROTH:
        raise RedwarpError(
            f"the service's user cannot read {settings_file}: chmod o+r it (secrets have their own files)"
        )
    remedy = "Install redwarp as root, in a place such as /opt/redwarp."
    for folder in units.program_folders():
        if closed := _closed_to_others([folder] if units.is_hidden(folder) else [folder, *folder.parents]):
            if layout.is_live:
                raise RedwarpError(f"the service's user cannot enter {closed}. {remedy}")
            say(f"warning: the service's user cannot enter {closed}. {remedy}")
        if folder.stat().st_uid or folder.stat().st_mode & stat.S_IWOTH:
            say(f"warning: whoever can write to {folder} can plant code for every user. {remedy}")
    if register and (closed := _closed_to_others([LIBRARIES, *LIBRARIES.parents])):
        say(f"warning: other users cannot enter {closed}, so their programs will not find CUDA. {remedy}")


def _closed_to_others(folders: Sequence[Path]) -> Path | None:
    return next((folder for folder in folders if not folder.stat().st_mode & stat.S_IXOTH), None)


def _recorded_folders(layout: Layout) -> set[Path]:
    """Those that installing had to make."""
    possible = {folder for path in (*layout.owned(), layout.record) for folder in path.parents}
    try:
        return possible & set(map(Path, json.loads(layout.staged(layout.record).read_text())["folders"]))
    except (OSError, ValueError, KeyError, TypeError):
        return set()


def _make_folders(layout: Layout, files: Sequence[Path]) -> None:
    needed = {folder for path in (*files, layout.record) for folder in path.parents}
    missing = {folder for folder in needed if not layout.staged(folder).exists()}
    record = {
        "format_version": RECORD_VERSION,
        "folders": sorted(map(str, _recorded_folders(layout) | missing)),
    }
    for folder in sorted(missing):
        layout.staged(folder).mkdir(parents=True)
        layout.staged(folder).chmod(0o755)
    _write(layout.staged(layout.record), json.dumps(record, indent=2) + "\n")


def _write(path: Path, content: str) -> bool:
    """Returns whether the file was different."""
    if path.is_file() and path.read_bytes() == content.encode():
        return False
    partial = path.with_name(f".{path.name}.partial")
    try:
        partial.write_bytes(content.encode())
        partial.chmod(0o644)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    return True


def _remove(path: Path) -> None:
    if path.is_symlink():
        path.unlink()
    elif path.exists():
        shutil.rmtree(path)


def _has_manager(layout: Layout) -> bool:
    """As sd_booted(3) tells, or else whether the user has a manager."""
    runtime = os.environ.get("XDG_RUNTIME_DIR", "/nonexistent")
    sign = "/run/systemd/system" if layout.is_system else f"{runtime}/systemd/private"
    return layout.is_live and os.path.exists(sign)


def _systemctl(layout: Layout, *arguments: str, must_succeed: bool = True) -> None:
    scope = [] if layout.is_system else ["--user"]
    command = ["systemctl", *scope, "--no-ask-password", *arguments]
    result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if result.returncode and must_succeed:
        journal = " ".join(["journalctl", *scope, "-u", "redwarp"])
        raise RedwarpError(f"`{' '.join(command)}` failed: {result.stderr.strip()}\n`{journal}` may say why.")


def _start(layout: Layout) -> None:
    if not _has_manager(layout):
        command = "redwarp daemon serve" + (" --system" if layout.is_system else "")
        say(f"the units start with systemd, which is not running there now. `{command}` works without it")
        return
    _systemctl(layout, "daemon-reload")
    _systemctl(layout, "reset-failed", SOCKET_UNIT, SERVICE_UNIT, must_succeed=False)
    # The socket stays open, so running programs only wait for a moment.
    _systemctl(layout, "start", SOCKET_UNIT)
    _systemctl(layout, "restart", SERVICE_UNIT)
    say("the service is running")
