"""Controls the daemon that translates kernels and owns the cache.
Without a service it starts by itself when a program needs it, and exits when it has been idle for a while.
`status` exits with 1 when no daemon is running.

examples:
  redwarp daemon status --json
  sudo redwarp daemon install --register-libraries --exempt blender
  redwarp daemon install --user
"""

import argparse
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from redwarp.daemon.client.requests import daemon_status, status_at
from redwarp.daemon.client.start import ensure_daemon
from redwarp.daemon.config import places, settings
from redwarp.daemon.protocol import listener
from redwarp.errors import RedwarpError
from redwarp.terminal import say
from redwarp.tools.cli.options import add_json_option
from redwarp.tools.cli.output import format_size, print_json, print_table

if TYPE_CHECKING:
    from redwarp.daemon.install.layout import Layout

KINDS = {"system": "The system's service", "user": "Your service", "private": "The daemon"}


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)

    def add(action: Callable[[argparse.Namespace], int], summary: str) -> argparse.ArgumentParser:
        subparser = actions.add_parser(action.__name__.strip("_"), help=summary, description=summary)
        subparser.set_defaults(action=action)
        return subparser

    start = add(_start, "start the daemon, unless it is running")
    start.add_argument("--print-socket", action="store_true", help="print only the path of its socket")
    add(_stop, "stop the daemon when it has answered its requests; a running program starts another")
    add_json_option(add(_status, "show whether the daemon is running"))
    show_settings = add(_settings, "show each setting, and where its value comes from")
    add_json_option(show_settings)
    serve = add(_serve, "be the daemon, in the foreground")
    serve.add_argument("--system", action="store_true", help="serve every user, as the system's service")
    serve.add_argument("--socket", type=Path, metavar="PATH", help="listen here, unless systemd passes one")
    for subparser in (serve, show_settings):
        subparser.add_argument("--settings", type=Path, metavar="FILE", help="read this settings file")
    install = add(_install, "write and start systemd units: the system's for root, else your own")
    uninstall = add(_uninstall, "stop the service, and remove what `install` made")
    for subparser in (install, uninstall):
        scope = subparser.add_mutually_exclusive_group()
        scope.add_argument("--system", action="store_true", help="one service for every user")
        scope.add_argument("--user", action="store_true", help="a service of your own")
        subparser.add_argument(
            "--root", type=Path, metavar="DIR", help="work in this folder as if it were /, and start nothing"
        )
    install.add_argument(
        "--register-libraries",
        action=argparse.BooleanOptionalAction,
        help="let CUDA programs start without `redwarp run` (default: leave it as it is)",
    )
    install.add_argument(
        "--exempt",
        action="append",
        default=[],
        metavar="PROGRAM",
        help="a name or a path that finds no CUDA device, unless `redwarp run` starts it",
    )
    uninstall.add_argument("--purge", action="store_true", help="remove the settings too, even if edited")
    uninstall.add_argument("--keep-cache", action="store_true", help="leave the system's cache")


def main(options: argparse.Namespace) -> int:
    status: int = options.action(options)
    return status


def _start(options: argparse.Namespace) -> int:
    status_at(ensure_daemon())  # An outdated daemon leaves when it is asked.
    path = ensure_daemon()
    if options.print_socket:
        print(path)
    else:
        say(f"the daemon is running, at {path}")
    return 0


def _stop(_options: argparse.Namespace) -> int:
    from redwarp.daemon.client.stop import stop_daemons

    say("the daemon has stopped" if stop_daemons() else "no daemon is running")
    return 0


def _status(options: argparse.Namespace) -> int:
    running = daemon_status()
    absent = {"socket": str(places.socket_path()), "cache": str(places.cache_directory())}
    if options.json:
        print_json({"running": bool(running)} | (running or absent))
    elif running:
        print(f"{KINDS[running['kind']]} is running (redwarp {running['version']}).")
        print_table(_status_rows(running), indent="  ")
    else:
        print("The daemon is not running. It starts by itself when a program needs it.")
    return 0 if running else 1


