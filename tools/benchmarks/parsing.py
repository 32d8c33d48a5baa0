"""Whether the time and memory of parsing PTX grow in line with its size.

    python -m redwarp.tools.benchmarks.parsing [--megabytes N]
    python -m redwarp.tools.benchmarks.parsing FILE

Parses made-up modules of several shapes at N megabytes and at ten times that, each in a new process, and
fails when the cost of a byte grows by more than half. With FILE, parses every function in its fatbinaries.
"""

import argparse
import os
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

from redwarp.ptx.fatbin import find_fatbins
from redwarp.ptx.images import load_module, ranked_ptx
from redwarp.tools.cli.output import print_table

MEGABYTE = 1_000_000
SCALE = 10
WORST_GROWTH = 1.5
HEADER = ".version 9.0\n.target sm_86\n.address_size 64\n"


class Cost(NamedTuple):
    index_seconds: float
    parse_seconds: float
    functions: int
    statements: int


class Run(NamedTuple):
    size: int
    index_seconds: float
    parse_seconds: float
    memory: int

    @property
    def seconds(self) -> float:
        return self.index_seconds + self.parse_seconds

    def cells(self) -> list[str]:
        times = [f"{self.index_seconds:.2f}", f"{self.parse_seconds:.2f}"]
        return [f"{self.size / MEGABYTE:.0f}", *times, f"{self.memory / MEGABYTE:.0f}"]


def steps(count: int) -> str:
    """The kind of code that nvcc writes, with new registers in each step and some inline assembly."""
    return "".join(
        f"""$L__BB0_{n}:
    mad.lo.s32 %r{n + 1}, %r{n}, {n % 97}, %r1;
    mul.wide.s32 %rd{n}, %r{n + 1}, 4;
    ld.global.nc.v2.f32 {{%f{2 * n}, %f{2 * n + 1}}}, [%rd{n}+16];
    // begin inline asm
    {{.reg .f16 low,high;
    mov.b32 {{low,high}},%r{n + 1};
    cvt.f32.f16 %f{2 * n}, low;}}
    fma.rn.ftz.f32 %f{2 * n + 1}, %f{2 * n}, 0f3FB8AA3B, %f1;
    setp.lt.s32 %p{n}, %r{n + 1}, %r2;
    @%p{n} bra $L__BB0_{n // 2};
"""
        for n in range(count)
    )


def kernel(name: str, count: int) -> str:
    registers = {"pred": "%p", "b32": "%r", "b64": "%rd", "f32": "%f"}
    declarations = "".join(f".reg .{type} {stem}<{2 * count + 3}>;\n" for type, stem in registers.items())
    return f".visible .entry {name}(.param .u64 {name}_param_0)\n{{\n{declarations}{steps(count)}ret;\n}}\n"


def repeated(piece: Callable[[int], str], size: int) -> str:
    return "".join(map(piece, range(size // len(piece(0)))))


SHAPES: dict[str, Callable[[int], str]] = {
    "large kernels": lambda size: repeated(lambda n: kernel(f"k{n}", 500), size),
    "small kernels": lambda size: repeated(lambda n: kernel(f"k{n}", 5), size),
    "one kernel": lambda size: kernel("k", size // 390),
    "one table": lambda size: f".global .b8 table[] = {{{'127, ' * (size // 5)}0}};",
}


def parse(image: bytes) -> Cost:
    started = time.process_time()
    module = load_module([image])
    indexed = time.process_time()
    functions = map(module.function, module.function_names)
    statements = sum(len(function.body) for function in functions if function)
    return Cost(indexed - started, time.process_time() - indexed, len(module.function_names), statements)


def peak_bytes() -> int:
    """`ru_maxrss` would count the parent's peak as well."""
    status = Path("/proc/self/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024


def measure(image: bytes, times: int) -> Run:
    """Runs in a new process, and on the same core as its rival, so that a busy machine slows both alike."""
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    costs = [parse(image) for _ in range(times)]
    index_seconds = statistics.mean(cost.index_seconds for cost in costs)
    parse_seconds = statistics.mean(cost.parse_seconds for cost in costs)
    return Run(len(image), index_seconds, parse_seconds, peak_bytes())


def side_by_side(texts: list[str], times: list[int]) -> list[Run]:
    with ProcessPoolExecutor(len(texts), max_tasks_per_child=1) as pool:
        return list(pool.map(measure, [(HEADER + text).encode() for text in texts], times))


def measure_shapes(size: int) -> bool:
    (idle,) = side_by_side([""], [1])
    rows = [["shape", "MB", "index s", "bodies s", "memory MB", "time a byte", "memory a byte"]]
    is_linear = True
    for name, shape in SHAPES.items():
        runs = side_by_side([shape(size), shape(SCALE * size)], [SCALE, 1])
        small, large = (run._replace(memory=run.memory - idle.memory) for run in runs)
        size_ratio = large.size / small.size
        growth = [large.seconds / small.seconds / size_ratio, large.memory / small.memory / size_ratio]
        is_linear &= max(growth) <= WORST_GROWTH
        rows.append([name, *small.cells(), "", ""])
        rows.append([name, *large.cells(), *(f"x{ratio:.2f}" for ratio in growth)])
    print_table(rows)
    return is_linear


def measure_file(path: Path) -> None:
    fatbins = [fatbin for fatbin in find_fatbins(path.read_bytes()) if ranked_ptx(fatbin.entries)]
    costs = [parse(fatbin.data) for fatbin in fatbins]
    megabytes = sum(ranked_ptx(fatbin.entries)[0].size for fatbin in fatbins) / MEGABYTE
    print_table(
        [
            ("modules", "MB", "functions", "statements", "index s", "slowest index s", "bodies s"),
            (
                str(len(costs)),
                f"{megabytes:.0f}",
                str(sum(cost.functions for cost in costs)),
                str(sum(cost.statements for cost in costs)),
                f"{sum(cost.index_seconds for cost in costs):.2f}",
                f"{max((cost.index_seconds for cost in costs), default=0):.2f}",
                f"{sum(cost.parse_seconds for cost in costs):.2f}",
            ),
        ]
    )


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("file", nargs="?", type=Path, help="an executable or library with CUDA code")
    parser.add_argument("--megabytes", type=int, default=10)
    options = parser.parse_args()
    if options.file:
        measure_file(options.file)
        return 0
    return 0 if measure_shapes(options.megabytes * MEGABYTE) else 1


if __name__ == "__main__":
    sys.exit(main())
