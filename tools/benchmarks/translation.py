"""How good the code for a large library is, and how long translating it takes beside ptxas.

    python -m redwarp.tools.benchmarks.translation code FILE [--every N] [--target GFX]
    python -m redwarp.tools.benchmarks.translation time FILE [--every N] [--modules N]

`code` counts the kernels that spill and the memory instructions that are flat. `time` takes the largest
modules, and measures processor time. Both translate every Nth kernel, and `time` scales that to the module.
"""

import argparse
import os
import re
import resource
import statistics
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from redwarp.interceptor.run.gpus import SOFTWARE_TARGET
from redwarp.names import demangle
from redwarp.ptx.fatbin import Entry, find_fatbins
from redwarp.ptx.images import REPORTED_ARCH, module_from_text, ranked_ptx
from redwarp.recompile.llvm.code_object import count_spills
from redwarp.recompile.targets import Target, find_target
from redwarp.recompile.translate import compile_kernel, emit_assembly
from redwarp.tools.benchmarks.kernels.build import find_nvcc
from redwarp.tools.cli.output import print_table

MEMORY_INSTRUCTION = re.compile(r"^\t(flat|global|scratch|buffer_(?:load|store)|ds|s_load)_", re.MULTILINE)


def ptx_entries(path: Path) -> list[Entry]:
    return [
        entries[0] for fatbin in find_fatbins(path.read_bytes()) if (entries := ranked_ptx(fatbin.entries))
    ]


def text_of(entry: Entry) -> str:
    return entry.payload().decode()


def sampled_assembly(path: Path, every: int, target: Target) -> Iterator[tuple[str, str]]:
    seen = 0
    for entry in ptx_entries(path):
        module = module_from_text(text_of(entry))
        for kernel in list(module.kernels)[-(seen + 1) % every :: every]:
            yield kernel, emit_assembly(module, kernel, target)
        seen += len(module.kernels)


def measure_code(path: Path, every: int, target: Target) -> None:
    kernels, spilling, accesses = 0, 0, Counter[str]()
    for kernel, assembly in sampled_assembly(path, every, target):
        kernels += 1
        accesses.update(MEMORY_INSTRUCTION.findall(assembly))
        if spilled := count_spills(assembly.encode()):
            spilling += 1
            print(f"{spilled:4} spilled by {demangle(kernel)[:90]}", flush=True)
    flat, total = accesses["flat"], accesses.total()
    print(f"{spilling} of {kernels} kernels spill vector registers ({spilling / kernels:.1%})")
    print(f"{flat:,} of {total:,} memory instructions are flat ({flat / total:.2%})")


def seconds_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def ptxas_seconds(text: str) -> float:
    with tempfile.NamedTemporaryFile("w", suffix=".ptx") as source:
        print(text, file=source, flush=True)
        start, ptxas = seconds_of_children(), Path(find_nvcc()).with_name("ptxas")
        subprocess.run([ptxas, f"-arch=sm_{REPORTED_ARCH}", source.name, "-o", os.devnull], check=True)
        return seconds_of_children() - start


def time_module(entry: Entry, every: int, target: Target) -> list[str]:
    text, start = text_of(entry), time.process_time()
    module = module_from_text(text)
    indexing, in_python, in_all = time.process_time() - start, [], []
    for kernel in list(module.kernels)[every // 2 :: every]:
        start, start_of_children = time.process_time(), seconds_of_children()
        compile_kernel(module, kernel, target)
        in_python.append(time.process_time() - start)
        in_all.append(in_python[-1] + seconds_of_children() - start_of_children)
    count, ptxas, ready = len(module.kernels), ptxas_seconds(text), indexing + statistics.median(in_all)
    python, whole = (indexing + count * statistics.mean(times) for times in (in_python, in_all))
    return [
        f"{len(text) / 1e6:.1f}",
        f"{len(in_all)}/{count}",
        *(f"{seconds:.2f}" for seconds in (ptxas, ready, whole)),
        f"{ptxas / ready:.0f}",
        f"{whole / ptxas:.2f}",
        f"{python / whole:.0%}",
    ]


def measure_time(path: Path, every: int, target: Target, modules: int) -> None:
    largest = sorted(ptx_entries(path), key=lambda entry: entry.size, reverse=True)[:modules]
    head = ["MB", "kernels", "ptxas s", "median s", "module s", "times sooner", "module/ptxas", "Python"]
    print_table([head, *(time_module(entry, every, target) for entry in largest)])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("what", choices=["code", "time"])
    parser.add_argument("file", type=Path)
    parser.add_argument("--every", type=int, default=1)
    parser.add_argument("--modules", type=int, default=3)
    parser.add_argument("--target", type=find_target, default=SOFTWARE_TARGET)
    options = parser.parse_args()
    if options.what == "code":
        measure_code(options.file, options.every, options.target)
    else:
        measure_time(options.file, options.every, options.target, options.modules)


if __name__ == "__main__":
    main()
