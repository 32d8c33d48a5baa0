import os
import stat
from pathlib import Path

import pytest

from redwarp import folders
from redwarp.daemon.config import places


@pytest.mark.parametrize(
    ("environment", "expected"),
    [
        ({"REDWARP_CACHE_DIR": "/private", "XDG_CACHE_HOME": "/xdg"}, "/private"),
        ({"REDWARP_CACHE_DIR": "relative"}, "/relative"),
        ({"REDWARP_CACHE_DIR": "", "XDG_CACHE_HOME": "/xdg"}, "/xdg/redwarp"),
        ({"REDWARP_CACHE_DIR": "", "XDG_CACHE_HOME": "relative"}, "/someone/.cache/redwarp"),
        ({"REDWARP_CACHE_DIR": "", "XDG_CACHE_HOME": ""}, "/someone/.cache/redwarp"),
    ],
)
def test_where_the_cache_is(monkeypatch, environment, expected):
    monkeypatch.chdir("/")
    for name, value in (environment | {"HOME": "/someone"}).items():
        monkeypatch.setenv(name, value)
    assert places.cache_directory() == Path(expected)


def test_each_cache_has_one_socket_whatever_it_is_called(monkeypatch, tmp_path):
    def socket_of(name):
        monkeypatch.setenv("REDWARP_CACHE_DIR", f"{tmp_path}/{name}")
        return places.socket_path()

    (tmp_path / "link").symlink_to("a")
    assert socket_of("a") == socket_of("a/") == socket_of("link") != socket_of("b")
    assert len(bytes(socket_of("long" * 60))) < 108


def test_the_runtime_directory_is_private():
    assert stat.S_IMODE(folders.runtime_directory().stat().st_mode) == 0o700


@pytest.mark.parametrize("fault", ["open to others", "a link", "absent", "too long"])
def test_an_unfit_runtime_directory_is_passed_over(empty_cache, monkeypatch, fault):
    parent = Path(os.environ["XDG_RUNTIME_DIR"])
    fallback = parent / f"redwarp-{os.geteuid()}"
    monkeypatch.setattr(folders, "SHARED_TEMPORARY_DIRECTORY", parent)
    if fault == "open to others":
        (parent / "redwarp").mkdir()
        (parent / "redwarp").chmod(0o755)
    elif fault == "a link":
        (parent / "redwarp").symlink_to(parent)
    elif fault == "absent":
        monkeypatch.setenv("XDG_RUNTIME_DIR", str(parent / "absent"))
    else:
        (parent / ("long" * 20)).mkdir()
        monkeypatch.setenv("XDG_RUNTIME_DIR", str(parent / ("long" * 20)))
    assert folders.runtime_directory() == fallback
