"""AMD's matrix instructions, and where they want each element. `fragments.py` explains the notation.

They compute the transposed product, so that a tile's accumulators stay in as many registers as on NVIDIA's
GPUs and two tiles differ only in their registers. Here k counts bytes.
"""

from typing import NamedTuple

from redwarp.recompile.fragments import Layout, accumulator, spelt
from redwarp.recompile.targets import Has, MatrixUnit, Target

TILE = {"m": 16, "n": 8}
ACCUMULATORS, AS_IN_PTX = spelt("m0 m1 m2 m3 n2", "n0 n1"), accumulator(TILE)
SECOND_TILE = "n3"
# Each lane holds a row of A, and each of four neighbours one of the columns that they all need.
IN_FOUR_LANES = {"m": "m0 m1 m2 m3 x0", "n": "n0 n1 x0 x1 n2"}
Types = tuple[str, str, str]  # of A, of B and of the accumulators


class Instruction(NamedTuple):
    intrinsic: str
    operand: str
    accumulators: str


class Unit(NamedTuple):
    tiles: int  # that one instruction computes
    # What each bit of a lane's number stands for, in A and in B. `k` is any bit of k, and `x` marks copies.
    lanes: dict[str, str]
    instructions: dict[Types, Instruction]

    def operand(self, axis: str, along_k: tuple[str, ...]) -> Layout:
        """A (along `m`) or B (along `n`), with the bits of k in this order."""
        *lower, highest = along_k
        lane = self.lanes[axis].split()
        if "k" not in lane:
            return Layout(tuple(lane), along_k)
        return Layout(tuple(highest if bit == "k" else bit for bit in lane), tuple(lower))


def wmma(operand_registers: int, halves: str) -> dict[Types, Instruction]:
    count = 2 * operand_registers
    on_bytes = Instruction("wmma.i32.16x16x16.iu8", f"<{operand_registers // 2} x i32>", "<8 x i32>")
    return {
        ("f16", "f16", "f32"): Instruction("wmma.f32.16x16x16.f16", f"<{count} x half>", "<8 x float>"),
        ("f16", "f16", "f16"): Instruction("wmma.f16.16x16x16.f16", f"<{count} x half>", halves),
        ("bf16", "bf16", "f32"): Instruction("wmma.f32.16x16x16.bf16", f"<{count} x i16>", "<8 x float>"),
        **{(a, b, "s32"): on_bytes for a in ("s8", "u8") for b in ("s8", "u8")},
    }


def mfma(bfloats: str, count: int) -> Unit:
    """Sixteen products of 4 by 4, each in four lanes: unlike the larger ones, they keep two warps apart."""
    on_halves = Instruction("mfma.f32.4x4x4f16", "<4 x half>", "<4 x float>")
    instructions = {
        ("f16", "f16", "f32"): on_halves,
        ("f16", "f16", "f16"): on_halves,
        ("bf16", "bf16", "f32"): Instruction(f"mfma.f32.{bfloats}", f"<{count} x i16>", "<4 x float>"),
        ("s8", "s8", "s32"): Instruction("mfma.i32.4x4x4i8", "i32", "<4 x i32>"),
    }
    return Unit(1, IN_FOUR_LANES, instructions)


# RDNA 1 and 2 have no matrix unit, but dot products that can read a neighbour's register.
BY_DOTS = Unit(
    1,
    IN_FOUR_LANES,
    {
        **{
            ("f16", "f16", sums): Instruction("v_dot2c_f32_f16", "i32", "<4 x float>")
            for sums in ("f16", "f32")
        },
        ("s8", "s8", "s32"): Instruction("v_dot4c_i32_i8", "i32", "<4 x i32>"),
    },
)
UNITS = {
    MatrixUnit.WMMA_RDNA3: Unit(2, {"m": "m0 m1 m2 m3 x0", "n": "n2 n0 n1 n3 x0"}, wmma(8, "<16 x half>")),
    MatrixUnit.WMMA_RDNA4: Unit(2, {"m": "m0 m1 m2 m3 k", "n": "n0 n1 n3 n2 k"}, wmma(4, "<8 x half>")),
    MatrixUnit.MFMA_CDNA1: mfma("4x4x2bf16", 2),
    **dict.fromkeys(
        (MatrixUnit.MFMA_CDNA2, MatrixUnit.MFMA_CDNA3, MatrixUnit.MFMA_CDNA4), mfma("4x4x4bf16.1k", 4)
    ),
}


def unit_of(target: Target) -> Unit | None:
    return UNITS.get(target.matrix_unit) or (
        BY_DOTS if Has.HALF_DOT | Has.ROW_PERMUTES in target.has else None
    )
