"""From what a program hands the driver to a linked module: picks the PTX out of each image."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import PurePosixPath

from redwarp.errors import BadImage, InvalidPtx, NoTranslatableCode, RedwarpError
from redwarp.ptx import cubin, fatbin
from redwarp.ptx.fatbin import Entry, Fatbin
from redwarp.ptx.limits import MAX_TEXT_BYTES
from redwarp.ptx.linker import exported_names, undefined_names
from redwarp.ptx.module import Module, PtxModule, Unit, read_unit
from redwarp.ptx.source import Expansion

REPORTED_ARCH = 86  # the compute capability that programs are told, and size their work by

_KIND_NAMES = {
    "ptx": "PTX",
    "cubin": "machine code",
    "lto": "link-time IR",
    "other": "an unknown kind of code",
}
# The translator supplies or refuses these itself: the system calls, and the API of the device runtime.
_RUNTIME_FUNCTION = re.compile(r"vprintf|malloc|free|__assertfail|(?:cuda|__cuda|__cxa_)\w+")


def module_from_text(text: str, name: str = "module.ptx") -> Module:
    return PtxModule([read_unit(text, name, Expansion())])


def load_module(images: Sequence[bytes]) -> Module:
    """Each image is PTX text, a cubin, or fatbinaries back to back. Several are linked."""
    members = [member for image in images for member in members_of(image)]
    library = members.pop() if ends_with_prebuilt_library(members) else None
    reader = _Reader(numbered=len(members) > 1)
    units: list[Unit] = []
    without_code = []
    for member in members:
        try:
            units += reader.units(member)
        except NoTranslatableCode as reason:  # a link can do without it, until a kernel calls into it
            without_code.append(reason)
    if not units:
        raise without_code[0] if without_code else NoTranslatableCode("the image holds no code")
    if library:
        units += _units_if_needed(reader, library, units)
    return PtxModule(units)


def ranked_ptx(entries: Sequence[Entry]) -> list[Entry]:
    """The PTX entries, best first: downwards from the reported architecture, then upwards from it."""
    return sorted((entry for entry in entries if entry.kind == "ptx"), key=rank)


def rank(entry: Entry) -> tuple[bool, bool, int]:
    is_chip_specific = entry.target[-1].isalpha()
    return entry.arch > REPORTED_ARCH, is_chip_specific, abs(entry.arch - REPORTED_ARCH)


def members_of(image: bytes) -> Sequence[Fatbin | bytes]:
    if not image.startswith(fatbin.MAGIC):
        return [image]
    return [member for member in fatbin.read_fatbins(image) if member.entries]


def ends_with_prebuilt_library(members: Sequence[Fatbin | bytes]) -> bool:
    """Whether the last member looks like NVIDIA's device runtime, which nvcc adds whether it is used or not.

    Such a library brings machine code for the program's GPUs, but PTX only for a newer one.
    """
    if len(members) < 2 or not isinstance(last := members[-1], Fatbin):
        return False
    own = [entry.arch for member in members[:-1] if isinstance(member, Fatbin) for entry in member.entries]
    ptx = [entry.arch for entry in last.entries if entry.kind == "ptx"]
    return bool(own and ptx) and min(entry.arch for entry in last.entries) <= max(own) < min(ptx)


def _units_if_needed(reader: "_Reader", library: Fatbin | bytes, units: list[Unit]) -> list[Unit]:
    undefined = undefined_names([unit.contents for unit in units])
    lacking = {name for name in undefined if not _RUNTIME_FUNCTION.fullmatch(name)}
    if lacking:
        with suppress(RedwarpError):  # then only the kernels that use what is lacking are refused
            offered = reader.units(library)
            if lacking & exported_names([unit.contents for unit in offered]):
                return offered
    return []


class _Reader:
    """Indexes the members of one link, and keeps them all within the limit on text."""

    def __init__(self, numbered: bool) -> None:
        self._numbered = numbered
        self._files = 0
        self._bytes = 0
        self._expansion = Expansion()

    def units(self, member: Fatbin | bytes) -> list[Unit]:
        if isinstance(member, Fatbin):
            return self._from_fatbin(member)
        self._count(len(member))
        if not member.startswith(cubin.MAGIC):
            return [self._from_text(member)]
        found = cubin.read_cubin(member)
        if not found.ptx:
            raise _no_ptx([f"machine code for sm_{found.arch}"])
        return [self._from_text(text) for text in found.ptx]

    def _from_fatbin(self, member: Fatbin) -> list[Unit]:
        """An unreadable entry gives way to the next best. If all fail, the best one's fault counts."""
        faults = []
        for entry in _candidates(member):
            try:
                if units := self._from_entry(entry):
                    return units
            except (BadImage, InvalidPtx, NoTranslatableCode) as fault:
                faults.append(fault)
        raise faults[0] if faults else _no_ptx(contents_of(member.entries))

    def _from_entry(self, entry: Entry) -> list[Unit]:
        self._count(entry.unpacked_size)
        texts = [entry.payload()] if entry.kind == "ptx" else cubin.read_cubin(entry.payload()).ptx
        return [self._from_text(text, entry.source_name) for text in texts]

    def _count(self, size: int) -> None:
        self._bytes += size
        if self._bytes > MAX_TEXT_BYTES:
            raise BadImage(f"the module unpacks to more than the limit of {MAX_TEXT_BYTES} bytes")

    def _from_text(self, text: bytes, source_name: str = "") -> Unit:
        self._files += 1
        stem = PurePosixPath(source_name).stem or (f"module-{self._files}" if self._numbered else "module")
        return read_unit(decoded(text), f"{stem}.ptx", self._expansion)


def decoded(image: bytes) -> str:
    """Only comments and file names can hold more than ASCII, so a byte that is not UTF-8 does no harm."""
    text = image.partition(b"\0")[0].decode("utf-8-sig", errors="replace")
    if not text.isascii() and ".version" not in text:
        raise BadImage("the image is damaged, or is not a fatbinary, a cubin or PTX text in UTF-8")
    if "\r" in text and "\n" not in text and "//" in text:  # Only a line feed ends a comment.
        raise BadImage("the PTX's lines end in a carriage return alone, and need a line feed")
    return text


def _candidates(member: Fatbin) -> Iterator[Entry]:
    yield from ranked_ptx(member.entries)
    yield from sorted((entry for entry in member.entries if entry.kind == "cubin"), key=rank)


def contents_of(entries: Sequence[Entry]) -> list[str]:
    return list(dict.fromkeys(f"{_KIND_NAMES[entry.kind]} for {entry.target}" for entry in entries))


def _no_ptx(contents: list[str]) -> NoTranslatableCode:
    return NoTranslatableCode(f"the image holds no PTX, only {', '.join(contents)}")
