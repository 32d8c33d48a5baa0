"""PTX text made ready for scanning, and the way from a position in it to an error message."""

import copy
import re
from bisect import bisect_left
from dataclasses import dataclass
from itertools import accumulate

from redwarp.errors import InvalidPtx
from redwarp.ptx.limits import MAX_CHARACTERS_IN_RANGES, MAX_NAMES_IN_RANGES
from redwarp.terminal import printable

# Unclosed strings and comments match too, so that no scan is ever repeated.
_INERT = re.compile(
    r"""//[^\n]*+ | /\*(?:.*?\*/|.*) | "[^"\n]*+"? | \#[ \t]*+(?:line[ \t]++)?[0-9][^\n]*+""",
    re.VERBOSE | re.DOTALL,
)
# Embedded source text may hold anything. It is rare, and looking for it makes the scan much slower.
_INERT_OR_EMBEDDED = re.compile(rf"{_INERT.pattern} | \.source_begin\b(?:.*?\.source_end\b|.*)", _INERT.flags)
NO_UNROLLING = '"nounroll"'  # the one string whose text is used
_LINE_TABLE_STEP = 2048
_LONGEST_QUOTE = 200


def quoted(text: str) -> str:
    ending = "..." if len(text) > _LONGEST_QUOTE else ""
    return f"'{printable(text[:_LONGEST_QUOTE])}{ending}'"


@dataclass(slots=True)
class Expansion:
    """What the likes of `name<1000>` have stood for so far."""

    names: int = 0
    characters: int = 0


class Source:
    """One file of PTX.

    In `text`, comments and the insides of strings are blank, so every brace and semicolon is real.
    Everything else keeps its line and column.
    """

    def __init__(self, text: str, name: str, expansion: Expansion) -> None:
        self.name = printable(name)
        inert = _INERT_OR_EMBEDDED if ".source_begin" in text else _INERT
        self.text = inert.sub(self._blanked, text)
        steps = range(0, len(self.text), _LINE_TABLE_STEP)
        newlines = (self.text.count("\n", start, start + _LINE_TABLE_STEP) for start in steps)
        self._line_table = list(accumulate(newlines, initial=1))
        self._expansion = expansion

    def for_function(self) -> "Source":
        """With limits of its own, so that its verdict does not depend on what was parsed before it."""
        own = copy.copy(self)
        own._expansion = Expansion()
        return own

    def line_at(self, position: int) -> int:
        step = position // _LINE_TABLE_STEP
        return self._line_table[step] + self.text.count("\n", step * _LINE_TABLE_STEP, position)

    def newline_before(self, position: int) -> int:
        """Or -1. It searches only the stretch that holds it, since a whole file may be on one line."""
        stretch = bisect_left(self._line_table, self.line_at(position))
        return self.text.rfind("\n", 0, min(position, stretch * _LINE_TABLE_STEP))

    def count_range(self, position: int, stem: str, names: int) -> None:
        expansion = self._expansion
        if expansion.names + names > MAX_NAMES_IN_RANGES:
            raise self.error(position, f"ranges expand to more names than the limit of {MAX_NAMES_IN_RANGES}")
        if expansion.characters + names * len(stem) > MAX_CHARACTERS_IN_RANGES:
            raise self.error(
                position, f"ranges expand to more characters than the limit of {MAX_CHARACTERS_IN_RANGES}"
            )
        expansion.names += names
        expansion.characters += names * len(stem)

    def error(self, position: int, message: str) -> InvalidPtx:
        return self.error_on_line(self.line_at(position), message)

    def error_on_line(self, line: int, message: str) -> InvalidPtx:
        return InvalidPtx(f"{self.name}:{line}: {message}")

    def _blanked(self, match: re.Match[str]) -> str:
        found = match[0]
        if found.startswith(("//", "#")):
            return ""
        if found[0] == '"':
            if not found.endswith('"', 1):
                raise self._unclosed("string", match)
            return found if found == NO_UNROLLING else '"' + " " * (len(found) - 2) + '"'
        if found.startswith("/*") and not found.endswith("*/", 2):
            raise self._unclosed("comment", match)
        return "\n" * found.count("\n") + " " * len(found.rpartition("\n")[2])

    def _unclosed(self, what: str, match: re.Match[str]) -> InvalidPtx:
        line = match.string.count("\n", 0, match.start()) + 1
        return self.error_on_line(line, f"this {what} is never closed")
