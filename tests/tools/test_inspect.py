"""How `inspect` follows libraries and judges needs. "NVIDIA's" libraries here are empty ones of ours."""

import json
import os
import re
import subprocess
import tracemalloc

import pytest

from redwarp.interceptor.scan.dependencies import find_libraries
from redwarp.interceptor.scan.stand_ins import DRIVER, NVML, exported_functions, stand_in_for
from support import scanned
from support.redwarp import redwarp

STUB = "cuGraphicsUnregisterResource"


@pytest.fixture
def build(tmp_path):
    def gcc(name, source="", *flags):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        kind = ["-shared", f"-Wl,-soname,{path.name}"] if ".so" in name else []
        source += "" if kind else "int main(void) {}"
        command = ["gcc", "-fPIC", "-xc", "-", "-xnone", *kind, "-Wl,--no-as-needed", *flags, "-o", path]
        subprocess.run(command, input=source.encode(), check=True, cwd=tmp_path)
        return path

    return gcc


@pytest.fixture
def inspect(command):
    def run(path):
        status, output, messages = command("inspect", path, "--json")
        assert (status, messages) == (0, "")
        return json.loads(output)

    return run


@pytest.fixture
def with_kernels(build):
    return lambda source, *flags: build("libuser.so", source, *scanned.objects("-arch=sm_86"), *flags)


def calling(*functions):
    declarations = "".join(f"int {name}(void);" for name in functions)
    return declarations + "int use(void) { return " + " + ".join(f"{name}()" for name in functions) + "; }"


def lacks(found):
    return {(lack["how"], lack["name"]) for lack in found["lacking"]}


def test_kernels_are_found_in_a_librarys_library(build, inspect, command, tmp_path, monkeypatch):
    inner = build("lib/libinner.so", "", *scanned.objects("-arch=sm_86"))
    outer = build("lib/libouter.so", "", inner, "-Wl,-rpath,$ORIGIN")
    program = build("program", "", outer, "-Wl,--unresolved-symbols=ignore-all")
    found = inspect(program)
    assert (found["verdict"], found["modules"]) == ("unknown", [])
    assert "libouter.so could not be looked into" in found["reason"]
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path / "lib"))
    found = inspect(program)
    assert found["verdict"] == "yes"
    assert [module["file"] for module in found["modules"]] == [str(inner)] * 2
    assert re.search(r"scanned +libinner.so +3 kernels", command("inspect", program)[1])


@pytest.mark.parametrize("tags", ["--enable-new-dtags", "--disable-new-dtags"], ids=["RUNPATH", "RPATH"])
def test_libraries_are_found_where_the_loader_finds_them(build, tmp_path, monkeypatch, tags):
    for folder in ("own", "chosen"):
        deep = build(f"{folder}/libdeep.so")
        build(f"{folder}/libboth.so", "", deep)
    only = build("own/libonly.so")
    program = build(
        "program", "", "own/libboth.so", only, f"-Wl,{tags},-rpath,${{ORIGIN}}/own,-rpath-link,own"
    )
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path / "chosen"))
    listing = subprocess.check_output([program], env=os.environ | {"LD_TRACE_LOADED_OBJECTS": "1"}, text=True)
    expected = {name: os.path.realpath(path) for name, path in re.findall(r"(\S+) => (\S+)", listing)}
    found = {library.name: os.path.realpath(library.path) for library in find_libraries(program)}
    assert len(expected) == 4
    assert expected.items() <= found.items()


def test_a_large_library_is_found_without_reading_it_whole(build):
    large = build("liblarge.so")
    program = build("program", "", large, "-Wl,-rpath,$ORIGIN")
    os.truncate(large, 1 << 28)
    tracemalloc.start()
    found = [library.path for library in find_libraries(program)]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert large in found
    assert peak < 1 << 26


def test_nvidias_libraries_are_listed_and_never_opened(build, with_kernels, inspect, tmp_path):
    theirs = build("libnvinfer.so.10")
    user = with_kernels("", theirs, "-Wl,-rpath,$ORIGIN")
    theirs.write_text("opening this would be an error")
    found = inspect(user)
    assert (found["verdict"], found["nvidia_libraries"]) == ("unknown", [theirs.name])
    assert [one["status"] for one in found["libraries"] if one["name"] == theirs.name] == ["unchecked"]


