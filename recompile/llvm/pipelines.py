"""The ways in which LLVM is asked to optimise, and the order in which a kernel tries them."""

import re

from redwarp.recompile.targets import Has, Target


def for_llvm(*options: str) -> list[str]:
    return [f"-mllvm=-{option}" for option in options]


# At -O0 every register would live in scratch, of which large kernels would need more than there is.
UNTUNED = ["-O1"]
# nvcc has vectorised loops and run LLVM's scalar passes for GPUs. Doing that again costs time and registers.
COMMON = ["-fno-vectorize"]
NO_SCALAR_PASSES = for_llvm("amdgpu-scalar-ir-passes=false")
# But it leaves these where it feared that an index might wrap, which a block's bounds often rule out.
WIDE_SCALING = re.compile(r"= mul i64 \S+, (\d+)$", re.MULTILINE)
FEWEST_WIDE_SCALINGS, MOST_LINES_FOR_SCALAR_PASSES = 4, 2000
# nvcc leaves some loops of a known length for ptxas to unroll. The threshold is LLVM's own for loops over LDS
# variables.
UNROLLING = ["threshold=1000", "runtime=false", "allow-partial=false", "allow-peeling=false"]
FAST = ["-O2", *for_llvm(*(f"unroll-{setting}" for setting in UNROLLING))]
# Computes a value again where FAST would keep it in a register, and unrolls nothing.
FRUGAL = ["-O1", *for_llvm("opt-disable=licm", "disable-lsr", "disable-machine-licm", "disable-machine-cse")]
FRUGAL += for_llvm("amdgpu-load-store-vectorizer", "amdgpu-sdwa-peephole")  # which -O1 would leave out
# Else CodeGenPrepare starts a block again after each change, which takes quadratic time.
FRUGAL += for_llvm("cgpp-huge-func=0")
# Beside a run of straight code that is this long, what FAST saves is small and its spills are likely.
LONG_RUN_LINES = 2048
# Two of these can share an instruction, and the search for such pairs is not worth its time without them.
SHORT_ARITHMETIC = re.compile(r"= (?:and|or|xor|shl|lshr|ashr|add|sub|mul) i16 ")


def has_long_run(ir: str) -> bool:
    return any(run.count("\n") > LONG_RUN_LINES for run in ir.split(":\n"))


def repays_scalar_passes(ir: str) -> bool:
    scalings = sum(int(factor).bit_count() > 1 for factor in WIDE_SCALING.findall(ir))
    return scalings >= FEWEST_WIDE_SCALINGS and ir.count("\n") <= MOST_LINES_FOR_SCALAR_PASSES


def pipelines(ir: str, target: Target, tuned: bool) -> list[list[str]]:
    """clang's flags for each attempt. A later one is made only if the earlier ones spill."""
    if not tuned:
        return [UNTUNED]
    has_pairs = Has.PACKED_SINGLES in target.has or SHORT_ARITHMETIC.search(ir)
    packing = "-fslp-vectorize" if has_pairs else "-fno-slp-vectorize"
    scalar = [] if repays_scalar_passes(ir) else NO_SCALAR_PASSES
    return [
        [*flags, *COMMON, *scalar, packing] for flags in ([FRUGAL] if has_long_run(ir) else [FAST, FRUGAL])
    ]
