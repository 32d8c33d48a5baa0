"""Puts cases into one kernel, and compares what it wrote with their references.

Each input and output is a column of 8-byte cells in a buffer, with one cell for each thread.
"""

import struct
from collections.abc import Iterator, Mapping, Sequence
from random import Random
from typing import NamedTuple

from redwarp.tools.conformance.case import UNWRITTEN, Case, Column
from redwarp.tools.conformance.driver import Launch
from redwarp.tools.conformance.expected import Expected, admits, describe
from redwarp.tools.conformance.numbers import unsigned

CELL = 8
# Every kernel gets these bytes as its parameter `param_table`.
TABLE = Random("table").randbytes(32)

# The forms for these targets have since left the language.
OLD_VERSIONS = {60: "6.2", 70: "6.2", 75: "6.3"}

PROLOGUE = """\
.visible .entry test(.param .u64 inputs, .param .u64 outputs, .param .align 32 .b8 param_table[32])
{
.reg .b64 %inputs, %outputs;
.reg .b32 %thread, %place, %extent;
.reg .b16 %truth;
ld.param.u64 %inputs, [inputs];
ld.param.u64 %outputs, [outputs];
cvta.to.global.u64 %inputs, %inputs;
cvta.to.global.u64 %outputs, %outputs;
mov.u32 %thread, 0;"""


def header(arch: int) -> str:
    return f".version {OLD_VERSIONS.get(arch, '8.8')}\n.target sm_{arch}\n.address_size 64"


def _find_cells() -> Iterator[str]:
    for register in ("ctaid", "tid"):
        for axis in "zyx":
            yield f"mov.u32 %place, %{register}.{axis}; mov.u32 %extent, %n{register}.{axis};"
            yield "mad.lo.u32 %thread, %thread, %extent, %place;"
    for buffer in ("%inputs", "%outputs"):
        yield f"mad.wide.u32 {buffer}, %thread, {CELL}, {buffer};"


def _declare(name: str, bits: int) -> str:
    return f".reg .{'pred' if bits == 1 else f'b{bits}'} %{name};"


def _load(name: str, bits: int, offset: int) -> str:
    if bits == 1:
        return f"ld.global.b16 %truth, [%inputs+{offset}]; setp.ne.b16 %{name}, %truth, 0;"
    return f"ld.global.b{bits} %{name}, [%inputs+{offset}];"


def _store(name: str, bits: int, offset: int) -> str:
    if bits == 1:
        return f"selp.b16 %truth, 1, 0, %{name}; st.global.b16 [%outputs+{offset}], %truth;"
    return f"st.global.b{bits} [%outputs+{offset}], %{name};"


def launch_of(cases: Sequence[Case]) -> Launch:
    """The cases must agree in shape and architecture."""
    shape = cases[0].shape
    stride = CELL * shape.threads
    lines = [header(cases[0].arch)]
    lines += dict.fromkeys(declaration for case in cases for declaration in case.declarations)
    lines += [PROLOGUE, *_find_cells()]
    offsets: dict[Column, int] = {}
    output_size = 0
    for case in cases:
        widths = {name: column.bits for name, column in case.inputs.items()} | dict(case.outputs)
        lines += [f"{{ // {case.name}", *(_declare(name, bits) for name, bits in widths.items())]
        for name, column in case.inputs.items():
            lines.append(_load(name, column.bits, offsets.setdefault(column, len(offsets) * stride)))
        lines += filter(None, map(str.strip, case.text.splitlines()))
        for name, bits in case.outputs.items():
            lines.append(_store(name, bits, output_size))
            output_size += stride
        lines.append("}")
    lines += ["ret;", "}", ""]
    inputs = b"".join(struct.pack(f"<{shape.threads}Q", *column.values) for column in offsets)
    outputs = struct.pack("<Q", UNWRITTEN) * (output_size // CELL)
    buffers = [bytearray(data or bytes(CELL)) for data in (inputs, outputs)]
    images = {name: image for case in cases for name, image in case.images.items()}
    return Launch("\n".join(lines), [*buffers, TABLE], shape.grid, shape.block, images=images)


class Mismatch(NamedTuple):
    """One wrong result, and what its thread was given in registers."""

    thread: int
    inputs: Mapping[str, int]
    output: str
    actual: int
    expected: Expected


def mismatches(cases: Sequence[Case], outputs: bytes) -> Iterator[list[Mismatch]]:
    """Those of each case."""
    threads = cases[0].shape.threads
    columns = struct.iter_unpack(f"<{threads}Q", outputs)
    for case in cases:
        yield list(_mismatches_of(case, [next(columns) for _ in case.outputs]))


def _mismatches_of(case: Case, columns: Sequence[Sequence[int]]) -> Iterator[Mismatch]:
    for index, (name, bits) in enumerate(case.outputs.items()):
        mask = unsigned(-1, 16 if bits == 1 else bits)
        for thread, (cell, row) in enumerate(zip(columns[index], case.expected, strict=True)):
            if not admits(row[index], cell & mask):
                inputs = {source: column.values[thread] for source, column in case.inputs.items()}
                yield Mismatch(thread, inputs, name, cell & mask, row[index])


def complaint_about(wrong: Sequence[Mismatch]) -> str:
    thread, inputs, name, actual, expected = wrong[0]
    given = "".join(f", {source} = {value:#x}" for source, value in inputs.items())
    others = f" ({len(wrong) - 1} more wrong)" if len(wrong) > 1 else ""
    return f"thread {thread}{given}: {name} is {actual:#x}, not {describe(expected)}{others}"


def complaints(cases: Sequence[Case], outputs: bytes) -> Iterator[str | None]:
    """For each case, what is wrong with its results, if anything."""
    return (complaint_about(wrong) if wrong else None for wrong in mismatches(cases, outputs))
