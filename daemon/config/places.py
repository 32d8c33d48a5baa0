"""Where the cache, the settings and the sockets are. `redwarp run` imports this: keep it light."""

import contextlib
import os
import sys
from importlib.util import source_hash
from pathlib import Path

import redwarp
from redwarp import configuration
from redwarp.daemon.config import inheritance
from redwarp.errors import RedwarpError
from redwarp.folders import runtime_directory, xdg_directory

# Under /run for the system's service, and under $XDG_RUNTIME_DIR for a user's.
SERVICE_SOCKET = "redwarp/daemon.sock"
SYSTEM_SOCKET = Path("/run", SERVICE_SOCKET)
SETTINGS_FILE = "redwarp/settings.toml"
SYSTEM_SETTINGS = Path("/etc", SETTINGS_FILE)
SYSTEM_CACHE = Path("/var/cache/redwarp")


def cache_directory() -> Path:
    if chosen := configuration.CACHE_DIR.get():
        return Path(os.path.realpath(chosen))
    parent = xdg_directory("XDG_CACHE_HOME") or Path(os.path.expanduser("~/.cache"))
    # A container's user may have no home.
    return (
        Path(os.path.realpath(parent / "redwarp")) if parent.is_absolute() else runtime_directory() / "cache"
    )


def config_directory() -> Path:
    return xdg_directory("XDG_CONFIG_HOME") or Path(os.path.expanduser("~/.config"))


def settings_path() -> Path:
    return Path(os.path.abspath(configuration.SETTINGS.get() or config_directory() / SETTINGS_FILE))


def require_named_settings() -> None:
    """Settings may be absent from their usual place, but not from one that the user names."""
    if configuration.SETTINGS.get() and not os.path.exists(settings_path()):
        raise RedwarpError(f"REDWARP_SETTINGS names {settings_path()}, but there is no such file")


def service_places(is_system: bool) -> tuple[Path, Path]:
    """The cache and the settings of a daemon in the foreground. systemd names the cache that it made."""
    if not is_system:
        return cache_directory(), settings_path()
    named = configuration.CACHE_DIR.get() or os.environ.get("CACHE_DIRECTORY")
    has_settings = configuration.SETTINGS.get()
    return Path(os.path.abspath(named or SYSTEM_CACHE)), settings_path() if has_settings else SYSTEM_SETTINGS


def daemon_settings() -> dict[str, str]:
    """The variables of which each choice has its own daemon, made to mean the same in any folder."""
    given = {row: row.get() for row in configuration.ROWS if row.own_daemon and row.get()}
    settings = {row: os.path.abspath(value) if "/" in value else value for row, value in given.items()}
    if configuration.SETTINGS in settings:
        settings[configuration.SETTINGS] = str(settings_path())
    if clang := settings.get(configuration.CLANG):
        import shutil

        settings[configuration.CLANG] = shutil.which(clang) or clang
    if configuration.CACHE_DIR in settings:
        settings[configuration.CACHE_DIR] = str(cache_directory())
    return {row.variable: value for row, value in settings.items()}


def _digest(value: object, size: int) -> str:
    """Of up to 8 bytes. It only tells one user's daemons apart, and hashlib would load OpenSSL."""
    return source_hash(ascii(value).encode())[:size].hex()


def _private_stem() -> Path:
    """One for each cache directory, installation and choice of settings."""
    settings = daemon_settings() | {configuration.CACHE_DIR.variable: str(cache_directory())}
    installation = [os.path.realpath(path) for path in (sys.prefix, redwarp.__file__)]
    identity = [installation, sorted(settings.items()), str(settings_path()), inheritance.namespaces()]
    return runtime_directory() / _digest(identity, 8)


def private_sockets() -> list[Path]:
    """The unconfined daemon's, which serves every client, and then that of one confined like this process."""
    stem, confinement = _private_stem(), inheritance.confinement()
    return [Path(f"{stem}.sock"), *([Path(f"{stem}-{_digest(confinement, 4)}.sock")] if confinement else [])]


def private_socket() -> Path:
    """That of the daemon that this process would start."""
    return private_sockets()[-1]


def all_private_sockets() -> list[Path]:
    """Those that exist, however their daemons are confined. The ones that serve this process come first."""
    stem = _private_stem()
    paths = dict.fromkeys([*private_sockets(), *sorted(stem.parent.glob(f"{stem.name}-*.sock"))])
    return [path for path in paths if path.is_socket()]


def service_sockets() -> list[Path]:
    """Those to try before a private daemon. Whoever names a cache or a setting of the daemon wants none."""
    if daemon_settings():
        return []
    named, runtime = configuration.SOCKET.get(), xdg_directory("XDG_RUNTIME_DIR")
    sockets = [Path(named) if named else None, SYSTEM_SOCKET, runtime and runtime / SERVICE_SOCKET]
    return [path for path in sockets if path and os.access(path, os.W_OK)]


def sockets() -> list[Path]:
    """Where a daemon for this process may listen, the best first."""
    paths = service_sockets()
    with contextlib.suppress(RedwarpError):  # Where there is no place for one, none listens.
        paths += private_sockets()
    return paths


def socket_path() -> Path:
    return next(filter(Path.is_socket, sockets()), None) or private_socket()


def log_path(socket: Path) -> Path:
    return socket.with_suffix(".log")
