"""Runs each operation in both builds, checks them against ggml's CPU back end, and prints their costs.

It runs under `redwarp run`, like the measurement of the other kernels.
"""

import contextlib
import ctypes
import json
import os
import sys
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from redwarp.errors import RedwarpError
from redwarp.recompile.targets import find_target
from redwarp.terminal import say
from redwarp.tools.benchmarks.kernels.measure import Bench
from redwarp.tools.benchmarks.llama.ggml import Functions, Graph
from redwarp.tools.benchmarks.llama.operations import Operation, operations
from redwarp.tools.benchmarks.llama.port import Port

# The squared error over the squared result that llama.cpp's own tests allow a product or attention.
TOLERANCE = 5e-4
SILENCE = ctypes.CFUNCTYPE(None)(lambda: None)


def open_lazily(path: Path) -> ctypes.CDLL:
    """ctypes would bind every function at once, and the port lacks those that no operation calls."""
    dlopen = ctypes.CDLL(None).dlopen
    dlopen.restype = ctypes.c_void_p
    return ctypes.CDLL(str(path), handle=dlopen(os.fsencode(path), os.RTLD_LAZY))


class Builds:
    def __init__(self, libraries: Path, port: Port) -> None:
        self.bench, self.port = Bench({}), port
        ctypes.CDLL(self.bench.hip.library._name, ctypes.RTLD_GLOBAL)
        self.ggml = Functions(libraries / "libggml-base.so", ctypes.RTLD_GLOBAL)
        self.ggml.log_set(SILENCE, None)
        self.cpu = Functions(libraries / "libggml-cpu.so").backend_cpu_init()
        self.host = open_lazily(port.host_library())
        self.host.port_missing_kernels.restype = ctypes.c_char_p
        self.host.ggml_backend_cuda_init.restype = ctypes.c_size_t
        self.sides = {
            "redwarp": Functions(libraries / "libggml-cuda.so").backend_cuda_init(0),
            "native": self.host.ggml_backend_cuda_init(0),
        }

    def build_kernels(self, chosen: Iterable[Operation]) -> None:
        """The port itself tells which kernels it wants, by trying to launch them."""
        for operation in chosen:
            with contextlib.closing(Graph(self.ggml, self.sides["native"], operation.describe)) as graph:
                graph.compute()
        wanted = set(self.host.port_missing_kernels().decode().split())
        self.image = self.port.code_object(find_target(self.port.target).wave_size, wanted).read_bytes()
        self.host.port_use_module(ctypes.c_void_p(self.bench.hip.load(self.image)))

    def measure(self, operation: Operation, timed: bool) -> dict[str, dict[str, float]]:
        with contextlib.closing(Graph(self.ggml, self.cpu, operation.describe)) as graph:
            graph.compute()
            expected = graph.read()
        costs = {}
        for side, backend in self.sides.items():
            with contextlib.closing(Graph(self.ggml, backend, operation.describe)) as graph:
                graph.compute()
                costs[side] = (
                    {"microseconds": self.bench.microseconds(graph.compute)} if timed else self.bench.counts()
                )
                if not np.square(graph.read() - expected).sum() <= TOLERANCE * np.square(expected).sum():
                    raise RedwarpError(f"the {side} build gave wrong results")
        return costs


def main(places: str, mode: str, scale: str, *names: str) -> None:
    """`places` is JSON: the CUDA build's libraries, the source, the folder for builds, and the target."""
    libraries, source, folder, target = json.loads(places)
    builds, known = Builds(Path(libraries), Port(Path(folder), Path(source), target)), operations(int(scale))
    builds.build_kernels(known.values())
    for name in names:
        try:
            print(json.dumps([name, builds.measure(known[name], mode == "time")]), flush=True)
        except RedwarpError as error:
            say(f"{name}: {error}")


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except RedwarpError as error:
        say(str(error))
        sys.exit(1)
