"""Identifies the translator and its toolchain, for cache keys. Imports neither."""

import hashlib
from pathlib import Path

from redwarp.recompile.llvm import compiler

SOURCE_SUFFIXES = (".py", ".c", ".h")


def fingerprint() -> str:
    package = Path(__file__).resolve().parent.parent
    digest = hashlib.sha256(compiler.identity().encode())
    for folder in ("ptx", "ir", "sass", "recompile"):
        for path in sorted((package / folder).rglob("*")):
            if path.suffix in SOURCE_SUFFIXES:
                content = path.read_bytes()
                digest.update(f"{path.relative_to(package)}\0{len(content)}\0".encode() + content)
    return digest.hexdigest()
