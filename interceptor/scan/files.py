"""The GPU code in a file, grouped into the modules that a running program would load."""

import contextlib
import os
import re
import stat
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

from redwarp.errors import BadImage, RedwarpError
from redwarp.ptx import cubin, fatbin
from redwarp.ptx.fatbin import Fatbin
from redwarp.ptx.images import decoded, ends_with_prebuilt_library, module_from_text
from redwarp.ptx.module import Module
from redwarp.sass.images import load_module

if TYPE_CHECKING:
    from redwarp.interceptor.scan.elf import HostElf, Wrapper

MAX_FILE_BYTES = 8 << 30
READ_BYTES = 1 << 30  # Linux reads less than 2 GiB at a time
NVIDIA_LIBRARY = re.compile(
    r"lib(cuda|cudart|cudadevrt|cudadebugger|cublas\w*|cudnn\w*|cudss\w*|cufft\w*|cufile\w*|cuinj\w*|cupti\w*"
    r"|curand\w*|cusolver\w*|cusparse\w*|custatevec\w*|cutensor\w*|nccl\w*|npp[ics][a-z]*|nvblas|nvcomp\w*|nvcuvid"
    r"|nvfatbin\w*|nvinfer\w*|nvJitLink\w*|nvjpeg\w*|nvoptix|nvrtc[\w-]*|nvshmem\w*|nvvm|nvidia-[\w-]+"
    r"|accinj\w*|cudensitymat|nvimgcodec|nvonnxparser|nvparsers|nvperf\w*|nvtiff|nvToolsExt|optixu?|optix_prime)"
    r"(_static)?(-[0-9a-f]{8})?(\.alt)?\.(so|a)(\.|$)"
)
PTX_START = re.compile(rb"^[ \t]*\.version\s+\d", re.MULTILINE)
PTX_START_WITHIN = 1 << 16
ELF_MACHINE = slice(18, 20)
CUDA_MACHINE = (190).to_bytes(2, "little")
CODE_SECTION = b"\0.text."  # how the names of a cubin's code sections begin
RELOCATABLE_OPTION = "--compile-only"


class UnknownFormat(BadImage):
    """The file is of no kind that holds GPU code."""


class NvidiaLibrary(RedwarpError):
    """The file is never unpacked."""


@dataclass(frozen=True)
class FoundModule:
    """One load call's worth of code: fatbinaries, or else a bare cubin or PTX text."""

    fatbins: Sequence[Fatbin] = ()
    bare_image: bytes = b""
    text_name: str = ""  # the file's name, when the bare image is PTX
    # What nvcc made of the members of an `-rdc=true` link. It holds only machine code.
    linked: Sequence[Fatbin] = ()

    @property
    def images(self) -> list[bytes]:
        """As the driver sends them: a link's result comes before its members."""
        result = self.linked if len(self.linked) == 1 else ()
        return [member.data for member in (*result, *self.fatbins)] or [self.bare_image]

    def own_fatbins(self) -> Sequence[Fatbin]:
        """Without NVIDIA's device runtime, which nvcc adds to some links."""
        return self.fatbins[:-1] if ends_with_prebuilt_library(self.fatbins) else self.fatbins

    def has_machine_code(self) -> bool:
        """False for what nvcc makes of a source file without kernels, where missing PTX is no loss."""
        entries = [entry for member in self.fatbins for entry in member.entries]
        if not entries:
            return CODE_SECTION in self.bare_image
        return any(entry.kind != "cubin" or CODE_SECTION in entry.payload() for entry in entries)

    def load(self, prefer_sass: bool = False) -> Module:
        if self.text_name:
            return module_from_text(decoded(self.bare_image), self.text_name)
        return load_module(self.images, prefer_sass)


@dataclass(frozen=True)
class Scan:
    kind: str
    modules: Sequence[FoundModule]
    libraries: Sequence[str] = ()
    host: "HostElf | None" = None
    registrations_followed: int = 0


class _Link(NamedTuple):
    result: Fatbin
    members: list[Fatbin]


def is_nvidia_library(name: str) -> bool:
    return bool(NVIDIA_LIBRARY.match(Path(name).name))


def scan_file(path: Path) -> Scan:
    """Reads an executable, a shared library, an object file, a fatbinary, a cubin or PTX."""
    try:
        with open_input(path) as file:
            return scan_descriptor(file.fileno(), path.name)
    except RedwarpError as error:
        raise type(error)(f"{path}: {error}") from None


def open_input(path: Path) -> BinaryIO:
    """Never waits for a pipe, and never opens one of NVIDIA's libraries."""
    _leave_alone(path.name, os.path.realpath(path))
    try:
        _require_regular(path.stat())
        return open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb")
    except OSError as error:
        raise RedwarpError(error.strerror) from None


def scan_descriptor(descriptor: int, name: str) -> Scan:
    """Leaves the descriptor open, and its position, which another process may share, where it was."""
    _leave_alone(name)
    try:
        status = os.fstat(descriptor)
        _require_regular(status)
        if status.st_size > MAX_FILE_BYTES:
            raise BadImage(f"the file is larger than the limit of {MAX_FILE_BYTES} bytes")
        starts = range(0, status.st_size, READ_BYTES)
        data = b"".join(os.pread(descriptor, min(READ_BYTES, status.st_size - at), at) for at in starts)
    except OSError as error:
        raise RedwarpError(error.strerror) from None
    return scan_data(data, name)


