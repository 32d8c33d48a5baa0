"""cuSOLVER, and cuBLAS's batched factorisations. The checks that could run on NVIDIA's are in checks/."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import lief
import pytest

from redwarp.daemon.install import cdi
from redwarp.interceptor.run.environment import AUDIT_LIBRARY, LIBRARIES, find_lapack
from support import library_headers, pythons
from support.library_checks import CHECKS, assert_launched, assert_passes
from support.nvidia import ROOT, TOOLKIT
from support.redwarp import GPU, run_program

HERE = Path(__file__).parent
# NumPy's idle threads would spin beside LAPACK's.
ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1"}
START = """
import os, numpy as np, gpu
gpu.start()
from cusolver import *
from operands import *
solver = Solver()
def factorise(n=5, **expected):
    a = triangle(D, definite(D, n), LOWER)
    solver.sized("Dpotrf", LOWER, n, *a, **expected)
    expected or a.expect(np.linalg.cholesky(a.values))
"""


def run_script(script, gpu=GPU, **variables):
    environment = {"PYTHONPATH": CHECKS} | variables
    run = run_program(sys.executable, "-c", START + script, gpu=gpu, env=environment, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    return run


@pytest.mark.parametrize(
    ("checks", "kernels", "release"),
    [
        ("factors.lu_solve:S factors.cholesky:Z spectra.symmetric:C spectra.gesvdj_batched:D", "", 13),
        pytest.param("factors:S spectra:Z solver_handles", "gather_i32", 13, marks=pytest.mark.slow),
        pytest.param(
            "batched.lu:S batched.qr:S batched.bad_pivots:S", "lu_f32 qr_f32", 13, marks=pytest.mark.slow
        ),
        pytest.param("factors spectra", "gather_i32", 13, marks=pytest.mark.workload),
        pytest.param(
            "batched", "lu_c64 qr_c32 swap_rows_f64 start_inverse_f32", 13, marks=pytest.mark.workload
        ),
        pytest.param(
            "factors:D spectra:C solver_handles batched:S", "lu_f32", 12, marks=pytest.mark.workload
        ),
    ],
)
def test_results_agree_with_numpy(checks, kernels, release):
    assert_passes(checks, kernels, env=ONE_THREAD | {"CUDA_RELEASE": release})


def test_a_mistake_is_explained_in_one_line():
    run = run_script("""
a, b = matrix(D, regular(D, 3)), matrix(D, D.draw(3, 1))
solver("Dgetrs", N, 3, 1, a, 2, None, *b, solver.infos, info=-5, expect=INVALID_VALUE)
solver("Dgetrs", N, 3, 1, *a, Buffer(np.int32([1, 1 << 30, 3])), *b, solver.infos, info=-6)
assert np.isnan(result(b)).all()
library.SetStream(solver, stream := gpu.new_stream())
from ctypes import c_double
w = room(D, 3)
with gpu.captured(stream):
    wanted = c_double(0), c_double(1), 0, 0, byref(c_int())
    library.Dsyevdx(solver, 0, 1003, LOWER, 3, *a, *wanted, w, None, 0, None, expect=NOT_SUPPORTED)
