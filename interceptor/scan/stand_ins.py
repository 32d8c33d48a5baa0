"""What redwarp offers in place of NVIDIA's libraries, as the built files themselves tell."""

import functools
import os
import re
from collections.abc import Mapping
from pathlib import Path

import lief

from redwarp.interceptor.run.environment import LIBRARIES
from redwarp.interceptor.scan import elf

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
    binary = elf.parse(stand_in.read_bytes())
    stubs = [number for number, section in enumerate(binary.sections) if section.name == STUB_SECTION]
    return {
        os.fsdecode(symbol.name): symbol.shndx not in stubs and symbol.binding != lief.ELF.Symbol.BINDING.WEAK
        for symbol in binary.dynamic_symbols
        if symbol.shndx
    }


def is_placeholder(stand_in: Path) -> bool:
    return all(
        SELF_DESCRIPTION.search(name) for name, is_real in exported_functions(stand_in).items() if is_real
    )
