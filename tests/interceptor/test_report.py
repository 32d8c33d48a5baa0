import json

from redwarp.interceptor.run.report import last_launched, summarize

TWO_PROCESSES = """\
{"event":"device","target":"gfx1100"}
{"event":"kernel","kernel":"scale","compiled":true,"lifted":false}
{"event":"device","target":"gfx1100"}
{"event":"kernel","kernel":"scale","compiled":false,"lifted":false}
{"event":"kernel","kernel":"blur","compiled":false,"lifted":true}
{"event":"refused","kernel":"trace","reason":"a.ptx:3: no"}
{"event":"refused","kernel":"trace","reason":"a.ptx:3: no"}
{"event":"unsupported","function":"cuIpcGetMemHandle"}
{"event":"unsupported","function":"cuIpcGetMemHandle"}
{"event":"launches","kernel":"scale","count":3}
{"event":"launches","kernel":"blur","count":1}
{"event":"launches","kernel":"scale","count":4}
"""


def test_the_events_of_all_processes_add_up():
    assert summarize(TWO_PROCESSES.splitlines()) == {
        "format_version": 1,
        "target": "gfx1100",
        "launches": 8,
        "launches_by_kernel": {"blur": 1, "scale": 7},
        "kernels_compiled": 1,
        "kernels_cached": 2,
        "kernels_lifted": 1,
        "refused": [{"kernel": "trace", "reason": "a.ptx:3: no"}],
        "unsupported": ["cuIpcGetMemHandle"],
    }


def test_what_is_not_a_whole_event_is_skipped():
    junk = [
        '{"event":"launches","kernel":"scale","cou',
        '{"event":"launches","kernel":"scale","count":"3"}',
        '{"event":"kernel"}',
        '{"event":"from a later version"}',
        '{"event":[]}',
        "[1]",
        "7",
        "[" * 100_000,
        "",
    ]
    assert summarize(junk + TWO_PROCESSES.splitlines()) == summarize(TWO_PROCESSES.splitlines())


def test_the_last_kernels_are_those_of_the_latest_process():
    counters = [("earlier", 10, 99), ("scale", 11, 7), ("blur", 11, 9), ("scale", 11, 2), ("sum", 11, 8)]
    lines = [
        json.dumps({"event": "launches", "kernel": kernel, "count": 1, "pid": pid, "last": last})
        for kernel, pid, last in counters
    ]
    assert last_launched(lines) == ["blur", "sum", "scale"]
    assert last_launched([]) == []
