"""The order of Python's imports and C's includes, as docs/internals/architecture.md gives it.

In every folder, the children (files and folders) use each other without a cycle, so no files form one
either. `x.c` and `x.h` count as one child. ORDER also fixes which way some of them may point.
"""

import ast
import os
import re
import tomllib
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest
from elftools.elf.elffile import ELFFile

import build_native
from redwarp.version import FOLDERS
from support.nvidia import ROOT

# A child may use only those before it. Every subfolder must be named, and a file may be.
ORDER = {
    ".": "redwarp ptx ir sass recompile cache softgpu interceptor daemon tools examples",
    "sass": "decode container lift",
    "recompile": "abi frontend analysis passes llvm emit device",
    "softgpu": "isa wave decode checks scalar vector machine hip kfd",
    "interceptor": "run scan common driver libraries nvml audit unversioned",
    "interceptor/driver": "core backend device context memory stream texture transfer module diagnostics "
    "launch graph lifetime cudart api",
    "daemon": "config protocol client worker jobs server install",
    "tools": "cli cuda conformance benchmarks commands",
}
PACKAGES = ["redwarp", *FOLDERS, "interceptor/driver", "interceptor/libraries"]
MOST_FILES = 20
C_SUFFIXES = {".c", ".h", ".cc", ".cpp", ".cu"}
DRIVER = Path("interceptor/driver")

Use = tuple[Path, Path]


@cache
def sources() -> frozenset[Path]:
    found = []
    for top in ("redwarp", *FOLDERS, "examples"):
        for folder, inner, names in os.walk(ROOT / top):
            inner[:] = [name for name in inner if name not in ("lib", "__pycache__")]
            found += [Path(folder, name).relative_to(ROOT) for name in names]
    return frozenset(path for path in found if path.suffix in {".py", ".def", *C_SUFFIXES})


def file_of_module(parts: list[str]) -> Path | None:
    if parts[0] != "redwarp":
        return None
    stem = Path(*parts[1:]) if parts[1:] and parts[1] in FOLDERS else Path(*parts)
    return next((path for path in (stem.with_suffix(".py"), stem / "__init__.py") if path in sources()), None)


