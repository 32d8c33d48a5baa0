"""Which of NVIDIA's libraries and functions a program imports or names, and redwarp lacks."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from redwarp.interceptor.scan.dependencies import Library
from redwarp.interceptor.scan.elf import HostElf
from redwarp.interceptor.scan.files import is_nvidia_library
from redwarp.interceptor.scan.stand_ins import DRIVER, NVML, exported_functions, is_placeholder, stand_in_for

Status = Literal["replaced", "placeholder", "works", "compiler", "unchecked", "lacking"]
NOT_OFFERED = ("placeholder", "unchecked", "lacking")

# NVIDIA's libraries that redwarp does not replace, by how their names begin. The first that fits counts.
OTHER_LIBRARIES: Sequence[tuple[tuple[str, ...], Status, str]] = (
    (("libcudart", "libnvToolsExt"), "works", "it runs on redwarp's driver"),
    (("libnvrtc", "libnvJitLink", "libnvvm", "libnvfatbin"), "compiler", "it makes kernels at run time"),
    (("libnvoptix", "liboptix"), "lacking", "OptiX is part of NVIDIA's driver"),
    (("libnvidia-encode",), "lacking", "NVENC needs NVIDIA's video hardware"),
    (("libnvcuvid",), "lacking", "NVDEC needs NVIDIA's video hardware"),
    (("libnvidia-", "libcudadebugger"), "lacking", "it is part of NVIDIA's driver"),
    (("libcupti", "libcuinj", "libaccinj", "libnvperf"), "lacking", "it profiles NVIDIA's hardware"),
    (("",), "unchecked", "redwarp neither replaces it nor looks into it"),
)
HARDWARE_FUNCTIONS = {
    "optix": "libnvoptix.so.1",
    "NvEncodeAPI": "libnvidia-encode.so.1",
    "cuvid": "libnvcuvid.so.1",
}
FUNCTION = re.compile(r"(?:cu|nvml|optix|NvEncodeAPI)\w+")
FUNCTION_TEXT = re.compile(rb"(?:cu|nvml|optixQuery|NvEncodeAPI)\w{1,80}(?=\0)")
LIBRARY_TEXT = re.compile(rb"lib(?:cu|n)[\w-]{1,40}\.so(?:\.\d{1,5}){0,3}(?=\0)")
TEXT = re.compile(rb"[ -.0-~]")
DRIVER_FUNCTION = re.compile(r"cu[A-Z]")
RUNTIME_FUNCTION = re.compile(r"cuda([A-Z]\w+?)(?:_v\d+)?(?:_pt[sd][sz])?")
# NVIDIA's runtime, where it is linked in, names every function of the driver whether it is used or not.
LINKED_RUNTIME = b"cudaErrorNoKernelImageForDevice"


class Mentions(NamedTuple):
    """What one file says of NVIDIA's software."""

    file: Path
    imports: Sequence[str]
    exports: Sequence[str]
    named_functions: Sequence[str]
    named_libraries: Sequence[str]


class Lack(NamedTuple):
    kind: Literal["library", "function"]
    name: str
    # What is only named, as for dlopen and dlsym, may be optional.
    how: Literal["imports", "names"]
    file: str
    reason: str


def status_of(library: str) -> tuple[Status, str]:
    if stand_in := stand_in_for(library):
        if is_placeholder(stand_in):
            return "placeholder", "redwarp's lets the program start, but does no work"
        return "replaced", "redwarp has its own"
    name = Path(library).name
    return next((status, reason) for starts, status, reason in OTHER_LIBRARIES if name.startswith(starts))


def _strings(pattern: re.Pattern[bytes], data: bytes) -> list[str]:
    """Those that stand alone or end a path, and are not the end of some message."""
    found = (match for match in pattern.finditer(data) if not TEXT.match(data, match.start() - 1))
    return sorted({match[0].decode() for match in found})


def mentions_in(host: HostElf, file: Path) -> Mentions:
    imports, exports = (sorted(filter(FUNCTION.fullmatch, names)) for names in host.dynamic_symbols())
    functions = set(_strings(FUNCTION_TEXT, host.data)) - {*imports, *exports}
    if LINKED_RUNTIME in host.data:
        functions = {name for name in functions if not DRIVER_FUNCTION.match(name)}
    libraries = filter(is_nvidia_library, _strings(LIBRARY_TEXT, host.data))
    return Mentions(file, imports, exports, sorted(functions), list(libraries))


class _Offer:
    """The functions of the stand-ins that a program would get."""

    def __init__(self, libraries: Iterable[str]) -> None:
        stand_ins = {name: stand_in_for(name) for name in (DRIVER, NVML, *libraries)}
        self._is_real: dict[str, bool] = {}
        for stand_in in filter(None, stand_ins.values()):
            self._is_real |= exported_functions(stand_in)
        # libcublasLt's functions begin with cublasLt, and so are not libcublas's.
        self._is_ours: Mapping[str, bool] = {
            Path(name).name.removeprefix("lib").partition(".")[0]: bool(path)
            for name, path in stand_ins.items()
        } | {"cuda": False, "nvml": True}

    def why_lacking(self, function: str, is_imported: bool) -> str | None:
        for start, library in HARDWARE_FUNCTIONS.items():
            if function.startswith(start):
                return status_of(library)[1]
        if function in self._is_real:
            return None if self._is_real[function] else "it returns an error: not supported"
        if not is_imported:
            return None
        runtime = RUNTIME_FUNCTION.fullmatch(function)
        if runtime and (behind := f"cu{runtime[1]}") in self._is_real:
            versions = [name for name in (behind, f"{behind}_v2", f"{behind}_v3") if name in self._is_real]
            return (
                None
                if any(map(self._is_real.get, versions))
                else f"it needs {behind}, which is not supported"
            )
        owner = max((start for start in self._is_ours if function.startswith(start)), key=len, default="")
        return (
            "redwarp has no such function"
            if self._is_ours.get(owner) or DRIVER_FUNCTION.match(function)
            else None
        )


def _lacking_libraries(needed: Sequence[Library], files: Sequence[Mentions]) -> Iterator[Lack]:
    for library in needed:
        status, reason = status_of(library.name)
        if status in NOT_OFFERED:
            yield Lack("library", library.name, "imports", str(library.needed_by), reason)
    known = {library.name for library in needed}
    for file in files:
        for name in file.named_libraries:
            status, reason = status_of(name)
            if name not in known and status in NOT_OFFERED:
                yield Lack("library", name, "names", str(file.file), reason)


def find_lacks(libraries: Sequence[Library], files: Sequence[Mentions]) -> list[Lack]:
    needed = [library for library in libraries if library.is_nvidias]
    named = [name for file in files for name in file.named_libraries]
    offer = _Offer([*named, *(library.name for library in needed)])
    own = {name for file in files for name in file.exports}
    lacks = list(_lacking_libraries(needed, files))
    for file in files:
        for name in (*file.imports, *file.named_functions):
            is_imported = name in file.imports
            if name not in own and (reason := offer.why_lacking(name, is_imported)):
                lacks.append(
                    Lack("function", name, "imports" if is_imported else "names", str(file.file), reason)
                )
    return lacks
