"""What redwarp offers in place of NVIDIA's libraries, as the built files themselves tell."""

import functools
import re
from collections.abc import Mapping
from pathlib import Path

from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection

from redwarp.interceptor.run.environment import LIBRARIES

# A function that only returns "not supported" lies in it, or is weak so that a real one can displace it.
STUB_SECTION = "redwarp_missing"
DRIVER, NVML = "libcuda.so.1", "libnvidia-ml.so.1"
SELF_DESCRIPTION = re.compile(r"Get\w*(Version|Property|Error)")
NAME_AND_RELEASE = re.compile(r"(lib[\w-]+\.so)(\.\d+)?(?:\.\d+)*")


def stand_in_for(library: str) -> Path | None:
    """By the rule of the audit library, audit/redirect.c."""
    parts = NAME_AND_RELEASE.fullmatch(Path(library).name)
    if not parts:
        return None
    name = f"{parts[1]}.1" if f"{parts[1]}.1" in (DRIVER, NVML) else parts[1] + (parts[2] or "")
    return LIBRARIES / name if (LIBRARIES / name).is_file() else None


@functools.cache
def exported_functions(stand_in: Path) -> Mapping[str, bool]:
    """Whether each is real."""
    with open(stand_in, "rb") as file:
        elf = ELFFile(file)
        stubs = elf.get_section_index(STUB_SECTION)
        symbols = elf.get_section_by_name(".dynsym")
        assert isinstance(symbols, SymbolTableSection)
        return {
            symbol.name: symbol["st_shndx"] != stubs and symbol["st_info"]["bind"] != "STB_WEAK"
            for symbol in symbols.iter_symbols()
            if symbol["st_shndx"] != "SHN_UNDEF"
        }


def is_placeholder(stand_in: Path) -> bool:
    return all(
        SELF_DESCRIPTION.search(name) for name, is_real in exported_functions(stand_in).items() if is_real
    )
