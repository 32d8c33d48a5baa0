"""Which lane and register hold each element of a warp's matrices.

A is m by k, B is k by n, and C and D are m by n. In all of NVIDIA's layouts, each bit of a lane's number, and
of an element's place among the lane's registers, is one bit of a coordinate: `m3` is the bit of the row that
is worth 8. Three more axes occur: `q` tells apart the four products of `mma.m8n8k4`, `s` is the selector of
`mma.sp`, and `x` marks copies.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

ELEMENT_BITS = {
    "b1": 1,
    **dict.fromkeys(("s4", "u4"), 4),
    **dict.fromkeys(("s8", "u8", "e4m3", "e5m2"), 8),
    **dict.fromkeys(("f16", "bf16"), 16),
    **dict.fromkeys(("tf32", "f32", "s32"), 32),
    "f64": 64,
}
HALVES_IN_WMMA_OPERAND = 16

Shape = dict[str, int]


@dataclass(frozen=True)
class Layout:
    """The coordinate bit for each bit of the lane's number and of the element's, the lowest first."""

    lane: tuple[str, ...]
    element: tuple[str, ...]

    @property
    def count(self) -> int:
        return 1 << len(self.element)

    def bits_at(self, element: int) -> frozenset[str]:
        """The coordinate bits that this element's number sets."""
        return frozenset(bit for place, bit in enumerate(self.element) if element >> place & 1)

    def packs(self, axis: str, count: int) -> bool:
        """Whether each run of `count` elements lies along this axis, in order."""
        run = low_bits(axis, count)
        return self.element[: len(run)] == run


def spelt(lane: str, element: str) -> Layout:
    return Layout(tuple(lane.split()), tuple(element.split()))


def weight(bit: str) -> int:
    return 1 << int(bit[1:])


def coordinate(bits: Iterable[str], axis: str) -> int:
    return sum(weight(bit) for bit in bits if bit[0] == axis)


def number_in(order: Sequence[str], bits: frozenset[str]) -> int:
    return sum(1 << place for place, bit in enumerate(order) if bit in bits)


def set_bits(axis: str, number: int) -> frozenset[str]:
    return frozenset(f"{axis}{place}" for place in range(number.bit_length()) if number >> place & 1)


def low_bits(axis: str, count: int) -> tuple[str, ...]:
    """The bits that count up to a power of two."""
    return tuple(f"{axis}{place}" for place in range(count.bit_length() - 1))


def parse_shape(text: str) -> Shape:
    return {axis: int(size) for axis, size in re.findall(r"([mnk])(\d+)", text)}


def per_register(kind: str) -> int:
    return max(32 // ELEMENT_BITS[kind], 1)


def within(shape: Shape, *bits: str) -> tuple[str, ...]:
    return tuple(bit for bit in bits if weight(bit) < shape[bit[0]])


def operand(shape: Shape, axis: str, kind: str) -> Layout:
    """A (along `m`) or B (along `n`). A register runs along k, and so do the four lanes of a group."""
    packed = low_bits("k", per_register(kind))
    first, second, *later = (f"k{len(packed) + step}" for step in range(4))
    # The hardware's tile is 16 by 8. With only 8 rows, A and B trade places.
    is_tall = axis == ("n" if shape["m"] < shape["n"] else "m")
    registers = (f"{axis}3", *later, f"{axis}4") if is_tall else (*later, f"{axis}3")
    return Layout((first, second, *low_bits(axis, 8)), packed + within(shape, *registers))


def wmma_operand(shape: Shape, axis: str, kind: str) -> Layout:
    """An f16 fragment has room for Volta's layout, which later GPUs fill with copies."""
    layout = operand(shape, axis, kind)
    copies = HALVES_IN_WMMA_OPERAND // layout.count if kind == "f16" else 1
    return Layout(layout.lane, layout.element + low_bits("x", copies))


def accumulator(shape: Shape) -> Layout:
    if shape["m"] < shape["n"]:
        return spelt("m1 m2 n0 n1 n2", "m0 n3 n4")
    return Layout(("n1", "n2", "m0", "m1", "m2"), within(shape, "n0", "m3", "n3", "m4"))


# mma.m8n8k4 on f16, by matrix and by its layout or type
QUAD_PAIRS = {
    ("a", "row"): spelt("m0 m1 q0 q1 m2", "k0 k1"),
    ("a", "col"): spelt("k0 k1 q0 q1 m2", "m0 m1"),
    ("b", "row"): spelt("k0 k1 q0 q1 n2", "n0 n1"),
    ("b", "col"): spelt("n0 n1 q0 q1 n2", "k0 k1"),
    ("c", "f16"): spelt("m0 m1 q0 q1 m2", "n0 n1 n2"),
    ("c", "f32"): spelt("m0 n1 q0 q1 m2", "n0 m1 n2"),
}
# The two-bit indices of mma.sp, by the bits that one index places and the number of indices in a row.
# Here k counts the indices.
SPARSE_INDICES = {
    (16, 8): spelt("s0 s1 m0 m1 m2", "k0 k1 k2 m3"),
    (16, 16): spelt("k3 s0 m0 m1 m2", "k0 k1 k2 m3"),
    (8, 16): spelt("m3 s0 m0 m1 m2", "k0 k1 k2 k3"),
    (8, 32): spelt("m3 k4 m0 m1 m2", "k0 k1 k2 k3"),
}
