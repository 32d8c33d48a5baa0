"""Finds the installed ROCm's HIP library, which the driver opens."""

import os
import re
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from redwarp import configuration

OLDEST_VERSION = (5, 7)
NEWEST_MAJOR = 7
# Those that are known come first, as in driver/backend/hip.c.
SONAMES = tuple(f"libamdhip64.so.{major}" for major in (7, 6, 5, 8, 9, 10))
SYSTEM_FOLDERS = (
    "opt/rocm/lib",
    "opt/rocm/core-*/lib",
    "opt/rocm-*/lib",
    "usr/local/lib",
    "usr/lib/x86_64-linux-gnu",
    "usr/lib64",
    "usr/lib",
)
ROCM_PATH_FOLDERS = ("lib", "lib64", "lib/x86_64-linux-gnu", "core-*/lib")
# In a conda environment, and where pip puts AMD's `rocm` package.
ENVIRONMENT_FOLDERS = ("lib", "lib/python3*/site-packages/_rocm_sdk_core/lib")


class Rocm(NamedTuple):
    hip: Path
    # Its own copy, under the name that tells its release.
    libstdcxx: Path | None


def _numbers(text: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"[0-9]+", text)))


def _matching(prefix: Path, patterns: tuple[str, ...]) -> Iterator[Path]:
    for pattern in patterns:
        yield from sorted(prefix.glob(pattern), key=lambda folder: _numbers(str(folder)), reverse=True)


def _folders(environment: Mapping[str, str], root: Path) -> Iterator[Path]:
    if chosen := environment.get("ROCM_PATH"):
        yield from _matching(Path(chosen), ROCM_PATH_FOLDERS)
    yield from map(Path, filter(None, environment.get("LD_LIBRARY_PATH", "").split(":")))
    yield from _matching(root, SYSTEM_FOLDERS)
    for prefix in filter(None, [environment.get("VIRTUAL_ENV"), environment.get("CONDA_PREFIX"), sys.prefix]):
        yield from _matching(Path(prefix), ENVIRONMENT_FOLDERS)


def _is_too_old(library: Path) -> bool:
    """By the file behind the soname, such as libamdhip64.so.5.2.21153. A wheel has only the soname."""
    version = _numbers(library.resolve().name.partition(".so.")[2])
    return len(version) > 1 and version < OLDEST_VERSION


def _find_library(environment: Mapping[str, str], root: Path) -> Path | None:
    if chosen := environment.get(configuration.HIP.variable):
        return Path(chosen)
    candidates = (folder / name for folder in _folders(environment, root) for name in SONAMES)
    # One that is too old is a last resort, about which the driver will complain.
    return min(filter(os.path.isfile, candidates), key=_is_too_old, default=None)


def find_rocm(environment: Mapping[str, str], root: Path = Path("/")) -> Rocm | None:
    """None leaves the search to the driver, which also knows the loader's own folders."""
    hip = _find_library(environment, root)
    if hip is None:
        return None
    libstdcxx = hip.parent / "libstdc++.so.6"
    return Rocm(hip.absolute(), libstdcxx.resolve() if libstdcxx.exists() else None)
