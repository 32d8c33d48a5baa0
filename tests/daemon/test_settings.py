from pathlib import Path

import pytest

from redwarp.daemon.config import settings
from redwarp.errors import RedwarpError
from support.redwarp import redwarp


@pytest.fixture(autouse=True)
def no_variables(monkeypatch):
    for name in (*settings.VARIABLES.values(), "REDWARP_SETTINGS"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "settings.toml").write_bytes(text.encode(encoding))
        return settings.load_with_sources(tmp_path / "settings.toml")

    return load


def test_a_variable_beats_the_file_which_beats_the_default(load, monkeypatch):
    monkeypatch.setenv("REDWARP_WORKERS", "7")
    values, sources = load('workers = 2\ncache_size = "1.5 GiB"\nidle_seconds = "2m"\nwatch = ["/opt"]')
    assert (values.workers, values.cache_size, values.idle_seconds) == (7, 3 << 29, 120)
    assert (values.watch, values.compile_seconds) == ((Path("/opt"),), 900)
    assert (sources["workers"], Path(sources["watch"]).name) == ("REDWARP_WORKERS", "settings.toml")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("wokers = 2", "no setting 'wokers'"),
        ("workers = 0", "workers must be a number from 1"),
        ("workers = true", "workers must be"),
        ("cache_size = -1", "cache_size must be a size"),
        ('cache_size = "0 parsecs"', "cache_size must be a size"),
        ("idle_seconds = nan", "idle_seconds must be a positive"),
        ('watch = "/opt"', "a list in brackets"),
        ('watch = ["opt"]', "an absolute path"),
        ('shared_url = "valkey://host"', "needs shared_key_file"),
        ("workers = 1\nworkers", "line 2|end of document"),
        pytest.param("watch = " + "[" * 5000, "recursion", id="deep"),
    ],
)
def test_a_wrong_setting_is_named(load, text, cause):
    with pytest.raises(RedwarpError, match=f"settings.toml: .*({cause})"):
        load(text)


def test_a_file_as_windows_saves_it(load):
    text = '# Zoë\'s\nworkers = 3\nwatch = ["/opt/größe"]\n'
    values, _ = load(text.replace("\n", "\r\n"), "utf-8-sig")
    assert (values.workers, values.watch) == (3, (Path("/opt/größe"),))


@pytest.mark.parametrize(
    ("encoding", "line"), [("utf-16", 1), ("utf-16-le", 1), ("utf-32", 1), ("cp1252", 2)]
)
def test_another_encoding_is_named(load, encoding, line):
    with pytest.raises(RedwarpError, match=f"settings.toml: line {line} is not UTF-8 text: save the file as"):
        load("workers = 3\n# Zoë's\n", encoding)


@pytest.mark.parametrize("command", ["run true", "daemon start", "daemon settings", "cache stats", "doctor"])
def test_named_settings_must_exist(empty_cache, tmp_path, command):
    result = redwarp(*command.split(), env={"REDWARP_SETTINGS": tmp_path / "absent.toml"})
    assert result.returncode == 1
    assert "absent.toml, but there is no such file" in result.stdout + result.stderr


@pytest.mark.parametrize("action", ["serve", "settings"])
def test_settings_that_an_option_names_must_exist(empty_cache, action):
    result = redwarp("daemon", action, "--settings", "absent.toml")
    assert (result.returncode, "absent.toml, but there is no such file" in result.stderr) == (1, True)
