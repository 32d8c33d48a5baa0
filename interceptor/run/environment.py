"""The environment variables that put a program, and its children, on the stand-in libraries."""

import contextlib
import os
import sys
from importlib.machinery import PathFinder
from pathlib import Path

from redwarp import configuration
from redwarp.errors import RedwarpError
from redwarp.folders import runtime_directory

LIBRARIES = Path(__file__).resolve().parents[1] / "lib"
# The loader replaces $PLATFORM, so that a 32-bit child finds a library of its own kind.
AUDIT_LIBRARY = LIBRARIES / "audit" / "$PLATFORM" / "libredwarp-audit.so"
# The loader's lists have no way to quote these, and it ignores an audit library with a longer path.
LOADER_SYNTAX = frozenset(":;")
MAX_AUDIT_PATH_BYTES = 254
# What makes clients that compile at run time hand over PTX, and not only NVIDIA's machine code.
PTX_SWITCHES = {"CUPY_COMPILE_WITH_PTX": "1"}


def _callers_environment() -> dict[str, str]:
    """Undoes the LC_CTYPE that Python gives itself in the C locale."""
    environment = dict(os.environ)
    try:
        original = Path("/proc/self/environ").read_bytes().split(b"\0")
    except OSError:
        return environment
    environment.pop("LC_CTYPE", None)
    for name, _, value in (os.fsdecode(entry).partition("=") for entry in original):
        if name == "LC_CTYPE":
            environment[name] = value
    return environment


def _put_first(environment: dict[str, str], variable: str, path: Path) -> None:
    # An empty variable must not become an empty element, which would mean the current directory.
    given = environment[variable].split(":") if environment.get(variable) else []
    environment[variable] = ":".join(dict.fromkeys([str(path), *given]))


def _rocm_settings(environment: dict[str, str]) -> dict[str, str]:
    from redwarp.interceptor.run.rocm import find_rocm

    rocm = find_rocm(environment)
    paths = (
        {configuration.HIP.variable: rocm.hip, configuration.LIBSTDCXX.variable: rocm.libstdcxx}
        if rocm
        else {}
    )
    return {name: str(path) for name, path in paths.items() if path}


def find_lapack() -> Path | None:
    """The library that cuSOLVER's stand-in opens. Importing its package would load it here too."""
    package = PathFinder.find_spec("scipy_openblas64")
    if not package or not package.origin:
        return None
    return Path(package.origin).with_name("lib") / "libscipy_openblas64_.so"


def _loader_can_name(libraries: Path) -> bool:
    audit_library = libraries / AUDIT_LIBRARY.relative_to(LIBRARIES)
    return LOADER_SYNTAX.isdisjoint(str(libraries)) and len(bytes(audit_library)) <= MAX_AUDIT_PATH_BYTES


def _libraries_for_loader() -> Path:
    """Their folder, or else a link to it with a plainer path."""
    if _loader_can_name(LIBRARIES):
        return LIBRARIES
    import hashlib

    link = runtime_directory() / f"lib-{hashlib.sha256(bytes(LIBRARIES)).hexdigest()[:16]}"
    if not _loader_can_name(link):
        raise RedwarpError(
            f"the loader can name neither {LIBRARIES} nor {link}: each has a colon or a semicolon"
        )
    with contextlib.suppress(FileExistsError):
        link.symlink_to(LIBRARIES)
    return link


def driver_environment(gpu: str) -> dict[str, str]:
    if not (LIBRARIES / "libcuda.so.1").exists():
        raise RedwarpError(f"{LIBRARIES}/libcuda.so.1 is missing: run `make setup`, or install redwarp again")
    environment = PTX_SWITCHES | _callers_environment()
    if gpu == "amd":
        environment |= _rocm_settings(environment)
    if not environment.get(configuration.LAPACK.variable) and (lapack := find_lapack()):
        environment[configuration.LAPACK.variable] = str(lapack)
    libraries = _libraries_for_loader()
    _put_first(environment, "LD_LIBRARY_PATH", libraries)
    if environment.get(configuration.AUDIT.variable) != "0":
        _put_first(environment, "LD_AUDIT", libraries / AUDIT_LIBRARY.relative_to(LIBRARIES))
    return environment | {
        "TRITON_LIBCUDA_PATH": str(libraries),
        configuration.GPU.variable: gpu,
        configuration.PYTHON.variable: sys.executable,
    }


def program_environment(gpu: str, daemon_socket: Path) -> dict[str, str]:
    return driver_environment(gpu) | {configuration.SOCKET.variable: str(daemon_socket)}


def timeout_setting(seconds: float | None) -> dict[str, str]:
    return {configuration.KERNEL_TIMEOUT_MS.variable: str(max(1, round(seconds * 1000)))} if seconds else {}
