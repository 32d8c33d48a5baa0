"""inspect, extract, compile and precompile."""

import contextlib
import json
import os
import pty
import shutil
import subprocess

import pytest
from elftools.elf.elffile import ELFFile

from redwarp.interceptor.scan.files import scan_file
from support import samples, scanned
from support.nvidia import nvcc, ptxas_complaint
from support.redwarp import REDWARP, redwarp
from support.scanned import CLEAR, FILL_FLOAT, FILL_INT

EF_AMDGPU_MACH_GFX1100 = 0x41
MIXED = samples.module(samples.kernel("bad", samples.REFUSED), samples.kernel("good"))


@pytest.fixture(autouse=True)
def mixed_file(tmp_path):
    (tmp_path / "mixed.ptx").write_text(MIXED)


@pytest.fixture
def inspect(command):
    def run(path):
        status, output, messages = command("inspect", path, "--json")
        assert (status, messages) == (0, "")
        return json.loads(output)

    return run


def fatbin(*flags):
    return nvcc(scanned.CALLEE, "-fatbin", *flags, suffix=".fatbin")


def symbols_in(path):
    with open(path, "rb") as file:
        elf = ELFFile(file)
        assert (elf["e_machine"], elf["e_flags"] & 0xFF) == ("EM_AMDGPU", EF_AMDGPU_MACH_GFX1100)
        return {symbol.name for symbol in elf.get_section_by_name(".dynsym").iter_symbols()}


def test_inspect_a_program(command, inspect):
    found = inspect(scanned.program())
    assert (found["kind"], found["verdict"]) == ("executable", "yes")
    [caller, callee] = found["modules"]
    assert callee["kernels"] == [
        {"name": CLEAR, "demangled": CLEAR, "lifted": False, "refused": None, "is_valid": True}
    ]
    assert {(image["kind"], image["target"]) for image in caller["images"]} == {
        ("ptx", "sm_86"),
        ("cubin", "sm_86"),
    }
    _, text, _ = command("inspect", scanned.program())
    assert "3 kernels in 2 modules" in text
    assert text.splitlines()[-1].startswith("Will it run? Yes")
    assert "void fill<float>(float*)" in text


def test_inspect_names_the_refused_kernel_and_the_line(command, inspect):
    found = inspect("mixed.ptx")
    bad, good = found["modules"][0]["kernels"]
    assert (found["verdict"], good["refused"]) == ("no", None)
    assert bad["refused"].startswith("mixed.ptx:7: ")
    assert bad["refused"] in command("inspect", "mixed.ptx")[1]


def test_a_name_beyond_the_locale_is_escaped(tmp_path):
    (tmp_path / "mixed.ptx").rename(tmp_path / "é.ptx")
    result = redwarp("inspect", "é.ptx", cwd=tmp_path, env={"PYTHONIOENCODING": "ascii"})
    assert (result.returncode, result.stdout.partition(":")[0]) == (0, r"\xe9.ptx")


def test_inspect_code_that_cannot_be_lifted(inspect):
    found = inspect(fatbin("-gencode=arch=compute_90,code=sm_90"))
    assert found["verdict"] == "no"
    assert "sm_90" in found["modules"][0]["refused"]


def test_inspect_marks_lifted_kernels(command, inspect):
    only_machine_code = fatbin("-gencode=arch=compute_86,code=sm_86")
    found = inspect(only_machine_code)
    assert (found["verdict"], found["modules"][0]["kernels"][0]["lifted"]) == ("yes", True)
    assert f"lifted   {CLEAR}" in command("inspect", only_machine_code)[1]
    assert f"ok       {CLEAR}" in command("inspect", fatbin())[1]
    assert f"lifted   {CLEAR}" in command("inspect", fatbin(), "--prefer", "sass")[1]


@pytest.mark.parametrize(("options", "stored"), [([], 750), (["--prefer", "sass"], 860)])
def test_compile_prefers_machine_code_when_asked(command, tmp_path, options, stored):
    source = tmp_path / "arch.cu"
    source.write_text(
        "__global__ void arch(int *out) {\n#ifdef __CUDA_ARCH__\n*out = __CUDA_ARCH__;\n#endif\n}"
    )
    forms = ["-gencode=arch=compute_75,code=compute_75", "-gencode=arch=compute_86,code=sm_86"]
    image = nvcc(source, "-fatbin", *forms, suffix=".fatbin")
    status, output, _ = command("compile", image, *options, "--emit", "llvm", "-o", "-")
    assert status == 0 and f"store i32 {stored}," in output


