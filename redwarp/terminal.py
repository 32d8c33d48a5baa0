"""redwarp's own words, which go to standard error and may quote a stranger's binary."""

import sys


def printable(text: str) -> str:
    """Escapes whatever a terminal would obey instead of showing, line breaks included."""
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def printable_code(text: str, name: str) -> str:
    """Keeps the lines and tabs of a listing, but not those in the name of its kernel."""
    lines = text.replace(name, printable(name)).split("\n")
    return "\n".join("\t".join(map(printable, line.split("\t"))) for line in lines)


def say(message: str) -> None:
    if sys.stderr is not None:
        lines = map(printable, message.rstrip("\n").expandtabs().split("\n"))
        print("redwarp: " + "\n  ".join(lines), file=sys.stderr, flush=True)