def test_a_part_of_nvidias_driver_that_is_linked_means_no(build, with_kernels, inspect):
    found = inspect(with_kernels(calling("NvEncodeAPICreateInstance"), build("libnvidia-encode.so.1")))
    assert found["verdict"] == "no"
    assert lacks(found) == {("imports", "libnvidia-encode.so.1"), ("imports", "NvEncodeAPICreateInstance")}


def test_what_is_only_named_means_unknown(with_kernels, inspect, command):
    names = [
        "libnvoptix.so.1",
        "optixQueryFunctionTable",
        STUB,
        "libcuda.so.1",
        "cuInit",
        "cube",
        "libnss.so",
    ]
    user = with_kernels(f"const char *names[] = {{{json.dumps(names)[1:-1]}}};")
    found = inspect(user)
    assert (found["verdict"], lacks(found)) == ("unknown", {("names", name) for name in names[:3]})
    assert re.search(r"libuser.so names +libnvoptix.so.1 +OptiX", command("inspect", user)[1])


def test_imported_functions_are_checked(build, with_kernels, inspect):
    real = ["cuInit", "cuMemAlloc_v2", "nvmlInit_v2", "cudaMalloc", "cuOwnHelper", "curl_easy_init"]
    lacking = [STUB, "cuNeverHeardOf", "nvmlDeviceClearAccountingPids", "cudaGraphicsGLRegisterBuffer"]
    helper = build("libhelper.so", "int cuOwnHelper(void) { return 0; }")
    found = inspect(with_kernels(calling(*real, *lacking), helper, "-Wl,-rpath,$ORIGIN"))
    assert (found["verdict"], lacks(found)) == ("no", {("imports", name) for name in lacking})


def test_a_librarys_functions_are_judged_one_by_one(build, inspect):
    def verdict(library, *functions):
        stub = build(library, "".join(f"int {name}(void) {{ return 0; }}" for name in functions))
        found = inspect(build("program", calling(*functions), stub))
        return found["verdict"], {name for _, name in lacks(found)}

    assert verdict("libcublas.so.12", "cublasCreate_v2", "cublasSgemm_v2") == ("yes", set())
    assert verdict("libcublas.so.12", "cublasSgemm_v2", "cublasUnheardOf") == ("no", {"cublasUnheardOf"})
    assert verdict("libcublas.so.3", "cublasSgemm_v2") == ("unknown", {"libcublas.so.3"})
    assert verdict("libcusparseLt.so.0", "cusparseLtGetProperty") == ("unknown", {"libcusparseLt.so.0"})
    assert verdict("libcusparseLt.so.0", "cusparseLtInit") == ("no", {"libcusparseLt.so.0", "cusparseLtInit"})


def test_the_stand_in_that_inspect_counts_on_wins_over_an_rpath(build):
    theirs = build("theirs/libcublas.so.12")
    source = """#include <dlfcn.h>
        int puts(const char *);
        __attribute__((constructor)) void tell(void) {
            const char *paths[] = {"libcublas.so.12", "/absent/libcufft.so.11.2.1.3"};
            for (int i = 0; i < 2; i++)
                puts(dlsym(dlopen(paths[i], RTLD_NOW), i ? "cufftPlan1d" : "cublasSgemm_v2") ? "ours" : "no");
        }"""
    program = build("program", source, theirs, f"-Wl,--disable-new-dtags,-rpath,{theirs.parent}", "-ldl")
    assert redwarp("run", "--gpu", "soft", program).stdout.split() == ["ours", "ours"]
    assert redwarp("run", "--gpu", "soft", program, env={"REDWARP_AUDIT": "0"}).stdout.split()[0] == "no"


def test_the_linked_in_runtime_raises_no_alarm(inspect):
    assert STUB.encode() in scanned.program().read_bytes()
    assert inspect(scanned.program())["lacking"] == []


@pytest.mark.parametrize(
    ("library", "real", "stub"),
    [(DRIVER, "cuInit", STUB), (NVML, "nvmlInit_v2", "nvmlDeviceClearAccountingPids")],
)
def test_stubs_are_told_from_real_functions(library, real, stub):
    functions = exported_functions(stand_in_for(library))
    assert (functions[real], functions[stub]) == (True, False)


def test_a_library_that_the_loader_misses_is_explained(build):
    theirs = build("libnvinfer.so.10")
    result = redwarp("run", "--gpu", "soft", build("program", "", theirs))
    assert result.returncode == 127
    assert f"redwarp: the program needs {theirs.name}, which redwarp does not replace" in result.stderr
