"""Finds a program's libraries as the loader would, without running anything of the program's."""

import functools
import os
import re
import shutil
import subprocess
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import lief

from redwarp.errors import RedwarpError
from redwarp.interceptor.scan import elf
from redwarp.interceptor.scan.files import is_nvidia_library, open_input
from redwarp.interceptor.scan.stand_ins import stand_in_for

MAX_LIBRARIES = 4096
MAX_TAGS = 4096
ELF_64 = b"\x7fELF\x02"
DEFAULT_FOLDERS = (
    "/lib64",
    "/usr/lib64",
    "/lib/x86_64-linux-gnu",
    "/usr/lib/x86_64-linux-gnu",
    "/lib",
    "/usr/lib",
)
CACHE_LINE = re.compile(r"^\s*(\S+) \(.*x86-64.*\) => (.*)$", re.MULTILINE)
TOKEN = re.compile(r"\$(?:(ORIGIN|LIB|PLATFORM)\b|\{(ORIGIN|LIB|PLATFORM)\})")


class Library(NamedTuple):
    name: str
    path: Path | None
    needed_by: Path
    is_nvidias: bool


class _Dynamic(NamedTuple):
    needed: Sequence[str] = ()
    soname: str = ""
    rpath: Sequence[str] = ()
    runpath: Sequence[str] = ()


def _folders(lists: Sequence[str], origin: str) -> list[str]:
    values = {"ORIGIN": origin, "LIB": "lib64", "PLATFORM": "x86_64"}
    folders = (folder for listed in lists for folder in listed.split(":"))
    return [TOKEN.sub(lambda token: values[token[1] or token[2]], folder) for folder in folders]


def _read_dynamic(path: Path, origin: str) -> _Dynamic | None:
    """None for what the loader would pass over."""
    try:
        with open_input(path) as file:
            if os.pread(file.fileno(), len(ELF_64), 0) != ELF_64:
                return None
            binary = elf.parse(file.read(), links_only=True)
    except (RedwarpError, OSError):  # The scan will tell of a damaged file.
        return None
    if binary.header.machine_type != lief.ELF.ARCH.X86_64:
        return None
    tags = list(islice(binary.dynamic_entries, MAX_TAGS))
    needed = [os.fsdecode(tag.name) for tag in tags if isinstance(tag, lief.ELF.DynamicEntryLibrary)]
    soname = [os.fsdecode(tag.name) for tag in tags if isinstance(tag, lief.ELF.DynamicSharedObject)]
    rpath = [os.fsdecode(tag.rpath) for tag in tags if isinstance(tag, lief.ELF.DynamicEntryRpath)]
    runpath = [os.fsdecode(tag.runpath) for tag in tags if isinstance(tag, lief.ELF.DynamicEntryRunPath)]
    return _Dynamic(
        needed, "".join(soname), [] if runpath else _folders(rpath, origin), _folders(runpath, origin)
    )


@functools.cache
def _loader_cache() -> dict[str, str]:
    ldconfig = shutil.which("ldconfig", path="/sbin:/usr/sbin:/usr/bin")
    listing = subprocess.run([ldconfig, "-p"], capture_output=True).stdout if ldconfig else b""
    return dict(reversed(CACHE_LINE.findall(os.fsdecode(listing))))


def _candidates(name: str, folders: Sequence[str]) -> Iterator[Path]:
    if "/" in name:
        yield Path(name)
        return
    yield from (Path(folder, name) for folder in folders)
    if name in _loader_cache():
        yield Path(_loader_cache()[name])
    yield from (Path(folder, name) for folder in DEFAULT_FOLDERS)


def _find(name: str, folders: Sequence[str], needed_by: Path) -> tuple[Library, _Dynamic]:
    for path in filter(os.path.isfile, _candidates(name, folders)):
        if is_nvidia_library(name) or is_nvidia_library(os.path.realpath(path)):
            return Library(name, path, needed_by, True), _Dynamic()
        dynamic = _read_dynamic(path, os.path.dirname(os.path.abspath(path)))
        if dynamic is not None and is_nvidia_library(dynamic.soname):
            return Library(name, path, needed_by, True), _Dynamic()
        if dynamic is not None:
            return Library(name, path, needed_by, False), dynamic
    return Library(name, None, needed_by, is_nvidia_library(name)), _Dynamic()


def find_libraries(program: Path) -> list[Library]:
    """All that are loaded with it, in the loader's order, short of those that only NVIDIA's need."""
    origin = os.path.dirname(os.path.realpath(program))
    chosen = _folders([os.environ["LD_LIBRARY_PATH"]] if os.environ.get("LD_LIBRARY_PATH") else [], origin)
    own = _read_dynamic(program, origin) or _Dynamic()
    waiting = deque([(program, own, list[str]())])
    found: dict[str, Library] = {}
    while waiting:
        user, dynamic, inherited = waiting.popleft()
        rpath = [*dynamic.rpath, *inherited]
        folders = [*([] if dynamic.runpath else rpath), *chosen, *dynamic.runpath]
        for name in dynamic.needed:
            if name in found or name == own.soname:
                continue
            if len(found) >= MAX_LIBRARIES:
                raise RedwarpError(f"{program}: it needs more libraries than the limit of {MAX_LIBRARIES}")
            library, its_dynamic = _find(name, folders, user)
            found[name] = library
            if library.path:
                waiting.append((library.path, its_dynamic, rpath))
    return list(found.values())


def absent_nvidia_libraries(program: Path) -> list[str]:
    absent = (library.name for library in find_libraries(program) if library.is_nvidias and not library.path)
    return [name for name in absent if not stand_in_for(name)]
