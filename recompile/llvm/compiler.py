"""Finds clang and lld: those of the pinned `ziglang` wheel, unless REDWARP_CLANG names another clang."""

import re
import shutil
import signal
from importlib.util import find_spec
from pathlib import Path

from redwarp import configuration
from redwarp.errors import ToolchainError

# In the text of a ToolchainError: failures that are not the kernel's.
COMPILER_WAS_KILLED = re.compile(rf"exit status -({signal.SIGKILL:d}|{signal.SIGTERM:d})$")
OUT_OF_MEMORY = re.compile("out of memory|bad_alloc|OutOfMemory", re.IGNORECASE)


def other_clang() -> Path | None:
    name = configuration.CLANG.get()
    if not name:
        return None
    found = shutil.which(name)
    if not found:
        raise ToolchainError(f"REDWARP_CLANG names {name!r}, which is not a program")
    return Path(found).resolve()


def zig() -> Path:
    package = find_spec("ziglang")
    if package is None or package.origin is None:
        raise ToolchainError("the ziglang package, which carries LLVM, is missing: install redwarp again")
    return Path(package.origin).with_name("zig")


def clang_command() -> list[str]:
    clang = other_clang()
    return [str(clang)] if clang else [str(zig()), "clang"]


def lld_command() -> list[str]:
    clang = other_clang()
    if clang and clang.with_name("ld.lld").exists():
        return [str(clang.with_name("ld.lld"))]
    return [str(zig()), "ld.lld"]


def identity() -> str:
    """Changes with the compiler. The wheel's is the same on every machine."""
    if clang := other_clang():
        status = clang.stat()
        return f"{clang} {status.st_size} {status.st_mtime_ns}"
    releases = sorted(path.name for path in zig().parent.parent.glob("ziglang-*.dist-info"))
    return f"{releases} {zig().stat().st_size}"
