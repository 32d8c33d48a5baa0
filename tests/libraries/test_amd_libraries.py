"""The forwarding to AMD's libraries, against their headers and on the libraries themselves."""

import subprocess
import sys
from pathlib import Path

import pytest

from support import amd_libraries, pythons
from support.library_checks import assert_launched
from support.library_headers import signatures
from support.nvidia import ROOT
from support.redwarp import run_program

HERE = Path(__file__).parent


@pytest.mark.workload
@pytest.mark.parametrize(
    ("source", "release", "samples"),
    [
        *(
            ("amd_numbers.c", each, "rocblas_gemm_batched_ex hipfftMakePlanMany64")
            for each in amd_libraries.HEADERS
        ),
        ("amd_newer_numbers.cpp", "6.4", "rocsolver_zunmqr rocsparse_spmm"),
        (
            "amd_newer_numbers.cpp",
            "7.2",
            "rocsolver_zunmqr rocsparse_spmm miopenDestroy ncclSend hipblasLtMatmul",
        ),
    ],
)
def test_numbers_and_prototypes_agree_with_the_headers(source, release, samples):
    folders = *amd_libraries.headers(release), ROOT / "interceptor" / "libraries"
    found = signatures(HERE / source, *folders, flags=["-std=gnu++20"] * source.endswith(".cpp"))
    ours = {name.removeprefix("ours_"): found[name] for name in found if name.startswith("ours_")}
    assert set(samples.split()) <= set(ours)
    assert ours == {name: found[name] for name in ours}


@pytest.fixture
def on_rocm(tmp_path):
    """Runs checks with some of AMD's libraries, over the emulated KFD."""

    def run(libraries, *checks, card="gfx1100", **variables):
        amd_libraries.install(*libraries.split())
        settings = amd_libraries.environment(card) | {"ROCFFT_RTC_CACHE_PATH": tmp_path / "rocfft.db"}
        settings |= {"MIOPEN_USER_DB_PATH": tmp_path, "MIOPEN_CUSTOM_CACHE_DIR": tmp_path} | variables
        result = run_program(
            sys.executable, HERE / "checks" / "run.py", *checks, gpu="amd", env=settings, text=True
        )
        assert result.returncode == 0, result.stdout + result.stderr
        return result

    return run


def kernels(run):
    return set(run.report["launches_by_kernel"])


@pytest.mark.rocm
def test_products_on_rocblas(on_rocm):
    run = on_rocm("rocblas", "forwarded.products", "forwarded.epilogue", "forwarded.solve")
    assert kernels(run) == {"redwarp_entrywise_f64", "redwarp_solve_c64"}
    assert "redwarp:" not in run.stderr


@pytest.mark.rocm
@pytest.mark.parametrize("types", ["f16", "f16-to-f32", "bf16", "i8"])
def test_narrow_products_on_rocblas(on_rocm, types):
    assert kernels(on_rocm("rocblas", f"forwarded.narrow_products:{types}")) == set()


@pytest.mark.rocm
def test_a_narrow_result_of_rocblas_is_rounded_once(on_rocm, tmp_path):
    run = on_rocm("rocblas", "forwarded.narrow_epilogue", HIPBLASLT_TENSILE_LIBPATH=tmp_path)
    assert kernels(run) == {"redwarp_entrywise_f32"}


@pytest.mark.rocm
def test_transforms_on_hipfft(on_rocm):
    assert kernels(on_rocm("hipfft", "forwarded.transforms")) == set()


@pytest.mark.rocm
@pytest.mark.workload
def test_plans_of_hipfft_with_graphs_and_streams(on_rocm):
    checks = "plans.outlived_by_a_graph", "plans.in_two_streams", "plans.across_a_reset:64"
    assert kernels(on_rocm("hipfft", *checks)) == set()


def cases(slice_in_ci, *rest):
    """Words that name checks. `make workloads` runs the rest."""
    return pytest.mark.parametrize(
        "checks", [slice_in_ci, *(pytest.param(each, marks=pytest.mark.workload) for each in rest)]
    )


@pytest.mark.rocm
@cases(
    "forwarded.factorisations:S forwarded.reductions:S",
    "forwarded.factorisations forwarded.reductions forwarded.in_blocks",
)
def test_rocsolver_needs_no_lapack(on_rocm, tmp_path, checks):
    run = on_rocm("rocsolver", *checks.split(), REDWARP_LAPACK=tmp_path / "absent.so")
    assert "redwarp:" not in run.stderr


