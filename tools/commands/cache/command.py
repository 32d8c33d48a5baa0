"""Looks into the cache of translated kernels, and tidies it.
It is the system service's if there is one, where you see what your own programs used. Else it is in
$REDWARP_CACHE_DIR, $XDG_CACHE_HOME/redwarp or ~/.cache/redwarp.

examples:
  redwarp cache list --program blender --sort size
  redwarp cache show 3fa9c1 --asm
  redwarp cache prune --older-than 30d --dry-run
  redwarp cache export lab.bundle --target gfx1100
"""

import argparse
import contextlib
import os
import shutil
import stat
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from redwarp import units
from redwarp.cache.queries import ORDERS
from redwarp.errors import RedwarpError
from redwarp.terminal import printable_code, say
from redwarp.tools.cli.options import add_json_option
from redwarp.tools.cli.output import count, format_size, print_json
from redwarp.tools.commands.cache import views
from redwarp.tools.commands.cache.request import ask_cache

FORMAT_VERSION = 1
PAGE_ROWS = 50
STAGES = {"ptx": "its PTX", "llvm": "its LLVM IR", "asm": "its AMD assembly"}

Document = dict[str, Any]


def _argument(read: Callable[[str], float]) -> Callable[[str], float]:
    def checked(text: str) -> float:
        try:
            return read(text)
        except ValueError as error:
            raise argparse.ArgumentTypeError(f"expected {error}") from None

    return checked


def _whole_number(text: str) -> int:
    if not text.isdecimal() or len(text) > 15:
        raise argparse.ArgumentTypeError(f"expected a whole number, not {text!r}")
    return int(text)


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)

    def add(action: Callable[[argparse.Namespace], int], summary: str, filters: bool = False) -> Any:
        subparser = actions.add_parser(action.__name__.strip("_"), help=summary, description=summary)
        subparser.set_defaults(action=action)
        add_json_option(subparser)
        if filters:
            part = "that has this in its name; * and ? are wildcards"
            subparser.add_argument("--program", metavar="NAME", help=f"only those of a program {part}")
            subparser.add_argument("--kernel", metavar="NAME", help=f"only a kernel {part}")
            subparser.add_argument("--target", metavar="GFX", help="only those for this GPU")
            subparser.add_argument("--lifted", action="store_const", const=True, help="only those from SASS")
        return subparser.add_argument

    option = add(_list, "list the cached kernels", filters=True)
    option("--refused", action="store_true", help="list the remembered refusals instead")
    option("--sort", choices=ORDERS, default="used", help="default: the most recently used first")
    option("--reverse", action="store_true", help="turn the order round")
    option("--limit", type=_whole_number, metavar="N", help=f"0 for all (default: {PAGE_ROWS}; all as JSON)")
    option("--offset", type=_whole_number, default=0, metavar="N", help="skip this many")
    option = add(_show, "show one kernel's resources, or its code", filters=True)
    option("name", metavar="KEY|KERNEL", help="the start of its key, or a part of its name")
    for stage, what in STAGES.items():
        flags = [f"--{stage}", *(["--ir"] if stage == "llvm" else [])]
        option(*flags, dest="stages", action="append_const", const=stage, help=f"print {what}")
    option = add(_stats, "show the cache's size, hits and misses, and the time saved")
    option("--zero", action="store_true", help="then reset the counts")
    option = add(_verify, "check every entry's checksum; exits 1 if damage remains")
    option("--repair", action="store_true", help="remove what is damaged, and correct the catalogue")
    option = add(_prune, "remove the chosen entries; by default, what is over the limit", filters=True)
    option(
        "--older-than", type=_argument(units.duration), metavar="TIME", help="only if unused for, say, 30d"
    )
    option("--outdated", action="store_true", help="only those that another version of redwarp made")
    option("--max-size", type=_argument(units.size), metavar="SIZE", help="keep this much of the newest")
    option("--dry-run", action="store_true", help="only say what would go")
    option = add(_clear, "remove every entry, and reset the counts")
    option("--dry-run", action="store_true", help="only say what would go")
    option = add(_export, "write kernels to a bundle, for another machine", filters=True)
    option("file", metavar="FILE", help="- for standard output")
    option = add(
        _import, "add a bundle's kernels. They will be run, so take bundles only from whom you trust"
    )
    option("file", metavar="FILE", help="- for standard input")


def main(options: argparse.Namespace) -> int:
    status: int = options.action(options)
    return status


def _filters(options: argparse.Namespace) -> Document:
    return {name: getattr(options, name) for name in ("program", "kernel", "target", "lifted")}


def _report(options: argparse.Namespace, document: Document, for_people: Callable[[Document], None]) -> int:
    if options.json:
        print_json({"format_version": FORMAT_VERSION} | document)
    else:
        for_people(document)
    return 0


