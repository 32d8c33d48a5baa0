"""Builds the kernels' sources: with nvcc for redwarp to translate, and natively with redwarp's own LLVM."""

import hashlib
import os
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Callable, Sequence
from pathlib import Path

from redwarp.errors import RedwarpError
from redwarp.recompile.llvm.compiler import clang_command, identity, lld_command
from redwarp.recompile.llvm.toolchain import run
from redwarp.terminal import say

SOURCES = Path(__file__).with_name("sources")
DEVICE_LIBRARIES = "rocm-device-libs=6.4.3"
BITCODE_FOLDERS = ("amdgcn/bitcode", "lib/amdgcn/bitcode", "lib/llvm/lib/clang/*/lib/amdgcn/bitcode")
NVCC_FLAGS = {"ptx": ["-ptx", "-arch=compute_86"], "sass": ["-cubin", "-arch=sm_86"]}
# Ports ask for hardware float atomics. The rest are hipcc's defaults.
HIP_FLAGS = ["-x", "hip", "--offload-device-only", "-O3", "-munsafe-fp-atomics", "-mcode-object-version=5"]


def find_nvcc() -> str:
    wheels = sorted(Path(sysconfig.get_path("purelib")).glob("nvidia/cu*/bin/nvcc"))
    if found := str(wheels[-1]) if wheels else shutil.which("nvcc"):
        return found
    raise RedwarpError("the benchmark needs nvcc: pip install 'redwarp[bench]'")


def find_device_libraries(folder: Path) -> Path:
    """AMD's bitcode, from ROCm if it is installed. Else it is fetched into the folder."""
    fetched = folder / "device-libs"
    prefixes = [os.environ.get("ROCM_PATH"), os.environ.get("CONDA_PREFIX"), sys.prefix, "/opt/rocm", fetched]

    def search() -> Path | None:
        patterns = [(Path(prefix), inner) for prefix in filter(None, prefixes) for inner in BITCODE_FOLDERS]
        return next((path for prefix, inner in patterns for path in prefix.glob(f"{inner}/ocml.bc")), None)

    if not search() and shutil.which("micromamba"):
        say(f"fetching AMD's device libraries from conda-forge into {fetched}")
        options = ["--yes", "--quiet", "--no-deps", "--override-channels", "--channel", "conda-forge"]
        command = ["micromamba", "create", *options, "--prefix", str(fetched), DEVICE_LIBRARIES]
        subprocess.run(command, stdout=sys.stderr, check=False)
    if library := search():
        return library.parent
    raise RedwarpError(
        f"the benchmark needs AMD's device libraries: install ROCm or conda-forge's {DEVICE_LIBRARIES} "
        "and set ROCM_PATH, or put micromamba on PATH"
    )


def built_once(
    folder: Path, recipe: Sequence[str], build: Callable[[Path, Path], None], sources: Sequence[Path] = ()
) -> Path:
    """Calls `build(source, output)`, unless the folder holds what these sources and this recipe gave.

    The sources default to all of SOURCES.
    """
    digest = hashlib.sha256(repr(recipe).encode())
    for path in (*sorted(SOURCES.iterdir()), *sources):
        digest.update(path.read_bytes())
    output = folder / digest.hexdigest()[:16]
    if not output.exists():
        partial = folder / f"partial-{os.getpid()}"
        source = partial.with_suffix(".cu")
        included = sources or sorted(SOURCES.glob("*.cu"))
        source.write_text("".join(f'#include "{path}"\n' for path in included))
        try:
            build(source, partial)
        finally:
            source.unlink()
        partial.replace(output)
    return output


def build_cuda(folder: Path, form: str, sources: Sequence[Path] = ()) -> Path:
    command = [find_nvcc(), *NVCC_FLAGS[form], f"-I{SOURCES}"]

    def build(source: Path, output: Path) -> None:
        result = subprocess.run([*command, source, "-o", output], capture_output=True, text=True)
        if result.returncode:
            raise RedwarpError(f"nvcc failed: {result.stderr.strip()}")

    return built_once(folder, command, build, sources)


def build_native(
    folder: Path, target: str, headers: Sequence[str] = (), sources: Sequence[Path] = ()
) -> Path:
    """`headers` are the flags that bring in AMD's own, in place of sources/hip_subset.h."""
    libraries = f"--rocm-device-lib-path={find_device_libraries(folder)}"
    flags = [*HIP_FLAGS, f"--offload-arch={target}", "-nogpuinc", *headers, libraries, f"-I{SOURCES}"]

    def build(source: Path, output: Path) -> None:
        # With -c, clang would look for a linker program that the wheel lacks.
        emit = ["-S", "-Xclang", "-emit-obj", str(source), "-o", "-"]
        output.write_bytes(run([*clang_command(), *flags, *emit]))
        output.write_bytes(run([*lld_command(), "-shared", "--no-undefined", str(output), "-o", "-"]))

    return built_once(folder, [identity(), *flags], build, sources)