@pytest.mark.rocm
@cases(
    "factors.lu_of_a_permutation:S factors.lu_of_a_wide_range:S factors.shared_reflections:S"
    " factors.awkward_qr:S spectra.awkward_spectra:S",
    "factors:S spectra:S solver_handles",
    "factors:Z spectra:Z",
)
def test_cusolver_keeps_its_conventions_on_rocsolver(on_rocm, checks):
    """Also where rocSOLVER's own answer is wrong."""
    run = on_rocm("rocsolver", *checks.split())
    assert kernels(run) & {"redwarp_squares_f32", "redwarp_squares_c64"} and "refused" not in run.stderr


@pytest.mark.rocm
@cases("forwarded.fused_products:f16 forwarded.narrow_epilogue", "forwarded.fused_products")
def test_epilogues_on_hipblaslt(on_rocm, checks):
    run = on_rocm("hipblaslt", *checks.split())
    assert kernels(run) == set() and "redwarp:" not in run.stderr


@pytest.mark.rocm
@cases("forwarded.sparse_products:S", "forwarded.sparse_products")
def test_sparse_products_on_rocsparse(on_rocm, checks):
    run = on_rocm("rocsparse", *checks.split())
    assert kernels(run) == set() and "redwarp:" not in run.stderr


@pytest.mark.rocm
@cases(
    "forwarded.convolutions:f16-3x3 forwarded.convolutions:f32-1x1",
    " ".join(f"forwarded.convolutions:{each}" for each in ("f32-strided", "f32-volume", "bf16-line")),
)
def test_convolutions_on_miopen(on_rocm, checks):
    run = on_rocm("miopen", *checks.split())
    assert kernels(run) == set() and "redwarp:" not in run.stderr


@pytest.mark.rocm
@pytest.mark.workload
@pytest.mark.parametrize(
    ("library", "checks"),
    [
        ("hipblaslt", "lt"),
        ("miopen", "forwarded.convolutions dnn_convolutions:f32 dnn_convolutions:f16"),
        ("rocsparse", " ".join(f"sparse_products:{letter}" for letter in "SZ")),
    ],
)
def test_the_usual_checks_pass_beside_amds_library(on_rocm, library, checks):
    assert "refused" not in on_rocm(library, *checks.split()).stderr


@pytest.mark.rocm
@pytest.mark.workload
def test_two_processes_on_rccl(on_rocm, tmp_path):
    shim = tmp_path / "topology.so"
    subprocess.run(["gcc", "-shared", "-fPIC", HERE / "topology_for_rccl.c", "-o", shim], check=True)
    for node in (1, 2):
        folder = tmp_path / "kfd" / "topology" / "nodes" / str(node)
        (folder / "io_links").mkdir(parents=True)
        (folder / "gpu_id").write_text(f"{node}\n")
        (folder / "properties").write_text(
            f"unique_id {node}\nlocation_id {2 + node << 8}\ndomain 0\nvendor_id 4098\n"
        )
    settings = {"NCCL_SOCKET_IFNAME": "lo", "NCCL_IB_DISABLE": 1, "NCCL_RAS_ENABLE": 0, "KFD_CLASS": tmp_path}
    check = "rccl", "collectives.processes_and_graphs"
    preloaded = f"{shim}:{amd_libraries.environment()['LD_PRELOAD']}"
    run = on_rocm(*check, card="gfx1100,gfx1100", LD_PRELOAD=preloaded, **settings)
    # Only the sum of 8-bit floats is ours.
    assert run.report["launches_by_kernel"] == {"redwarp_combine_f32": 2}
    run = on_rocm(*check, card="gfx1100,gfx1100", **settings)
    assert "RCCL could not make a communicator" in run.stderr


@pytest.mark.rocm
def test_a_card_that_the_libraries_lack_gets_our_kernels(on_rocm):
    names = "products:D factorisations:S fused_products:f32 sparse_products:S convolutions:f32-1x1"
    checks = [f"forwarded.{name}" for name in names.split()]
    run = on_rocm("rocsolver hipblaslt rocsparse miopen", *checks, card="gfx1031")
    assert {"redwarp_gather_i32", "redwarp_sparse_product_f32"} <= kernels(run)
    for library in ("rocBLAS", "hipBLASLt", "rocSPARSE"):
        assert f"{library} has no kernels for gfx1031" in run.stderr


@pytest.mark.rocm
@pytest.mark.workload
@pytest.mark.parametrize(
    ("library", "script", "job"),
    [("rocsolver", "linalg_with_torch.py", "spectra"), ("rocsparse", "sparse_with_torch.py", "compressed")],
)
def test_pytorch_agrees_with_its_cpu(library, script, job):
    amd_libraries.install(library)
    settings = amd_libraries.environment()
    run = run_program(
        pythons.with_torch(), HERE / script, job, gpu="amd", env=settings, timeout=3600, text=True
    )
    assert_launched(run, {"rocsolver": "squares_f32", "rocsparse": "sparse_sum_f32"}[library])
    assert "redwarp: roc" not in run.stderr
