"""Builds kernels of many kinds from one source each, as CUDA and as native HIP, checks both results, and
compares their cost: time on an AMD GPU, and executed instructions and issue cycles on the
software GPU.
It needs nvcc and AMD's device libraries. Exits with 1 if a result is wrong.

examples:
  redwarp bench
  redwarp bench --gpu soft:gfx90a --only 'gemm*'
  redwarp bench --llama-cpp CUDA_BUILD/lib SOURCE
  redwarp bench --gpu soft --json > before.json
  redwarp bench --gpu soft --against before.json
"""

import argparse
import json
import os
import subprocess
import sys
from fnmatch import fnmatchcase
from pathlib import Path

from redwarp import configuration
from redwarp.daemon.config.places import cache_directory
from redwarp.errors import RedwarpError
from redwarp.interceptor.run.gpus import SOFTWARE_TARGET, find_cards
from redwarp.recompile.targets import Target, find_target
from redwarp.terminal import say
from redwarp.tools import benchmarks
from redwarp.tools.benchmarks.kernels import build, chart, costs
from redwarp.tools.benchmarks.kernels.costs import Cost, Results
from redwarp.tools.cli.options import add_gpu_option, add_json_option, resolve_gpu
from redwarp.tools.cli.output import Progress, print_json, print_table

FORMAT_VERSION = 1
# Enough blocks to fill a card. The software GPU counts the same for each block, so a few do.
CARD_SCALE = 512
MOST_SCALE = 4096
CLASS_COLUMNS = ("vector", "scalar", "memory", "lds", "branches", "waits")


def _scale(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= MOST_SCALE:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1 to {MOST_SCALE}")
    return int(text)


def configure(parser: argparse.ArgumentParser) -> None:
    add_gpu_option(parser)
    parser.add_argument("--only", metavar="PATTERN", default="*", help="only kernels named like this")
    inputs = parser.add_mutually_exclusive_group()
    inputs.add_argument(
        "--sass", action="store_true", help="translate NVIDIA's machine code, and compare it with PTX too"
    )
    inputs.add_argument(
        "--llama-cpp",
        nargs=2,
        type=Path,
        metavar=("LIBRARIES", "SOURCE"),
        help="compare llama.cpp's CUDA build with its HIP build, in place of the kernels",
    )
    parser.add_argument(
        "--scale",
        type=_scale,
        metavar="N",
        help=f"multiplies each grid (default: {CARD_SCALE} on a card, else 1)",
    )
    parser.add_argument(
        "--against",
        type=Path,
        metavar="FILE",
        help="exit with 1 if a count is worse than in this --json output",
    )
    parser.add_argument("--chart", type=Path, metavar="FILE", help="draw the ratios into an SVG file")
    parser.add_argument(
        "--builds", type=Path, metavar="DIR", help="where to keep what is built (default: beside the cache)"
    )
    add_json_option(parser)


def _chosen_kernels(pattern: str, of_llama: bool) -> list[str]:
    from redwarp.tools.benchmarks.kernels.cases import CASES
    from redwarp.tools.benchmarks.llama.operations import operations

    known = list(operations(1) if of_llama else CASES)
    if names := [name for name in known if fnmatchcase(name, pattern)]:
        return names
    raise RedwarpError(f"no kernel matches {pattern!r}; they are {', '.join(known)}")


def _target_of(gpu: str) -> Target:
    if gpu == "amd" and (cards := find_cards()):
        return find_target(cards[0].target)
    return find_target(gpu.partition(":")[2] or SOFTWARE_TARGET)


def _watched(cost: Cost) -> Cost:
    return {
        measure: int(cost[measure]) for measure in costs.WATCHED if measure != "cycles" or measure in cost
    }


def earlier_results(path: Path, setting: dict[str, object]) -> Results:
    try:
        document = json.loads(path.read_bytes())
        differing = [key for key, value in setting.items() if document[key] != value]
        if differing:
            raise RedwarpError(f"{path} is from a run with another {' and '.join(differing)}")
        return {name: {"redwarp": _watched(sides["redwarp"])} for name, sides in document["kernels"].items()}
    except (ValueError, LookupError, TypeError, AttributeError):
        raise RedwarpError(f"{path} is not what `redwarp bench --gpu soft --json` prints") from None


def measure_kernels(
    gpu: str, images: object, scale: int, names: list[str], suite: str = "kernels"
) -> dict[str, dict[str, Cost]]:
    """The suite's measure.py takes `images`. The kernels that are left out have been complained of."""
    arguments = [json.dumps(images, default=str), "time" if gpu == "amd" else "count", str(scale)]
    command = [sys.executable, "-m", "redwarp", "run", "--gpu", gpu, "--"]
    command += [sys.executable, "-m", f"{benchmarks.__name__}.{suite}.measure", *arguments, *names]
    switches = configuration.SOFTGPU.get() + ("" if gpu == "amd" else ",count,threads=1")
    environment = os.environ | {configuration.SOFTGPU.variable: switches}
    found = {}
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as child,
        Progress(len(names), "kernel") as progress,
    ):
        for name, sides in map(json.loads, child.stdout or ()):
            found[name] = sides
            progress.advance()
    if not found:
        raise RedwarpError("no kernel could be measured")
    return found


