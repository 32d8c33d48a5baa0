"""Sums up the events that the driver in each of a program's processes appended to one file."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

FORMAT_VERSION = 1
EVENT_FIELDS: dict[str, dict[str, type]] = {
    "device": {"target": str},
    "asking": {"kernel": str},
    "kernel": {"kernel": str, "compiled": bool, "lifted": bool},
    "refused": {"kernel": str, "reason": str},
    "unsupported": {"function": str},
    "launches": {"kernel": str, "count": int},
    "trouble": {"kind": str, "kernel": str, "text": str},
}

Event = dict[str, Any]


def read_events(lines: Iterable[str]) -> Iterator[Event]:
    """Skips what is not a whole event: a killed process may leave half a line."""
    for line in lines:
        try:
            event = json.loads(line, strict=False)
            fields = EVENT_FIELDS[event["event"]]
        except (ValueError, LookupError, TypeError, RecursionError):
            continue
        if all(isinstance(event.get(name), kind) for name, kind in fields.items()):
            yield event


def events_by_kind(lines: Iterable[str]) -> dict[str, list[Event]]:
    events: dict[str, list[Event]] = {kind: [] for kind in EVENT_FIELDS}
    for event in read_events(lines):
        events[event["event"]].append(event)
    return events


def last_launched(lines: Iterable[str]) -> list[str]:
    """The kernels of the process that last began to use one, the most recently launched first."""
    counters = [event for event in events_by_kind(lines)["launches"] if isinstance(event.get("last"), int)]
    latest = [event for event in counters if event.get("pid") == counters[-1].get("pid")]
    latest.sort(key=lambda event: event["last"], reverse=True)
    return list(dict.fromkeys(event["kernel"] for event in latest))


def summarize(lines: Iterable[str]) -> dict[str, Any]:
    events = events_by_kind(lines)
    launches = Counter[str]()
    for event in events["launches"]:
        launches[event["kernel"]] += event["count"]
    compiled = sum(event["compiled"] for event in events["kernel"])
    refused = dict.fromkeys((event["kernel"], event["reason"]) for event in events["refused"])
    return {
        "format_version": FORMAT_VERSION,
        "target": events["device"][0]["target"] if events["device"] else None,
        "launches": launches.total(),
        "launches_by_kernel": dict(sorted(launches.items())),
        "kernels_compiled": compiled,
        "kernels_cached": len(events["kernel"]) - compiled,
        "kernels_lifted": sum(event["lifted"] for event in events["kernel"]),
        "refused": [{"kernel": kernel, "reason": reason} for kernel, reason in refused],
        "unsupported": sorted({event["function"] for event in events["unsupported"]}),
    }
