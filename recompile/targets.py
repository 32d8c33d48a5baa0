"""The GPUs that code is generated for. Nothing outside this table tests a target's name."""

from dataclasses import dataclass, replace
from enum import Enum, Flag, auto
from typing import NamedTuple

from redwarp.errors import RedwarpError

WARP_SIZE = 32  # what programs see, whatever the size of a wave


class MatrixUnit(Enum):
    NONE = auto()
    WMMA_RDNA3 = auto()
    WMMA_RDNA4 = auto()
    MFMA_CDNA1 = auto()
    MFMA_CDNA2 = auto()
    MFMA_CDNA3 = auto()
    MFMA_CDNA4 = auto()


class Has(Flag):
    """Instructions that some targets lack."""

    NOTHING = 0
    SIGNED_DOT = auto()  # sdot4, sdot8
    UNSIGNED_DOT = auto()  # udot4, udot8
    MIXED_DOT = auto()  # sudot4, sudot8
    SHORT_DOT = auto()  # sdot2, udot2
    HALF_DOT = auto()  # fdot2
    BFLOAT_DOT = auto()  # fdot2.f32.bf16
    BFLOAT_CONVERSION = auto()  # f32 to bf16, rounded to nearest
    HALF_PAIR_ATOMIC = auto()  # adds f16x2 in global memory
    BFLOAT_PAIR_ATOMIC = auto()  # adds bf16x2 in global memory
    PACKED_SINGLES = auto()  # adds and multiplies two f32 at once
    ROW_PERMUTES = auto()  # DPP's row_share and row_xmask, and permlane16 and permlanex16


class ModeSwitch(NamedTuple):
    """Assembly that LLVM cannot be asked for. It checks no hazards inside it, so `settle` comes first."""

    settle: str
    set_rounding: str
    set_denormals: str


class Registers(NamedTuple):
    """The vector registers of a SIMD, which limit how many waves it holds."""

    per_lane: int
    granule: int
    most_waves: int


# Two writes of one hardware register must be two cycles apart.
BY_REGISTER = ModeSwitch(
    settle="s_nop 2",
    set_rounding="s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 4), {}\\0As_nop 1",
    set_denormals="s_setreg_imm32_b32 hwreg(HW_REG_MODE, 4, 4), {}\\0As_nop 1",
)
BY_INSTRUCTION = ModeSwitch(settle="", set_rounding="s_round_mode {}", set_denormals="s_denorm_mode {}")


@dataclass(frozen=True)
class Target:
    family: str
    wave_size: int
    mode_switch: ModeSwitch
    registers: Registers
    has: Has = Has.NOTHING
    matrix_unit: MatrixUnit = MatrixUnit.NONE
    lds_bytes: int = 65536
    has_aperture_registers: bool = True
    largest_angle: int | None = None  # in turns, where the sine and the cosine do not take every number
    # Modes that a device reports after its name. Code is compiled to run with each of them on or off.
    modes: tuple[str, ...] = ()
    # The ROCm releases whose HIP drives it. `newest_rocm` is None while the latest does.
    oldest_rocm: tuple[int, int] = (5, 7)
    newest_rocm: tuple[int, int] | None = None
    name: str = ""
    cards: str = ""
    integrated: bool = False

    @property
    def local_bytes(self) -> int:
        """The most scratch that a lane can address: a wave has just under 8 MiB."""
        return (8 << 20) // self.wave_size - 256


FIRST_DOTS = Has.SIGNED_DOT | Has.UNSIGNED_DOT | Has.SHORT_DOT | Has.HALF_DOT
LATER_DOTS = Has.MIXED_DOT | Has.UNSIGNED_DOT | Has.HALF_DOT | Has.BFLOAT_DOT
PAIR_ATOMICS = Has.HALF_PAIR_ATOMIC | Has.BFLOAT_PAIR_ATOMIC

