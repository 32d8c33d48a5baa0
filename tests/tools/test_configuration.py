"""The table of settings and variables is the only list of them."""

import re

import psutil

from redwarp import configuration
from redwarp.daemon.client.requests import daemon_status
from redwarp.daemon.config.settings import Settings
from redwarp.tools import settings_page
from redwarp.version import FOLDERS
from support.caches import fetch
from support.nvidia import ROOT

NAME = re.compile(r"\bREDWARP_[A-Z][A-Z_]*[A-Z]\b")
C_STRING = re.compile(r'"(?:[^"\\\n]|\\.)*"')
C_SUFFIXES = (".c", ".h", ".cc", ".cpp", ".cu", ".def")
VARIABLES = {row.variable for row in configuration.ROWS if row.variable}


def sources(*suffixes):
    for folder in ("redwarp", *FOLDERS, "examples", "tests"):
        for path in (ROOT / folder).rglob("*"):
            if path.suffix in suffixes and path.name != "configuration.py":
                yield path.read_text(errors="replace")


def test_the_table_has_every_variable_and_no_other():
    python = "\n".join(sources(".py"))
    # In C, a name outside a string is a macro's.
    c_strings = "\n".join(string for text in sources(*C_SUFFIXES) for string in C_STRING.findall(text))
    named = set(NAME.findall(f"{python}\n{c_strings}"))
    assert not named - VARIABLES, "give these a row in redwarp/configuration.py"
    rows = [getattr(configuration, name) for name in re.findall(r"\bconfiguration\.([A-Z_]+)\.", python)]
    rows += [row for row in configuration.ROWS if row.key]
    assert not VARIABLES - named - {row.variable for row in rows}, "nothing uses these"


def test_the_table_has_every_setting():
    assert tuple(row.key for row in configuration.ROWS if row.key) == Settings._fields


def test_the_page_is_up_to_date():
    page = (ROOT / "docs" / "settings.md").read_text()
    assert page == settings_page.page(), "run: python -m redwarp.tools.settings_page > docs/settings.md"


def test_the_compilers_switches_reach_the_workers(empty_cache, monkeypatch):
    monkeypatch.setenv("REDWARP_DEBUG", "print,validate")
    fetch()
    workers = psutil.Process(daemon_status()["pid"]).children()
    assert {worker.environ().get("REDWARP_DEBUG") for worker in workers} == {"print,validate"}
