"""Finds the names that may be read, from the start of each block on, before they are written again."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from redwarp.recompile.analysis.flow import Block

Names = int  # a set, with a bit for each name


class Numbering:
    def __init__(self) -> None:
        self.numbers: dict[str, int] = {}
        self.names: list[str] = []

    def pack(self, names: Iterable[str]) -> Names:
        packed = 0
        for name in names:
            if name not in self.numbers:
                self.numbers[name] = len(self.names)
                self.names.append(name)
            packed |= 1 << self.numbers[name]
        return packed

    def unpack(self, packed: Names) -> list[str]:
        names = []
        while packed:
            names.append(self.names[number := packed.bit_length() - 1])
            packed ^= 1 << number
        return names


def live_on_entry(accesses: Mapping[Block, list[tuple[Names, Names]]]) -> dict[Block, Names]:
    """`accesses` has the blocks in running order, and what each instruction reads and surely overwrites."""
    live: dict[Block, Names] = defaultdict(int)
    changed = True
    while changed:
        changed = False
        for block in reversed(list(accesses)):
            needed = 0
            for successor in block.successors:
                needed |= live[successor]
            for read, overwritten in reversed(accesses[block]):
                needed = needed & ~overwritten | read
            changed |= needed != live[block]
            live[block] = needed
    return live
