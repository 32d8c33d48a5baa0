"""Programs get our libraries however they ask, and every function is there, if only to refuse."""

import re
import subprocess
import sys
from pathlib import Path

import lief
import pytest

import build_native
from redwarp.interceptor.run.environment import LIBRARIES
from redwarp.recompile.targets import TARGETS
from support import library_headers
from support.nvidia import ROOT, TOOLKIT
from support.redwarp import run_program

# A function that refuses, and the status that the library's header has for that.
REFUSALS = {
    **{f"libcublas.so.{release}": ("cublasXtCreate", 15) for release in (11, 12, 13)},
    **{f"libcublasLt.so.{release}": ("cublasLtLoggerSetFile", 15) for release in (11, 12, 13)},
    **{f"libcufft.so.{release}": ("cufftXtSetGPUs", 16) for release in (10, 11, 12)},
    **{f"libcusparse.so.{release}": ("cusparseLoggerSetFile", 10) for release in (11, 12)},
    **{f"libcusolver.so.{release}": ("cusolverRfCreate", 9) for release in (11, 12)},
    "libcudnn.so.8": ("cudnnMultiHeadAttnForward", 9),
    "libcudnn.so.9": ("cudnnMultiHeadAttnForward", 3000),
    "libcurand.so.10": ("curandGenerateBinomial", 204),
    "libnccl.so.2": ("ncclDevCommCreate", 5),
    "libcufile.so.0": ("cuFileDriverOpen", 5007),
    "libcusparseLt.so.0": ("cusparseLtInit", 10),
}
PRINT_MAPS = 'FILE *maps = fopen("/proc/self/maps", "r"); for (int c; (c = getc(maps)) > 0;) putchar(c);'


def gcc(source, *arguments):
    subprocess.run(["gcc", "-xc", "-", "-xnone", *arguments], input=source, text=True, check=True)


@pytest.fixture(scope="module")
def decoys(tmp_path_factory):
    """Stand for NVIDIA's libraries, with their sonames and symbol versions. Their one function succeeds."""
    folder = tmp_path_factory.mktemp("nvidia")
    for soname, (function, _) in REFUSALS.items():
        options = f"-Wl,-soname,{soname},--default-symver"
        gcc(f"int {function}(void) {{ return 0; }}", "-shared", "-fPIC", options, "-o", folder / soname)
    return folder


def mapped(text):
    return {Path(line.split()[-1]) for line in text.splitlines() if "/lib" in line}


@pytest.mark.parametrize("age", [0, -1])
def test_ours_displace_those_under_an_rpath(decoys, tmp_path, age):
    releases = {}
    for soname in REFUSALS:
        releases.setdefault(soname.partition(".")[0], []).append(soname)
    sonames = [each[age] for each in releases.values()]
    calls = "".join(f'int {REFUSALS[name][0]}(); printf("%d ", {REFUSALS[name][0]}());' for name in sonames)
    link = [*(decoys / name for name in sonames), f"-Wl,-z,now,--disable-new-dtags,-rpath,{decoys}"]
    gcc(
        f'#include <stdio.h>\nint main() {{ {calls} puts(""); {PRINT_MAPS} }}',
        *link,
        "-o",
        tmp_path / "program",
    )
    alone = subprocess.check_output(tmp_path / "program", env={"LD_LIBRARY_PATH": LIBRARIES}, text=True)
    assert {decoys / name for name in sonames} <= mapped(alone)

    run = run_program(tmp_path / "program", text=True)
    assert {LIBRARIES / name for name in sonames} <= mapped(run.stdout)
    assert not any(path.parent == decoys for path in mapped(run.stdout))
    assert run.stdout.splitlines()[0].split() == [str(REFUSALS[name][1]) for name in sonames]
    assert sorted(run.report["unsupported"]) == sorted(REFUSALS[name][0] for name in sonames)
    assert all(f"redwarp: {REFUSALS[name][0]} is not supported" in run.stderr for name in sonames)


def test_ours_answer_any_path(tmp_path):
    asked = {
        f"{tmp_path}/libcublas.so.12.4.5.8": "libcublas.so.12",
        f"{tmp_path}/libnccl.so.2": "libnccl.so.2",
        "libcufft.so": "libcufft.so.12",
        "libcudnn.so": "libcudnn.so.9",
    }
    script = f"import ctypes; list(map(ctypes.CDLL, {list(asked)})); print(open('/proc/self/maps').read())"
    run = run_program(sys.executable, "-c", script, text=True)
    assert {LIBRARIES / name for name in asked.values()} <= mapped(run.stdout), run.stderr


def test_a_refusal_is_said_once():
    calls = [(soname, function) for soname, (function, _) in REFUSALS.items()]
    script = f"import ctypes; print([ctypes.CDLL(soname)[function]() for soname, function in {calls} * 2])"
    run = run_program(sys.executable, "-c", script, text=True)
    assert run.stdout.strip() == str([status for _, status in REFUSALS.values()] * 2)
    assert [run.stderr.count(f"{function} ") for _, function in calls] == [1] * len(calls)


