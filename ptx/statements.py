"""Cuts a function's body into statements, without looking inside them."""

import re
from collections.abc import Iterator

from redwarp.ptx.limits import MAX_BLOCK_DEPTH
from redwarp.ptx.source import Source
from redwarp.ptx.tokens import NAME, Tokens

Statement = re.Match[str]

_PLACE = r"\d++\s++\d++\s++\d++"
# Source positions for debuggers. They end without a semicolon.
LOCATION = rf"""\.loc(?:_intermediate)?\s++{_PLACE}
    (?:\s*+,\s*+function_name\s++[\w$%.]++(?:\s*+\+\s*+\d++)?\s*+,\s*+inlined_at\s++{_PLACE})?"""

# A statement's `lastgroup` tells its kind. Anything is matched, so `finditer` never skips text.
_STATEMENT = re.compile(
    rf"""\s*+(?:
        (?P<label>{NAME})\s*+:
      | (?P<instruction>
            (?:@(?P<guard>[\s!]*+{NAME})\s*+)?
            (?P<spelling>[A-Za-z][\w.:]*+(?:\s++\.[\w.:]++){{0,32}})
            (?P<operands>[^;]*+);)
      | (?P<open>\{{)
      | (?P<close>\}})
      | (?P<ignored>{LOCATION} | \.target\s++\w++(?:\s*+,\s*+\w++)*+ | ; | \Z)
      | (?P<directive>\.[^;]*+;)
      | (?P<malformed>.)
    )""",
    re.VERBOSE | re.ASCII | re.DOTALL,
)
_FUNCTION_DECLARATION = re.compile(r"(?:\.\w++\s*+)?\.(?:func|entry)\b", re.ASCII)


def split_statements(source: Source, start: int, end: int) -> Iterator[Statement]:
    """One at a time, since a match takes hundreds of bytes and a statement may have one character."""
    depth = 0
    for statement in _STATEMENT.finditer(source.text, start, end):
        kind = statement.lastgroup
        if kind == "open" and (depth := depth + 1) > MAX_BLOCK_DEPTH:
            raise source.error(statement.end(), f"blocks nest deeper than the limit of {MAX_BLOCK_DEPTH}")
        if kind == "close" and (depth := depth - 1) < 0:
            raise source.error(statement.end(), "this '}' closes no block")
        if kind == "malformed":
            raise Tokens(source, statement.start(kind), end).expected("a statement that ends in ';'")
        if kind != "ignored":
            yield statement


def declares_function(directive: Statement) -> bool:
    return bool(_FUNCTION_DECLARATION.match(directive["directive"]))
