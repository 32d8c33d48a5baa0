"""Finding ROCm in each of its layouts, and getting it loaded into a program."""

import os
import shutil
import subprocess
import sys

import pytest

from redwarp.interceptor.run.environment import LIBRARIES
from redwarp.interceptor.run.rocm import find_rocm
from support.driver_cases import SOFTWARE_GPU
from support.redwarp import redwarp, run_program

START_DRIVER = "import ctypes; print(ctypes.CDLL('libcuda.so.1').cuInit(0))"
NO_DEVICE = "100\n"


def install(folder, version="6.3.42134", name="libamdhip64.so"):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{name}.{version}").touch()
    soname = folder / f"{name}.{version[0]}"
    if not soname.exists():
        soname.symlink_to(f"{name}.{version}")
    return soname


@pytest.fixture(autouse=True)
def no_rocm_beside_python(monkeypatch):
    monkeypatch.setattr(sys, "prefix", "/absent")


@pytest.mark.parametrize(
    ("folder", "version", "variable"),
    [
        ("opt/rocm/lib", "5.7.31921", None),
        ("opt/rocm/core-7.10/lib", "7.1.25493", None),
        ("opt/rocm-6.4.1/lib", "6.4.60401", None),
        ("usr/lib/x86_64-linux-gnu", "5.7.31921", None),
        ("usr/lib64", "6.3.42134", None),
        ("mine/lib", "6.3.42134", "ROCM_PATH"),
        ("mine/lib64", "6.3.42134", "ROCM_PATH"),
        ("mine", "6.3.42134", "LD_LIBRARY_PATH"),
        ("mine/lib", "6.3.42134", "CONDA_PREFIX"),
        ("mine/lib/python3.12/site-packages/_rocm_sdk_core/lib", "7", "VIRTUAL_ENV"),
    ],
)
def test_each_layout_is_found(tmp_path, folder, version, variable):
    environment = {variable: str(tmp_path / "mine")} if variable else {}
    assert find_rocm(environment, tmp_path) is None
    library = install(tmp_path / folder, version)
    assert find_rocm(environment, tmp_path) == (library, None)


def test_the_users_choice_comes_first_and_then_the_newest(tmp_path):
    install(tmp_path / "opt/rocm-6.4.1/lib")
    newest = install(tmp_path / "opt/rocm-6.10.0/lib")
    assert find_rocm({}, tmp_path).hip == newest
    default = install(tmp_path / "opt/rocm/lib")
    assert find_rocm({}, tmp_path).hip == default
    chosen = install(tmp_path / "mine/lib", "5.7.1")
    environment = {"ROCM_PATH": str(tmp_path / "mine")}
    assert find_rocm(environment, tmp_path).hip == chosen
    assert find_rocm(environment | {"REDWARP_HIP": str(newest)}, tmp_path).hip == newest


def test_an_old_rocm_does_not_hide_a_newer_one(tmp_path):
    old = install(tmp_path / "usr/lib/x86_64-linux-gnu", "5.2.21153")
    environment = {"CONDA_PREFIX": str(tmp_path / "conda")}
    assert find_rocm(environment, tmp_path).hip == old
    newer = install(tmp_path / "conda/lib")
    assert find_rocm(environment, tmp_path).hip == newer


def start_driver(environment):
    return redwarp("run", "--gpu", "amd", sys.executable, "-c", START_DRIVER, env=environment)


@pytest.mark.parametrize("major", [5, 6, 7, 8])
def test_the_driver_opens_it_with_and_without_run(tmp_path, major):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib" / f"libamdhip64.so.{major}").symlink_to(SOFTWARE_GPU)
    assert start_driver({"ROCM_PATH": tmp_path}).stdout == "0\n"
    environment = os.environ | {"ROCM_PATH": str(tmp_path), "LD_LIBRARY_PATH": str(LIBRARIES)}
    assert subprocess.check_output([sys.executable, "-c", START_DRIVER], env=environment) == b"0\n"


