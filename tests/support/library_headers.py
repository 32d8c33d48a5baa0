"""The functions that NVIDIA's headers declare, of which each stand-in library must export all.

`PYTHONPATH=tests python -m support.library_headers` rewrites each library's functions.def.
"""

import re
import subprocess
import sys
import textwrap
from pathlib import Path

import ziglang

from support.installed import from_conda_forge, from_wheel
from support.nvidia import ROOT

FOLDERS = ROOT / "interceptor" / "libraries"
CUBLAS = ["libcublas-dev=13.1", "libcublas-dev=12.9", "nvidia-cublas-cu11==11.11.3.6"]
CUSOLVER = ["libcusolver-dev=12.0", "libcusolver-dev=11.7"]
# For each prefix: the headers, and the packages that hold them. Those with == are PyPI's.
SOURCES = {
    "cublas": (r"cublas(_api|Xt)?\.h", CUBLAS),
    "cublasLt": (r"cublasLt\.h", CUBLAS),
    "cufft": (r"cufft(Xt)?\.h", ["libcufft-dev=12.0", "libcufft-dev=11.4", "nvidia-cufft-cu11==10.9.0.58"]),
    "cusparse": (
        r"cusparse\.h",
        ["libcusparse-dev=12.6", "libcusparse-dev=12.5", "nvidia-cusparse-cu11==11.7.5.86"],
    ),
    "cusolver": (r"cusolver(?!Mg).*\.h", [*CUSOLVER, "nvidia-cusolver-cu11==11.4.1.48"]),
    "curand": (r"curand\.h", ["libcurand-dev=10.4"]),
    "cudnn": (r"cudnn.*\.h", ["nvidia-cudnn-cu13==9.24.0.43", "nvidia-cudnn-cu11==8.9.6.50"]),
    "nccl": (r"nccl.*\.h|core\.h|ll_a2a\.h|.*barrier\.h", ["nvidia-nccl-cu13==2.30.7"]),
    "cuFile": (r"cufile\.h", ["libcufile-dev=1.15"]),
    "cusparseLt": (r"cusparseLt\.h", ["nvidia-cusparselt-cu13==0.8.1"]),
}


def headers_of(package):
    name = "headers-" + re.sub("=+", "-", package)
    if "==" in package:
        return from_wheel(name, package, f"nvidia/{package.split('-')[1]}/include")
    return from_conda_forge(name, package)


def declared_in(text, prefix):
    text = re.sub(r"/\*.*?\*/|//[^\n]*|^[ \t]*#(\\\n|[^\n])*", "", text, flags=re.DOTALL | re.MULTILINE)
    statements = [each for each in re.findall(r"[^;{}]*[;{}]", text) if each.endswith(";")]
    on_host = [each for each in statements if not re.search(r"\breturn\b|DEVICE_INLINE|__device__", each)]
    return {name for each in on_host for name in re.findall(rf"[\w*)]\s*\b{prefix}(\w+)\s*\(", each)[:1]}


def declared(prefix):
    """Without the prefix."""
    pattern, packages = SOURCES[prefix]
    headers = [path for package in packages for path in headers_of(package).rglob("*.h")]
    texts = [path.read_text(errors="replace") for path in headers if re.fullmatch(pattern, path.name)]
    return set().union(*(declared_in(text, prefix) for text in texts))


def signatures(source, *include_folders, flags=()):
    """For each function that a C file defines or uses, the widths of its result and its parameters."""
    builtin = Path(ziglang.__file__).with_name("lib") / "include"
    options = ["-std=gnu23", "-D_GNU_SOURCE", "-D__HIP_PLATFORM_AMD__", "-w", "-isystem", builtin, *flags]
    compiler = [sys.executable, "-m", "ziglang", "clang", "-S", "-emit-llvm", "-o", "-", *options]
    result = subprocess.run(
        [*compiler, *(f"-I{each}" for each in include_folders), source], capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    functions = re.findall(
        r"^(?:declare|define) (?!internal).*?(\w+) @(\w+)\((.*)\)", result.stdout, re.MULTILINE
    )
    return {
        name: re.findall(r"\b(?:i\d+|void|float|double)\b", f"{returned} {parameters}".replace("ptr", "i64"))
        for returned, name, parameters in functions
    }


def write_list(prefix):
    rows = textwrap.fill(" ".join(f"F({prefix}{name})" for name in sorted(declared(prefix))), 110)
    heading = (
        f"// The functions whose names start with {prefix}. tests/support/library_headers.py writes this."
    )
    (FOLDERS / prefix.replace("File", "file") / "functions.def").write_text(f"{heading}\n{rows}\n")


if __name__ == "__main__":
    for each in SOURCES:
        write_list(each)