""")
    assert run.stdout == ""
    assert [line for line in run.stderr.splitlines() if "cusolver" in line or "redwarp" not in line] == [
        "redwarp: cusolverDnDgetrs was given an invalid value: it expects lda >= 3",
        "redwarp: cusolverDnDgetrs was given an invalid value: it expects the pivots of a factorisation",
        "redwarp: cusolverDnDsyevdx does not support a capture, since it must wait for meig",
    ]


@pytest.mark.slow
def test_a_missing_lapack_is_explained(tmp_path):
    run = run_script("factorise(expect=NOT_SUPPORTED, info=[])", REDWARP_LAPACK=tmp_path / "absent.so")
    assert "needs LAPACK from the Python package scipy-openblas64" in run.stderr
    assert "absent.so" in run.stderr


@pytest.mark.slow
def test_lapack_is_found_beside_an_installed_package(tmp_path):
    """With the audit library alone, in a folder whose name is no pattern."""
    packages = tmp_path / "site [1]"
    for folder in ("interceptor/lib", "softgpu/lib"):
        shutil.copytree(ROOT / folder, packages / "redwarp" / folder, symlinks=True)
    (packages / "scipy_openblas64").symlink_to(find_lapack().parents[1])
    audit = packages / "redwarp" / AUDIT_LIBRARY.relative_to(LIBRARIES.parents[1])
    variables = {"LD_AUDIT": str(audit), "REDWARP_GPU": "soft", "PYTHONPATH": str(CHECKS)}
    script = START + "factorise(); print(open('/proc/self/maps').read())"
    maps = subprocess.check_output([sys.executable, "-c", script], env=variables | ONE_THREAD, text=True)
    assert f"{packages}/redwarp/interceptor/lib/libcusolver" in maps


def test_a_container_is_given_lapack():
    text = cdi.specification()
    assert f'"hostPath": "{find_lapack().parent}"' in text
    [inside] = re.findall(r'"REDWARP_LAPACK=(.*)/libscipy_openblas64_.so"', text)
    assert f'"containerPath": "{inside}"' in text


@pytest.mark.slow
def test_the_programs_own_lapack_is_not_called(tmp_path):
    names = ["scipy_lsame_64_", "scipy_ilaenv_64_", "scipy_dsytrd_64_", "scipy_dsteqr_64_", "dsyevd_"]
    source = "".join(f"void {name}(void) {{ __builtin_trap(); }}" for name in names)
    subprocess.run(
        ["gcc", "-shared", "-xc", "-", "-o", tmp_path / "own.so"], input=source, text=True, check=True
    )
    script = "import ctypes, spectra; ctypes.CDLL(os.environ['OWN'], os.RTLD_GLOBAL); spectra.symmetric('D')"
    run_script(script, OWN=tmp_path / "own.so", **ONE_THREAD)


@pytest.mark.slow
def test_a_fork_and_the_exit_may_come_while_lapack_works():
    script = """
import warnings; warnings.simplefilter("ignore")
values = definite(D, 200)
a, w = matrix(D, values), room(D, 200)
def enqueue(count):
    for _ in range(count):
        library.Dsyevd(solver, NO_VECTORS, LOWER, 200, *a, w, None, 0, None)
enqueue(10)
for _ in range(5):
    os.waitpid(os.fork() or os._exit(0), 0)
w.expect(np.linalg.eigvalsh(values))
enqueue(50)
import ctypes; ctypes.CDLL(None).exit(0)
"""
    run_script(script, OPENBLAS_NUM_THREADS="2")


@pytest.mark.slow
def test_an_exit_handler_from_before_the_first_call_may_solve():
    script = """
import ctypes
libc = ctypes.CDLL(None)
handler = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: (factorise(), print("solved", flush=True)))
libc.__cxa_atexit(handler, None, None)
factorise()
libc.exit(0)
"""
    assert run_script(script, **ONE_THREAD).stdout == "solved\n"


@pytest.mark.slow
def test_a_second_gpu():
    script = """
gpu.cu.CtxSetCurrent(gpu.cu.new("DevicePrimaryCtxRetain", 1))
import factors, solver_handles
factors.cholesky_batched("D"), solver_handles.stream_order(""), solver_handles.in_a_graph("plain")
"""
    run_script(script, gpu="soft:gfx1100,gfx1100", **ONE_THREAD)


@pytest.mark.workload
def test_calls_and_graphs_leave_no_memory_behind():
    script = """