def _list(options: argparse.Namespace) -> int:
    limit = (0 if options.json else PAGE_ROWS) if options.limit is None else options.limit
    chosen = {name: getattr(options, name) for name in ("refused", "sort", "reverse", "offset")}
    page = ask_cache("list", limit=limit, **chosen, **_filters(options))
    translator = page.pop("translator")
    page["entries"] = [views.describe(row, translator) for row in page["entries"]]
    return _report(options, page | {"offset": options.offset}, views.print_page)


def _show(options: argparse.Namespace) -> int:
    stages = options.stages or []
    for way in ("key", "kernel") if len(options.name) >= 4 else ("kernel", "key"):
        shown = ask_cache("show", source=bool(stages), **_filters(options) | {way: options.name})
        if shown["matches"]:
            break
    exact = [row for row in shown["matches"] if options.name in (row["kernel"], row["demangled"])]
    if len(shown["matches"]) > 1 and len(exact) == 1:
        shown = ask_cache("show", source=bool(stages), key=exact[0]["key"])
    details = views.details_of(shown, options.name)
    texts = views.render_stages(shown, stages)
    if texts and not options.json:
        print(printable_code("\n".join(texts.values()), details["kernel"]).expandtabs())
        return 0
    return _report(options, details | texts, views.print_details)


def _stats(options: argparse.Namespace) -> int:
    return _report(options, ask_cache("stats", zero=options.zero), views.print_stats)


def _verify(options: argparse.Namespace) -> int:
    result = ask_cache("verify", repair=options.repair)
    _report(options, result, views.print_problems)
    return 1 if result["problems"] and not result["repaired"] else 0


def _say_removed(removed: Document) -> None:
    what = f"{count(removed['entries'], 'kernel')} ({format_size(removed['size_bytes'])})"
    say(f"{'would remove' if removed['dry_run'] else 'removed'} {what} from {removed['directory']}")


def _prune(options: argparse.Namespace) -> int:
    chosen = {name: getattr(options, name) for name in ("older_than", "outdated", "max_size", "dry_run")}
    removed = ask_cache("prune", **chosen, **_filters(options))
    return _report(options, removed | {"dry_run": options.dry_run}, _say_removed)


def _clear(options: argparse.Namespace) -> int:
    removed = ask_cache("clear", dry_run=options.dry_run)
    return _report(options, removed | {"dry_run": options.dry_run}, _say_removed)


def _export(options: argparse.Namespace) -> int:
    if options.file == "-" and (options.json or sys.stdout.isatty()):
        options.usage_error("a bundle on standard output must be redirected, and leaves no room for --json")
    if options.file == "-" or (os.path.exists(options.file) and not os.path.isfile(options.file)):
        destination = os.dup(sys.stdout.fileno()) if options.file == "-" else options.file
        with open(destination, "wb") as stream, tempfile.TemporaryFile() as spool:
            written = ask_cache("export", spool.fileno(), **_filters(options))
            spool.seek(0)
            shutil.copyfileobj(spool, stream)
    else:
        written = _export_to_file(Path(os.path.realpath(options.file)), _filters(options))
    what = f"{count(written['entries'], 'kernel')} ({format_size(written['size_bytes'])})"
    return _report(options, written, lambda _: say(f"exported {what} to {options.file}"))


def _export_to_file(path: Path, filters: Document) -> Document:
    """An earlier bundle of that name stays until the new one is whole."""
    partial = path.with_name(f".redwarp-{os.urandom(8).hex()}.partial")
    try:
        with open(partial, "xb") as file:
            written = ask_cache("export", file.fileno(), **filters)
        partial.replace(path)
    except OSError as error:
        raise RedwarpError(f"cannot write {path}: {error.strerror}") from None
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()
    return written


def _import(options: argparse.Namespace) -> int:
    with contextlib.ExitStack() as stack:
        file = sys.stdin.buffer if options.file == "-" else stack.enter_context(open(options.file, "rb"))
        descriptor = file.fileno()
        if stat.S_ISFIFO(os.fstat(descriptor).st_mode):
            spool = stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(file, spool)
            spool.flush()
            descriptor = spool.fileno()
        try:
            added = ask_cache("import", descriptor)
        except RedwarpError as error:
            raise RedwarpError(f"{options.file}: {error}") from None
    return _report(options, added, _say_imported)


def _say_imported(added: Document) -> None:
    say(f"imported {count(added['entries'], 'kernel')}; {added['already_cached']:,} already cached")
    if added["outdated"]:
        say(f"another version of redwarp made {added['outdated']:,} of them, so this one will not use those")
