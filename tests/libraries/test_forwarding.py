"""What goes to AMD's libraries, seen through ones that only talk. test_amd_libraries.py runs AMD's own."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from redwarp.interceptor.run.environment import LIBRARIES
from support.library_checks import assert_passes
from support.nvidia import ROOT
from support.redwarp import run_program

HERE = Path(__file__).parent
START = """
import gpu
from cublas import *
from operands import *
gpu.start()
blas, stream = Handle(), gpu.new_stream()
def multiply(kind, m, alpha=2):
    a, b, c = matrix(kind, kind.draw(4, m)), matrix(kind, kind.draw(4, 3)), matrix(kind, np.zeros((m, 3)))
    scalars = blas.scalar(kind, alpha), blas.scalar(kind, 0)
    arguments = [T, N, m, 3, 4, scalars[0], *a, *b, scalars[1], *c]
    call = lambda: blas("Hgemm" if kind is F16 else "Sgemm_v2", *arguments)
    return call, lambda: c.expect(alpha * a.values.T @ b.values)
"""


@pytest.fixture
def run(tmp_path):
    for source, name in (("talking_rocblas.c", "librocblas.so.4"), ("talking_hipfft.c", "libhipfft.so.0")):
        subprocess.run(["gcc", "-shared", "-fPIC", HERE / source, "-o", tmp_path / name], check=True)
    (tmp_path / "rocblas" / "library").mkdir(parents=True)

    def run(script, cards):
        for card in cards:
            (tmp_path / "rocblas" / "library" / f"TensileLibrary_lazy_{card}.dat").touch()
        settings = {"PYTHONPATH": HERE / "checks", "REDWARP_ROCM_LIBRARIES": tmp_path}
        result = run_program(
            sys.executable, "-uc", START + script, gpu="soft:gfx1100", env=settings, text=True
        )
        assert result.returncode == 0, result.stderr
        return result

    return run


def test_a_captured_product_is_forwarded_at_each_launch(run):
    script = """
call, _ = multiply(F16, 5, alpha=1.5)
call()
library.SetStream_v2(blas, stream)
with gpu.captured(stream) as launch:
    call()
library.Destroy_v2(blas)
print("captured")
launch(), launch()
"""
    result = run(script, ["gfx1100"])
    product = "112 111, 5x3x4, alpha 1.5, beta 0, types 150 150 151"
    assert result.stdout.splitlines() == ["handle", product, "captured", "handle", product, product]
    assert result.report["launches"] == 0
    assert "launched no kernel" not in result.stderr


def test_a_handle_goes_with_its_stream(run):
    script = """
call, _ = multiply(S, 5)
for _ in range(3):
    library.SetStream_v2(blas, stream := gpu.new_stream())
    call(), call()
    gpu.cu.StreamDestroy_v2(stream)
    print("destroyed")
library.SetStream_v2(blas, None)
call()
gpu.cu.DevicePrimaryCtxReset_v2(0)
"""
    lines = [line for line in run(script, ["gfx1100"]).stdout.splitlines() if "alpha" not in line]
    assert lines == ["handle", "no handle", "destroyed"] * 3 + ["handle", "no handle"]


def test_a_narrow_product_with_an_epilogue_stays_in_singles_until_that(run):
    script = """
import lt
matmul, offsets = lt.Matmul((68, F16, F16, S), (16, 8, 24)), vector(F16, F16.draw(16), 1)
matmul.set({lt.EPILOGUE: np.int32(lt.BIAS), lt.BIAS_POINTER: offsets})
matmul.run(2, 1)
"""
    result = run(script, ["gfx1100"])
    assert result.stdout.splitlines() == ["handle", "112 111, 16x8x24, alpha 1, beta 0, types 150 151 151"]
    assert result.report["launches_by_kernel"] == {"redwarp_entrywise_f32": 1}


@pytest.mark.parametrize(
    ("rows", "cards", "reason"),
    [(5, ["gfx1101", "gfx11000"], "has no kernels for gfx1100"), (7, ["gfx1100"], "refused a product")],
)
def test_our_kernel_takes_what_rocblas_cannot(run, rows, cards, reason):
    result = run(f"call, check = multiply(S, {rows}); call(); check()", cards)
    assert f"redwarp: rocBLAS {reason}" in result.stderr
    assert result.report["launches_by_kernel"] == {"redwarp_gemm_32_f32": 1}


def test_a_graph_keeps_the_plan_of_its_transform(run):
    script = """
import ctypes
fft, data = gpu.Library("libcufft.so.12", "cufft"), gpu.Buffer(np.zeros(16, np.complex64))
first, second = (fft.new("Plan1d", length, 0x29, 1, kind=ctypes.c_int) for length in (8, 16))
fft.SetStream(first, stream)
with gpu.captured(stream) as launch:
    fft.ExecC2C(first, data, data, -1)