def _ratio(sides: dict[str, Cost], measure: str) -> str:
    ours, native = sides["redwarp"][measure], sides["native"][measure]
    return f"{ours / native:.2f}" if native else f"{ours:,}/0" if ours else "-"


def _print_results(results: dict[str, dict[str, Cost]], measure: str) -> None:
    counted = measure == "instructions"
    as_ratios = ("cycles", "stalls", *CLASS_COLUMNS, "transactions") if counted else ()
    as_pairs = ("registers", "occupancy", "scratch") if counted else ()
    rows = [
        ["kernel", measure, "native", "ratio", *as_ratios, *as_pairs, *(["uncovered"] if counted else [])]
    ]
    for name, sides in results.items():
        ours, native = sides["redwarp"], sides["native"]
        rows.append(
            [
                name,
                *(f"{side[measure]:,.0f}" for side in (ours, native)),
                *(_ratio(sides, column) for column in (measure, *as_ratios)),
                *(f"{ours[column]}/{native[column]}" for column in as_pairs),
                *([f"{costs.uncovered(ours):.0%}/{costs.uncovered(native):.0%}"] if counted else []),
            ]
        )
    print_table(rows)
    print()
    for each in (measure, "cycles") if counted else (measure,):
        summary = costs.summarise(results, each)
        print(
            f"redwarp / native HIP, in {each}: geometric mean {summary['geometric_mean']:.2f}, "
            f"worst {summary['worst_ratio']:.2f} ({summary['worst_kernel']})"
        )
    if over_ptx := costs.summarise(results, measure).get("geometric_mean_over_ptx"):
        print(f"lifted machine code / its PTX twin: geometric mean {over_ptx:.2f}")


def _layer_ratios(results: Results, measure: str, scale: int) -> dict[str, float]:
    from redwarp.tools.benchmarks.llama.operations import layer_ratios

    return layer_ratios(results, measure, scale)


def main(options: argparse.Namespace) -> int:
    names, gpu = _chosen_kernels(options.only, bool(options.llama_cpp)), resolve_gpu(options.gpu)
    timed, target = gpu == "amd", _target_of(gpu)
    form = "llama.cpp" if options.llama_cpp else "sass" if options.sass else "ptx"
    measure, scale = (
        "microseconds" if timed else "instructions",
        options.scale or (CARD_SCALE if timed else 1),
    )
    setting = {"version": FORMAT_VERSION, "target": target.name, "input": form, "scale": scale}
    if options.against and timed:
        options.usage_error("--against compares counts, which need --gpu soft")
    earlier = earlier_results(options.against, setting) if options.against else {}

    folder = options.builds or Path(f"{cache_directory()}-bench")
    folder.mkdir(parents=True, exist_ok=True)
    if options.llama_cpp:
        results = measure_kernels(gpu, [*options.llama_cpp, folder, target.name], scale, names, "llama")
    else:
        images = {
            "redwarp": build.build_cuda(folder, form),
            "native": build.build_native(folder, target.name),
        }
        if options.sass:
            images["ptx"] = build.build_cuda(folder, "ptx")
        results = measure_kernels(gpu, images, scale, names)
    if not timed:
        results = {
            name: {side: costs.cost_of(counts, target) for side, counts in sides.items()}
            for name, sides in results.items()
        }

    layers = _layer_ratios(results, measure, scale) if options.llama_cpp else {}
    in_cycles = _layer_ratios(results, "cycles", scale) if layers and not timed else {}
    if options.json:
        totals = {"layer": layers, "layer_cycles": in_cycles}
        summary = costs.summarise(results, measure) | {key: each for key, each in totals.items() if each}
        print_json({**setting, "summary": summary, "kernels": results})
    else:
        _print_results(results, measure)
        for phase, ratio in layers.items():
            cycles = f", and {in_cycles[phase]:.2f} in cycles" if in_cycles else ""
            print(f"a {phase} through one layer of Llama 3 8B: {ratio:.2f} in {measure}{cycles}")
    if options.chart:
        title = f"{measure.capitalize()} on {target.name}, redwarp / native HIP (shorter is better)"
        options.chart.write_text(chart.draw(title, costs.ratios(results, measure)))
    problems = [f"{name} could not be measured" for name in names if name not in results]
    problems += costs.regressions(results, earlier)
    for problem in problems:
        say(problem)
    return 1 if problems else 0