def _status_rows(status: dict[str, Any]) -> list[tuple[str, object]]:
    rows = [(name, status[name]) for name in ("pid", "socket", "settings", "cache")]
    if status.get("settings_problem"):
        rows.insert(3, ("not in effect", status["settings_problem"]))
    size, limit = format_size(status["cache_size_bytes"]), format_size(status["cache_limit_bytes"])
    problem = f"; it cannot be written: {status['cache_problem']}" if status["cache_problem"] else ""
    rows.append(("cache size", f"{size} of {limit}{problem}"))
    if shared := status["shared"]:
        problem = f": {shared['problem']}" if shared["problem"] else ""
        rows.append(("shared tier", f"{shared['url']} ({shared['state']}{problem})"))
    log = places.log_path(Path(status["socket"]))
    return [
        *rows,
        ("clients", status["clients"]),
        ("requests", len(status["requests"])),
        ("workers", status["workers"]),
        ("log", log if os.path.exists(log) else "the journal, or its standard error"),
        ("uptime", f"{status['uptime_seconds']:.0f} s"),
        ("memory", format_size(status["memory_bytes"])),
    ]


def _require_named_settings(options: argparse.Namespace) -> None:
    if options.settings and not os.path.exists(options.settings):
        raise RedwarpError(f"--settings names {options.settings}, but there is no such file")


def _settings(options: argparse.Namespace) -> int:
    _require_named_settings(options)
    running = None if options.settings else daemon_status()
    path = options.settings or (Path(running["settings"]) if running else places.settings_path())
    values, sources = settings.load_with_sources(path)
    shown = {
        name: {"value": settings.plain(value), "source": sources.get(name, "default")}
        for name, value in values._asdict().items()
    }
    if options.json:
        print_json({"file": str(path), "settings": shown})
    else:
        rows = (
            (name, "-" if both["value"] is None else both["value"], both["source"])
            for name, both in shown.items()
        )
        print_table([("SETTING", "VALUE", "FROM"), *rows])
    return 0


def _serve(options: argparse.Namespace) -> int:
    from redwarp.daemon.server import systemd
    from redwarp.daemon.server.handlers import Setup
    from redwarp.daemon.server.loop import Server

    cache, settings_path = places.service_places(options.system)
    settings_path = options.settings.absolute() if options.settings else settings_path
    inherited = systemd.inherited_socket()
    if not inherited:  # The units name the usual file, which need not exist.
        _require_named_settings(options)
    if inherited:
        path = Path(os.fsdecode(inherited.getsockname()).replace("\0", "@"))
    elif options.system or options.socket:
        path = (options.socket or places.SYSTEM_SOCKET).absolute()
        path.parent.mkdir(mode=0o755, exist_ok=True)
    else:
        path = places.private_socket()
    listening = inherited or listener.claim(path, 0o666 if options.system else 0o600)
    if not listening:
        raise RedwarpError(f"a daemon is already running at {path}; `redwarp daemon stop` stops it")
    kind = "system" if options.system else "user" if inherited or options.socket else "private"
    server = Server(listening, Setup(kind, path, cache, settings_path), is_activated=bool(inherited))
    if kind == "private":
        say(f"serving at {path}")
    server.run()
    return 0


def _layout(options: argparse.Namespace) -> "Layout":
    from redwarp.daemon.install.layout import Layout

    is_system = options.system or (not options.user and (os.geteuid() == 0 or bool(options.root)))
    if is_system and not options.root and os.geteuid():
        raise RedwarpError("only root can change the system's service: use sudo, or --user for your own")
    return Layout(is_system, (options.root or Path("/")).absolute())


def _install(options: argparse.Namespace) -> int:
    from redwarp.daemon.install.steps import install

    layout = _layout(options)
    if not layout.is_system and (options.register_libraries or options.exempt):
        options.usage_error("the loader serves every user, so that needs --system")
    install(layout, options.register_libraries, options.exempt)
    return 0


def _uninstall(options: argparse.Namespace) -> int:
    from redwarp.daemon.install.steps import uninstall

    uninstall(_layout(options), options.purge, options.keep_cache)
    return 0
