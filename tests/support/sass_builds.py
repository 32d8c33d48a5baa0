"""Programs and cubins that hold machine code alone."""

import hashlib
import shutil
import subprocess

from end_to_end.checks import assert_passes

from support.installed import from_wheel, install_once
from support.nvidia import ROOT, TOOLKIT, nvcc
from support.programs import own_flags

BUILDS = ROOT / "build" / "sass"
CUDA_12 = "nvidia-cuda-nvcc-cu12==12.9.86"
RELABELLING = r"""#!/bin/sh
for file; do case "$file" in *.ptx) sed -i 's/^\.version 9\../.version 8.8/' "$file";; esac; done
exec "{}" "$@"
"""


def only(arch):
    return f"-gencode=arch=compute_{arch},code=sm_{arch}"


def flags_of(source, arch=86):
    flags = own_flags(source)
    arch = 89 if "-arch=sm_89" in flags else arch
    return [*(flag for flag in flags if not flag.startswith("-arch=")), only(arch)]


def build(source, arch=86):
    return nvcc(source, *flags_of(source, arch))


def assert_passes_lifted(program, **options):
    report = assert_passes(program, **options).report
    assert report["kernels_lifted"] == report["kernels_compiled"] + report["kernels_cached"]
    return report


def cuda_12():
    """A toolkit that is CUDA 13's, but for the ptxas of CUDA 12."""

    def install(folder):
        ptxas = from_wheel("ptxas-12", CUDA_12, "nvidia/cuda_nvcc/bin") / "ptxas"
        ptxas.chmod(0o755)
        (folder / "bin").mkdir(parents=True)
        for path in (*TOOLKIT.iterdir(), *(TOOLKIT / "bin").iterdir()):
            if path.name not in ("bin", "nvcc", "ptxas"):
                (folder / path.relative_to(TOOLKIT)).symlink_to(path)
        shutil.copy(TOOLKIT / "bin" / "nvcc", folder / "bin")  # it looks for the rest beside itself
        (folder / "bin" / "ptxas").write_text(RELABELLING.format(ptxas))
        (folder / "bin" / "ptxas").chmod(0o755)

    return install_once("cuda-12", [CUDA_12, str(TOOLKIT)], install)


def nvcc_12(*arguments):
    return nvcc(*arguments, toolkit=cuda_12())


def assemble(ptx, arch=86):
    BUILDS.mkdir(parents=True, exist_ok=True)
    cubin = BUILDS / f"{hashlib.sha256(f'{arch} {ptx}'.encode()).hexdigest()[:16]}.cubin"
    source = cubin.with_suffix(".ptx")
    source.write_text(ptx)
    subprocess.run([TOOLKIT / "bin" / "ptxas", f"-arch=sm_{arch}", source, "-o", cubin], check=True)
    return cubin.read_bytes()