fft.ExecC2C(second, data, data, 1)
launch()
fft.Destroy(first)
launch()
fft.Destroy(second)
"""
    assert run(script, []).stdout.splitlines() == [
        "plan of 8",
        "plan of 16",
        "transform of 16 in direction 1",
        "transform of 8 in direction -1",
        "transform of 8 in direction -1",
        "no plan of 16",
    ]


@pytest.mark.slow
@pytest.mark.parametrize("allocates", [0, 1])
def test_streams_that_share_a_plan_share_no_memory(run, allocates):
    script = f"""
import ctypes, fft
transform, plan = fft.Transform("C2C", (8,), 1), fft.library.new("Create", kind=ctypes.c_int)
fft.library.SetAutoAllocation(plan, {allocates})
fft.library.MakePlan1d(plan, 8, transform.code, 1, ctypes.byref(ctypes.c_size_t()))
(source, target), gate = transform.buffers(), gpu.Buffer(np.zeros(1, np.int32))
for each in (stream, gpu.new_stream()):
    gpu.cu.StreamWaitValue32_v2(each, gate, 1, 0)
    fft.library.SetStream(plan, each)
    transform.execute(plan, source, target)
gpu.cu.StreamWriteValue32_v2(gpu.new_stream(), gate, 1, 0)
gpu.cu.CtxSynchronize()
"""
    assert len(set(re.findall(r"(?:input|work) at (\w+)", run(script, []).stderr))) == 4


@pytest.mark.slow
def test_our_kernels_take_a_transform_that_hipfft_refuses(run):
    script = """
import fft, plans
transform = fft.Transform("R2C", (20000,), 1)
plans.run(transform, transform.packed_plan())
"""
    assert "hipFFT refused a transform" in run(script, []).stderr


def build_library(source, path):
    subprocess.run(["gcc", "-shared", "-fPIC", "-xc", "-", "-o", path], input=source, text=True, check=True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("ours", "theirs", "prefixes", "check"),
    [
        (
            "libcusolver.so.12",
            "librocsolver.so.0",
            "rocsolver_[sdcz]|rocblas_",
            "factorisations:S forwarded.reductions:S",
        ),
        ("libcublasLt.so.13", "libhipblaslt.so.1", "hipblasLt", "fused_products:f32"),
        ("libcusparse.so.12", "librocsparse.so.1", "rocsparse_", "sparse_products:S"),
        ("libcudnn.so.9", "libMIOpen.so.1", "miopen", "convolutions:f32-1x1"),
    ],
)
def test_we_take_what_a_library_refuses_also_in_a_capture(tmp_path, ours, theirs, prefixes, check):
    """This one makes handles and descriptors, and refuses all else."""
    names = set(re.findall(rf"(?<=\0)(?:{prefixes})\w+(?=\0)", (LIBRARIES / ours).read_text("latin-1")))
    accepted = re.compile("create|destroy|set|init|size_query", re.IGNORECASE)
    source = 'int puts(const char *); int refuse() { return puts("refused"), 2; }'
    source += "".join(
        f"int {name}() {{ return {0 if accepted.search(name) else 'refuse()'}; }}" for name in names
    )
    build_library(source, tmp_path / theirs)
    (tmp_path / "library").mkdir()
    (tmp_path / "library" / "TensileLibrary_lazy_gfx1100.dat").touch()
    run = assert_passes(f"forwarded.{check}", gpu="soft:gfx1100", env={"REDWARP_ROCM_LIBRARIES": tmp_path})
    assert "refused" in run.stdout and "cannot be used" not in run.stderr


@pytest.mark.slow
def test_rccl_calls_its_own_functions_and_may_fail_to_join(tmp_path):
    """Ours have the same names, and come first where a program is linked with them."""
    api = (ROOT / "interceptor/libraries/nccl/rccl/api.h").read_text()
    bodies = dict.fromkeys(re.findall(r"X\((\w+),", api), "return 0;")
    bodies |= {"GroupEnd": "return 3;", "CommInitRank": "int ncclGroupEnd(); return ncclGroupEnd();"}
    build_library(
        "".join(f"int nccl{name}() {{ {body} }}" for name, body in bodies.items()), tmp_path / "librccl.so.1"
    )
    settings = {"REDWARP_ROCM_LIBRARIES": tmp_path, "LD_PRELOAD": LIBRARIES / "libnccl.so.2"}
    run = assert_passes(
        "collectives.processes_and_graphs", "combine_i64", gpu="soft:gfx1100,gfx1100", env=settings
    )
    assert "RCCL could not make a communicator, with status 3," in run.stderr
