"""The program that the driver runs to make sure of a daemon. It prints the socket's path."""

import os
import sys

from redwarp.daemon.client.start import ensure_daemon
from redwarp.errors import RedwarpError
from redwarp.terminal import say

if __name__ == "__main__":
    try:
        sys.stdout.buffer.write(os.fsencode(ensure_daemon()) + b"\n")
    except (RedwarpError, OSError) as error:
        say(str(error))
        sys.exit(1)
