"""A replay's memory is at other addresses than the program's was, so the pointers in it are rewritten."""

import re
import struct
from bisect import bisect_right
from collections.abc import Iterable
from typing import NamedTuple

WORD = struct.Struct("<Q")
HALF = 4


class Move(NamedTuple):
    old: int
    new: int
    size: int


class Relocation:
    """Any aligned word that lies in a moved range, or just at its end, counts as a pointer."""

    def __init__(self, moves: Iterable[Move]) -> None:
        self._moves = sorted(moves)
        self._starts = [move.old for move in self._moves]
        upper_halves = {
            half for move in self._moves for half in range(move.old >> 32, (move.old + move.size >> 32) + 1)
        }
        self._patterns = [
            re.compile(b"(?=%s)" % re.escape(half.to_bytes(HALF, "little"))) for half in sorted(upper_halves)
        ]

    def reversed(self) -> "Relocation":
        return Relocation(Move(move.new, move.old, move.size) for move in self._moves)

    def moved(self, word: int) -> int:
        index = bisect_right(self._starts, word) - 1
        if index < 0 or word > self._starts[index] + self._moves[index].size:
            return word
        return word - self._moves[index].old + self._moves[index].new

    def apply(self, contents: bytearray, address: int = 0) -> bytearray:
        """`address` is where the contents lie, which decides what is aligned."""
        starts = (found.start() - HALF for pattern in self._patterns for found in pattern.finditer(contents))
        for start in [start for start in starts if start >= 0 and (address + start) % WORD.size == 0]:
            WORD.pack_into(contents, start, self.moved(WORD.unpack_from(contents, start)[0]))
        return contents
