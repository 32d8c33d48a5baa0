"""Programs that look for NVIDIA's kernel driver find it, and `run` tells of one that launches nothing."""

import os
import re
import subprocess
import sys

import pytest

from redwarp.interceptor.run.environment import AUDIT_LIBRARY
from support.redwarp import run_program

DEVICES = ["/dev/nvidia0", "/dev/nvidiactl", "/dev/nvidia-uvm"]
VERSION = "/proc/driver/nvidia/version"
WAYS = 11
NOTHING_LAUNCHED = (
    "redwarp: the program started CUDA but launched no kernel. It may have used the CPU instead\n"
)
BUILDS = {
    "plain": [],
    "hardened": ["-O2", "-D_FORTIFY_SOURCE=2", "-D_FILE_OFFSET_BITS=64", "-fno-plt", "-Wl,-z,now"],
}

without_nvidia = pytest.mark.skipif(os.path.exists(VERSION), reason="NVIDIA's own files would win")


@pytest.fixture(scope="module", params=BUILDS)
def looker(request, gcc, tmp_path_factory):
    return gcc("look_for_files.c", tmp_path_factory.mktemp("looker") / "looker", *BUILDS[request.param])


def run_python(script, **options):
    run = run_program(sys.executable, "-c", script, text=True, **options)
    return run.stdout, run.stderr


@without_nvidia
def test_every_way_to_look_finds_the_files_and_no_others(looker):
    # The last looks through a bad pointer.
    others = ["/dev/nvidia", "/dev/nvidia00", "/proc/driver/nvidia", "/etc/passwd", "/etc/passwd/below", ""]
    found, left_alone = (
        "".join(f"{looker} {path}\n" for path in paths) for paths in ([*DEVICES, VERSION], others)
    )
    run = run_program("sh", "-ec", found + left_alone, text=True)
    assert (run.returncode, run.stderr) == (0, "")
    lines, count = run.stdout.splitlines(), 4 * (WAYS + 2)
    assert lines[: count - 1] == 3 * [*WAYS * ["found"], "device", ""] + [*WAYS * ["found"], "file"]
    assert lines[count - 1].startswith("NVRM version: NVIDIA UNIX x86_64 Kernel Module  ")
    assert lines[count:] == subprocess.check_output(["sh", "-ec", left_alone], text=True).splitlines()
    assert lines[-3] == "EFAULT"
    assert not any(map(os.path.exists, DEVICES))


@without_nvidia
def test_opening_makes_no_file_and_keeps_posixs_promises(gcc, tmp_path):
    program = gcc("open_edges.c", tmp_path / "program", "-fexceptions", "-pthread", "-rdynamic")
    run = run_program(program, text=True)
    stray = [*3 * ["Bad address"], "device"]
    assert run.stdout.splitlines() == [*stray, "file", "device", "device", "device", "0", "cleaned up"]


@without_nvidia
def test_the_open_of_an_older_libpthread_finds_them(gcc, tmp_path):
    old = gcc("old_libpthread.c", tmp_path / "libpthread.so.0")
    run = run_program(gcc("look_for_files.c", tmp_path / "looker", old), VERSION, text=True)
    assert run.stdout.splitlines()[:WAYS] == WAYS * ["found"]


@without_nvidia
def test_another_audit_library_with_its_own_c_library_changes_nothing(gcc, tmp_path):
    other = gcc(AUDIT_LIBRARY.parents[3] / "audit" / "version.c", tmp_path / "other.so", "-lc")
    much_storage = gcc("static_tls.c", tmp_path / "libstorage.so", "-DBYTES=90000")
    looker = gcc("look_for_files.c", tmp_path / "looker", much_storage)
    run = run_program(looker, VERSION, env={"LD_AUDIT": other}, text=True)
    assert run.stdout.splitlines()[: WAYS + 1] == ["started 1", *WAYS * ["found"]], run.stderr


@without_nvidia
def test_python_finds_the_files_and_nvmls_release_without_a_word():
    script = f"""if True:
        import ctypes, os
        nvml, release = ctypes.CDLL("libnvidia-ml.so.1"), ctypes.create_string_buffer(80)
        nvml.nvmlInit_v2(), nvml.nvmlSystemGetDriverVersion(release, 80)
        print(all(map(os.path.exists, {DEVICES})), release.value.decode(), open("{VERSION}").read())
    """
    output, messages = run_python(script)
    assert re.match(r"True (\d+\.[\d.]+) NVRM version: .* Kernel Module  \1 ", output)
    assert messages == ""


@without_nvidia
def test_ls_describes_a_device_without_complaint():
    run = run_program("ls", "-l", DEVICES[0], text=True)
    assert (run.returncode, run.stdout[:1], run.stderr) == (0, "c", "")


@without_nvidia
@pytest.mark.parametrize("setting", [{"REDWARP_DISABLE": "1"}, {"REDWARP_AUDIT": "0"}])
def test_the_files_can_be_left_out(setting):
    assert run_program("test", "-e", DEVICES[0], env=setting).returncode == 1


def test_a_program_that_starts_cuda_and_launches_nothing_is_named():
    assert run_python("import ctypes; ctypes.CDLL('libcuda.so.1').cuInit(0)") == ("", NOTHING_LAUNCHED)


def test_a_launch_in_any_of_its_processes_is_enough():
    kernel = b".version 7.0\n.target sm_80\n.address_size 64\n.entry idle() { ret; }"
    child = f"""from redwarp.tools.cuda import Cuda
cuda = Cuda()
cuda.start(cuda.kernel(cuda.load({kernel!r}), "idle"), (1, 1, 1), (1, 1, 1), [])
cuda.synchronize()"""
    script = f"""if True:
        import ctypes, subprocess, sys
        ctypes.CDLL("libcuda.so.1").cuInit(0)
        print(subprocess.call([sys.executable, "-c", {child!r}]))
    """
    assert run_python(script) == ("0\n", "")
