"""cuSPARSE against NumPy, NVIDIA's headers, and the CPU results of PyTorch and SciPy."""

import functools
import re
import subprocess
from pathlib import Path

import pytest

from support import library_checks, library_headers, pythons
from support.nvidia import ROOT, TOOLKIT
from support.redwarp import run_program

HERE = Path(__file__).parent
SOURCES = ROOT / "interceptor" / "libraries" / "cusparse"


assert_launched = functools.partial(library_checks.assert_launched, prefix="sparse_")
assert_passes = functools.partial(library_checks.assert_passes, prefix="sparse_")


def test_a_product_agrees_with_numpy():
    assert_passes("sparse_formats.descriptors sparse_products.bsrmm:S", "product_f32")


def test_a_mistake_is_explained():
    run = assert_passes("sparse_formats.mistakes")
    assert (
        "cusparseSpMV_bufferSize was given an invalid value: it expects the result to be 4 by 1, not 6 by 1"
        in run.stderr
    )
    assert len(re.findall("^redwarp: cusparse", run.stderr, re.MULTILINE)) == 11


@pytest.mark.slow
def test_single_precision_agrees_with_numpy():
    checks = "sparse_products:S sparse_formats:S sparse_formats.offsets sparse_formats.sorts sparse_solves:S"
    typed = "product transposed_product sampled_product scale update select sum substitute factor tridiagonal"
    untyped = "derive move scan list sort_tiles merge unpack"
    assert_passes(
        checks,
        " ".join([*(f"{name}_f32" for name in typed.split()), *(f"{name}_i64" for name in untyped.split())]),
    )


@pytest.mark.workload
@pytest.mark.parametrize("release", [11, 12])
@pytest.mark.parametrize(
    ("checks", "kernels"),
    [
        ("sparse_products", "product_i32 transposed_product_c32 sampled_product_f64 sum_c64"),
        ("sparse_formats", "select_c64 update_f64 merge_i64"),
        ("sparse_solves", "substitute_c32 factor_c64 tridiagonal_f64"),
    ],
)
def test_every_type_agrees_with_numpy(checks, kernels, release):
    assert_passes(checks, kernels, env={"CUDA_RELEASE": release})


@pytest.mark.workload
def test_waves_of_64_agree_with_numpy():
    checks = "sparse_products.spmm:D sparse_products.spgemm:D sparse_solves.wide_levels"
    assert_passes(checks, "transposed_product_f64 scan_i64 substitute_f64", gpu="soft:gfx90a")


@pytest.mark.workload
def test_the_functions_have_the_headers_types(tmp_path):
    """Our prototypes, declared again after NVIDIA's, would conflict with them if any type differed."""
    sources = [str(path) for path in SOURCES.rglob("*.c") if path.name not in ("missing.c", "launch.c")]
    expanded = subprocess.check_output(["gcc", "-std=gnu2x", "-DRELEASE=12", "-E", "-P", *sources], text=True)
    found = re.findall(r'"default"\)\)\)\s*([\w\s*]+?\b(cusparse\w+)\s*\([^()]*\))', expanded)
    # These two come from the libraries' base, with int for their enumerations.
    ours = {name: text for text, name in found if name not in ("cusparseGetVersion", "cusparseGetProperty")}
    assert len(ours) > 250
    unseen = set(ours)
    for package in library_headers.SOURCES["cusparse"][1]:
        header = next(library_headers.headers_of(package).rglob("cusparse.h"))
        names = set(ours) & {
            f"cusparse{name}" for name in library_headers.declared_in(header.read_text(), "cusparse")
        }
        unseen -= names
        text = "typedef cusparseHandle_t Handle; typedef cusparseStatus_t HandleStatus;"
        text += "; ".join(ours[name] for name in names)
        if "ConstSpMatDescr_t" not in header.read_text():
            text = re.sub(r"cusparseConst(\w+Descr_t)", r"cusparse\1", text)
        # C++ would take a function with other parameters for an overload, unless its linkage is C's.
        (tmp_path / "both.cc").write_text(f'#include <cusparse.h>\nextern "C" {{ {text}; }}')
        includes = [
            f"-I{each}" for each in (header.parent, TOOLKIT / "include", TOOLKIT / "include" / "cccl")
        ]
        subprocess.run(["g++", "-fsyntax-only", "-w", *includes, tmp_path / "both.cc"], check=True)
    assert unseen == set()


@pytest.mark.workload
@pytest.mark.parametrize(
    ("job", "kernels"),
    [
        ("compressed", "product_f32 sampled_product_f32 sum_f32 substitute_f32"),
        ("coordinates", "product_f32 transposed_product_f32 sum_f32 derive_i64"),
    ],
)
def test_torch_agrees_with_its_cpu(job, kernels):
    assert_launched(
        run_program(pythons.with_torch(), HERE / "sparse_with_torch.py", job, timeout=3600, text=True),
        kernels,
    )


@pytest.mark.workload
@pytest.mark.parametrize(
    ("job", "kernels"),
    [
        ("arithmetic", "product_f64 transposed_product_f64 sum_f64 substitute_f64"),
        ("conversions", "sort_tiles_i64 move_i64 update_f64 select_f64"),
    ],
)
def test_cupy_agrees_with_scipy(tmp_path, job, kernels):
    script, environment = HERE / "sparse_with_cupy.py", {"CUPY_CACHE_DIR": tmp_path}
    assert_launched(
        run_program(pythons.with_cupy(), script, job, env=environment, timeout=3600, text=True), kernels
    )
