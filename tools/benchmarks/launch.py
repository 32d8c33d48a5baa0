"""Host instructions for one launch, through the driver and straight through AMD's HIP. The goal is 1.05.

    python -m redwarp.tools.benchmarks.launch ROCM [--emulate]

It needs valgrind and gcc. callgrind counts the calling thread, in one process that launches both ways in
turns. --emulate runs HIP on the software GPU's /dev/kfd, for a machine without a card.
"""

import argparse
import os
import re
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from redwarp import configuration, interceptor, softgpu
from redwarp.tools.benchmarks.startup import REDWARP
from redwarp.tools.cli.output import print_table

GOAL = 1.05
BATCH = 100
# Each way, and HIP's that it is compared with. A graph holds one batch.
WAYS = dict.fromkeys(["hipModuleLaunchKernel", "CUfunction", "CUkernel"], "hipModuleLaunchKernel")
WAYS |= dict.fromkeys(["hipGraphLaunch", "cuGraphLaunch"], "hipGraphLaunch")
KERNEL = """
.version 7.0
.target sm_80
.address_size 64
.visible .entry idle(.param .u64 data, .param .u32 count, .param .f32 factor) { ret; }
"""


def library_folder(package_file: str | None) -> Path:
    return Path(package_file or "").with_name("lib")


def count_instructions(
    rocm: Path, target: str, emulate: bool, batches: int, folder: Path
) -> dict[str, float]:
    """The median over the batches, since HIP now and then stops to recycle its queue's memory."""
    program, ptx, code = folder / "launch", folder / "idle.ptx", folder / "idle.hsaco"
    ptx.write_text(KERNEL)
    subprocess.run(["gcc", "-O2", Path(__file__).with_suffix(".c"), "-ldl", "-o", program], check=True)
    subprocess.run([REDWARP, "compile", ptx, "--target", target, "--kernel", "idle", "-o", code], check=True)
    environment = os.environ | {
        "LD_LIBRARY_PATH": str(library_folder(interceptor.__file__)),
        configuration.PYTHON.variable: sys.executable,
        configuration.GPU.variable: "amd",
        "ROCM_PATH": str(rocm),
    }
    if emulate:
        environment["LD_PRELOAD"] = str(library_folder(softgpu.__file__) / "libredwarp-softgpu-kfd.so")
    callgrind = ["valgrind", "--quiet", "--tool=callgrind", f"--callgrind-out-file={folder}/counts"]
    callgrind += ["--toggle-collect=measured_*", *(f"--dump-after=measured_{way}" for way in WAYS)]
    hip = min((rocm / "lib").glob("libamdhip64.so*"))
    subprocess.run([*callgrind, program, hip, ptx, code, str(batches)], env=environment, check=True)

    counts = defaultdict(list)
    for dump in folder.glob("counts.*"):
        if found := re.search(
            r"measured_(\w+)\n.*^summary: (\d+)", dump.read_text(), re.DOTALL | re.MULTILINE
        ):
            counts[found[1]].append(int(found[2]) / BATCH)
    return {way: statistics.median(counts[way]) for way in WAYS}


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("rocm", type=Path, help="the folder that holds lib/libamdhip64.so")
    parser.add_argument("--emulate", action="store_true")
    parser.add_argument("--target", default="gfx1100", help="the first GPU's processor")
    parser.add_argument("--batches", type=int, default=15)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        counts = count_instructions(
            options.rocm.resolve(), options.target, options.emulate, options.batches, Path(folder)
        )
    rows = [(way, f"{count:.0f}", f"{count / counts[WAYS[way]]:.3f}") for way, count in counts.items()]
    print_table([("launch by", "instructions", "ratio"), *rows])
    return 0 if all(count <= GOAL * counts[WAYS[way]] for way, count in counts.items()) else 1


if __name__ == "__main__":
    sys.exit(main())
