"""Builds the C libraries that each folder's `native.toml` describes, with the pinned `zig cc`.

    python build_native.py [FOLDER...]

A `[[library]]` table has `name` (the file and its soname), `sources` (globs) and optionally `flags`,
`link`, `needs` (sibling libraries) and `[[library.variant]]` tables. A variant compiles its own
`sources` with its own `flags` and `cpu`, for code that is chosen at run time. A library may also have
`copies` (further names for the file), and `executable = true` makes it a program.

`kernels` (globs) are C++ files that become PTX, which the sources can `#embed` as STEM.ptx, so their stems
must differ. With `releases`, a library is built once for each, with `{release}` replaced in its name and its
variants' flags. `versioned = true` gives every export the soname as its symbol version, as NVIDIA's libraries
do. A `[defaults]` table holds what all the libraries of a file share.
"""

import hashlib
import os
import re
import subprocess
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor
from importlib import metadata
from pathlib import Path
from typing import Any

import ziglang

ROOT = Path(__file__).resolve().parent
OBJECTS = ROOT / "build" / "objects"
ZIG = Path(ziglang.__file__).with_name("zig")
ZIG_VERSION = metadata.version("ziglang")
# zig would otherwise build for this machine's processor and glibc.
CC = [str(ZIG), "cc", "-target", "x86_64-linux-gnu.2.17"]
FLAGS = ["-std=gnu17", "-O2", "-fPIC", "-fvisibility=hidden", "-D_GNU_SOURCE", "-Wall", "-Wextra", "-Werror"]
PTX_CC = [
    *[str(ZIG), "clang", "--target=nvptx64-nvidia-cuda", "-march=sm_80", "--cuda-feature=+ptx78", "-S"],
    *[
        "-std=gnu++20",
        "-O2",
        "-fno-unroll-loops",
        "-ffp-contract=fast",
        "-fno-math-errno",
        "-fno-verbose-asm",
    ],
    *[
        "-ffreestanding",
        "-fconvergent-functions",
        "-nostdinc",
        "-isystem",
        str(ZIG.with_name("lib") / "include"),
    ],
    *["-Wall", "-Wextra", "-Werror", "-Wno-missing-field-initializers"],
]
# Plain C++ has no launch bounds. A kernel's body gives them in a comment, which is moved to its head.
BLOCK_SIZE = re.compile(r"\n\{((?:(?!\n\}).)*?)// (\.reqntid \d+)", re.DOTALL)


def is_fresh(output: Path, inputs: list[Path]) -> bool:
    try:
        return output.stat().st_mtime >= max(path.stat().st_mtime for path in inputs)
    except FileNotFoundError:
        return False


def run_compiler(command: list[str], output: Path, folder: Path) -> None:
    """Replaces `output` in one step, so that a running program never sees half a file."""
    output.parent.mkdir(parents=True, exist_ok=True)
    partial = output.with_name(f".{os.getpid()}.{output.name}")
    if subprocess.run([*command, "-o", str(partial)], cwd=folder).returncode:
        sys.exit(f"could not build {output.name}")
    partial.replace(output)


def compile_if_stale(command: list[str], output: Path, folder: Path) -> Path:
    rule = output.with_suffix(".d")
    included = rule.read_text().replace("\\\n", " ").split()[1:] if rule.exists() else []
    if not included or not is_fresh(output, [folder / name for name in included]):
        run_compiler([*command, "-MMD", "-MF", str(rule)], output, folder)
    return output


def tag_of(*settings: object) -> str:
    # pip builds with a copy of zig in a temporary folder, and its objects should serve afterwards.
    text = repr(settings).replace(str(ZIG.parent), ZIG_VERSION)
    return hashlib.sha256(text.encode()).hexdigest()[:8]


def compile_object(folder: Path, source: Path, flags: list[str]) -> Path:
    output = OBJECTS / folder.name / f"{source.stem}-{tag_of(CC, source, flags)}.o"
    return compile_if_stale([*CC, *flags, "-c", str(source)], output, folder)


def ptx_folder(folder: Path) -> Path:
    return OBJECTS / folder.name / f"ptx-{tag_of(PTX_CC)}"


def compile_kernels(folder: Path, source: Path) -> Path:
    ptx = compile_if_stale([*PTX_CC, str(source)], ptx_folder(folder) / f"{source.stem}.ptx", folder)
    text, moved = BLOCK_SIZE.subn(r"\n\2\n{\1", ptx.read_text())
    if moved:
        ptx.write_text(text)
    return ptx


def matching(folder: Path, patterns: list[str]) -> list[Path]:
    return [source.relative_to(folder) for pattern in patterns for source in sorted(folder.glob(pattern))]


def version_script(folder: Path, soname: str) -> Path:
    script = OBJECTS / folder.name / f"{soname}.map"
    script.write_text(f"{soname} {{ global: *; }};\n")
    return script


def build_library(folder: Path, library: dict[str, Any], destination: Path, release: int | None) -> None:
    def for_release(text: str) -> str:
        return text.replace("{release}", str(release))

    common = [*FLAGS, *library.get("flags", [])]
    if "kernels" in library:
        common.append(f"--embed-dir={os.path.relpath(ptx_folder(folder), folder)}")
    parts = [{"sources": library["sources"]}, *library.get("variant", [])]
    jobs = [
        (
            source,
            [*common, f"-march={part.get('cpu', 'x86_64')}", *map(for_release, part.get("flags", []))],
        )
        for part in parts
        for source in matching(folder, part["sources"])
    ]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(
            pool.map(
                lambda source: compile_kernels(folder, source), matching(folder, library.get("kernels", []))
            )
        )
        inputs = list(pool.map(lambda job: compile_object(folder, *job), jobs))
    inputs += [destination / name for name in library.get("needs", [])]
    output = destination / for_release(library["name"])
    if not is_fresh(output, [*inputs, folder / "native.toml"]):
        kind = [] if library.get("executable") else ["-shared", f"-Wl,-soname,{output.name}"]
        if library.get("versioned"):
            kind.append(f"-Wl,--version-script={version_script(folder, output.name)}")
        command = [*CC, "-march=x86_64", "-O2", *map(str, inputs), *kind, *library.get("link", [])]
        for path in [*(destination / name for name in library.get("copies", [])), output]:
            run_compiler(command, path, folder)


def build_all(package: Path, only: list[str] | None = None) -> None:
    for description in [*sorted(ROOT.glob("*/native.toml")), *sorted(ROOT.glob("interceptor/*/native.toml"))]:
        folder = description.parent
        top = folder.relative_to(ROOT).parts[0]
        if not only or top in only:
            tables = tomllib.loads(description.read_text())
            for library in (tables.get("defaults", {}) | table for table in tables["library"]):
                for release in library.get("releases", [None]):
                    build_library(folder, library, package.resolve() / top / "lib", release)


if __name__ == "__main__":
    build_all(ROOT, sys.argv[1:])
