"""Structures that C and Python both read."""

from typing import NamedTuple


class Field(NamedTuple):
    offset: int
    bits: int


class Member(NamedTuple):
    """An unsigned integer, or with `axes` an array that has one for each letter."""

    name: str
    bits: int
    axes: str = ""
    # The C type at this device address. To the host, the address is only a number.
    points_to: str = ""

    @property
    def size(self) -> int:
        return self.bits // 8 * max(len(self.axes), 1)


class Record(NamedTuple):
    """The members are packed. The generated header asserts that C lays them out so."""

    name: str
    members: list[Member]
    # The name and the items of an array of any length.
    followed_by: "tuple[str, Record] | None" = None

    @property
    def size(self) -> int:
        return sum(member.size for member in self.members)

    def fields(self) -> dict[str, Field]:
        """Where each integer is. Those of an array are named like `grid.x`."""
        fields = {}
        offset = 0
        for member in self.members:
            for name in [f"{member.name}.{axis}" for axis in member.axes] or [member.name]:
                fields[name] = Field(offset, member.bits)
                offset += member.bits // 8
        return fields