def test_a_source_file_without_kernels_needs_no_ptx(inspect, tmp_path):
    empty = nvcc(scanned.HOST_ONLY, "-fatbin", "-gencode=arch=compute_86,code=sm_86")
    (tmp_path / "both").write_bytes(empty.read_bytes() + fatbin().read_bytes())
    assert inspect("both")["verdict"] == "yes"


def test_inspect_cannot_know_about_a_program_without_kernels(inspect):
    assert inspect("/bin/sh")["verdict"] == "unknown"


def test_extract_writes_what_nvidias_assembler_accepts(command, tmp_path):
    status, output, _ = command("extract", scanned.program(), "-o", "new/out")
    names = [f"caller.{number}.sm_86.{kind}" for number in (1, 2) for kind in ("cubin", "ptx", "sass")]
    assert (status, sorted(output.split())) == (0, [f"new/out/{name}" for name in names])
    text = (tmp_path / "new/out/caller.2.sm_86.ptx").read_text()
    assert f".entry {CLEAR}(" in text
    assert ptxas_complaint(text) is None
    assert all(word in (tmp_path / "new/out/caller.2.sm_86.sass").read_text() for word in (CLEAR, "EXIT"))
    with open("new/out/caller.1.sm_86.cubin", "rb") as file:
        assert ELFFile(file).get_section_by_name(f".text.{FILL_INT}")


def test_extract_leaves_nvidias_device_runtime_packed(command):
    """A link of PTX alone always takes the device runtime in."""
    flags = ["-rdc=true", "-arch=compute_86", "-code=compute_86"]
    program = nvcc(*scanned.objects(*flags), *flags)
    assert len(scan_file(program).modules[0].fatbins) == 3
    assert command("extract", program, "-o", "out")[1].split() == [
        f"out/caller.{n}.sm_86.ptx" for n in (1, 2)
    ]


def test_compile_writes_a_folder_for_several_kernels(command, tmp_path):
    assert command("compile", scanned.program(rdc=True), "--target", "gfx1100", "-o", "out")[0] == 0
    assert {path.stem for path in (tmp_path / "out").iterdir()} == {FILL_INT, FILL_FLOAT, CLEAR}
    assert f"{FILL_INT}.kd" in symbols_in(tmp_path / "out" / f"{FILL_INT}.hsaco")


@pytest.mark.parametrize("name", [FILL_INT, "fill<int>"])
def test_compile_writes_a_file_for_one_kernel(command, name):
    assert command("compile", scanned.program(), "--target", "gfx1100", "--kernel", name, "-o", "one") == (
        0,
        "",
        "",
    )
    assert f"{FILL_INT}.kd" in symbols_in("one")


@pytest.mark.parametrize(("emit", "sign"), [("llvm", "amdgpu_kernel"), ("asm", "s_endpgm")])
def test_compile_emits_text(command, emit, sign):
    status, output, _ = command("compile", "mixed.ptx", "--kernel", "good", "--emit", emit, "-o", "-")
    assert status == 0
    assert sign in output


@pytest.mark.parametrize(
    ("name", "cause"), [("fill", "fits several kernels"), ("blur", "no kernel is named")]
)
def test_compile_lists_the_kernels_to_choose_from(command, name, cause):
    status, _, messages = command("compile", scanned.program(), "--kernel", name, "-o", "one")
    assert status == 1
    assert cause in messages
    assert "fill<int>" in messages


def test_compile_goes_on_after_a_refusal(command):
    status, output, messages = command("compile", "mixed.ptx", "-o", "out")
    assert (status, output) == (1, "out/good.hsaco\n")
    [line] = messages.splitlines()
    assert all(part in line for part in ("mixed.ptx:7", "%pm0", "bad"))


def test_long_names_that_begin_alike_get_files_of_their_own(command, tmp_path):
    (tmp_path / "long.ptx").write_text(samples.module(*(samples.kernel("k" * 300 + end) for end in "ab")))
    assert command("compile", "long.ptx", "--emit", "llvm", "-o", "out")[0] == 0
    assert len({path.read_text() for path in (tmp_path / "out").iterdir()}) == 2


def test_compile_spares_its_input(command, tmp_path):
    assert command("compile", "mixed.ptx", "--kernel", "good", "-o", "./mixed.ptx")[0] == 2
    assert (tmp_path / "mixed.ptx").read_text() == MIXED


def test_an_unknown_target_is_wrong_usage(command):
    status, _, messages = command("compile", "mixed.ptx", "--target", "gfx1", "-o", "out")
    assert status == 2
    assert "gfx1100" in messages


