"""Runs LLVM: from textual IR to assembly or to a linked code object."""

import functools
import re
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from redwarp.errors import ToolchainError
from redwarp.recompile.analysis.stack import NO_STACK, Stack
from redwarp.recompile.llvm import listing, regions, saturation
from redwarp.recompile.llvm.code_object import count_spills, frame_sizes, with_stack
from redwarp.recompile.llvm.compiler import clang_command, lld_command, other_clang, zig
from redwarp.recompile.llvm.pipelines import pipelines
from redwarp.recompile.llvm.workarounds import (
    apertures,
    attributor,
    coalescing,
    folding,
    sinking,
    structurizer,
    whole_wave,
)
from redwarp.recompile.targets import Target

OLDEST_CLANG = 22
DEVICE_LIBRARY = Path(__file__).parents[1] / "device"
# Linking gives the library the target's default mode, and on some its divisions would then leave flushing on.
KEEP_DENORMALS = ["-Xclang", "-fdenormal-fp-math-f32=ieee"]
LIBRARY_FLAGS = [
    "-O2",
    "-ffreestanding",
    "-fconvergent-functions",
    "-fdenormal-fp-math=dynamic",
    "-emit-llvm",
]


def run(command: list[str], source: bytes = b"") -> bytes:
    try:
        result = subprocess.run(command, input=source, capture_output=True)
    except OSError as error:
        raise ToolchainError(f"cannot run {command[0]}: {error.strerror}") from error
    if result.returncode:
        lines = result.stderr.decode(errors="replace").splitlines()
        cause = next((line for line in lines if "error" in line.lower()), f"exit status {result.returncode}")
        raise ToolchainError(f"LLVM failed: {cause}")
    return result.stdout


@functools.cache
def check_version(program: Path) -> None:
    version = re.search(r"clang version (\d+)", run([str(program), "--version"]).decode(errors="replace"))
    if not version or int(version[1]) < OLDEST_CLANG:
        found = f"clang {version[1]}" if version else "not clang"
        raise ToolchainError(
            f"REDWARP_CLANG names {program}, which is {found}; redwarp needs clang {OLDEST_CLANG} or later"
        )


def clang(target: Target, *arguments: str) -> list[str]:
    if other := other_clang():
        check_version(other)
    machine = ["-target", "amdgcn-amd-amdhsa", f"-mcpu={target.name}", "-mcode-object-version=5"]
    return [*clang_command(), *machine, "-nogpulib", "-fno-crash-diagnostics", *arguments]


@functools.cache
def library_bitcode(target: Target, part: str) -> bytes:
    # The wheel keeps clang's own headers where its clang does not look.
    headers = ["-nostdinc", "-isystem", str(zig().with_name("lib") / "include")]
    source = str(DEVICE_LIBRARY / f"{part}.c")
    bitcode = run(clang(target, *LIBRARY_FLAGS, *headers, "-c", source, "-o", "-"))
    # No kernel has a dot in its name. Names stand in the bitcode as plain bytes.
    return bitcode.replace(b"redwarp_", b"redwarp.")


@contextmanager
def scratch_folder() -> Iterator[Path]:
    try:
        with tempfile.TemporaryDirectory(prefix="redwarp-") as folder:
            yield Path(folder)
    except OSError as error:
        raise ToolchainError(f"cannot write the compiler's temporary files: {error}") from error


def rewrites(target: Target) -> list[Callable[[str], str]]:
    """What is done to the IR, in this order, while LLVM is stopped."""
    for_windows = [apertures.keep_hidden_arguments, apertures.read_explicitly]
    return [
        structurizer.add_blocks,
        folding.hide_operands,
        *([] if target.has_aperture_registers else for_windows),
        sinking.mark_fences,
        saturation.use_hardware,
        regions.divide,
    ]


def compile_ir(ir: str, target: Target, level: list[str], linked: list[str], output: str) -> bytes:
    stopped = run(clang(target, *level, *linked, "-x", "ir", "-", *listing.STOP), ir.encode())
    ir = listing.module_in(stopped.decode())
    for rewrite in rewrites(target):
        ir = rewrite(ir)
    resume = clang(target, *level, *listing.RESUME, *whole_wave.ALLOCATOR, "-x", "ir", "-", output, "-o", "-")
    try:
        return run(resume, ir.encode())
    except ToolchainError as error:
        if not coalescing.may_explain(error, ir):
            raise
        return run([*resume, *coalescing.DISABLE], ir.encode())


def linking_flags(target: Target, library: frozenset[str], folder: Path) -> list[str]:
    flags = []
    for part in sorted(library):
        path = folder / f"{part}.bc"
        path.write_bytes(library_bitcode(target, part))
        flags += ["-Xclang", "-mlink-builtin-bitcode", "-Xclang", str(path), *KEEP_DENORMALS]
    return flags


def least_spilling(
    ir: str, target: Target, library: frozenset[str], tuned: bool, stack: Stack, folder: Path, output: str
) -> bytes:
    linked, attempts = linking_flags(target, library, folder), []
    for_recursion = ["-fstack-size-section", *attributor.DISABLE] if stack.recursive else []
    for level in pipelines(ir, target, tuned):
        attempts.append(compile_ir(ir, target, level + for_recursion, linked, output))
        if not count_spills(attempts[-1]):
            return attempts[-1]
    return min(attempts, key=count_spills)


def to_assembly(
    ir: str, target: Target, library: frozenset[str], tuned: bool = True, stack: Stack = NO_STACK
) -> str:
    with scratch_folder() as folder:
        return least_spilling(ir, target, library, tuned, stack, folder, "-S").decode()


def to_code_object(
    ir: str, target: Target, library: frozenset[str], tuned: bool = True, stack: Stack = NO_STACK
) -> bytes:
    """`library` names the files of the device library that the IR calls."""
    with scratch_folder() as folder:
        unlinked = folder / "kernel.o"
        unlinked.write_bytes(least_spilling(ir, target, library, tuned, stack, folder, "-c"))
        # Never stripped: ROCm crashes on a code object without a symbol table.
        linked = run([*lld_command(), "-shared", "--no-undefined", "--threads=1", str(unlinked), "-o", "-"])
    return with_stack(linked, *stack.layout(*frame_sizes(linked), target)) if stack.recursive else linked
