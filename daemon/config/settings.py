"""The daemon's settings: a variable beats the file, which beats the default."""

import os
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from redwarp import configuration, units
from redwarp.daemon.config import places
from redwarp.errors import RedwarpError

MAX_FILE_BYTES = 1 << 20
MAX_SECONDS = 365 * 86_400
MAX_NUMBER = 1024


def _seconds(value: object) -> float:
    try:
        if 0 < (seconds := units.duration(value)) <= MAX_SECONDS:
            return int(seconds) if seconds.is_integer() else seconds
    except ValueError:
        pass
    raise ValueError(f"a positive number of seconds, not {value!r}")


def _number_from(least: int) -> Callable[[object], int]:
    def checked(value: object) -> int:
        if not str(value).isdecimal() or not least <= int(str(value)) <= MAX_NUMBER:
            raise ValueError(f"a number from {least} to {MAX_NUMBER}, not {value!r}")
        return int(str(value))

    return checked


def _text(value: object) -> str:
    if not isinstance(value, str) or not value.isprintable():
        raise ValueError(f"one line of text, not {value!r}")
    return value


def _path(value: object) -> Path:
    if not os.path.isabs(_text(value)):
        raise ValueError(f"an absolute path, not {value!r}")
    return Path(_text(value))


def _list_of(read_item: Callable[[object], object]) -> Callable[[object], tuple[object, ...]]:
    def checked(value: object) -> tuple[object, ...]:
        if not isinstance(value, list):
            raise ValueError(f"a list in brackets, not {value!r}")
        return tuple(map(read_item, value))

    return checked


KINDS: dict[str, Callable[[object], Any]] = {
    "size": units.size,
    "time": _seconds,
    "count": _number_from(1),
    "number": _number_from(0),
    "text": _text,
    "path": _path,
    "list of texts": _list_of(_text),
    "list of paths": _list_of(_path),
}
READERS = {row.key: KINDS[row.kind] for row in configuration.ROWS if row.key}
VARIABLES = {row.key: row.variable for row in configuration.ROWS if row.key and row.variable}
DEFAULTS = {row.key: READERS[row.key](row.default) for row in configuration.ROWS if row.default}


class Settings(NamedTuple):
    cache_size: int = DEFAULTS["cache_size"]
    workers: int = len(os.sched_getaffinity(0))
    worker_memory: int = DEFAULTS["worker_memory"]
    compile_seconds: float = DEFAULTS["compile_seconds"]
    compile_ahead: int = DEFAULTS["compile_ahead"]
    idle_seconds: float = DEFAULTS["idle_seconds"]
    drain_seconds: float = DEFAULTS["drain_seconds"]
    watch: tuple[Path, ...] = ()
    watch_targets: tuple[str, ...] = ()
    watch_seconds: float = DEFAULTS["watch_seconds"]
    shared_url: str | None = None
    shared_key_file: Path | None = None
    shared_password_file: Path | None = None
    shared_seconds: float = DEFAULTS["shared_seconds"]


class Reading(NamedTuple):
    values: Settings  # with the default in place of each that is wrong
    sources: dict[str, str]  # of the values that are no defaults
    problems: list[str]


def decoded(content: bytes, path: Path) -> str:
    try:
        # UTF-16 without a byte-order mark would pass for UTF-8 with many zeros.
        return content.replace(b"\0", b"\xff").decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise RedwarpError(f"{path}: line {line} is not UTF-8 text: save the file as UTF-8") from None


def _read_file(path: Path) -> dict[str, Any]:
    if path == places.settings_path():
        places.require_named_settings()
    try:
        with open(path, "rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
        if len(content) > MAX_FILE_BYTES:
            raise ValueError(f"it is larger than the limit of {MAX_FILE_BYTES} bytes")
        return tomllib.loads(decoded(content, path))
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except OSError as error:
        if not os.path.exists(path):  # A user who cannot enter $HOME has no settings there.
            return {}
        raise RedwarpError(f"{path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise RedwarpError(f"{path}: {error}") from None


def read(path: Path, variables: bool = True) -> Reading:
    problems = []
    try:
        given = {name: (value, str(path), f"{path}: {name}") for name, value in _read_file(path).items()}
    except RedwarpError as error:
        given, problems = {}, [str(error)]
    for name, variable in VARIABLES.items():
        if variables and os.environ.get(variable):
            given[name] = (os.environ[variable], variable, variable)
    values = {}
    for name, (value, _, label) in given.items():
        try:
            values[name] = READERS[name](value)
        except KeyError:
            problems.append(f"{path}: there is no setting {name!r}, only {', '.join(READERS)}")
        except ValueError as error:
            problems.append(f"{label} must be {error}")
    if "shared_url" in values and "shared_key_file" not in values:
        problems.append(f"{path}: shared_url needs shared_key_file, so that entries can be authenticated")
    return Reading(Settings(**values), {name: given[name][1] for name in values}, problems)


def load_with_sources(path: Path, variables: bool = True) -> tuple[Settings, dict[str, str]]:
    """Raises the first problem."""
    values, sources, problems = read(path, variables)
    if problems:
        raise RedwarpError(problems[0])
    return values, sources


def load(path: Path | None = None) -> Settings:
    return load_with_sources(path or places.settings_path())[0]


def plain(value: object) -> object:
    """As the file would have it."""
    if isinstance(value, tuple):
        return list(map(plain, value))
    return str(value) if isinstance(value, Path) else value


def read_secret(name: str, path: Path) -> bytes:
    """Under systemd the service cannot read the file itself, and is handed a copy."""
    folder = os.environ.get("CREDENTIALS_DIRECTORY")
    source = Path(folder, name) if folder and Path(folder, name).exists() else path
    try:
        secret = source.read_bytes().strip()
    except OSError as error:
        raise RedwarpError(f"cannot read {name}, {path}: {error.strerror}") from None
    if not secret:
        raise RedwarpError(f"{name}, {path}, is empty or missing")
    return secret
