"""Runs every build of each kernel, checks their results and prints what they cost, as JSON.

It runs under `redwarp run`. The translated kernel goes through the CUDA driver, and the native one straight
to the HIP library that the driver opened.
"""

import ctypes
import json
import statistics
import sys
import time
from collections.abc import Callable
from ctypes import c_size_t
from pathlib import Path

import numpy as np
import psutil

from redwarp.errors import RedwarpError
from redwarp.terminal import say
from redwarp.tools.benchmarks.kernels.cases import Array, Case, make_case
from redwarp.tools.cuda import Cuda, Hip, Runtime

HIP_LIBRARIES = ("libredwarp-softgpu.so", "libamdhip64.so")
ROUNDS, LAUNCHES = 5, 10
COUNTS_BYTES = 1 << 16
# Every real program has some, and its atomics must then tell it from the GPU's memory.
PINNED_BYTES = 1 << 20


def take_counts(software_gpu: ctypes.CDLL) -> dict[str, float]:
    """What it has run since the last call."""
    text = ctypes.create_string_buffer(COUNTS_BYTES)
    software_gpu.redwarp_softgpu_counts(text, c_size_t(COUNTS_BYTES))
    return {name: int(number) for name, number in map(str.split, text.value.decode().splitlines())}


class Bench:
    def __init__(self, images: dict[str, str]) -> None:
        cuda = Cuda()
        cuda.synchronize()  # makes its device HIP's current one
        cuda.get("MemAllocHost_v2", PINNED_BYTES)
        mapped = (Path(area.path) for area in psutil.Process().memory_maps())
        self.hip = Hip(next(path for path in mapped if path.name.startswith(HIP_LIBRARIES)))
        self.images = {side: Path(path).read_bytes() for side, path in images.items()}
        self.sides: dict[str, tuple[Runtime, int]] = {}
        for side, image in self.images.items():
            runtime = self.hip if side == "native" else cuda
            self.sides[side] = runtime, runtime.load(image)

    def upload(self, array: Array) -> int:
        place = self.hip.allocate(array.nbytes)
        self.hip.copy(place, np.ascontiguousarray(array), array.nbytes)
        return place

    def counts(self) -> dict[str, float]:
        return take_counts(self.hip.library)

    def microseconds(self, launch: Callable[[], None]) -> float:
        """The wall time of a launch among others that follow each other without a pause."""
        times = []
        for _ in range(ROUNDS):
            start = time.perf_counter()
            for _ in range(LAUNCHES):
                launch()
            self.hip.synchronize()
            times.append((time.perf_counter() - start) / LAUNCHES)
        return 1e6 * statistics.median(times)

    def measure(self, side: str, name: str, case: Case, timed: bool) -> dict[str, float]:
        runtime, module = self.sides[side]
        kernel = runtime.kernel(module, name)
        buffers = {index: self.upload(item) for index, item in enumerate(case.arguments) if item.ndim}
        values = [
            buffers[index].to_bytes(8, "little") if index in buffers else bytes(item.data)
            for index, item in enumerate(case.arguments)
        ]

        def launch() -> None:
            runtime.start(kernel, (*case.grid, 1), (*case.block, 1), values)

        launch()
        self.hip.synchronize()
        result = np.empty(case.arguments[-1].shape, case.arguments[-1].dtype)
        place = buffers[len(values) - 1]
        self.hip.copy(result, place, result.nbytes)
        if not case.accepts(result):
            raise RedwarpError(f"the {side} build of {name} gave wrong results")
        cost = {"microseconds": self.microseconds(launch)} if timed else self.counts()
        for place in buffers.values():
            self.hip.free(place)
        return cost


def main(images: str, mode: str, scale: str, *names: str) -> None:
    """`images` is JSON: the file of each side."""
    bench = Bench(json.loads(images))
    for name in names:
        case = make_case(name, int(scale))
        try:
            costs: object = {side: bench.measure(side, name, case, mode == "time") for side in bench.sides}
        except RedwarpError as error:
            say(f"{name}: {error}")
            if mode == "count":
                bench.counts()
        else:
            print(json.dumps([name, costs]), flush=True)


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except RedwarpError as error:
        say(str(error))
        sys.exit(1)