GCN5 = Target("GCN 5", 64, BY_REGISTER, Registers(256, 4, 10), modes=("xnack",))
GCN3 = replace(
    GCN5, family="GCN 3 and 4", modes=(), has_aperture_registers=False, largest_angle=256, newest_rocm=(6, 4)
)
GCN5_DOT = replace(GCN5, has=FIRST_DOTS, modes=("sramecc", "xnack"))
CDNA1 = replace(GCN5_DOT, family="CDNA 1", matrix_unit=MatrixUnit.MFMA_CDNA1)
CDNA2 = replace(
    CDNA1,
    family="CDNA 2",
    matrix_unit=MatrixUnit.MFMA_CDNA2,
    has=FIRST_DOTS | Has.HALF_PAIR_ATOMIC | Has.PACKED_SINGLES,
    registers=Registers(512, 8, 8),
)
CDNA3 = replace(
    CDNA2,
    family="CDNA 3",
    matrix_unit=MatrixUnit.MFMA_CDNA3,
    has=CDNA2.has | PAIR_ATOMICS,
    oldest_rocm=(6, 0),
)
CDNA4 = replace(
    CDNA3,
    family="CDNA 4",
    matrix_unit=MatrixUnit.MFMA_CDNA4,
    has=CDNA3.has | Has.BFLOAT_DOT | Has.BFLOAT_CONVERSION,
    lds_bytes=163_840,
    oldest_rocm=(7, 0),
)
RDNA1 = Target(
    "RDNA 1",
    32,
    BY_INSTRUCTION,
    Registers(1024, 8, 20),
    has=Has.ROW_PERMUTES,
    modes=("xnack",),
)
RDNA1_DOT = replace(RDNA1, has=Has.ROW_PERMUTES | FIRST_DOTS)
RDNA2 = replace(RDNA1_DOT, family="RDNA 2", registers=Registers(1024, 16, 16), modes=())
RDNA3 = replace(
    RDNA2,
    family="RDNA 3",
    matrix_unit=MatrixUnit.WMMA_RDNA3,
    has=Has.ROW_PERMUTES | LATER_DOTS,
    mode_switch=BY_INSTRUCTION._replace(settle="s_waitcnt_depctr 0xfff"),
)
RDNA3_LARGE = replace(RDNA3, registers=Registers(1536, 24, 16))
RDNA3_5 = replace(RDNA3, family="RDNA 3.5", mode_switch=BY_INSTRUCTION, oldest_rocm=(6, 1))
RDNA3_5_LARGE = replace(RDNA3_5, registers=RDNA3_LARGE.registers)
RDNA4 = replace(
    RDNA3_5_LARGE,
    family="RDNA 4",
    matrix_unit=MatrixUnit.WMMA_RDNA4,
    has=RDNA3.has | PAIR_ATOMICS,
    oldest_rocm=(6, 3),
)


def card(name: str, family: Target, cards: str) -> Target:
    return replace(family, name=name, cards=cards)


def apu(name: str, family: Target, cards: str) -> Target:
    return replace(family, name=name, cards=cards, integrated=True)


TARGETS = {
    target.name: target
    for target in (
        card("gfx803", GCN3, "Radeon RX 460 to 590, R9 Fury"),
        card("gfx900", GCN5, "Radeon RX Vega 56 and 64, Instinct MI25"),
        apu("gfx902", GCN5, "Ryzen 2000 and 3000 with Vega graphics"),
        card("gfx906", GCN5_DOT, "Radeon VII, Instinct MI50 and MI60"),
        card("gfx908", CDNA1, "Instinct MI100"),
        apu("gfx909", GCN5, "Athlon 3000 with Vega graphics"),
        card("gfx90a", CDNA2, "Instinct MI210 and MI250"),
        apu("gfx90c", GCN5, "Ryzen 4000 and 5000 with Radeon graphics"),
        card("gfx942", CDNA3, "Instinct MI300 and MI325"),
        card("gfx950", CDNA4, "Instinct MI350 and MI355"),
        card("gfx1010", RDNA1, "Radeon RX 5600 and 5700"),
        card("gfx1011", RDNA1_DOT, "Radeon Pro V520 and 5600M"),
        card("gfx1012", RDNA1_DOT, "Radeon RX 5300 and 5500"),
        apu("gfx1013", RDNA1, "BC-250"),
        card("gfx1030", RDNA2, "Radeon RX 6800 to 6950, Radeon PRO W6800 and V620"),
        card("gfx1031", RDNA2, "Radeon RX 6700 and 6750"),
        card("gfx1032", RDNA2, "Radeon RX 6600 and 6650"),
        apu("gfx1033", RDNA2, "Steam Deck"),
        card("gfx1034", RDNA2, "Radeon RX 6400 and 6500"),
        apu("gfx1035", RDNA2, "Radeon 660M and 680M"),
        apu("gfx1036", RDNA2, "Radeon 610M, desktop Ryzen 7000 and 9000"),
        card("gfx1100", RDNA3_LARGE, "Radeon RX 7900, Radeon PRO W7800 and W7900"),
        card("gfx1101", RDNA3_LARGE, "Radeon RX 7700 and 7800, Radeon PRO W7700"),
        card("gfx1102", RDNA3, "Radeon RX 7600"),
        apu("gfx1103", RDNA3, "Radeon 740M to 780M"),
        apu("gfx1150", RDNA3_5, "Radeon 880M and 890M"),
        apu("gfx1151", RDNA3_5_LARGE, "Ryzen AI Max (Radeon 8040S to 8060S)"),
        apu("gfx1152", replace(RDNA3_5, oldest_rocm=(6, 3)), "Radeon 840M and 860M"),
        apu("gfx1153", replace(RDNA3_5, oldest_rocm=(6, 4)), "Radeon 820M"),
        card("gfx1200", RDNA4, "Radeon RX 9060"),
        card("gfx1201", RDNA4, "Radeon RX 9070, Radeon AI PRO R9700"),
    )
}


def find_target(name: str) -> Target:
    """Accepts HIP's spelling too, such as gfx90a:sramecc+:xnack-."""
    processor, *modes = name.split(":")
    target = TARGETS.get(processor)
    if target is None:
        raise RedwarpError(f"cannot compile for {name!r}; the known targets are {', '.join(TARGETS)}")
    known = [mode + state for mode in target.modes for state in "+-"]
    for mode in modes:
        if mode not in known:
            choices = f"its modes are {', '.join(known)}" if known else "it has none"
            raise RedwarpError(f"{processor} has no mode {mode!r}; {choices}")
    return target
