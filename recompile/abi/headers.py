"""Writes what the driver and the device library know of the launch ABI and of the targets.

    python -m redwarp.recompile.abi.headers

The files are committed, so that building the C needs nothing of this package.
"""

from collections.abc import Iterable
from enum import IntEnum, IntFlag
from pathlib import Path

from redwarp.recompile import abi
from redwarp.recompile.abi.layout import Member, Record
from redwarp.recompile.targets import TARGETS

ROOT = Path(__file__).parents[2]
# HIP counts registers in granules of this many, so the driver corrects it only for larger ones.
HIP_GRANULE = 8

CONSTANTS = {
    "MAX_PARAMETER_BYTES": abi.MAX_PARAMETER_BYTES,
    "MAX_BLOCK_THREADS": abi.MAX_THREADS,
    "MAX_GRID_YZ": abi.MAX_GRID_YZ,
    "SMALL_GRID_BLOCKS": abi.SMALL_GRID_BLOCKS,
    "SMALL_GRID_THREADS": abi.SMALL_GRID_THREADS,
    "MAX_SHARED_BYTES": abi.MAX_SHARED_BYTES,
    "ARENA_STATIC_ALIGN": abi.ARENA_STATIC_ALIGN,
    "DEFAULT_STACK_BYTES": abi.DEFAULT_STACK_BYTES,
    "HOST_SPAN_PAGE": abi.HOST_SPAN_PAGE,
    "HOST_MAP_GRANULE": abi.HOST_MAP_GRANULE,
    "HOST_MAP_BYTES": abi.HOST_MAP_BYTES,
    "STEADY_TICK_FRACTION_BITS": abi.STEADY_TICK_FRACTION_BITS,
}

PREAMBLE = """\
// clang-format off
#pragma once

#include <stdint.h>

#ifdef __AMDGCN__
#define GLOBAL __attribute__((address_space(1)))
#define CONSTANT __attribute__((address_space(4)))
#define DEVICE_POINTER(type) type *
#else
#define DEVICE_POINTER(type) uint64_t
#endif
"""


def notice(source: str) -> str:
    return f"// Generated from {source} by `python -m redwarp.recompile.abi.headers`.\n"


def enumeration(tag: str, values: Iterable[tuple[str, int]]) -> str:
    rows = "".join(f"    {name} = {value},\n" for name, value in values)
    return f"enum {tag} {{\n{rows}}};\n"


def prefixed(prefix: str, names: type[IntEnum] | type[IntFlag]) -> list[tuple[str, int]]:
    return [(f"{prefix}_{name}", int(value)) for name, value in names.__members__.items()]


def declaration(member: Member) -> str:
    kind = f"DEVICE_POINTER({member.points_to})" if member.points_to else f"uint{member.bits}_t"
    return f"{kind} {member.name}" + (f"[{len(member.axes)}]" if member.axes else "")


def structure(record: Record) -> str:
    members = [declaration(member) for member in record.members]
    if record.followed_by:
        name, item = record.followed_by
        members.append(f"struct {item.name} {name}[]")
    rows = "".join(f"    {member};\n" for member in members)
    check = f'_Static_assert(sizeof(struct {record.name}) == {record.size}, "it must have no padding");'
    return f"struct {record.name} {{\n{rows}}};\n{check}\n"


def abi_header() -> str:
    launch_info = "".join(f" \\\n    X({name})" for name in abi.LaunchInfo._fields)
    parts = [
        notice("recompile/abi/__init__.py") + PREAMBLE,
        enumeration("abi_constant", CONSTANTS.items()),
        enumeration("variant_flag", prefixed("VARIANT", abi.Variant)),
        enumeration("needs_flag", prefixed("NEEDS", abi.Needs)),
        enumeration("stop_reason", [("STOP_NONE", 0), *prefixed("STOP", abi.StopReason)]),
        *map(structure, abi.RECORDS),
        f"// What the daemon says of a kernel, each a uint32_t.\n#define LAUNCH_INFO(X){launch_info}\n",
    ]
    return "\n".join(parts)


def generated_files() -> dict[Path, str]:
    integrated = [f'"{name}",\n' for name, target in TARGETS.items() if target.integrated]
    register_files = [
        f'{{"{name}", {target.registers.per_lane}, {target.registers.granule}}},\n'
        for name, target in TARGETS.items()
        if target.registers.granule > HIP_GRANULE
    ]
    tables = ROOT / "interceptor" / "driver" / "device"
    return {
        ROOT / "recompile" / "device" / "abi.h": abi_header(),
        tables / "integrated_targets.def": notice("recompile/targets.py") + "".join(integrated),
        tables / "register_files.def": notice("recompile/targets.py") + "".join(register_files),
    }


def main() -> None:
    for path, text in generated_files().items():
        path.write_text(text)


if __name__ == "__main__":
    main()
