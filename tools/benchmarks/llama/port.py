"""Builds what the operations need of llama.cpp's HIP back end, with its own flags and redwarp's LLVM."""

import os
import re
from collections.abc import Collection
from pathlib import Path

import zstandard

from redwarp.errors import RedwarpError
from redwarp.recompile.llvm.compiler import clang_command, identity, lld_command
from redwarp.recompile.llvm.toolchain import run
from redwarp.tools.benchmarks.kernels.build import built_once, find_device_libraries

UNITS = [
    *("ggml-cuda", "binbcast", "norm", "rope", "set-rows", "unary", "quantize", "mmvq", "mmq", "mmf", "mmvf"),
    *("fattn", "fattn-tile", "topk-moe", "template-instances/fattn-tile-instance-dkq128-dv128"),
    *(f"template-instances/mmq-instance-{kind}" for kind in ("q4_k", "q6_k", "q8_0")),
]
FLAGS = ["-x", "hip", "-std=c++17", "-w", "-nogpuinc", "-fuse-cuid=none", "--gpu-max-threads-per-block=1024"]
FLAGS += ["-DNDEBUG", "-DGGML_USE_HIP", "-DGGML_HIP_NO_VMM", "-D__HIP_PLATFORM_AMD__"]
KERNEL = re.compile(rb"^define [\w ]*amdgpu_kernel (void @([\w.$]+)\()", re.MULTILINE)
KEPT_FOR_THE_HOST = re.compile(rb"^@llvm\.compiler\.used = .*", re.MULTILINE)


def find_headers() -> tuple[Path, Path]:
    """ROCm's, and the folder of a clang that has HIP's wrappers."""
    rocm = Path(os.environ.get("ROCM_PATH") or "/opt/rocm")
    clang = sorted(rocm.glob("lib/llvm*/lib/clang/*/include/__clang_hip_runtime_wrapper.h"))
    if not clang or not (rocm / "include/hipblas/hipblas.h").exists():
        raise RedwarpError(f"llama.cpp's HIP build needs the headers of HIP, hipBLAS and clang in {rocm}")
    return rocm / "include", clang[-1].parents[1]


class Port:
    def __init__(self, folder: Path, source: Path, target: str) -> None:
        ggml, (rocm, clang) = source / "ggml", find_headers()
        self.folder, self.target = folder, target
        self.sources = [Path(__file__).with_name("port_runtime.h")]
        self.sources += [ggml / "src/ggml-cuda" / f"{unit}.cu" for unit in UNITS]
        if missing := next((path for path in self.sources if not path.exists()), None):
            raise RedwarpError(f"{source} is not the source of llama.cpp's build 7700: it lacks {missing}")
        self.flags = [*FLAGS, f"-I{ggml}/include", f"-I{ggml}/src", f"-I{rocm}", "-resource-dir", str(clang)]
        self.flags += [
            "-isystem",
            f"{clang}/include/cuda_wrappers",
            "-include",
            "__clang_hip_runtime_wrapper.h",
        ]

    def host_library(self) -> Path:
        flags = [
            *self.flags,
            "--offload-host-only",
            "-nogpulib",
            "-D__AMDGCN_WAVEFRONT_SIZE=32",
            "-fPIC",
            "-c",
        ]

        def build(source: Path, output: Path) -> None:
            output.write_bytes(run([*clang_command(), *flags, str(source), "-o", "-"]))
            output.write_bytes(run([*lld_command(), "-shared", "-Bsymbolic", str(output), "-o", "-"]))

        return built_once(self.folder, [identity(), *flags], build, self.sources)

    def all_kernels(self, wave_size: int) -> Path:
        """As compressed IR that has not been optimised."""
        flags = [
            *self.flags,
            "--offload-device-only",
            f"--offload-arch={self.target}",
            "-O3",
            "-S",
            "-emit-llvm",
        ]
        flags += [f"--rocm-device-lib-path={find_device_libraries(self.folder)}", "-mcode-object-version=5"]
        flags += [f"-D__AMDGCN_WAVEFRONT_SIZE={wave_size}", "-Xclang", "-disable-llvm-passes"]

        def build(source: Path, output: Path) -> None:
            output.write_bytes(zstandard.compress(run([*clang_command(), *flags, str(source), "-o", "-"])))

        return built_once(self.folder, [identity(), *flags], build, self.sources)

    def code_object(self, wave_size: int, kernels: Collection[str]) -> Path:
        """The other kernels become unused functions, which LLVM drops before it spends time on them."""
        everything = self.all_kernels(wave_size)
        flags = ["-target", "amdgcn-amd-amdhsa", f"-mcpu={self.target}", "-nogpulib", "-O3", "-c", "-x", "ir"]

        def build(_: Path, output: Path) -> None:
            ir = KEPT_FOR_THE_HOST.sub(b"", zstandard.decompress(everything.read_bytes()))
            ir = KERNEL.sub(
                lambda it: it[0] if it[2].decode() in kernels else b"define internal " + it[1], ir
            )
            output.write_bytes(run([*clang_command(), *flags, "-", "-o", "-"], ir))
            output.write_bytes(run([*lld_command(), "-shared", "--no-undefined", str(output), "-o", "-"]))

        return built_once(self.folder, [everything.name, *flags, *sorted(kernels)], build, self.sources[:1])
