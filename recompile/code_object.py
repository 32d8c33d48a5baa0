"""Reads what LLVM recorded about a kernel in its code object."""

import io
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import msgpack
from elftools.elf.elffile import ELFFile
from elftools.elf.sections import NoteSection

from redwarp.errors import ToolchainError

SPILLS_IN_ASSEMBLY = re.compile(rb"\n +\.vgpr_spill_count: +(\d+)")


class Resources(NamedTuple):
    lds_bytes: int
    scratch_bytes: int
    registers: int
    spilled_registers: int
    dynamic_stack: bool


def kernel_records(code_object: bytes) -> Iterator[dict[str, Any]]:
    notes = ELFFile(io.BytesIO(code_object)).get_section_by_name(".note")
    for note in notes.iter_notes() if isinstance(notes, NoteSection) else ():
        if note["n_name"] == "AMDGPU":
            yield from msgpack.unpackb(note["n_descdata"])["amdhsa.kernels"]


def read_resources(code_object: bytes, kernel: str) -> Resources:
    for entry in kernel_records(code_object):
        if entry[".name"] == kernel:
            return Resources(
                lds_bytes=entry[".group_segment_fixed_size"],
                scratch_bytes=entry[".private_segment_fixed_size"],
                registers=entry[".vgpr_count"],
                spilled_registers=entry[".vgpr_spill_count"],
                dynamic_stack=entry[".uses_dynamic_stack"],
            )
    raise ToolchainError(f"LLVM left the kernel {kernel} out of its code object")


def count_spills(compiled: bytes) -> int:
    """The vector registers that the kernels spill, in an object file or in assembly."""
    if compiled.startswith(b"\x7fELF"):
        return sum(entry[".vgpr_spill_count"] for entry in kernel_records(compiled))
    return sum(map(int, SPILLS_IN_ASSEMBLY.findall(compiled)))
