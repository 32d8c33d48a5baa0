"""Files that reach the daemon as descriptors, and the folders that it watches."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from redwarp.cache.store import Store
from redwarp.daemon.client.precompile import precompile
from redwarp.daemon.client.requests import daemon_status
from redwarp.daemon.client.start import ensure_daemon
from redwarp.daemon.client.stop import stop_daemons
from redwarp.errors import RedwarpError
from redwarp.tools.commands.cache.request import ask_cache
from support import samples
from support.caches import fetch, watched_compiler
from support.waiting import has_ended, wait_until


def test_each_step_is_told_once_even_if_the_daemon_dies(empty_cache, tmp_path, monkeypatch):
    monkeypatch.setenv("REDWARP_WORKERS", "1")
    path = tmp_path / "three.ptx"
    path.write_text(samples.module(*map(samples.kernel, "ab"), samples.kernel("bad", samples.REFUSED)))
    steps = precompile(path, "gfx1100")
    assert [(step.event, step.count) for step in (next(steps), next(steps))] == [
        ("modules", 1),
        ("indexed", 3),
    ]
    path.unlink()
    os.kill(daemon_status()["pid"], signal.SIGKILL)
    told = sorted((step.kernel, step.event == "refused", "%pm0" in step.reason) for step in steps)
    assert told == [("a", False, False), ("b", False, False), ("bad", True, True)]


def test_only_regular_files_are_read_and_none_of_nvidias(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "libcublas.so.12").write_text(samples.module())
    (tmp_path / "link.ptx").symlink_to("libcublas.so.12")
    for name, cause in (("pipe", "not a regular file"), (".", "a directory"), ("link.ptx", "NVIDIA's own")):
        with pytest.raises(RedwarpError, match=cause):
            list(precompile(tmp_path / name, "gfx1100"))


def test_what_appears_in_a_watched_folder_is_compiled(empty_cache, tmp_path, monkeypatch):
    folder, settings = tmp_path / "software", tmp_path / "settings.toml"
    (folder / "lib").mkdir(parents=True)
    (folder / "broken.ptx").write_text("nonsense")
    settings.write_text(
        f'watch = ["/nonexistent", "{folder}"]\nwatch_seconds = 0.1\nwatch_targets = ["gfx1030"]'
    )
    monkeypatch.setenv("REDWARP_SETTINGS", str(settings))
    ensure_daemon()
    wait_until(lambda: daemon_status()["watch_rounds"])
    (folder / "lib" / "new.ptx").write_text(samples.module(samples.kernel("first")))
    wait_until(lambda: ask_cache("list")["entries"])
    rounds = daemon_status()["watch_rounds"]
    wait_until(lambda: daemon_status()["watch_rounds"] > rounds + 1)
    [entry] = ask_cache("list")["entries"]
    assert [entry[name] for name in ("program", "kernel", "target", "hits")] == [
        "new.ptx",
        "first",
        "gfx1030",
        0,
    ]


def test_a_watched_file_is_tried_again_after_a_failure(empty_cache, tmp_path, monkeypatch):
    (tmp_path / "software").mkdir()
    (tmp_path / "software" / "new.ptx").write_text(samples.module(samples.kernel("first")))
    (tmp_path / "settings.toml").write_text(f'watch = ["{tmp_path}/software"]\nwatch_seconds = 0.1')
    monkeypatch.setenv("REDWARP_SETTINGS", str(tmp_path / "settings.toml"))
    watched_compiler(tmp_path, monkeypatch, f"mkdir {tmp_path}/once && exit 1")
    ensure_daemon()
    wait_until(lambda: ask_cache("list")["entries"])
    assert ask_cache("stats")["failures"] == 1


def test_folders_are_still_watched_after_the_settings_are_edited(empty_cache, tmp_path, monkeypatch):
    (tmp_path / "software").mkdir()
    settings = tmp_path / "settings.toml"
    settings.write_text(f'watch = ["{tmp_path}/software"]\nwatch_seconds = 0.1')
    monkeypatch.setenv("REDWARP_SETTINGS", str(settings))
    ensure_daemon()
    settings.write_text(settings.read_text() + '\nwatch_targets = ["gfx1030"]')
    (tmp_path / "new.ptx").write_text(samples.module(samples.kernel("first")))
    (tmp_path / "new.ptx").rename(tmp_path / "software" / "new.ptx")
    # A request would start a daemon itself, so the test looks at the cache's files.
    store = Store(empty_cache)
    wait_until(lambda: any(b"\x7fELF" in store.get(key).payload for key in store.files))
    assert [entry["target"] for entry in ask_cache("list")["entries"]] == ["gfx1030"]


@pytest.mark.slow
def test_stopping_while_an_outdated_watcher_drains_leaves_no_daemon(empty_cache, tmp_path, monkeypatch):
    (tmp_path / "software").mkdir()
    settings, gate = tmp_path / "settings.toml", tmp_path / "gate"
    settings.write_text(f'watch = ["{tmp_path}/software"]\nwatch_seconds = 0.1')
    monkeypatch.setenv("REDWARP_SETTINGS", str(settings))
    watched_compiler(tmp_path, monkeypatch, f"touch {gate}; while [ -e {gate} ]; do sleep 0.05; done")
    path = ensure_daemon()
    old = daemon_status()["pid"]
    with ThreadPoolExecutor() as threads:
        try:
            reply = threads.submit(fetch)
            wait_until(gate.exists)
            settings.write_text(settings.read_text() + "\nworkers = 1")
            daemon_status()  # The old daemon now knows that it is outdated.
            assert stop_daemons()
            assert not has_ended(old)
        finally:
            gate.unlink(missing_ok=True)
        assert reply.result()[0]
    wait_until(lambda: has_ended(old))
    assert not path.exists()
