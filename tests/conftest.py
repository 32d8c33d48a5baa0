"""No test touches the user's cache or daemon: each pytest process has its own."""

import contextlib
import json
import os
import shutil
import signal
import socket
import tempfile
from pathlib import Path

import psutil
import pytest

from redwarp.daemon.protocol import frames


def pytest_configure():
    # A shell starts a background job with these ignored, and the programs under test would inherit that.
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
        if signal.getsignal(number) is signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


def stop_daemons(runtime_directory):
    for path in runtime_directory.glob("redwarp/*.sock"):
        with contextlib.suppress(OSError, psutil.Error), socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(10)
            connection.connect(str(path))
            status = json.loads(frames.Fields(frames.call(connection, frames.Kind.STATUS)).text())
            psutil.Process(status["pid"]).terminate()


@contextlib.contextmanager
def private_places(cache):
    # pytest's own temporary paths can be too long for a socket.
    runtime_directory = Path(tempfile.mkdtemp(prefix="redwarp-test-", dir="/tmp"))
    with pytest.MonkeyPatch.context() as patch:
        for name in ("REDWARP_SOCKET", "REDWARP_EVENTS", "REDWARP_GPU"):
            patch.delenv(name, raising=False)
        patch.setenv("REDWARP_DEBUG", "validate")
        patch.setenv("REDWARP_CACHE_DIR", str(cache))
        patch.setenv("XDG_CONFIG_HOME", str(runtime_directory / "settings"))
        patch.setenv("XDG_RUNTIME_DIR", str(runtime_directory))
        try:
            yield cache
        finally:
            stop_daemons(runtime_directory)
            shutil.rmtree(runtime_directory, ignore_errors=True)


@pytest.fixture(scope="session", autouse=True)
def session_cache(tmp_path_factory):
    """The cache that tests share. Its daemon starts when the first one needs it."""
    with private_places(
        Path(os.environ.get("REDWARP_TEST_CACHE") or tmp_path_factory.mktemp("cache"))
    ) as cache:
        yield cache


@pytest.fixture
def empty_cache(tmp_path):
    """Gives one test a cache and a daemon of its own, and is the cache's directory."""
    with private_places(tmp_path / "cache") as cache:
        yield cache
