"""The text of the systemd units."""

import os
import site
import sys
from collections.abc import Iterable
from pathlib import Path

from redwarp import daemon
from redwarp.daemon.config import places
from redwarp.daemon.config.settings import Settings
from redwarp.daemon.install.layout import SOCKET_UNIT, Layout
from redwarp.errors import RedwarpError

HEADING = "# Written by `redwarp daemon install`. Put changes in a drop-in: `systemctl edit redwarp`."
# The service gets empty folders in place of these, so what it needs from them is mounted in.
HIDDEN_FOLDERS = ("/home", "/root", "/run/user", "/tmp", "/var/tmp")
HARDENING = """\
NoNewPrivileges=yes
CapabilityBoundingSet=
UMask=0077
ProtectSystem=strict
PrivateTmp=yes
PrivateDevices=yes
PrivateIPC=yes
DevicePolicy=closed
ProtectClock=yes
ProtectControlGroups=yes
ProtectHostname=yes
ProtectKernelLogs=yes
ProtectKernelModules=yes
ProtectKernelTunables=yes
ProtectProc=invisible
RestrictNamespaces=yes
RestrictRealtime=yes
RestrictSUIDSGID=yes
LockPersonality=yes
MemoryDenyWriteExecute=yes
SystemCallArchitectures=native
SystemCallFilter=@system-service
SystemCallFilter=~@privileged
SystemCallErrorNumber=EPERM"""


def _word(value: object) -> str:
    text = str(value)
    if not text.isprintable() or set(text) & set("\"'\\:$"):
        raise RedwarpError(f"a systemd unit cannot name {text!r}: it has a quote, \\, :, $ or a control code")
    return text.replace("%", "%%")


def _quoted(value: object) -> str:
    return f'"{_word(value)}"' if " " in str(value) else _word(value)


def _outermost(paths: Iterable[Path]) -> list[Path]:
    distinct = set(paths)
    return sorted(path for path in distinct if distinct.isdisjoint(path.parents))


def _is_in_user_site() -> bool:
    return bool(site.ENABLE_USER_SITE) and site.getusersitepackages() in sys.path


def program_folders() -> list[Path]:
    """Those that hold Python, redwarp and its dependencies."""
    folders = [sys.prefix, sys.base_prefix, str(Path(daemon.__file__).parents[1])]
    folders += [site.getusersitepackages()] if _is_in_user_site() else []
    return _outermost(
        Path(spell(folder)) for folder in folders for spell in (os.path.abspath, os.path.realpath)
    )


def is_hidden(path: Path) -> bool:
    return any(path.is_relative_to(folder) for folder in HIDDEN_FOLDERS)


def _command(layout: Layout) -> str:
    serve = ["daemon", "serve", *(["--system"] if layout.is_system else []), "--settings", layout.settings]
    return " ".join(map(_quoted, [sys.executable, "-P", "-m", "redwarp", *serve]))


def _access(layout: Layout, settings: Settings) -> list[str]:
    """What the service may reach, which is no more than its settings ask for."""
    if layout.is_system:
        # PrivateUsers would make every caller look like the same user.
        lines = ["DynamicUser=yes", "ProtectHome=tmpfs", "RemoveIPC=yes"]
    else:
        lines = ["PrivateUsers=yes", "ProtectHome=read-only"]
    lines += [f"Environment=PYTHONUSERBASE={_quoted(site.getuserbase())}"] if _is_in_user_site() else []
    needed = _outermost([*program_folders(), *settings.watch, layout.settings.parent])
    lines += [f"BindReadOnlyPaths={_quoted(f'-{path}')}" for path in needed if is_hidden(path)]
    secrets = {name: getattr(settings, name) for name in ("shared_key_file", "shared_password_file")}
    lines += [f"LoadCredential={name}:{_word(path)}" for name, path in secrets.items() if path]
    # With a fallback, a secret that is missing stops only the shared tier, and not the service.
    lines += [f"SetCredential={name}:\\n" for name, path in secrets.items() if path]
    if settings.shared_url and not settings.shared_url.startswith("unix:"):
        return [*lines, "RestrictAddressFamilies=AF_UNIX AF_INET AF_INET6"]
    return [*lines, "RestrictAddressFamilies=AF_UNIX", "PrivateNetwork=yes", "IPAddressDeny=any"]


def socket_unit(layout: Layout) -> str:
    return f"""\
{HEADING}
[Unit]
Description=Socket of the redwarp kernel translator

[Socket]
ListenStream=%t/{places.SERVICE_SOCKET}
SocketMode={"0666" if layout.is_system else "0600"}
DirectoryMode={"0755" if layout.is_system else "0700"}
Backlog=4096
RemoveOnStop=yes

[Install]
WantedBy=sockets.target
"""


def service_unit(layout: Layout, settings: Settings) -> str:
    access = "\n".join(_access(layout, settings))
    return f"""\
{HEADING}
[Unit]
Description=redwarp kernel translator
Requires={SOCKET_UNIT}
After={SOCKET_UNIT}
# An upgrade may leave it unable to start for a moment. If that lasts, programs start daemons of their own.
StartLimitIntervalSec=60
StartLimitBurst=30

[Service]
Type=notify
ExecStart={_command(layout)}
SyslogIdentifier=redwarp
CacheDirectory=redwarp
CacheDirectoryMode=0700
Restart={"always" if settings.watch else "on-failure"}
RestartSec=1
# Only the daemon gets SIGTERM, so that its workers can finish.
KillMode=mixed
TimeoutStopSec={int(settings.drain_seconds) + 15}
# A worker that runs out of memory fails one kernel.
OOMPolicy=continue
MemoryMax=75%
TasksMax=32768

{access}

{HARDENING}

[Install]
WantedBy={layout.boot_target}
"""