def test_a_rocm_that_is_too_old_or_damaged_is_named(gcc, tmp_path):
    library = gcc("old_hip.c", tmp_path / "lib" / "libamdhip64.so.5")
    result = start_driver({"REDWARP_HIP": library})
    assert (result.stdout, result.stderr) == (
        NO_DEVICE,
        "redwarp: HIP 5.2 is too old: install ROCm 5.7 or later\n",
    )
    library.write_text("damaged")
    result = start_driver({"ROCM_PATH": tmp_path})
    assert result.stdout == NO_DEVICE
    assert result.stderr.startswith(f"redwarp: ROCm cannot be loaded: {library}: ")


@pytest.fixture
def future_hip(gcc, tmp_path):
    link = ["-Wl,--no-as-needed", SOFTWARE_GPU, f"-Wl,-rpath,{SOFTWARE_GPU.parent}"]
    return gcc("future_hip.c", tmp_path / "lib" / "libamdhip64.so.8", *link)


def test_a_rocm_that_is_newer_than_any_known_runs_and_is_named(future_hip, tmp_path):
    result = start_driver({"ROCM_PATH": tmp_path})
    assert result.stdout == "0\n"
    assert "redwarp: HIP 8.1 is newer than any that this redwarp knows" in result.stderr


@pytest.mark.parametrize(
    ("given", "queues"),
    [({}, 17), ({"CUDA_DEVICE_MAX_CONNECTIONS": "32"}, 33), ({"GPU_MAX_HW_QUEUES": "2"}, 2)],
)
def test_rocm_starts_with_settings_that_the_program_does_not_see(future_hip, given, queues):
    given = given | {"HSA_OVERRIDE_GFX_VERSION": "10.3.0"}
    script = f"{START_DRIVER}; ctypes.CDLL(None).system(b'env | grep -e ^GPU_MAX -e ^HSA_ -e _CONNECTIONS=')"
    result = redwarp(
        "run", "--gpu", "amd", sys.executable, "-uc", script, env=given | {"REDWARP_HIP": future_hip}
    )
    assert f"{queues} queues, override (null)\n" in result.stderr
    assert dict(line.split("=") for line in result.stdout.splitlines()[1:]) == given


@pytest.mark.parametrize(("release", "is_taken"), [(1, False), (999, True)])
def test_rocms_libstdcxx_is_taken_when_it_is_newer(tmp_path, release, is_taken):
    system = subprocess.check_output(["g++", "-print-file-name=libstdc++.so.6"], text=True).strip()
    install(tmp_path / "lib")
    own = install(tmp_path / "lib", f"6.0.{release}", "libstdc++.so").resolve()
    shutil.copy(system, own)
    script = "import ctypes; ctypes.CDLL('libstdc++.so.6'); print(open('/proc/self/maps').read())"
    maps = redwarp("run", "--gpu", "amd", sys.executable, "-c", script, env={"ROCM_PATH": tmp_path}).stdout
    assert "libstdc++" in maps
    assert (str(own) in maps) == is_taken


def test_a_discrete_card_comes_before_an_integrated_one(gcc, tmp_path):
    link = [SOFTWARE_GPU, f"-Wl,-rpath,{SOFTWARE_GPU.parent}", "-ldl"]
    hip = gcc("integrated_first.c", tmp_path / "libamdhip64.so.6", *link)
    settings = {"REDWARP_HIP": hip, "REDWARP_SOFTGPU": "gfx1101,gfx1100"}
    assert (
        run_program(sys.executable, "-c", START_DRIVER, gpu="amd", env=settings).report["target"] == "gfx1100"
    )
    settings["CUDA_VISIBLE_DEVICES"] = "1"
    assert (
        run_program(sys.executable, "-c", START_DRIVER, gpu="amd", env=settings).report["target"] == "gfx1101"
    )
