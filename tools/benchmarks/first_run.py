"""What redwarp costs a program with an empty cache, and on its second run, kernels' execution aside.

python -m redwarp.tools.benchmarks.first_run PROGRAM [ARGUMENT...]
"""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from redwarp import configuration
from redwarp.daemon.client.requests import daemon_status
from redwarp.tools.benchmarks.startup import REDWARP
from redwarp.tools.cli.output import print_table

SAMPLER = Path(__file__).with_suffix(".c")


def daemon_memory(daemon: psutil.Process) -> int:
    total = 0
    for process in (daemon, *daemon.children(recursive=True)):
        with contextlib.suppress(psutil.Error):
            total += process.memory_info().rss
    return total


def measure(program: list[str], folder: Path, daemon: psutil.Process) -> list[str]:
    report, samples = folder / "report.json", folder / "samples"
    sampled = ["env", f"SAMPLES_FILE={samples}", f"LD_PRELOAD={folder / 'sampler.so'}", *program]
    start, memory = time.monotonic(), 0
    with subprocess.Popen(
        [REDWARP, "run", "--gpu", "soft", "--report", report, "--", *sampled],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
    ) as child:
        while child.poll() is None:
            memory = max(memory, daemon_memory(daemon))
            time.sleep(0.1)
    if child.returncode:
        sys.exit(f"{program[0]} ended with status {child.returncode}")
    began, in_driver = map(float, samples.read_text().split())
    counts = json.loads(report.read_text())
    kernels = (len(counts["launches_by_kernel"]), counts["kernels_compiled"])
    return [*map(str, kernels), f"{began - start:.2f}", f"{in_driver:.2f}", f"{memory / 1e6:.0f}"]


def main(program: list[str]) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ[configuration.CACHE_DIR.variable] = str(folder / "cache")
        compiler = ["gcc", "-D_GNU_SOURCE", "-O2", "-shared", "-fPIC"]
        subprocess.run([*compiler, SAMPLER, "-o", folder / "sampler.so"], check=True)
        subprocess.run([REDWARP, "daemon", "start"], check=True)
        try:
            daemon = psutil.Process((daemon_status() or {})["pid"])
            rows = [[run, *measure(program, folder, daemon)] for run in ("first", "second")]
        finally:
            subprocess.run([REDWARP, "daemon", "stop"], check=True)
    print_table([["run", "kernels", "compiled", "to start, s", "in the driver, s", "daemon, MB"], *rows])


if __name__ == "__main__":
    main(sys.argv[1:] or sys.exit(__doc__))
