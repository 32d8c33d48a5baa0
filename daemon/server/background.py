"""The daemon as a client starts it, with the listening socket as its standard input."""

import contextlib
import os
import socket
import sys
from pathlib import Path

from redwarp.daemon.config import inheritance, places
from redwarp.errors import RedwarpError


def main() -> None:
    inheritance.shed()
    # Only now, since the default number of workers is that of the cores.
    from redwarp.daemon.server.handlers import Setup
    from redwarp.daemon.server.loop import Server

    listening = socket.socket(fileno=sys.stdin.fileno())
    path = Path(listening.getsockname())
    server = Server(listening, Setup("private", path, places.cache_directory(), places.settings_path()))
    # The starter learns from our exit that all is well, and is left with no child to wait for.
    if os.fork():
        os._exit(0)
    os.chdir("/")
    server.run()
    log = places.log_path(path)
    with contextlib.suppress(OSError):
        if not log.stat().st_size and not path.exists():
            log.unlink()


if __name__ == "__main__":
    try:
        main()
    except RedwarpError as error:
        sys.exit(str(error))
