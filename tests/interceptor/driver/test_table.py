"""The table of entry points and the driver's own copies of CUDA's types, against NVIDIA's headers."""

import ctypes
import re
import subprocess
import sys

import pytest
from elftools.elf.elffile import ELFFile

from support.driver_cases import COMMON, LIBRARIES, SOURCES, cases_program, driver_environment
from support.entry_points import PAGE, ROWS, current_page
from support.nvidia import TOOLKIT

INCLUDE = TOOLKIT / "include"
IMPLEMENTED = [row for row in ROWS if row.kind in ("DONE", "ANYTIME", "QUICK")]
PER_THREAD_FLAG = 2


def variants():
    """Each symbol as (name, version, per-thread ending, symbol)."""
    for row in ROWS:
        yield row.name, row.version, "", row.symbol
        if row.per_thread_ending:
            yield row.name, max(row.version, 7000), row.per_thread_ending, row.symbol + row.per_thread_ending


def dynamic_symbols(path, defined):
    with open(path, "rb") as file:
        symbols = ELFFile(file).get_section_by_name(".dynsym").iter_symbols()
        return {symbol.name for symbol in symbols if (symbol["st_shndx"] != "SHN_UNDEF") == defined}


def test_the_table_has_every_version_of_every_function():
    typedefs = "".join(path.read_text() for path in INCLUDE.glob("cuda*Typedefs.h"))
    found = re.findall(r"PFN_(cu\w+?)_v(\d{4,5})(_pt..)?\)", typedefs)
    expected = {(name, int(version), ending) for name, version, ending in found if "WGL" not in name}
    assert {variant[:3] for variant in variants()} == expected


@pytest.mark.parametrize("library", ["libcuda.so.1", "libcuda.so"])
def test_the_exports_are_the_table_and_cover_the_header(library):
    exports = dynamic_symbols(LIBRARIES / library, defined=True)
    assert exports == {variant[3] for variant in variants()}
    for flags in [[], ["-D__CUDA_API_VERSION_INTERNAL"], ["-DCUDA_API_PER_THREAD_DEFAULT_STREAM"]]:
        header = subprocess.check_output(["g++", "-E", *flags, INCLUDE / "cuda.h"], text=True)
        assert set(re.findall(r"CUresult\s+(cu\w+)\s*\([^)]*\);", header)) <= exports


def test_a_lookup_gives_the_newest_version_that_is_not_too_new():
    driver = ctypes.CDLL(str(LIBRARIES / "libcuda.so.1"))

    def look_up(name, version, flags):
        function = ctypes.c_void_p()
        assert (
            driver.cuGetProcAddress_v2(
                name.encode(), ctypes.byref(function), version, ctypes.c_uint64(flags), None
            )
            == 0
        )
        return function.value

    def address(symbol):
        return ctypes.cast(driver[symbol], ctypes.c_void_p).value

    for name, version, ending, symbol in variants():
        assert look_up(name, version, PER_THREAD_FLAG if ending else 0) == address(symbol), symbol
    assert look_up("cuCtxSynchronize", 12090, 0) == address("cuCtxSynchronize")
    assert look_up("cuCtxSynchronize", 13050, PER_THREAD_FLAG) == address("cuCtxSynchronize_v2")
    assert look_up("cuMemcpyHtoD", 6050, PER_THREAD_FLAG) == address("cuMemcpyHtoD_v2")


def in_python(code, scratch, **settings):
    environment = driver_environment(scratch) | settings
    command = [sys.executable, "-c", f"from ctypes import *\n{code}"]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=True)


def test_what_is_missing_says_so_once(tmp_path):
    missing = [row for row in ROWS if row.kind == "MISSING"]
    symbols = [row.symbol for row in missing] * 2
    result = in_python(f"print({{CDLL('libcuda.so.1')[symbol]() for symbol in {symbols}}})", tmp_path)
    assert result.stdout == "{801}\n"
    expected = {f"redwarp: {row.name} is not supported: {row.rest[0]}" for row in missing}
    assert sorted(result.stderr.splitlines()) == sorted(expected)
    assert '{"event":"unsupported","function":"cuGLInit",' in (tmp_path / "events").read_text()


def test_the_unversioned_name_is_the_same_driver(tmp_path):
    code = (
        f"print(CDLL('{LIBRARIES}/libcuda.so').cuInit(0))\n"
        "print(CDLL('libcuda.so.1').cuDeviceGetCount(byref(c_int())))"
    )
    assert in_python(code, tmp_path, LD_LIBRARY_PATH="").stdout.split() == ["0", "0"]


