"""Writes docs/settings.md from the table: `python -m redwarp.tools.settings_page > docs/settings.md`."""

from collections.abc import Iterator, Sequence

from redwarp import configuration
from redwarp.configuration import Row

INTRODUCTION = """\
# Settings and variables

This page is generated from the table in `redwarp/configuration.py`, by
`python -m redwarp.tools.settings_page > docs/settings.md`.

An option beats a variable, which beats the settings file, which beats the default. Setting a variable that is
marked † gives you [a private daemon](service.md#which-daemon-a-program-uses), one for each choice of values.
"""
SECTIONS = {
    configuration.RUN: "## Running programs\n",
    configuration.DAEMON: """\
## The daemon's settings

The system's service reads `/etc/redwarp/settings.toml`. Other daemons read
`$XDG_CONFIG_HOME/redwarp/settings.toml`, or the file that `REDWARP_SETTINGS` names. The file is TOML in
UTF-8, with or without a byte-order mark. A size is a number of bytes or a text such as `"10G"`, and a time
is a number of seconds or a text such as `"5m"`. Paths are absolute. `redwarp daemon settings` shows each
value and where it comes from, and [the daemon's page](service.md#settings) says when a change takes effect.
""",
    configuration.DIAGNOSIS: "## Finding faults\n",
    configuration.INTERNAL: """\
## Set by redwarp

redwarp's parts pass these to each other. You may see them in a program's environment, but need not set them.
""",
    configuration.TESTS: "## For the tests\n",
}


def _code(text: str) -> str:
    return f"`{text}`" if text else ""


def _cells(row: Row) -> dict[str, str]:
    variable = _code(row.variable) + " †" * row.own_daemon
    setting = {"Setting": _code(row.key), "Type": row.kind, "Default": row.default} if row.key else {}
    return setting | {"Variable": variable, "Meaning": row.meaning}


def _table(rows: Sequence[Row]) -> Iterator[str]:
    headings = list(_cells(rows[0]))
    yield f"| {' | '.join(headings)} |"
    yield "|---" * len(headings) + "|"
    yield from (f"| {' | '.join(_cells(row).values())} |" for row in rows)


def page() -> str:
    lines = [INTRODUCTION]
    for section, heading in SECTIONS.items():
        lines += [heading, *_table([row for row in configuration.ROWS if row.section == section]), ""]
    return "\n".join(lines)


if __name__ == "__main__":
    print(page(), end="")
