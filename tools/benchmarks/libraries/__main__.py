"""Runs under `redwarp run --gpu amd` over the emulated KFD, with AMD's libraries on the search path.

An argument keeps the cases whose names match that pattern.
"""

import ctypes
import fnmatch
import os
import sys

import numpy as np

from redwarp import configuration
from redwarp.errors import RedwarpError
from redwarp.tools.benchmarks.kernels.costs import by_class
from redwarp.tools.benchmarks.kernels.measure import take_counts
from redwarp.tools.benchmarks.libraries import products, transforms
from redwarp.tools.benchmarks.libraries.comparison import Call, cuda
from redwarp.tools.cli.output import print_table

CASES = products.CASES | transforms.CASES


def measure(name: str, call: Call) -> tuple[int, int]:
    """The instructions and the transactions of a second call, since the first also loads code."""
    for _ in range(2):
        take_counts(ctypes.CDLL(None))
        call.run()
        cuda().synchronize()
    counts = take_counts(ctypes.CDLL(None))
    found = np.empty(call.expected.shape, call.expected.dtype)
    cuda().copy(found, call.result, found.nbytes)
    if not np.allclose(found, call.expected, 0, call.tolerance * float(np.abs(call.expected).max())):
        raise RedwarpError(f"{name} gave wrong results")
    return int(sum(by_class(counts).values())), int(counts["transactions"])


def main(pattern: str = "*") -> None:
    os.environ["REDWARP_ROCM_LIBRARIES"] = "0"
    os.environ[configuration.SOFTGPU.variable] += ",count"
    cuda()
    rows = [("CALL", "INSTRUCTIONS", "BASELINE", "RATIO", "RATIO OF TRANSACTIONS")]
    for name in fnmatch.filter(CASES, pattern):
        (ours, our_lines), (theirs, their_lines) = (measure(name, call) for call in CASES[name]())
        rows.append(
            (name, f"{ours:,}", f"{theirs:,}", f"{ours / theirs:.2f}", f"{our_lines / their_lines:.2f}")
        )
    print_table(rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