import psutil
a, pivots, stream = matrix(D, np.eye(256)), integers(256), gpu.new_stream()
def use_a_handle():
    library.SetStream(handle := library.new("Create"), stream)
    library.Dgetrf(handle, 256, 256, *a, None, pivots, solver.infos)
    gpu.cu.StreamBeginCapture_v2(stream, 0)
    library.Dgetrf(handle, 256, 256, *a, None, pivots, solver.infos)
    gpu.cu.StreamEndCapture(stream, byref(graph := gpu.c_void_p()))
    executable = gpu.cu.new("GraphInstantiateWithFlags", graph, 0)
    gpu.cu.GraphDestroy(graph), gpu.cu.GraphLaunch(executable, stream), gpu.cu.GraphExecDestroy(executable)
    library.Destroy(handle)
    return psutil.Process().memory_info().rss
sizes = [use_a_handle() for _ in range(120)]
assert sizes[-1] - sizes[19] < 20 * a.initial.nbytes, sizes
"""
    run_script(script, **ONE_THREAD)


@pytest.mark.workload
@pytest.mark.parametrize("package", library_headers.CUSOLVER)
def test_cusolver_has_the_headers_types(tmp_path, package):
    """Our prototypes, declared again after NVIDIA's, would conflict with them if any type differed."""
    folder = next(library_headers.headers_of(package).rglob("cusolverDn.h")).parent
    blas = next(library_headers.headers_of(library_headers.CUBLAS[0]).rglob("cublas_api.h")).parent
    sparse = next(
        library_headers.headers_of(library_headers.SOURCES["cusparse"][1][0]).rglob("cusparse.h")
    ).parent
    names = ("entry_points.c", "handle.c", "parameters.c", "sparse.c")
    sources = [ROOT / "interceptor/libraries/cusolver" / name for name in names]
    expanded = subprocess.check_output(["gcc", "-std=gnu2x", "-E", "-P", *sources], text=True)
    expanded = re.sub(
        r"\bHandle\b", "cusolverDnHandle_t", expanded.replace("HandleStatus", "cusolverStatus_t")
    )
    ours = {
        name: whole
        for whole, name in re.findall(r"(cusolverStatus_t\s+(cusolver\w+)\s*\([^()]*\))", expanded)
    }
    ours = {name: whole.replace("cusolverDnH", f"{name[:10]}H") for name, whole in ours.items()}
    real = lief.parse(LIBRARIES / "libcusolver.so.12").exported_symbols
    real = {each.name for each in real if each.binding.name == "GLOBAL"}
    assert set(ours) == {name for name in real if "Dn" in name or "csrlsvqr" in name}
    headers = [folder / "cusolverDn.h", folder / "cusolverSp.h"]
    declared = library_headers.declared_in("".join(each.read_text() for each in headers), "cusolver")
    shared = [whole for name, whole in ours.items() if name.removeprefix("cusolver") in declared]
    # Release 11 lacks the math mode and the emulation strategy.
    assert len(shared) >= len(ours) - 4 > 300
    (tmp_path / "both.cc").write_text(
        f'#include <cusolverDn.h>\n#include <cusolverSp.h>\nextern "C" {{ {"; ".join(shared)}; }}'
    )
    includes = [
        f"-I{each}" for each in (folder, blas, sparse, TOOLKIT / "include", TOOLKIT / "include" / "cccl")
    ]
    subprocess.run(["g++", "-fsyntax-only", *includes, tmp_path / "both.cc"], check=True)


@pytest.mark.workload
@pytest.mark.parametrize(
    ("job", "kernels"),
    [("lu", "lu_f32 swap_rows_f32"), ("symmetric", "gather_i32"), ("qr", "qr_f32"), ("spectra", "")],
)
def test_pytorch_agrees_with_its_cpu(job, kernels):
    run = run_program(pythons.with_torch(), HERE / "linalg_with_torch.py", job, timeout=3600, text=True)
    assert_launched(run, kernels)
    assert run.report["launches_by_kernel"]