def candidates_in(folder: Path) -> Iterator[Path]:
    """The files under a folder that may hold GPU code, each once. Links to folders are not followed."""
    seen = set()
    for parent, folders, names in os.walk(folder):
        folders.sort()
        for path in (Path(parent, name) for name in sorted(names)):
            with contextlib.suppress(RedwarpError, OSError), open_input(path) as file:
                status = os.fstat(file.fileno())
                is_new = (status.st_dev, status.st_ino) not in seen
                if is_new and (path.suffix == ".ptx" or file.read(4) in (fatbin.MAGIC, cubin.MAGIC)):
                    seen.add((status.st_dev, status.st_ino))
                    yield path


def _leave_alone(*names: str) -> None:
    if any(map(is_nvidia_library, names)):
        raise NvidiaLibrary("this is one of NVIDIA's own libraries, whose licence forbids unpacking them")


def _require_regular(status: os.stat_result) -> None:
    if not stat.S_ISREG(status.st_mode):
        is_folder = stat.S_ISDIR(status.st_mode)
        raise RedwarpError("this is a directory" if is_folder else "this is not a regular file")


def scan_data(data: bytes, name: str) -> Scan:
    """`name` is the file's, without its folder."""
    _leave_alone(name)
    if data.startswith(fatbin.MAGIC):
        return Scan("fatbinary", _group(fatbin.read_fatbins(data)))
    if data.startswith(cubin.MAGIC) and data[ELF_MACHINE] == CUDA_MACHINE:
        cubin.read_cubin(data)
        return Scan("cubin", [FoundModule(bare_image=data)])
    if data.startswith(cubin.MAGIC):
        # LIEF warns of every type of section or segment that it has no name for.
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            return _scan_host_elf(data)
    if data.startswith(b"#!"):
        raise UnknownFormat("this is a script, not an ELF file: name the program that it starts")
    if name.endswith(".ptx") or PTX_START.search(data, 0, PTX_START_WITHIN):
        return Scan("PTX", [FoundModule(bare_image=data, text_name=name)])
    raise UnknownFormat("this is not an ELF file, a fatbinary or PTX" if data else "the file is empty")


def _scan_host_elf(data: bytes) -> Scan:
    from redwarp.interceptor.scan import elf

    host = elf.HostElf(data)
    _leave_alone(host.soname)
    members = host.fatbins_in(elf.RELOCATABLE_SECTION)
    wrappers = {wrapper.address: wrapper for wrapper in host.wrappers()}
    wrapped = {
        address: host.fatbin_at(wrapper.fatbin_offset)
        for address, wrapper in wrappers.items()
        if not wrapper.among_code
    }
    # Sections tell neither which link a member belongs to, nor anything once their headers are gone.
    is_unclear = not host.has_sections or sum(wrapper.is_device_link for wrapper in wrappers.values()) > 1
    registrations = _follow_registrations(host, wrappers, wrapped) if wrappers and is_unclear else []
    for address in filter(None, chain.from_iterable(registrations)):
        wrapped[address] = wrapped.get(address) or host.fatbin_at(wrappers[address].fatbin_offset)
    links = {
        address: _Link(found, []) for address, found in wrapped.items() if wrappers[address].is_device_link
    }
    for member, link in registrations:
        if link is not None:
            links[link].members.append(wrapped[member])
    # A program that calls the driver itself may keep fatbinaries anywhere.
    fatbins = [*host.fatbins_in(elf.PLAIN_SECTION), *members, *wrapped.values(), *fatbin.find_fatbins(data)]
    modules = _group(fatbins, members, list(links.values()))
    return Scan(host.kind, modules, host.libraries, host, len(registrations))


def _follow_registrations(
    host: "HostElf", wrappers: Mapping[int, "Wrapper"], wrapped: Mapping[int, Fatbin]
) -> list[tuple[int, int | None]]:
    from redwarp.interceptor.scan.registration import Memory, Tracer

    # The constructor of NVIDIA's device runtime is NVIDIA's own code, which is not disassembled.
    lowest = min(filter(_is_relocatable, wrapped.values()), key=_newest_arch, default=None)
    nvidias = {
        address
        for address, found in wrapped.items()
        if lowest and ends_with_prebuilt_library([lowest, found])
    }
    is_link = {address: wrappers[address].is_device_link for address in wrappers.keys() - nvidias}
    return list(Tracer(Memory(host.read, host.pointer_at), is_link).registrations(host.constructors()))


def _newest_arch(found: Fatbin) -> int:
    return max(entry.arch for entry in found.entries)


def _is_relocatable(found: Fatbin) -> bool:
    return any(RELOCATABLE_OPTION in entry.options for entry in found.entries)


def _group(
    fatbins: Sequence[Fatbin], known_members: Sequence[Fatbin] = (), links: Sequence[_Link] = ()
) -> list[FoundModule]:
    """A member that was not seen to be registered with one device link counts as part of each."""
    placed = {member.data for link in links for member in link.members}
    member_data = {member.data for member in known_members}
    distinct = {found.data: found for found in fatbins if found.entries}
    for data in (*placed, *(link.result.data for link in links)):
        distinct.pop(data, None)
    modules, unplaced = [], []
    for data, found in distinct.items():
        if data in member_data or _is_relocatable(found):
            unplaced.append(found)
        else:
            modules.append(FoundModule([found]))
    traced = [FoundModule([*link.members, *unplaced], linked=[link.result]) for link in links if link.members]
    others = [link.result for link in links if not link.members]
    if unplaced and not traced:
        return [*modules, FoundModule(unplaced, linked=others)]
    # nvcc adds a device link to every program. Without members it is usually an empty stub.
    return [*modules, *traced, *filter(FoundModule.has_machine_code, (FoundModule([one]) for one in others))]
