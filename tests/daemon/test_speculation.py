"""Kernels that are compiled before a program asks for them."""

from redwarp.tools.commands.cache.request import ask_cache
from support.caches import fetch, load_request
from support.waiting import wait_until


def cached():
    return sorted(entry["kernel"] for entry in ask_cache("list")["entries"])


def test_a_new_build_gets_the_kernels_that_the_old_one_used(empty_cache):
    old, new = load_request("a", "b", "unused"), load_request("a", "b", "unused", "added")
    for name, load in (("a", old), ("b", old), ("a", new)):
        fetch(name, load)
    wait_until(lambda: ask_cache("stats")["misses"] == 4)
    assert cached() == ["a", "a", "b", "b"]
    # The program caused that compilation, and is told so once.
    assert [fetch("b", new)[0] for _ in range(2)] == [True, False]
    assert (ask_cache("stats")["misses"], ask_cache("stats")["hits"]) == (4, 1)


def test_a_small_module_is_compiled_whole_if_the_settings_say_so(empty_cache, tmp_path, monkeypatch):
    (tmp_path / "settings.toml").write_text("compile_ahead = 2")
    monkeypatch.setenv("REDWARP_SETTINGS", str(tmp_path / "settings.toml"))
    fetch("a", load_request("a", "b"))
    wait_until(lambda: cached() == ["a", "b"])