@pytest.mark.parametrize(
    ("soname", "function"),
    [
        ("libcublasLt.so.13", "cublasLtGetStatusString"),
        ("libcusparse.so.12", "cusparseGetErrorString"),
        ("libcusparseLt.so.0", "cusparseLtGetErrorName"),
        ("libcudnn.so.9", "cudnnGetErrorString"),
        ("libnccl.so.2", "ncclGetErrorString"),
    ],
)
def test_a_refusal_can_be_put_in_words(soname, function):
    script = (
        f"import ctypes; print(ctypes.CFUNCTYPE(ctypes.c_char_p)(({function!r}, ctypes.CDLL({soname!r})))"
    )
    assert (
        "not"
        in run_program(sys.executable, "-c", f"{script}({REFUSALS[soname][1]}))", text=True).stdout.lower()
    )


def exports(soname):
    library = lief.parse(LIBRARIES / soname)
    return {symbol.name: symbol.binding.name for symbol in library.exported_symbols}


@pytest.mark.workload
@pytest.mark.parametrize("prefix", library_headers.SOURCES)
def test_every_declared_function_is_exported(prefix):
    soname = next(name for name in REFUSALS if name.lower().startswith(f"lib{prefix.lower()}."))
    assert {prefix + name for name in library_headers.declared(prefix)} <= set(exports(soname))


@pytest.mark.workload
@pytest.mark.parametrize(
    ("soname", "header", "sources"),
    [
        ("libcublas.so.13", "cublas_v2.h", "cublas/entry_points.c cublas/handle.c"),
        ("libcublasLt.so.13", "cublasLt.h", "cublasLt/*.c"),
        ("libcufft.so.12", "cufftXt.h", "cufft/describing.c cufft/plan.c"),
        (
            "libcudnn.so.9",
            "cudnn.h",
            "cudnn/handle.c cudnn/release/*.c cudnn/graph/backend.c cudnn/legacy/*.c",
        ),
        ("libcurand.so.10", "curand.h", "curand/*.c"),
        ("libnccl.so.2", "nccl.h", "nccl/*.c"),
    ],
    ids=["cublas", "cublasLt", "cufft", "cudnn", "curand", "nccl"],
)
def test_real_functions_have_the_headers_prototypes(tmp_path, soname, header, sources):
    package = library_headers.SOURCES[soname[3:].partition(".")[0]][1][0]
    folder = next(library_headers.headers_of(package).rglob(header)).parent
    real = [
        name
        for name, binding in exports(soname).items()
        if binding == "GLOBAL" and name.startswith(("cu", "nccl"))
    ]
    # cuDNN 9 has renamed the checks of its parts' versions.
    real = [name for name in real if not re.fullmatch(r"cudnn\w+(Infer|Train)VersionCheck", name)]
    # cuBLAS declares those on 16-bit floats only for C++.
    text = "".join(path.read_text() for path in folder.glob("cublas_api.h"))
    narrow = re.findall(r"cublasStatus_t CUBLASWINAPI[^;{]*(?:__half|__nv_bfloat16)[^;{]*;", text)
    lines = [f"#include <{header}>", "typedef short __half, __nv_bfloat16;", *narrow]
    (tmp_path / "uses.c").write_text("\n".join([*lines, f"void *used[] = {{{', '.join(real)}}};"]))
    theirs, ours = library_headers.signatures(tmp_path / "uses.c", folder, TOOLKIT / "include"), {}
    flags = ["-DRELEASE=9", f"--embed-dir={build_native.ptx_folder(library_headers.FOLDERS)}"]
    for source in build_native.matching(library_headers.FOLDERS, sources.split()):
        if source.name != "missing.c":
            ours |= library_headers.signatures(library_headers.FOLDERS / source, flags=flags)
    assert len(real) > 20
    assert {name: ours[name] for name in real} == {name: theirs[name] for name in real}


@pytest.mark.workload
def test_cublas_has_the_headers_types(tmp_path):
    """Our prototypes, declared again after NVIDIA's, would conflict with them if any type differed."""
    folder = next(library_headers.headers_of(library_headers.CUBLAS[0]).rglob("cublas_api.h")).parent
    sources = [ROOT / "interceptor/libraries/cublas" / name for name in ("entry_points.c", "handle.c")]
    expanded = subprocess.check_output(["gcc", "-std=gnu2x", "-E", "-P", *sources], text=True)
    ours = re.findall(r"cublasStatus_t\s+cublas\w+\s*\([^()]*\)", expanded)
    assert len(ours) > 400
    # C++ would take a function with other parameters for an overload, unless its linkage is C's.
    (tmp_path / "both.cc").write_text(f'#include <cublas_v2.h>\nextern "C" {{ {"; ".join(ours)}; }}')
    includes = [f"-I{each}" for each in (folder, TOOLKIT / "include", TOOLKIT / "include" / "cccl")]
    subprocess.run(["g++", "-fsyntax-only", *includes, tmp_path / "both.cc"], check=True)


def test_the_table_of_targets_with_matrix_units_is_the_translators():
    listed = re.findall(r'"(\w+)"', (ROOT / "interceptor/libraries/blas/matrix_targets.def").read_text())
    assert listed == [name for name, target in TARGETS.items() if target.matrix_unit.name != "NONE"]
