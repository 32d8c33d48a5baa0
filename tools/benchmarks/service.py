"""The daemon with a large cache: the time of a hit, of `stats` and of `list`, and its memory.

    python -m redwarp.tools.benchmarks.service [--entries N] [--requests N]

One kernel is real, and the other entries are made up. Like the driver, the client opens a connection for
each request, and that is part of the time.
"""

import argparse
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import psutil

from redwarp import configuration
from redwarp.cache.entry import Entry, keyed, make_key
from redwarp.cache.store import Store
from redwarp.daemon.client.requests import Client, daemon_status
from redwarp.daemon.protocol import frames, listener, messages
from redwarp.daemon.protocol.frames import Kind
from redwarp.daemon.protocol.messages import KernelRequest, LoadRequest
from redwarp.tools.cli.output import print_table

PTX = b""".version 7.1
.target sm_86
.address_size 64
.visible .entry clear(.param .u64 out) {
    .reg .b64 %a;
    ld.param.u64 %a, [out];
    st.u32 [%a], 0;
    ret; }
"""
BATCH = 5000
COMMAND_RUNS = 5
# The daemon saves its counts and gives back memory once a second.
SETTLE_SECONDS = 2.5
COMMANDS = ["stats", "list", "list --sort size --kernel mul_mat_7"]


def fill(cache: Path, entries: int) -> None:
    """With names as long as those of C++ templates."""
    store, generator = Store(cache), random.Random(1)

    def made_up(number: int) -> tuple[str, Entry]:
        name, parameters = f"mul_mat_{number}", ", ".join(["float const*"] * 12)
        inputs = {"kind": "kernel", "kernel": f"_Z{len(name)}{name}{'S1_' * 30}", "target": "gfx1100"}
        inputs |= {"module": f"{number // 50:064x}", "translator": "0" * 64}
        details = {"demangled": f"{name}({parameters})", "program": f"program-{number % 20}"}
        return make_key(inputs), Entry(keyed(inputs) | details, bytes(generator.randrange(2000)))

    for start in range(0, entries, BATCH):
        store.put_all(list(map(made_up, range(start, min(start + BATCH, entries)))), os.geteuid())


def times_of(action: Callable[[], object], count: int) -> list[float]:
    times = []
    for _ in range(count):
        started = time.perf_counter()
        action()
        times.append(time.perf_counter() - started)
    return sorted(times)


def redwarp(*arguments: str) -> None:
    subprocess.run([sys.executable, "-P", "-m", "redwarp", *arguments], check=True, capture_output=True)


def measure(requests: int) -> dict[str, float]:
    load = LoadRequest([PTX]).encode()
    with Client() as client:
        module = messages.module_identifier(client.call(Kind.LOAD, load))
        request = KernelRequest(module, "clear", "gfx1100", 0, "benchmark")
        client.get_kernel(request, load)
    body, daemon = request.encode(), psutil.Process((daemon_status() or {})["pid"])

    def hit() -> None:
        connection = listener.connect(client.path)
        assert connection
        with connection:
            assert not messages.origin(frames.call(connection, Kind.KERNEL, body))

    def settled_megabytes() -> float:
        time.sleep(SETTLE_SECONDS)
        return daemon.memory_info().rss / 1e6

    times_of(hit, requests // 100)
    before = settled_megabytes()
    processor = sum(daemon.cpu_times()[:2])
    times = times_of(hit, requests)
    results = {
        "hit, median (ms)": 1000 * statistics.median(times),
        "hit, 99th percentile (ms)": 1000 * times[len(times) * 99 // 100],
        "hit, the daemon's processor time (ms)": 1000 * (sum(daemon.cpu_times()[:2]) - processor) / requests,
        "idle daemon before the requests (MB)": before,
        "idle daemon after them (MB)": settled_megabytes(),
    }
    for command in COMMANDS:
        arguments = ["cache", *command.split()]
        runs = times_of(lambda: redwarp(*arguments), COMMAND_RUNS)  # noqa: B023
        results[f"redwarp cache {command} (s)"] = statistics.median(runs)
    return results | {"idle daemon after the commands (MB)": settled_megabytes()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--entries", type=int, default=100_000)
    parser.add_argument("--requests", type=int, default=100_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="redwarp-") as cache:
        os.environ[configuration.CACHE_DIR.variable] = cache
        fill(Path(cache), options.entries)
        try:
            results = measure(options.requests)
        finally:
            redwarp("daemon", "stop")
    print(f"{options.entries:,} entries, {options.requests:,} requests")
    print_table((name, f"{value:.2f}") for name, value in results.items())


if __name__ == "__main__":
    main()
