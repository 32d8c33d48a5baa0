"""Describes a file and its libraries for `redwarp inspect`, and reaches the verdict."""

import multiprocessing
import os
import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from redwarp.errors import InvalidPtx, NoTranslatableCode, RedwarpError, Refused
from redwarp.interceptor.scan.dependencies import Library, find_libraries
from redwarp.interceptor.scan.files import FoundModule, Scan, scan_file
from redwarp.interceptor.scan.needs import Lack, Mentions, find_lacks, mentions_in, status_of
from redwarp.names import demangle
from redwarp.ptx import cubin
from redwarp.ptx.module import Module
from redwarp.recompile.targets import Target
from redwarp.recompile.translate import check_kernel
from redwarp.tools.cli.options import blaming
from redwarp.tools.cli.output import Progress, count

FORMAT_VERSION = 1
MOST_NAMED = 3
# Fewer are done before other processes would have started.
MODULES_WORTH_FORKING = 8

Description = dict[str, Any]


class Inspection:
    def __init__(self, target: Target, prefer_sass: bool) -> None:
        self._target = target
        self._prefer_sass = prefer_sass
        self._modules: list[Description] = []
        self._mentions: list[Mentions] = []

    def describe(self, path: Path) -> Description:
        scan = scan_file(path)
        self._add(path, scan)
        libraries = find_libraries(path)
        description = {
            "format_version": FORMAT_VERSION,
            "file": str(path),
            "kind": scan.kind,
            "target": self._target.name,
            "registrations_followed": scan.registrations_followed,
            "libraries": list(map(self._describe_library, libraries)),
            "nvidia_libraries": [library.name for library in libraries if library.is_nvidias],
            "lacking": list(map(Lack._asdict, find_lacks(libraries, self._mentions))),
            "modules": self._modules,
        }
        verdict, reason = _judge(description)
        return description | {"verdict": verdict, "reason": reason}

    def _describe_library(self, library: Library) -> Description:
        status, note = "not found", "the loader would not find it from here"
        if library.is_nvidias:
            status, note = status_of(library.name)
        elif library.path:
            try:
                status, note = "scanned", count(self._add(library.path, scan_file(library.path)), "kernel")
            except RedwarpError as error:
                status, note = "unreadable", str(error)
        return {
            "name": library.name,
            "path": str(library.path) if library.path and not library.is_nvidias else None,
            "needed_by": str(library.needed_by),
            "status": status,
            "note": note,
        }

    def _add(self, path: Path, scan: Scan) -> int:
        """Returns the number of its kernels."""
        modules = []
        with blaming(path), Progress(len(scan.modules), "module") as progress:
            for module in _on_all_cores(self._describe_module, scan.modules):
                modules.append({"file": str(path)} | module)
                progress.advance()
        self._modules += modules
        if scan.host:
            self._mentions.append(mentions_in(scan.host, path))
        return sum(len(module["kernels"]) for module in modules)

    def _describe_module(self, found: FoundModule) -> Description:
        module, refused = None, None
        try:
            module = found.load(self._prefer_sass)
        except NoTranslatableCode as problem:
            refused = str(problem) if found.has_machine_code() else None
        return {
            "is_device_link": bool(found.linked) or len(found.fatbins) > 1,
            "images": _describe_images(found, module),
            "refused": refused,
            "kernels": [self._describe_kernel(module, name) for name in module.kernels] if module else [],
            "variables": [
                {"name": variable.name, "space": variable.space, "size_bytes": variable.size}
                for variable in (module.variables if module else ())
                if not variable.name.startswith(" ")  # the lifter's own
            ],
        }

    def _describe_kernel(self, module: Module, name: str) -> Description:
        kernel = {"name": name, "demangled": demangle(name), "lifted": module.lifted}
        try:
            check_kernel(module, name, self._target)
        except (InvalidPtx, Refused) as problem:
            return kernel | {"refused": str(problem), "is_valid": isinstance(problem, Refused)}
        return kernel | {"refused": None, "is_valid": True}


# What the forked processes inherit, since a module is too large to send.
_work: list[Callable[[], Description]] = []


