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

from elftools.elf.dynamic import DynamicSegment
from elftools.elf.elffile import ELFFile

from redwarp.errors import RedwarpError
from redwarp.interceptor.scan.files import is_nvidia_library, open_input
from redwarp.interceptor.scan.stand_ins import stand_in_for

MAX_LIBRARIES = 4096
MAX_TAGS = 4096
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
            elf = ELFFile(file)  # LIEF would hold the whole library in memory.
            if (elf.elfclass, elf["e_machine"]) != (64, "EM_X86_64"):
                return None
            segments = (part for part in elf.iter_segments() if isinstance(part, DynamicSegment))
            tags = [tag for part in segments for tag in islice(part.iter_tags(), MAX_TAGS)]
    except Exception:  # pyelftools raises all kinds on a damaged file, of which the scan will tell.
        return None
    needed, soname, rpath, runpath = (
        [os.fsdecode(getattr(tag, field)) for tag in tags if hasattr(tag, field)]
        for field in ("needed", "soname", "rpath", "runpath")
    )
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
