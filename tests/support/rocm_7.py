"""HIP 7.2 from Debian, laid out as a ROCm folder. `python -m support.rocm_7 FOLDER` installs it.

Debian builds it for a newer C library than this system may have, though it takes from that only the C23 forms
of strtol and scanf and new versions of a few old functions. Those imports are bound to the older forms, so
that it loads into any program. No code is changed.
"""

import shutil
import struct
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import lief
from elftools.elf.elffile import ELFFile

from support import debian

RUNTIME = ["libamdhip64-7", "libhsa-runtime64-1", "libamd-comgr3"]
DEPENDENCIES = [
    *("libstdc++6", "libllvm22", "libedit2", "libbsd0", "libmd0", "libtinfo6", "libffi8", "libxml2-16"),
    *("libz3-4", "libzstd1", "zlib1g", "libdrm2", "libdrm-amdgpu1", "libelf1t64", "libnuma1"),
]
NEWEST_GLIBC = (2, 36)
C23_PREFIX = "__isoc23_"
# These only add a last argument.
OLDER_NAMES = {"__inet_ntop_chk": "inet_ntop", "__inet_pton_chk": "inet_pton"}
ANY_VERSION = 1


def is_too_new(version: str) -> bool:
    return version.startswith("GLIBC_2.") and tuple(map(int, version[6:].split("."))) > NEWEST_GLIBC


def bind_to_older_glibc(path: Path) -> None:
    """In place, since rewriting all of LLVM's library would take a minute."""
    with path.open("r+b") as file:
        elf, patches, dropped = ELFFile(file), {}, set()
        needs, symbols, versions = map(elf.get_section_by_name, [".gnu.version_r", ".dynsym", ".gnu.version"])
        if needs is None:
            return
        start = needs["sh_offset"]
        for need, wanted in needs.iter_versions():
            wanted, place = list(wanted), start + need["vn_aux"]
            for version in wanted:
                if is_too_new(version.name):
                    old = next(other for other in wanted if not is_too_new(other.name))
                    patches[place] = struct.pack("<I", old["vna_hash"])
                    patches[place + 8] = struct.pack("<I", old["vna_name"])
                    dropped.add(version["vna_other"])
                place += version["vna_next"]
            start += need["vn_next"]
        for index, (version,) in enumerate(struct.iter_unpack("<H", versions.data())):
            if version in dropped:
                symbol = symbols.get_symbol(index)
                older = OLDER_NAMES.get(symbol.name, symbol.name.removeprefix(C23_PREFIX))
                name = symbol["st_name"] + symbol.name.index(older)
                if not symbol.name.endswith(older):
                    patches[symbols.stringtable["sh_offset"] + name + len(older)] = b"\0"
                patches[symbols["sh_offset"] + index * symbols["sh_entsize"]] = struct.pack("<I", name)
                patches[versions["sh_offset"] + index * 2] = struct.pack("<H", ANY_VERSION)
        for place, patch in patches.items():
            file.seek(place)
            file.write(patch)


def add_packages(folder: Path, release: str, packages: list[str], leaving_out: Sequence[str] = ()) -> None:
    """The folder stands for `/usr`, with the libraries straight in its `lib`."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as name:
        debian.unpack(Path(name), release, packages, ["./usr/share/doc", *leaving_out])
        libraries = Path(name) / "usr/lib/x86_64-linux-gnu"
        for path in libraries.glob("*.so*"):
            if not path.is_symlink():
                bind_to_older_glibc(path)
        for path in [path for path in Path(name).rglob("*") if path.is_symlink() or path.is_file()]:
            target = folder / str(path.relative_to(Path(name) / "usr")).replace("/x86_64-linux-gnu", "")
            target.parent.mkdir(parents=True, exist_ok=True)
            path.replace(target)


def install(folder: Path) -> None:
    libraries = folder / "lib"
    shutil.rmtree(libraries, ignore_errors=True)
    add_packages(folder, "experimental", RUNTIME)
    add_packages(folder, "sid", DEPENDENCIES)
    for name in ("libamdhip64.so.7", "libamd_comgr.so.3"):  # The libraries that they need inherit an RPATH.
        path = (libraries / name).resolve(strict=True)
        library = lief.ELF.parse(path)
        library.add(lief.ELF.DynamicEntryRpath("$ORIGIN"))
        library.write(path)


if __name__ == "__main__":
    install(Path(sys.argv[1]))