def _do(number: int) -> Description:
    return _work[number]()


def _on_all_cores(
    describe: Callable[[FoundModule], Description], modules: Sequence[FoundModule]
) -> Iterator[Description]:
    cores = len(os.sched_getaffinity(0))
    if cores == 1 or len(modules) < MODULES_WORTH_FORKING:
        yield from map(describe, modules)
        return
    _work[:] = [partial(describe, module) for module in modules]
    context = multiprocessing.get_context("fork")
    pool = ProcessPoolExecutor(cores, context, signal.signal, (signal.SIGINT, signal.SIG_DFL))
    try:
        yield from pool.map(_do, range(len(modules)))
    except BrokenProcessPool:
        raise RedwarpError(
            "a process that checked its kernels was killed, perhaps for want of memory"
        ) from None
    finally:
        pool.shutdown(cancel_futures=True)
        _work.clear()


def _describe_images(found: FoundModule, module: Module | None) -> list[Description]:
    images = [
        (entry.kind, entry.target, entry.compression, entry.size)
        for fatbin in (*found.own_fatbins(), *found.linked)
        for entry in fatbin.entries
    ]
    if found.text_name and module:
        images.append(("ptx", f"sm_{module.target}", "none", len(found.bare_image)))
    elif found.bare_image:
        images.append(
            ("cubin", f"sm_{cubin.read_cubin(found.bare_image).arch}", "none", len(found.bare_image))
        )
    return [
        dict(zip(("kind", "target", "compression", "size_bytes"), image, strict=True)) for image in images
    ]


def _some(items: Sequence[Description]) -> str:
    names = list(dict.fromkeys(item["name"] for item in items))
    more = f" and {len(names) - MOST_NAMED:,} more" if len(names) > MOST_NAMED else ""
    return ", ".join(names[:MOST_NAMED]) + more


def _objections(description: Description) -> Iterator[tuple[str, str]]:
    """The gravest first."""
    modules = description["modules"]
    kernels = [kernel for module in modules for kernel in module["kernels"]]

    def libraries(*statuses: str) -> list[Description]:
        return [library for library in description["libraries"] if library["status"] in statuses]

    def lacking(kind: str, how: str) -> list[Description]:
        return [lack for lack in description["lacking"] if (lack["kind"], lack["how"]) == (kind, how)]

    if empty := sum(bool(module["refused"]) for module in modules):
        yield "no", f"there is nothing to translate in {empty} of {count(len(modules), 'module')}"
    if refused := sum(bool(kernel["refused"]) for kernel in kernels):
        yield (
            "no",
            f"{refused} of {count(len(kernels), 'kernel')} cannot be translated; each fails when it is used",
        )
    if found := libraries("lacking"):
        yield "no", f"it needs {_some(found)}, which redwarp lacks"
    if found := lacking("function", "imports"):
        yield "no", f"it imports {_some(found)}, which redwarp lacks; each fails when it is called"
    if found := libraries("unchecked"):
        yield "unknown", f"it needs {_some(found)}, which redwarp neither replaces nor looks into"
    if found := libraries("placeholder"):
        yield "unknown", f"it needs {_some(found)}, of which redwarp has only a placeholder"
    if found := libraries("not found", "unreadable"):
        yield "unknown", f"{_some(found)} could not be looked into; is LD_LIBRARY_PATH as for a run?"
    if found := lacking("library", "names") + lacking("function", "names"):
        yield "unknown", f"it names {_some(found)}, which redwarp lacks; it may be able to do without"
    if found := libraries("compiler"):
        yield "unknown", f"it makes kernels at run time, with {_some(found)}"
    has_our_kernels = any(
        not one["name"].startswith(("libcuda.", "libnvidia-")) for one in libraries("replaced")
    )
    if not kernels and not has_our_kernels:
        yield "unknown", "it holds no kernels; it may load some from elsewhere, or make them at run time"


def _judge(description: Description) -> tuple[str, str]:
    well = (
        f"every kernel can be translated for {description['target']}, and nothing that it imports is lacking"
    )
    return next(_objections(description), ("yes", well))
