"""Counts the instructions of a tiled f16 matrix product, translated from `mma` and written for AMD's WMMA.

redwarp run --gpu soft:GFX -- python -m redwarp.tools.benchmarks.matrices GFX
"""

import os
import sys
from pathlib import Path

import numpy as np

from redwarp import configuration
from redwarp.daemon.config.places import cache_directory
from redwarp.recompile.targets import find_target
from redwarp.tools.benchmarks.kernels import build
from redwarp.tools.benchmarks.kernels.cases import Case, room, sizes
from redwarp.tools.benchmarks.kernels.costs import cost_of
from redwarp.tools.benchmarks.kernels.measure import Bench
from redwarp.tools.cli.output import print_table

SOURCE = Path(__file__).with_suffix(".cu")
KERNELS = ("ldmatrix", "ldmatrix_trans", "plain_loads", "wmma")
SIDE, DEPTH = 128, 1024


def build_both(folder: Path, target: str) -> dict[str, str]:
    ptx, native = (
        build.build_cuda(folder, "ptx", [SOURCE]),
        build.build_native(folder, target, sources=[SOURCE]),
    )
    return {"redwarp": str(ptx), "native": str(native)}


def make_case(kernel: str) -> Case:
    a, b = np.random.default_rng(1).integers(-3, 4, (2, SIDE, DEPTH)).astype(np.float16)
    product = a.astype(np.float32) @ b.astype(np.float32).T
    arguments = [*sizes(SIDE, DEPTH), a, b.T if kernel == "ldmatrix_trans" else b, room(product)]
    return Case(arguments, product, (SIDE // 64, SIDE // 64), (128, 1), tolerance=0)


def main(target: str) -> None:
    os.environ[configuration.SOFTGPU.variable] = "strict,count"
    folder = Path(f"{cache_directory()}-bench")
    folder.mkdir(parents=True, exist_ok=True)
    bench = Bench(build_both(folder, target))
    rows = [("KERNEL", "REDWARP", "NATIVE", "RATIO")]
    for kernel in KERNELS:
        counts = (bench.measure(side, kernel, make_case(kernel), timed=False) for side in bench.sides)
        ours, native = (cost_of(side, find_target(target))["instructions"] for side in counts)
        rows.append((kernel, str(ours), str(native), f"{ours / native:.2f}"))
    print_table(rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
