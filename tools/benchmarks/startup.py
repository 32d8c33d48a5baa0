"""How long redwarp adds to a small program's run, with a warm cache and daemon. The goal is 50 ms.

    python -m redwarp.tools.benchmarks.startup [PROGRAM [LARGER]]

The baseline is the same executable without redwarp, where it ends at its first CUDA call for want of a
driver. So everything counts as added: the launcher, the driver, the daemon and the kernel itself. The same
program with 1,000 more kernels, which it never launches, should add no more.
"""

import argparse
import os
import resource
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from redwarp import configuration
from redwarp.daemon.client.requests import daemon_status
from redwarp.daemon.client.start import ensure_daemon
from redwarp.tools.cli.output import print_table

GOAL_MS = 50
UNUSED_KERNELS = 1000
REDWARP = str(Path(sysconfig.get_path("scripts"), "redwarp"))
TOOLKIT = Path(sysconfig.get_path("purelib"), "nvidia", "cu13")
SMALL_PROGRAM = """
__global__ void count_up(int *numbers) { numbers[threadIdx.x] = threadIdx.x; }

int main() {
    int *device, host[256] = {};
    if (cudaMalloc(&device, sizeof host) != cudaSuccess)
        return 1;
    count_up<<<1, 256>>>(device);
    cudaMemcpy(host, device, sizeof host, cudaMemcpyDeviceToHost);
    return host[255] != 255;
}
"""
UNUSED_KERNEL = "__global__ void unused_{0}(float *x, int n) {{ x[threadIdx.x] = x[n] * {0} + 1; }}\n"


class Timing(NamedTuple):
    """In milliseconds. The processor's time includes the daemon's."""

    wall: float
    processor: float


def build_small_program(folder: Path, unused_kernels: int = 0) -> str:
    program = folder / f"small-{unused_kernels}"
    source = program.with_suffix(".cu")
    source.write_text("".join(map(UNUSED_KERNEL.format, range(unused_kernels))) + SMALL_PROGRAM)
    subprocess.run([TOOLKIT / "bin" / "nvcc", source, f"-L{TOOLKIT / 'lib'}", "-o", program], check=True)
    return str(program)


def processor_seconds(daemon: int) -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    daemons_clock = ~daemon << 3 | 2  # as clock_getcpuclockid makes it
    return usage.ru_utime + usage.ru_stime + time.clock_gettime(daemons_clock)


def time_command(command: list[str], daemon: int) -> Timing:
    wall, processor = time.perf_counter(), processor_seconds(daemon)
    subprocess.run(command, stdout=subprocess.DEVNULL, check=len(command) > 1)
    return Timing(1000 * (time.perf_counter() - wall), 1000 * (processor_seconds(daemon) - processor))


def measure(commands: dict[str, list[str]], rounds: int) -> dict[str, list[Timing]]:
    """Takes the commands in turns, so that a busy moment slows them all."""
    ensure_daemon()
    daemon = (daemon_status() or {})["pid"]
    times: dict[str, list[Timing]] = {name: [] for name in commands}
    for _ in range(1 + rounds):
        for name, command in commands.items():
            times[name].append(time_command(command, daemon))
    # The first round warmed the cache and the daemon.
    return {name: taken[1:] for name, taken in times.items()}


def list_commands(small: str, large: str, folder: Path) -> dict[str, list[str]]:
    run = [REDWARP, "run", "--gpu", "soft"]
    return {
        "without redwarp": [small],
        "redwarp run": [*run, "--", small],
        "redwarp run --report": [*run, "--report", str(folder / "report.json"), "--", small],
        "unused kernels, without redwarp": [large],
        "unused kernels, redwarp run": [*run, "--", large],
        "Python alone": [sys.executable, "-c", ""],
    }


def print_results(times: dict[str, list[Timing]]) -> None:
    walls = {name: [timing.wall for timing in taken] for name, taken in times.items()}
    wall = {name: statistics.median(taken) for name, taken in walls.items()}
    rows = [
        (
            name,
            f"{wall[name]:.1f}",
            f"{min(walls[name]):.1f}",
            f"{statistics.median(t.processor for t in taken):.1f}",
        )
        for name, taken in times.items()
    ]
    print_table([("MILLISECONDS", "MEDIAN", "LEAST", "PROCESSOR"), *rows])
    added = wall["redwarp run"] - wall["without redwarp"]
    more = wall["unused kernels, redwarp run"] - wall["unused kernels, without redwarp"] - added
    low, _, high = statistics.quantiles(walls["redwarp run"])
    print(f"redwarp adds {added:.0f} ms, {added / wall['Python alone']:.1f} times Python's own start.")
    print(
        f"{UNUSED_KERNELS:,} unused kernels add {more:.1f} ms; half the runs lie within {high - low:.1f} ms."
    )
    print(
        f"The goal of {GOAL_MS} ms is {'met' if added <= GOAL_MS else 'missed'}, "
        f"at a load of {os.getloadavg()[0]:.1f} on {len(os.sched_getaffinity(0))} cores."
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("program", nargs="?", help="default: one that launches a single small kernel")
    parser.add_argument("larger", nargs="?", help="default: that one, with the unused kernels")
    parser.add_argument("--rounds", type=int, default=30)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        small = options.program or build_small_program(folder)
        large = options.larger or build_small_program(folder, UNUSED_KERNELS)
        os.environ[configuration.CACHE_DIR.variable] = str(folder / "cache")
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed redwarp has its bytecode.
        try:
            print_results(measure(list_commands(small, large, folder), max(options.rounds, 2)))
        finally:
            subprocess.run([REDWARP, "daemon", "stop"], stderr=subprocess.DEVNULL)


if __name__ == "__main__":
    main()
