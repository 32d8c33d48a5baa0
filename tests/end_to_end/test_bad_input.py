"""Damaged GPU code in a running program gives it an error, and the user one clear message."""

import re
import struct

import pytest
from elftools.elf.elffile import ELFFile

from support.nvidia import PROGRAMS, ptxas_complaint
from support.programs import build
from support.redwarp import run_program

KERNEL = """.version 8.0
.target sm_75
.address_size 64
.visible .entry answer(.param .u64 out)
{
    .reg .b32 %r;
    .reg .b64 %pointer;
    ld.param.u64 %pointer, [out];
    INSTRUCTION
    st.u32 [%pointer], %r;
    ret;
}
"""
INSTRUCTION_LINE = 9

INVALID_PTX = 218


def only_complaint(run):
    """The one thing that redwarp said, apart from which GPU it uses."""
    assert "Traceback" not in run.stderr
    assert run.report["launches"] == 0
    # Debian's build of ROCm 7 counts its own signals as it ends.
    complaints = [line for line in run.stderr.splitlines() if not re.search("software GPU|SignalPool", line)]
    assert len(complaints) == 1, run.stderr
    assert complaints[0].startswith("redwarp: ")
    return complaints[0]


def load(text, tmp_path):
    path = tmp_path / "module.ptx"
    path.write_bytes(text.encode())
    return run_program(build(PROGRAMS / "faults" / "load_ptx.cu"), path)


@pytest.mark.parametrize(
    "text",
    [
        KERNEL.replace("INSTRUCTION", "mul.lo.u32 %r, 6, 7;"),
        KERNEL.replace(
            "INSTRUCTION", "{ .reg .b32 t;\tmov.b32 t, 0b101000; /* } */ add.u32 %r,t,02U; } // {"
        ).replace("\n", "\r\n"),
    ],
    ids=["plain", "as people type it"],
)
def test_sound_ptx_runs(text, tmp_path):
    assert ptxas_complaint(text) is None
    run = load(text, tmp_path)
    assert run.stdout == "answer 42\n", run.stderr
    assert run.report["launches"] == 1
    assert run.report["refused"] == []


@pytest.mark.parametrize(
    ("instruction", "named"),
    [
        ("mul.lo.u32 %r, 6,, 7;", ","),
        ("frobnicate.u32 %r, 6, 7;", "frobnicate"),
        ("mul.sideways.u32 %r, 6, 7;", "sideways"),
        ("mul.lo.u32 %r, %missing, 7;", "%missing"),
    ],
    ids=["syntax error", "unknown instruction", "unknown modifier", "undeclared register"],
)
def test_faulty_ptx_is_explained(instruction, named, tmp_path):
    text = KERNEL.replace("INSTRUCTION", instruction)
    assert ptxas_complaint(text)
    run = load(text, tmp_path)
    assert run.stdout.startswith(f"error {INVALID_PTX} from "), run.stdout
    complaint = only_complaint(run)
    assert named in complaint
    assert f".ptx:{INSTRUCTION_LINE}:" in complaint


def test_ptx_that_ends_early_is_explained(tmp_path):
    run = load(KERNEL[: KERNEL.index("INSTRUCTION")], tmp_path)
    assert run.stdout.startswith(f"error {INVALID_PTX} from "), run.stdout
    assert "never closed" in only_complaint(run)


def find_ptx_entry(path):
    """The file offsets of the fatbinary that holds PTX, and of that entry in it."""
    with open(path, "rb") as file:
        section = ELFFile(file).get_section_by_name(".nv_fatbin")
        data, base = section.data(), section["sh_offset"]
    start = 0
    while True:
        entry = start + 16
        end = entry + struct.unpack_from("<Q", data, start + 8)[0]
        while entry < end:
            kind, _, header_size, payload_size = struct.unpack_from("<HHIQ", data, entry)
            if kind == 1:
                return base + start, base + entry
            entry += header_size + payload_size
        start = end


def truncate(image, fatbinary, entry):
    struct.pack_into("<Q", image, fatbinary + 8, entry + 200 - fatbinary)


def garble_payload(image, fatbinary, entry):
    payload = entry + struct.unpack_from("<I", image, entry + 4)[0]
    image[payload + 8 : payload + 72] = b"\xff" * 64


def claim_huge_entry(image, fatbinary, entry):
    struct.pack_into("<Q", image, entry + 8, 1 << 60)


def claim_huge_text(image, fatbinary, entry):
    struct.pack_into("<Q", image, entry + 56, 1 << 40)


def claim_huge_fatbinary(image, fatbinary, entry):
    struct.pack_into("<Q", image, fatbinary + 8, 1 << 27)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (truncate, "fatbinary"),
        (garble_payload, "fatbinary"),
        (claim_huge_entry, "fatbinary"),
        (claim_huge_text, "limit"),
        (claim_huge_fatbinary, "shorter than its header says"),
    ],
)
def test_a_damaged_fatbinary_is_explained(damage, cause, tmp_path):
    sound = build(PROGRAMS / "everyday" / "nbody.cu")
    image = bytearray(sound.read_bytes())
    damage(image, *find_ptx_entry(sound))
    damaged = tmp_path / "damaged"
    damaged.write_bytes(image)
    damaged.chmod(0o755)

    run = run_program(damaged)
    assert run.returncode == 1, run.stderr
    assert "gave cudaError" in run.stdout
    assert cause in only_complaint(run)