def imported(path: Path, text: str) -> Iterator[Path | None]:
    """Also those inside functions, and those for the type checker."""
    package = list(path.parent.parts if path.parts[0] == "redwarp" else ("redwarp", *path.parent.parts))
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Import):
            yield from (file_of_module(alias.name.split(".")) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = package[: len(package) + 1 - node.level] if node.level else []
            module += node.module.split(".") if node.module else []
            yield from (
                file_of_module([*module, alias.name]) or file_of_module(module) for alias in node.names
            )


def included(path: Path, text: str) -> Iterator[Path | None]:
    for name in re.findall(r'^\s*#\s*include "(.+?)"', text, re.MULTILINE):
        # Some libraries have an outer folder on their search path.
        places = (Path(os.path.normpath(folder / name)) for folder in path.parents)
        yield next((place for place in places if place in sources()), None)


@cache
def uses() -> list[Use]:
    # `python -m redwarp` starts at the top, and nothing imports it.
    users = sorted(sources() - {Path("redwarp/__main__.py")})
    return [
        (path, used)
        for path in users
        for used in (imported if path.suffix == ".py" else included)(path, (ROOT / path).read_text())
        if used
    ]


def child_of(folder: Path, path: Path) -> str:
    name = Path(path.relative_to(folder).parts[0])
    return str(name.with_suffix(".c") if name.suffix == ".h" else name)


def faults_in(folder: Path, all_uses: list[Use]) -> list[str]:
    order = ORDER.get(str(folder), "").split()
    examples: dict[tuple[str, str], str] = {}
    for user, used in all_uses:
        if user.is_relative_to(folder) and used.is_relative_to(folder):
            examples.setdefault((child_of(folder, user), child_of(folder, used)), f"{user} uses {used}")
    faults = []
    graph = defaultdict(set)
    for (user_child, used_child), example in examples.items():
        if user_child in order and used_child in order[order.index(user_child) + 1 :]:
            faults.append(f"{example}, which comes after it")
        elif user_child != used_child:
            graph[user_child].add(used_child)
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        cycle = error.args[1]
        faults.append("a cycle: " + "; ".join(examples[pair] for pair in zip(cycle[1:], cycle, strict=False)))
    return faults


def folders_of(package: str) -> list[Path]:
    """Its own and those inside it, less the packages that have a case of their own."""
    inner = [other for other in PACKAGES if other.startswith(f"{package}/")]
    return sorted(
        folder
        for folder in {parent for path in sources() for parent in path.parents}
        if folder.is_relative_to(package) and not any(map(folder.is_relative_to, inner))
    )


def test_the_top_level_is_in_order() -> None:
    faults = faults_in(Path("."), uses())
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize("package", PACKAGES)
def test_a_package_is_in_order(package: str) -> None:
    assert folders_of(package)
    faults = [fault for folder in folders_of(package) for fault in faults_in(folder, uses())]
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize("folder", ORDER)
def test_an_order_names_every_subfolder_and_nothing_that_is_gone(folder: str) -> None:
    inside = [path.relative_to(folder) for path in sources() if path.is_relative_to(folder)]
    subfolders = {path.parts[0] for path in inside if len(path.parts) > 1}
    assert subfolders <= set(ORDER[folder].split()) <= {path.parts[0] for path in inside}


def test_no_folder_has_too_many_files() -> None:
    sizes = Counter(path.parent for path in sources() if path.suffix != ".def")
    assert {str(folder): size for folder, size in sizes.items() if size > MOST_FILES} == {}


def test_an_upward_use_and_a_cycle_are_found() -> None:
    def faults(*pairs: tuple[str, str]) -> list[str]:
        return faults_in(DRIVER, [(DRIVER / user, DRIVER / used) for user, used in pairs])

    assert faults(("api/a.c", "core/b.h"), ("core/b.c", "core/b.h")) == []
    assert faults(("core/b.c", "api/a.h")) == [
        f"{DRIVER}/core/b.c uses {DRIVER}/api/a.h, which comes after it"
    ]
    assert faults(("a.c", "b.h"), ("b.c", "a.h"))[0].startswith("a cycle: ")


def test_an_import_inside_a_function_is_found() -> None:
    text = "def late():\n    from redwarp.ptx import printer\n    from ..targets import TARGETS\n"
    found = list(imported(Path("recompile/abi/late.py"), text))
    assert found == [Path("ptx/printer.py"), Path("recompile/targets.py")]


# The driver, as the linker sees it


@cache
def driver_links() -> list[tuple[Path, Path, str]]:
    """Each as (the file that needs a symbol, the file that has it, the symbol)."""
    folder = ROOT / "interceptor"
    (library,) = (
        table
        for table in tomllib.loads((folder / "native.toml").read_text())["library"]
        if table["name"] == "libcuda.so.1"
    )
    flags = [*build_native.FLAGS, *library["flags"], "-march=x86_64"]  # So the build's objects serve.
    homes, needs = {}, []
    for path in (path for path in sources() if path.is_relative_to(DRIVER) and path.suffix == ".c"):
        with build_native.compile_object(folder, path.relative_to("interceptor"), flags).open("rb") as file:
            for symbol in ELFFile(file).get_section_by_name(".symtab").iter_symbols():
                if symbol["st_shndx"] == "SHN_UNDEF":
                    needs.append((path, symbol.name))
                elif symbol["st_info"]["bind"] == "STB_GLOBAL":
                    homes[symbol.name] = path
    return [(path, homes[name], name) for path, name in needs if name in homes]


def test_the_drivers_calls_are_in_order_too() -> None:
    assert driver_links()
    all_uses = [*uses(), *((user, home) for user, home, _ in driver_links())]
    faults = [fault for folder in folders_of(str(DRIVER)) for fault in faults_in(folder, all_uses)]
    assert not faults, "\n".join(faults)


def test_a_file_of_the_driver_is_called_through_its_own_header() -> None:
    def is_declared(name: str, home: Path) -> bool:
        if re.match(r"(api_)?cu[A-Z]", name):  # The table of entry points declares these.
            return home.is_relative_to(DRIVER / "api")
        header = ROOT / home.with_suffix(".h")
        return header.exists() and bool(re.search(rf"\b{name}\b", re.sub("//.*", "", header.read_text())))

    assert {f"{name} of {home}" for _, home, name in driver_links() if not is_declared(name, home)} == set()
