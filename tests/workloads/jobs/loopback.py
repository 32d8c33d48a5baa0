"""A server of the job's own, on a spare port of the loopback interface."""

import contextlib
import json
import socket
import subprocess
import sys
import time
import urllib.request

with socket.create_server(("127.0.0.1", 0)) as spare:
    ADDRESS, PORT = spare.getsockname()
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def ask(path, request=None):
    body, headers = request and json.dumps(request).encode(), {"Content-Type": "application/json"}
    with DIRECT.open(urllib.request.Request(f"http://{ADDRESS}:{PORT}/{path}", body, headers)) as reply:
        return json.load(reply)


def answers(path):
    try:
        ask(path)
    except OSError:
        return False
    return True


@contextlib.contextmanager
def serving(command, environment, ready):
    """Runs the server, and waits until it answers for the path `ready`."""
    with subprocess.Popen(command, env=environment, stdout=sys.stderr) as server:
        try:
            while not answers(ready):
                if server.poll() is not None:
                    sys.exit("the server ended")
                time.sleep(0.1)
            yield
        finally:
            server.terminate()
