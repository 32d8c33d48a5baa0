"""The `redwarp` command: every failure ends here, as one message."""

import io
import os
import signal
import sys
from collections.abc import Sequence

from redwarp import configuration
from redwarp.errors import RedwarpError
from redwarp.terminal import say
from redwarp.tools.commands import parse


def _obey(arguments: Sequence[str]) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A name may be beyond the locale.
    options = parse(arguments)
    status: int = options.main(options)
    return status


def main(arguments: Sequence[str] | None = None) -> int:
    try:
        status = _obey(sys.argv[1:] if arguments is None else arguments)
        if sys.stdout is not None:
            sys.stdout.flush()
        return status
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:
        # The reader has seen enough. Python would complain when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except RedwarpError as error:
        say(str(error))
    except OSError as error:
        say(f"{error.filename}: {error.strerror}" if error.filename else error.strerror or str(error))
    except Exception as error:
        if configuration.TRACEBACK.get():
            raise
        say(f"internal error: {error!r}\nREDWARP_TRACEBACK=1 shows where.")
    return 1
