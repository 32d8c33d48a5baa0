"""How `redwarp cache` presents what the cache tells it."""

import base64
import time
from collections.abc import Callable, Sequence
from typing import Any

from redwarp.errors import RedwarpError
from redwarp.names import demangle
from redwarp.terminal import printable, say
from redwarp.tools.cli.output import count, format_size, print_table

Document = dict[str, Any]


def _date(seconds: float) -> str:
    try:
        return time.strftime("%Y-%m-%d %H:%M", time.localtime(seconds))
    except (OverflowError, OSError, ValueError):
        return "unknown"


def _duration(seconds: float) -> str:
    for size, unit in ((3600, "h"), (60, "min")):
        if seconds >= 2 * size:
            return f"{seconds / size:.1f} {unit}"
    return f"{seconds:.2f} s"


DETAILS: dict[str, tuple[str, Callable[[Any], str]]] = {
    "demangled": ("kernel", str),
    "kernel": ("symbol", str),
    "key": ("key", str),
    "program": ("program", str),
    "target": ("target", str),
    "variant": ("variant", hex),
    "options": ("options", str),
    "lifted": ("made from", lambda lifted: "SASS (lifted)" if lifted else "PTX"),
    "reason": ("refused", str),
    "registers": ("registers", str),
    "lds_bytes": ("LDS", format_size),
    "scratch_bytes": ("scratch", lambda size: f"{format_size(size)} for each thread"),
    "code_bytes": ("code object", format_size),
    "compile_seconds": ("compile time", _duration),
    "hits": ("hits", "{:,}".format),
    "created": ("created", _date),
    "last_used": ("last used", _date),
    "outdated": ("made by", lambda outdated: f"{'another' if outdated else 'this'} version of redwarp"),
}
COUNTS = {
    "hits": "requests served from the cache",
    "misses": "requests compiled",
    "refusals": "requests refused",
    "failures": "requests failed",
}
# Shown only once they have happened.
RARE_COUNTS = {
    "refused_entries": "refusals remembered",
    "shared_hits": "requests served from the shared tier",
    "shared_writes": "entries sent to the shared tier",
    "shared_rejected": "shared entries that failed authentication",
    "shared_failures": "failures of the shared tier",
    "evictions": "entries evicted",
    "damaged": "damaged entries dropped",
    "failed_writes": "entries that could not be written",
}


def describe(row: Document, translator: str) -> Document:
    return {
        **{name: row[name] for name in ("key", "kernel", "target", "variant", "options", "program", "hits")},
        "demangled": row["demangled"] or demangle(row["kernel"] or ""),
        "lifted": bool(row["lifted"]),
        "size_bytes": row["size"],
        "last_used": int(row["last_used"]),
        "compile_seconds": row["compile_seconds"],
        "outdated": row["translator"] != translator,
    }


def _name(entry: Document) -> str:
    """With whatever tells it from other entries of the same kernel."""
    marks = [entry["options"], entry["variant"] and f"variant {entry['variant']}"]
    marks += [mark for mark in ("lifted", "outdated") if entry[mark]]
    return f"{entry['demangled']}" + "".join(f" [{mark}]" for mark in marks if mark)


def _row(entry: Document) -> tuple[object, ...]:
    size, last_used = format_size(entry["size_bytes"]), _date(entry["last_used"])
    program, target = entry["program"] or "-", entry["target"] or "-"
    return entry["key"][:12], program, target, size, entry["hits"], last_used, _name(entry)


def print_page(page: Document) -> None:
    entries, shown = page["entries"], page["offset"] + len(page["entries"])
    if not entries:
        say(f"the cache in {page['directory']} holds no such kernels")
        return
    print_table([("KEY", "PROGRAM", "TARGET", "SIZE", "HITS", "LAST USED", "KERNEL"), *map(_row, entries)])
    if shown < page["total"]:
        say(f"{page['total'] - shown:,} more: --offset {shown} shows the next, --limit 0 all")


def details_of(shown: Document, name: str) -> Document:
    matches = shown["matches"]
    if not matches:
        raise RedwarpError(f"no kernel in the cache has {name!r} as its key or in its name")
    if len(matches) > 1:
        entries = (describe(row, shown["translator"]) for row in matches)
        lines = (f"{entry['key'][:12]}  {entry['target']}  {printable(_name(entry))}" for entry in entries)
        raise RedwarpError("\n".join([f"{name!r} matches several entries; name one by its key:", *lines]))
    reason = {"reason": shown["reason"]} if "reason" in shown else {}
    details: Document = shown["description"] | describe(matches[0], shown["translator"]) | reason
    return details


def print_details(details: Document) -> None:
    known = {name: shown for name, shown in DETAILS.items() if details.get(name) not in (None, "")}
    print_table((label, show(details[name])) for name, (label, show) in known.items())


def render_stages(shown: Document, stages: Sequence[str]) -> dict[str, str]:
    """The cache keeps only a module's source, so the stages are made again here."""
    if not stages:
        return {}
    import zstandard

    from redwarp.daemon.jobs.upgrades import translator_fingerprint
    from redwarp.daemon.protocol.messages import KernelRequest, LoadRequest
    from redwarp.daemon.worker import indexing, translation

    made = shown["description"]
    if not shown["source"]:
        raise RedwarpError(
            "the cache does not hold this kernel's module: `redwarp compile --emit` shows it from the program"
        )
    if made["translator"] != translator_fingerprint() and set(stages) != {"ptx"}:
        raise RedwarpError("another version of redwarp made this entry, so this one would show other code")
    module = indexing.load(LoadRequest.decode(zstandard.decompress(base64.b64decode(shown["source"]))))
    request = KernelRequest(b"", made["kernel"], made["target"], made["variant"], "", made["options"])
    return {stage: translation.STAGES[stage](module, request) for stage in stages}


def print_stats(stats: Document) -> None:
    served = stats["hits"] + stats["shared_hits"]
    whose = " (what your programs used)" if stats["scope"] == "user" else ""
    print_table(
        [
            ("directory", stats["directory"] + whose),
            ("kernels", f"{stats['entries']:,}"),
            ("module indexes", f"{stats['module_indexes']:,}"),
            ("size", f"{format_size(stats['size_bytes'])} of {format_size(stats['limit_bytes'])}"),
            *((label, f"{stats[name]:,}") for name, label in COUNTS.items()),
            *((label, f"{stats[name]:,}") for name, label in RARE_COUNTS.items() if stats[name]),
            *([("hit rate", f"{served / (served + stats['misses']):.1%}")] if served else []),
            ("time spent compiling", _duration(stats["compile_seconds"])),
            ("time saved", _duration(stats["saved_seconds"])),
        ]
    )


def print_problems(result: Document) -> None:
    problems = result["problems"]
    print_table(((problem["key"] or "-")[:12], problem["problem"]) for problem in problems)
    outcome = "all sound" if not problems else count(len(problems), "problem")
    if problems:
        outcome += ", repaired" if result["repaired"] else "; `redwarp cache verify --repair` mends that"
    say(f"checked {count(result['checked'], 'file')}: {outcome}")
