"""Turns what was measured into costs, and compares those of two builds or two runs."""

import re
import statistics
from collections.abc import Iterator, Mapping

from redwarp.recompile.targets import Target

Cost = dict[str, float]
# For each kernel, the cost of its "redwarp" and its "native" build. With --sass, of "ptx" too.
Results = Mapping[str, Mapping[str, Cost]]

# A mnemonic belongs to the first class that it matches.
CLASSES = {
    "waits": r"s_(wait|delay_alu|nop|clause|barrier|sleep|set_inst_prefetch|inst_prefetch)|buffer_\w*(inv|wb)"
    r"|global_(inv|wb)",
    "branches": r"s_(c?branch|setpc|swappc|endpgm)",
    "memory": r"s_(buffer_)?load|global_|flat_|scratch_|buffer_",
    "lds": r"ds_",
    "scalar": r"s_",
    "vector": r"v_",
}
LAUNCH_FACTS = ("transactions", "registers", "scratch")
# From the model in softgpu/wave/cycles.h.
MODELLED = ("cycles", "stalls", "load_stalls", "load_latency")
# Those that a change must not raise. Files that redwarp 0.1.0 wrote have no cycles.
WATCHED = ("instructions", *LAUNCH_FACTS, "cycles")


def occupancy(registers: float, target: Target) -> int:
    """The waves that a SIMD has registers for."""
    per_lane, granule, most_waves = target.registers
    return min(most_waves, per_lane // (-(-int(registers) // granule) * granule))


def by_class(counts: Cost) -> Cost:
    """Takes the software GPU's counts, by mnemonic."""
    totals = dict.fromkeys(CLASSES, 0.0)
    for mnemonic, count in counts.items():
        if kind := next((kind for kind, pattern in CLASSES.items() if re.match(pattern, mnemonic)), None):
            totals[kind] += count
    return totals


def cost_of(counts: Cost, target: Target) -> Cost:
    totals = by_class(counts)
    return {
        "instructions": int(sum(totals.values())),
        **{kind: int(count) for kind, count in totals.items()},
        **{name: counts[name] for name in (*LAUNCH_FACTS, *MODELLED)},
        "occupancy": occupancy(counts["registers"], target),
    }


def uncovered(cost: Cost) -> float:
    """The share of its loads' latency for which a wave has nothing of its own to do."""
    return cost["load_stalls"] / cost["load_latency"] if cost["load_latency"] else 0.0


def ratios(results: Results, measure: str, other: str = "native") -> dict[str, float]:
    return {name: sides["redwarp"][measure] / sides[other][measure] for name, sides in results.items()}


def summarise(results: Results, measure: str) -> dict[str, object]:
    by_kernel = ratios(results, measure)
    worst = max(by_kernel, key=by_kernel.__getitem__)
    summary: dict[str, object] = {
        "measure": measure,
        "geometric_mean": round(statistics.geometric_mean(by_kernel.values()), 3),
        "worst_kernel": worst,
        "worst_ratio": round(by_kernel[worst], 3),
    }
    if "ptx" in results[worst]:
        over_ptx = ratios(results, measure, "ptx").values()
        summary["geometric_mean_over_ptx"] = round(statistics.geometric_mean(over_ptx), 3)
    if measure == "instructions":
        summary["cycles"] = summarise(results, "cycles")
        summary["lower_occupancy"] = [
            name for name, ratio in ratios(results, "occupancy").items() if ratio < 1
        ]
        summary["added_scratch"] = [
            name
            for name, sides in results.items()
            if sides["redwarp"]["scratch"] > sides["native"]["scratch"]
        ]
    return summary


def regressions(results: Results, earlier: Results) -> Iterator[str]:
    for name in sorted(results.keys() & earlier.keys()):
        now, before = results[name]["redwarp"], earlier[name]["redwarp"]
        for measure in WATCHED:
            if measure in before and now[measure] > before[measure]:
                yield f"{name}: {measure} rose from {before[measure]:,} to {now[measure]:,}"
