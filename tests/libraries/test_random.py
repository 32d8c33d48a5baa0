"""cuRAND's host library, against NumPy, NVIDIA's `curand_kernel.h` and CuPy."""

import sys
from pathlib import Path

import pytest

from redwarp.interceptor.run.environment import LIBRARIES
from support import library_checks, library_headers, pythons
from support.nvidia import nvcc
from support.redwarp import run_program

HERE = Path(__file__).parent
ENGINES = ["xorwow", "mrg32k3a", "philox"]
KERNELS = ["seed_i32", "bits_i32", "uniform_f32", "uniform_f64", "normal_f32", "normal_f64", "poisson_i32"]


def run_checks(*checks):
    return library_checks.assert_passes(" ".join(f"random_numbers.{each}" for each in checks))


def assert_launched(run, engine, kernels):
    library_checks.assert_launched(run, " ".join(kernels), f"{engine}_")


def headers():
    [package] = library_headers.SOURCES["curand"][1]
    return next(library_headers.headers_of(package).rglob("curand.h")).parent


def test_the_default_generator_gives_nvidias_numbers_and_mistakes_are_explained():
    run = run_checks("published", "mistakes")
    assert_launched(run, "xorwow", ["seed_i32", "uniform_f64"])
    assert (
        "redwarp: curandGenerateNormal was given an invalid value: it expects an even count\n" in run.stderr
    )


def test_a_generator_that_is_lacking_is_named():
    script = (
        "from ctypes import *; print(CDLL('libcurand.so.10').curandCreateGenerator(byref(c_void_p()), 142))"
    )
    run = run_program(sys.executable, "-c", script, text=True)
    assert run.stdout == "204\n"
    assert "curandCreateGenerator does not support the generator MT19937" in run.stderr


@pytest.mark.slow
@pytest.mark.parametrize("engine", ENGINES)
def test_each_generator_agrees_with_numpy(engine):
    run = run_checks(f"bits:{engine}", f"bits:host-{engine}", f"in_a_graph:{engine}", f"normal:host-{engine}")
    assert_launched(run, engine, ["seed_i32", "bits_i32"])


@pytest.mark.workload
def test_every_distribution_agrees_with_numpy():
    run = run_checks("")
    for engine in ENGINES:
        assert_launched(run, engine, KERNELS)


@pytest.mark.workload
def test_the_sequences_are_those_of_nvidias_header():
    options = [f"-I{headers()}", f"-L{LIBRARIES}", "-l:libcurand.so.10", "-arch=compute_86", "-w"]
    run = run_program(nvcc(HERE / "with_curand_kernel.cu", *options), text=True)
    for engine in ENGINES:
        assert_launched(run, engine, KERNELS[:-1])


@pytest.mark.workload
def test_cupy_draws_from_the_right_distributions(tmp_path):
    script = HERE / "with_cupy_random.py"
    run = run_program(pythons.with_cupy(), script, env={"CUPY_CACHE_DIR": tmp_path}, timeout=3600, text=True)
    for engine in ENGINES:
        assert_launched(run, engine, ["uniform_f64", "normal_f32"])


@pytest.mark.slow
def test_a_seeding_that_is_captured_takes_effect_once():
    assert_launched(run_checks("seeded_in_a_capture:xorwow"), "xorwow", ["seed_i32", "bits_i32"])
