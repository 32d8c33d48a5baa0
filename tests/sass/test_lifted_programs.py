"""The self-checking programs and the random ones give the host's results when built without PTX."""

import pytest
from end_to_end import random_cuda
from end_to_end.checks import assert_passes, short_name
from end_to_end.test_random_programs import EXACT_FLOATS

from support.nvidia import PROGRAMS, nvcc
from support.programs import own_flags, sources_in
from support.redwarp import run_program
from support.sass_builds import BUILDS, assert_passes_lifted, build, flags_of, nvcc_12, only

FOLDERS = ("everyday", "language", "numerics", "warps", "concurrency", "libraries")
SOURCES = [source for source in sources_in(*FOLDERS) if source.stem != "newest_target"]
ALWAYS = {"module_variables", "rounding", "recursion", "meeting", "stack_limit", "waits_in_recursion"}
ALWAYS |= {
    "aligned_parameters",
    "large_switch",
    "lone_kernel_tables",
    "volatile_handover",
    "waits_in_functions",
}
SLOW = {"address_spaces", "printf", "virtual_calls", "waiting", "mma_gemm", "async_copies", "votes", "stack"}
BATCH = 50
MISCOMPILED = 1163  # see test_ptxas_widens_a_negated_short_wrongly


def marked(source):
    marks = (
        [] if source.stem in ALWAYS else [pytest.mark.slow if source.stem in SLOW else pytest.mark.workload]
    )
    return pytest.param(source, marks=marks, id=short_name(source))


@pytest.mark.parametrize("source", [marked(source) for source in SOURCES])
def test_program(source):
    assert_passes_lifted(build(source))


@pytest.mark.workload
@pytest.mark.parametrize("source", SOURCES, ids=short_name)
def test_program_from_cuda_12(source):
    assert_passes_lifted(nvcc_12(source, *flags_of(source)))


@pytest.mark.workload
@pytest.mark.parametrize("arch", [75, 80, 89])
@pytest.mark.parametrize("source", SOURCES, ids=short_name)
def test_program_for_another_gpu(source, arch):
    if arch == 75 and any(flag.startswith("-arch=") for flag in own_flags(source)):
        pytest.skip("the program needs a later GPU")
    assert_passes_lifted(build(source, arch))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["sampling", "surfaces"])
def test_textures(name):
    assert_passes_lifted(build(PROGRAMS / "textures" / f"{name}.cu"))


@pytest.mark.slow
def test_separately_compiled_files():
    assert_passes_lifted(nvcc(*sources_in("linked"), "-rdc=true", only(86)))


def test_ptx_wins_unless_sass_is_preferred():
    program = nvcc(PROGRAMS / "everyday" / "matrix_product.cu", "-arch=sm_86")
    assert assert_passes(program).report["kernels_lifted"] == 0
    assert_passes_lifted(program, env={"REDWARP_PREFER": "sass"})


@pytest.mark.slow
def test_a_later_generation_is_named():
    run = run_program(build(PROGRAMS / "everyday" / "vector_add.cu", 90))
    assert run.returncode != 0
    assert "only machine code for sm_90; machine code can be lifted from sm_75" in run.stderr


def check_random(seeds, arch, compile_with=nvcc):
    BUILDS.mkdir(parents=True, exist_ok=True)
    source = BUILDS / f"seeds_{seeds[0]}_to_{seeds[-1]}.cu"
    source.write_text(random_cuda.batch(seeds))
    program = compile_with(source, f"-I{PROGRAMS}", "-w", *EXACT_FLOATS, only(arch))
    report = assert_passes_lifted(program, env={"REDWARP_SOFTGPU": "strict,steps=20000000"})
    assert report["launches"] == len(seeds)


@pytest.mark.parametrize("arch", [86, *(pytest.param(arch, marks=pytest.mark.slow) for arch in (75, 80))])
def test_a_few_random_programs(arch):
    check_random(range(100 * arch, 100 * arch + 8), arch)


@pytest.mark.workload
@pytest.mark.parametrize("first", range(0, 2000, BATCH))
@pytest.mark.parametrize("cuda", [12, 13])
def test_two_thousand_random_programs(cuda, first):
    seeds = [seed for seed in range(first, first + BATCH) if seed != MISCOMPILED]
    check_random(seeds, 86, nvcc_12 if cuda == 12 else nvcc)


@pytest.mark.workload
@pytest.mark.xfail(
    strict=True, reason="ptxas widens neg.s16 of -32768 to +32768, and lifted code does the same"
)
@pytest.mark.parametrize("cuda", [12, 13])
def test_the_random_program_that_ptxas_miscompiles(cuda):
    check_random([MISCOMPILED], 86, nvcc_12 if cuda == 12 else nvcc)