def corrupt(data):
    middle = len(data) - 100
    return data[:middle] + bytes(50) + data[middle + 50 :]


BAD_FILES = {
    "absent": (None, "No such file"),
    "empty": (lambda: b"", "empty"),
    "text": (lambda: b"Dear reader,\n", "not an ELF file"),
    "script": (lambda: b"#!/bin/sh\n", "not an ELF file"),
    "cut program": (lambda: scanned.program().read_bytes()[:100_000], "truncated"),
    "cut fatbinary": (lambda: fatbin().read_bytes()[:-20], "truncated"),
    "corrupt fatbinary": (
        lambda: corrupt(fatbin("-gencode=arch=compute_86,code=compute_86").read_bytes()),
        "damaged",
    ),
    "cut.ptx": (lambda: MIXED[:-10].encode(), "ptx:"),
}


@pytest.mark.parametrize("name", BAD_FILES)
@pytest.mark.parametrize("verb", ["inspect", "extract -o out", "compile -o out", "precompile"])
def test_a_bad_file_gets_one_line_and_no_output_file(command, tmp_path, verb, name):
    make, cause = BAD_FILES[name]
    if make:
        (tmp_path / name).write_bytes(make())
    status, _, messages = command(*verb.split(), name)
    [line] = messages.splitlines()
    assert status == 1
    assert line.startswith(f"redwarp: {name}:")
    assert cause in line
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("instruction", "cause"), [(samples.UNKNOWN, "frobnicate"), (samples.MISSPELT, "','")]
)
@pytest.mark.parametrize("verb", ["inspect", "compile -o out", "precompile"])
def test_invalid_ptx_gets_one_line(command, tmp_path, verb, instruction, cause):
    (tmp_path / "wrong.ptx").write_text(samples.module(samples.kernel("k", instruction)))
    status, _, messages = command(*verb.split(), "wrong.ptx")
    [line] = messages.splitlines()
    assert status == 1
    assert all(part in line for part in ("wrong.ptx", ":7: ", cause))
    assert not (tmp_path / "out").exists()


def test_precompile_resumes_and_goes_on_after_failures(command, empty_cache):
    assert command("precompile", scanned.program())[:2] == (
        0,
        "3 kernels for gfx1100: 3 compiled, 0 already cached, 0 refused\n",
    )
    status, output, _ = command("precompile", "absent", "mixed.ptx", scanned.program(), "--json")
    summary = json.loads(output)
    assert (status, summary["kernels_compiled"], summary["kernels_cached"]) == (1, 1, 3)
    assert [(entry["file"], entry["kernel"]) for entry in summary["refused"]] == [("mixed.ptx", "bad")]
    assert len(summary["errors"]) == 1


def test_precompile_takes_a_folder_and_a_programs_libraries(command, empty_cache, tmp_path):
    folder = tmp_path / "app" / "lib"
    folder.mkdir(parents=True)
    shutil.copy(scanned.program("-shared"), folder / "libkernels.so.1")
    link = ["-Wl,--no-as-needed,-rpath,$ORIGIN/lib", "-Lapp/lib", "-l:libkernels.so.1"]
    subprocess.run(["gcc", "-xc", "-", *link, "-o", "app/program"], input=b"int main() {}", check=True)
    assert "3 compiled" in command("precompile", "app/program")[1]

    (folder / "libkernels.so").symlink_to("libkernels.so.1")
    (folder / "loop").symlink_to("..")
    (folder / "libcublas.so.13").write_bytes(b"\x7fELF, which nobody may look into")
    (folder / "notes.txt").write_text("no GPU code")
    (folder / "more.ptx").write_text(samples.module(samples.kernel("more")))
    os.mkfifo(folder / "pipe")
    (tmp_path / "bare").mkdir()
    assert command("precompile", "app", "bare") == (
        0,
        "4 kernels for gfx1100: 1 compiled, 3 already cached, 0 refused\n",
        "redwarp: bare holds no GPU code\n",
    )


def test_progress_is_shown_on_a_terminal(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    screen, terminal = pty.openpty()
    subprocess.run([REDWARP, "precompile", fatbin()], stdout=terminal, stderr=terminal, check=True)
    os.close(terminal)
    shown = b""
    with contextlib.suppress(OSError), open(screen, "rb", buffering=0) as file:
        while chunk := file.read(4096):
            shown += chunk
    assert b" 1 of 1 kernel" in shown
    assert b"\x1b[?25h" in shown.partition(b" 1 of 1 kernel")[0]  # The cursor stays, in case of a signal.
