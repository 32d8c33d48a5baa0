"""Reads what LLVM recorded about a kernel in its code object, and sets the scratch of a recursive one."""

import io
import re
import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

import msgpack
from elftools.common.construct_utils import ULEB128
from elftools.elf.elffile import ELFFile
from elftools.elf.sections import NoteSection, SymbolTableSection

from redwarp.errors import ToolchainError

SPILLS_IN_ASSEMBLY = re.compile(rb"\n +\.vgpr_spill_count: +(\d+)")
# A constant of a recursive kernel, which `with_stack` fills in.
DEEPEST_FRAME = "redwarp.deepest_frame"
# In a kernel's descriptor.
SCRATCH_OFFSET, PROPERTIES_OFFSET, DYNAMIC_STACK = 4, 56, 1 << 11


class Resources(NamedTuple):
    lds_bytes: int
    scratch_bytes: int
    registers: int
    spilled_registers: int


def metadata_notes(code_object: bytes) -> Iterator[bytes]:
    notes = ELFFile(io.BytesIO(code_object)).get_section_by_name(".note")
    for note in notes.iter_notes() if isinstance(notes, NoteSection) else ():
        if note["n_name"] == "AMDGPU":
            yield note["n_descdata"]


def kernel_records(code_object: bytes) -> Iterator[dict[str, Any]]:
    for note in metadata_notes(code_object):
        yield from msgpack.unpackb(note)["amdhsa.kernels"]


def read_resources(code_object: bytes, kernel: str) -> Resources:
    for entry in kernel_records(code_object):
        if entry[".name"] == kernel:
            return Resources(
                lds_bytes=entry[".group_segment_fixed_size"],
                scratch_bytes=entry[".private_segment_fixed_size"],
                registers=entry[".vgpr_count"],
                spilled_registers=entry[".vgpr_spill_count"],
            )
    raise ToolchainError(f"LLVM left the kernel {kernel} out of its code object")


def count_spills(compiled: bytes) -> int:
    """The vector registers that the kernels spill, in an object file or in assembly."""
    if compiled.startswith(b"\x7fELF"):
        return sum(entry[".vgpr_spill_count"] for entry in kernel_records(compiled))
    return sum(map(int, SPILLS_IN_ASSEMBLY.findall(compiled)))


def frame_sizes(code_object: bytes) -> tuple[int, list[int]]:
    """The kernel's frame and the functions', from what `-fstack-size-section` records."""
    sizes = []
    for section in ELFFile(io.BytesIO(code_object)).iter_sections():
        records = io.BytesIO(section.data() if section.name == ".stack_sizes" else b"")
        while records.read(8):  # the function's address
            sizes.append(ULEB128("size").parse_stream(records))
    if not sizes:
        raise ToolchainError("LLVM did not record the sizes of the kernel's frames")
    # LLVM writes a function after those that it calls.
    return sizes[-1], sizes[:-1]


def file_offset(code_object: bytes, symbol: str) -> int:
    elf = ELFFile(io.BytesIO(code_object))
    table = elf.get_section_by_name(".symtab")
    found = table.get_symbol_by_name(symbol) if isinstance(table, SymbolTableSection) else None
    if not found:
        raise ToolchainError(f"LLVM left {symbol} out of its code object")
    return int(next(elf.address_offsets(found[0]["st_value"])))


def with_stack(code_object: bytes, scratch: int, deepest_frame: int) -> bytes:
    """Makes the scratch a fixed size: HIP gives a dynamic stack 16 KiB at most, whatever its limit says."""
    [note] = metadata_notes(code_object)
    metadata = msgpack.unpackb(note)
    [kernel] = metadata["amdhsa.kernels"]
    kernel |= {".private_segment_fixed_size": scratch, ".uses_dynamic_stack": False}
    # Nothing reads the argument's name, which makes room for a longer number.
    argument = kernel[".args"][0]
    argument[".name"] = argument[".name"][len(msgpack.packb(metadata)) - len(note) :]
    patched = bytearray(code_object.replace(note, msgpack.packb(metadata)))
    if len(patched) != len(code_object):
        raise ToolchainError("LLVM's code object has no place for the size of the stack")
    descriptor = file_offset(code_object, kernel[".symbol"])
    [properties] = struct.unpack_from("<H", patched, descriptor + PROPERTIES_OFFSET)
    struct.pack_into("<H", patched, descriptor + PROPERTIES_OFFSET, properties & ~DYNAMIC_STACK)
    struct.pack_into("<I", patched, descriptor + SCRATCH_OFFSET, scratch)
    struct.pack_into("<I", patched, file_offset(code_object, DEEPEST_FRAME), deepest_frame)
    return bytes(patched)