@pytest.mark.workload
@pytest.mark.parametrize(("job", "kernels"), [("factors", "lu_f64 gather_i32"), ("spectra", "")])
def test_cupy_agrees_with_numpy(tmp_path, job, kernels):
    python, script = pythons.with_cupy(), HERE / "linalg_with_cupy.py"
    run = run_program(python, script, job, env={"CUPY_CACHE_DIR": tmp_path}, timeout=3600, text=True)
    assert_launched(run, kernels)
    assert run.report["launches_by_kernel"]


@pytest.mark.slow
def test_a_residual_is_measured():
    """In single precision, so that NumPy's doubles can tell it."""
    script = """
from ctypes import c_double
from spectra import *
def expect(family, params, u, a, v, values):
    library.call(f"X{family}GetResidual", solver, params, byref(found := c_double()))
    rest = adjoint(u) @ a @ v
    rest[np.diag_indices(len(values))] -= values
    assert abs(found.value / np.linalg.norm(rest) - 1) < 1e-3, (family, found, np.linalg.norm(rest))
for kind in (S, C):
    params = jacobi_settings("gesvdj")
    for m, n, columns in [(9, 4, 4), (9, 4, 9), (3, 7, 7)]:
        a, s = matrix(kind, kind.draw(m, n)), room(kind.real, min(m, n))
        u, v = room(kind, m, min(m, columns)), room(kind, n, min(n, columns))
        arguments = int(columns < max(m, n)), m, n, *a, s, *u, *v
        solver.sized(f"{kind.letter}gesvdj", VECTORS, *arguments, tail=[params])
        expect("gesvdj", params, result(u), a.values, result(v), result(s))
    params = jacobi_settings("syevj")
    for itype, fill in product(range(4), FILLS):
        values, b = kind.decode(kind.encode(hermitian(kind, 8))), triangle(kind, definite(kind, 8), fill)
        a, w = with_room_for_vectors(kind, values, fill), room(kind.real, 8)
        arguments = (itype, VECTORS, fill, 8, *a, *b) if itype else (VECTORS, fill, 8, *a)
        solver.sized(name_of(kind, "sygvj" if itype else "syevj"), *arguments, w, tail=[params])
        basis = b.values @ result(a) if itype == 2 else result(a)
        expect("syevj", params, basis, values, basis, result(w))
"""
    run_script(script, **ONE_THREAD)


@pytest.mark.slow
def test_lapack_needs_little_stack():
    """Under `ulimit -s unlimited`, a thread gets less than usual."""
    script = """
import ctypes
libc, attributes = ctypes.CDLL(None), ctypes.create_string_buffer(64)
libc.pthread_attr_init(attributes), libc.pthread_attr_setstacksize(attributes, ctypes.c_size_t(256 << 10))
a, pivots = matrix(D, regular(D, 300)), integers(300)
assert libc.pthread_setattr_default_np(attributes) == 0
solver("Dgetrf", 300, 300, *a, None, pivots, solver.infos)
assert_lu(D, result(a), pivots.read()[:-1], a.values)
import factors, spectra
factors.ldl("Z"), factors.qr("Z"), spectra.general("Z"), spectra.symmetric("Z"), factorise(300)
"""
    run_script(script, OPENBLAS_NUM_THREADS="2")


@pytest.mark.slow
def test_growing_problems_do_not_each_keep_pinned_memory():
    """A copy waits for the work, but gives the pool no occasion to shrink."""
    script = """
import psutil
a, tau, info = Buffer(np.zeros(1 << 18)), room(D, 1), np.zeros(1, np.int32)
def factorise_a_column(rows):
    library.Dgeqrf(solver, rows, 1, a, rows, tau, None, 0, solver.infos)
    gpu.cu.MemcpyDtoH_v2(info, solver.infos, 4)
    return psutil.Process().memory_info().rss
sizes = [factorise_a_column((1 << 17) + 500 * step) for step in range(50)]
assert sizes[-1] - sizes[4] < 10 << 20, sizes
"""
    run_script(script, **ONE_THREAD)
