"""AMD's libraries for the HIP of rocm_7.py. `python -m support.amd_libraries NAME...` installs some.

They have a folder of their own, so that a run on that HIP forwards nothing unless it asks to.
"""

import contextlib
import sys

from support import rocm_7
from support.debian import from_debian_release
from support.installed import FOLDER as WORKLOADS
from support.installed import from_wheel, install_once
from support.nvidia import ROOT

HIP = (ROOT / "build" / "rocm-7.2").resolve()
FOLDER = WORKLOADS / "rocm-7.2-libraries"
KFD = ROOT / "softgpu" / "lib" / "libredwarp-softgpu-kfd.so"
OTHER_CARDS = ["*gfx[89]*", "*gfx10*", "*gfx110[1-9]*", "*gfx115*", "*gfx12*"]

# What each needs: other rows, packages of experimental, and packages of sid.
LIBRARIES = {
    "roctx": ([], ["libroctx64-4"], []),
    "hiprtc": ([], ["libhiprtc7", "libhiprtc-builtins7"], ["libsqlite3-0", "libclang-common-22-dev"]),
    "rocblas": (["roctx"], ["librocblas5"], []),
    "hipfft": (["hiprtc"], ["libhipfft0", "librocfft0"], []),
    "rocsolver": (["rocblas"], ["librocsolver0"], ["libfmt11"]),
    "rocsparse": (["roctx"], ["librocsparse1"], []),
    "hipblaslt": ([], ["libhipblaslt1"], []),
    "miopen": (["rocblas", "hiprtc"], ["libmiopen1"], ["libboost-atomic1.90.0", "libboost-filesystem1.90.0"]),
    "rccl": ([], ["librccl1", "librocm-smi64-7"], ["libgcc-s1"]),
}
SINCE_6 = ["libamdhip64-dev", "librocblas-dev", "librocsolver-dev", "librocsparse-dev"]
HEADERS = {
    "5.5": ["trixie", "librocblas-dev", "libhipfft-dev"],
    "6.4": ["forky", *SINCE_6],
    "7.2": [
        *("experimental", *SINCE_6, "libhipfft-dev", "libmiopen-dev", "librccl-dev"),
        *("libhipblaslt-dev", "libhipblas-common-dev"),
    ],
}


def install(*names):
    for name in names:
        others, experimental, sid = LIBRARIES[name]
        install(*others)

        def add(record, experimental=experimental, sid=sid):
            for release, packages in (("experimental", experimental), ("sid", sid)):
                if packages:
                    rocm_7.add_packages(FOLDER, release, packages, OTHER_CARDS)
            record.mkdir()

        (FOLDER / "records").mkdir(parents=True, exist_ok=True)
        install_once(f"{FOLDER.name}/records/{name}", experimental + sid, add)
    # hiprtc asks HIP for the card, by a name that only Debian's package of headers has.
    with contextlib.suppress(FileExistsError, FileNotFoundError):
        (FOLDER / "lib" / "libamdhip64.so").symlink_to(HIP / "lib" / "libamdhip64.so.7")


def headers(release):
    """The folders to include. The release is that of rocBLAS, and the oldest fills its gaps."""
    folders = [
        from_debian_release(f"amd-headers-{each}", *HEADERS[each]) / "usr/include"
        for each in (release, "5.5")
    ]
    return [
        folders[0] / "rocblas",
        *folders,
        from_wheel("hip-6.2", "triton==3.4.0", "triton/backends/amd/include"),
    ]


def environment(card="gfx1100"):
    """For `redwarp run --gpu amd`."""
    return {
        "ROCM_PATH": HIP,
        "LD_PRELOAD": f"{HIP}/lib/libstdc++.so.6:{KFD}",
        "LD_LIBRARY_PATH": f"{FOLDER}/lib:{HIP}/lib",
        "REDWARP_ROCM_LIBRARIES": FOLDER / "lib",
        "REDWARP_SOFTGPU": f"{card},memory=2048",
    }


if __name__ == "__main__":
    install(*sys.argv[1:])
