"""The driver's cases on the oldest HIP that redwarp takes: Debian 13's 5.7, over the emulated /dev/kfd."""

import pytest

from support.debian import from_debian_release
from support.driver_cases import LIBRARIES, SOFTWARE_GPU, CaseRunner, cases_for_rocm

# It comes with all that it needs, down to the C library, so that it runs on any machine.
PACKAGES = """libamdhip64-5 libhsa-runtime64-1 libhsakmt1 libamd-comgr2 libllvm17t64 libdrm2 libdrm-amdgpu1
    libnuma1 libelf1t64 libedit2 libbsd0 libmd0 libtinfo6 libffi8 libxml2 liblzma5 libz3-4 libzstd1 zlib1g
    libstdc++6 libgcc-s1 libc6"""
KFD = SOFTWARE_GPU.with_name("libredwarp-softgpu-kfd.so")

pytestmark = pytest.mark.workload


@pytest.mark.parametrize("name", cases_for_rocm((5, 7)))
def test_case(name, tmp_path):
    folder = from_debian_release("rocm-5.7", "trixie", *PACKAGES.split()) / "usr/lib/x86_64-linux-gnu"
    loader = [folder / "ld-linux-x86-64.so.2", "--library-path", f"{LIBRARIES}:{folder}", "--preload", KFD]
    settings = {"REDWARP_GPU": "amd", "REDWARP_HIP": folder / "libamdhip64.so.5"}
    CaseRunner(tmp_path).run(name, under=loader, **settings).assert_passed()