def test_every_implemented_function_is_called_by_a_case():
    linked = dynamic_symbols(cases_program(), defined=False)
    text = "".join(path.read_text() for path in SOURCES.glob("*.cc"))
    looked_up = {(name, int(version)) for name, version in re.findall(r"OLD\(\s*(\w+),\s*(\d+)", text)}
    uncalled = [
        row.symbol
        for row in IMPLEMENTED
        if row.symbol not in linked and (row.name, row.version) not in looked_up
    ]
    assert uncalled == []


def test_the_page_is_current():
    assert PAGE.read_text() == current_page()


def facts(tmp_path, preamble, expressions):
    """What each C++ expression comes to, after `preamble`."""
    prints = "".join(f'std::cout << ({expression}) << "\\n";\n' for expression in expressions)
    source = tmp_path / "facts.cc"
    source.write_text(f"#include <iostream>\n{preamble}\nint main() {{\n{prints}}}\n")
    subprocess.run(["g++", "-w", "-I", INCLUDE, source, "-o", tmp_path / "facts"], check=True)
    return subprocess.check_output([tmp_path / "facts"], text=True).splitlines()


OUR_HEADERS = sorted(COMMON.glob("*_types.h"))
OURS = "".join(f'#include "{header}"\n' for header in OUR_HEADERS)
NVIDIAS = "#define __CUDA_API_VERSION_INTERNAL\n#include <cudaTypedefs.h>\n"
# The wheel lacks the header that these two are declared in.
NVIDIAS += "typedef CUresult (*PFN_cuProfilerStart_v4000)(), (*PFN_cuProfilerStop_v4000)();\n"


def layout_expressions(header):
    header = re.sub(r"//.*", "", header)
    for body, name in re.findall(
        r"^typedef (?:struct|union) \{$(.*?)^\} (\w+);", header, re.DOTALL | re.MULTILINE
    ):
        yield f"sizeof({name})"
        # A named inner structure counts as one field.
        flat = re.sub(r"^( +)(?:struct|union) \{$(?:\n\1 .*)*\n\1\}(?= \w)", "", body, flags=re.MULTILINE)
        for field in re.findall(r"(\w+)(?:\[\d+\])?[,;]", flat):
            yield f"offsetof({name}, {field})"


def test_constants_and_layouts_are_nvidias(tmp_path):
    headers = "".join(path.read_text() for path in [*OUR_HEADERS, COMMON / "cuda_constants.h"])
    errors = re.findall(r"^ERROR\((\w+)", (COMMON / "errors.def").read_text(), re.MULTILINE)
    constants = re.findall(r"\b(CU\w+) =", headers) + [f"CUDA_ERROR_{name}" for name in errors]
    expressions = [*constants, *layout_expressions(headers)]
    assert len(expressions) > 500
    ours, nvidias = (
        dict(zip(expressions, facts(tmp_path, side, expressions), strict=True)) for side in (OURS, NVIDIAS)
    )
    assert ours == nvidias
    assert set(re.findall(r"CUDA_ERROR_(\w+) += \d", (INCLUDE / "cuda.h").read_text())) == set(errors)


# Prints each parameter's size, and after a star the size of what it points to, where that is known.
SIGNATURE = """
template <typename T, size_t size = sizeof(T)> void pointee(T *) { std::cout << "*" << size; }
void pointee(...) {}
template <typename... T> const char *signature(CUresult (*)(T...)) {
    ((std::cout << sizeof(T), pointee(T{}), std::cout << " "), ...);
    return "";
}
"""


def test_parameters_are_nvidias(tmp_path):
    ours = facts(
        tmp_path,
        OURS + SIGNATURE,
        [f"signature((CUresult(*)({', '.join(row.rest)}))0)" for row in IMPLEMENTED],
    )
    nvidias = facts(
        tmp_path, NVIDIAS + SIGNATURE, [f"signature((PFN_{row.name}_v{row.version})0)" for row in IMPLEMENTED]
    )
    differing = {
        row.symbol for row, our, their in zip(IMPLEMENTED, ours, nvidias, strict=True) if our != their
    }
    assert differing == {
        "cuCtxCreate_v3",  # Its affinities are refused unread.
        # These use the start of the newer structure.
        "cuGraphAddKernelNode",
        "cuGraphKernelNodeGetParams",
        "cuGraphKernelNodeSetParams",
        "cuGraphExecKernelNodeSetParams",
    }
