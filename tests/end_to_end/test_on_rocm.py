"""What only AMD's own runtime shows: its faults, its need of a newer libstdc++, and its dislike of forks."""

import re
import signal
import sys

import pytest
from end_to_end.checks import assert_passes

from redwarp.recompile.targets import TARGETS
from support.nvidia import PROGRAMS
from support.programs import PROGRAMS_BY_TARGET, build
from support.redwarp import PROGRAM_ENVIRONMENT, redwarp, rocm_release, run_program

pytestmark = pytest.mark.rocm


@pytest.fixture(scope="module")
def faulty():
    return build(PROGRAMS / "faults" / "stopping_kernels.cu")


@pytest.mark.parametrize("target", PROGRAMS_BY_TARGET)
def test_hip_loads_and_runs_the_code_of_each_target(target):
    if rocm_release() < TARGETS[target].oldest_rocm:
        pytest.skip("this ROCm is older than the GPU")
    if rocm_release() > (TARGETS[target].newest_rocm or rocm_release()):
        pytest.skip("this ROCm has dropped the GPU")
    if target == "gfx803" and rocm_release() < (6, 3):
        pytest.skip("this ROCm crashes on the emulation of this GPU")
    program = build(PROGRAMS / f"{PROGRAMS_BY_TARGET[target]}.cu")
    assert assert_passes(program, env={"REDWARP_SOFTGPU": f"strict,{target}"}).report["target"] == target


def test_a_fault_is_explained_and_the_report_written(faulty, tmp_path):
    run = run_program(faulty, "write_far_outside", cwd=tmp_path)
    assert run.report["launches_by_kernel"] == {"write_far_outside": 1}
    if rocm_release() >= (7, 0):
        assert run.stdout.startswith("synchronising: cudaErrorIllegalAddress\n")
        assert "error 700. The last launches, newest first: write_far_outside\n" in run.stderr
        return
    assert run.returncode == -signal.SIGABRT
    by_rocm, by_redwarp = run.stderr.split("redwarp: the program was aborted")
    assert "Memory access fault" in by_rocm
    assert by_redwarp.endswith("newest first:\n    write_far_outside\n")


def test_it_is_explained_without_a_report_and_through_a_script(faulty, tmp_path):
    script = f"{faulty} pass_assertion && {faulty} read_null && exit 3"
    result = redwarp("run", "--gpu", "amd", "sh", "-c", script, env=PROGRAM_ENVIRONMENT, cwd=tmp_path)
    assert result.returncode == (3 if rocm_release() >= (7, 0) else 128 + signal.SIGABRT)
    assert result.stderr.endswith("newest first:\n    read_null\n")


def test_an_override_of_the_processor_is_ignored():
    settings = {"REDWARP_SOFTGPU": "strict,gfx1010", "HSA_OVERRIDE_GFX_VERSION": "10.3.0"}
    run = assert_passes(build(PROGRAMS / "everyday" / "vector_add.cu"), env=settings)
    assert run.report["target"] == "gfx1010"


@pytest.mark.parametrize("card", ["", "no_atomics"])
def test_managed_memory_is_coherent_only_with_pcie_atomics(card):
    script = """if True:
        from cuda.bindings import driver
        driver.cuInit(0)
        driver.cuCtxSetCurrent(driver.cuDevicePrimaryCtxRetain(0)[1])
        concurrent = driver.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS
        print(driver.cuDeviceGetAttribute(concurrent, 0)[1])
        driver.cuMemAllocManaged(12345, driver.CUmemAttach_flags.CU_MEM_ATTACH_GLOBAL)
    """
    run = run_program(sys.executable, "-c", script, env={"REDWARP_SOFTGPU_CARD": card, "AMD_LOG_LEVEL": 3})
    [flags] = re.findall(r"hipHostMalloc \( \w+, 12345, (\d+) \)", run.stderr)
    coherent, not_coherent = 0x40000003, 0x80000003
    assert (run.stdout, int(flags)) == (("0\n", not_coherent) if card else ("1\n", coherent))


@pytest.mark.parametrize("memory", ["pinned", "registered"])
@pytest.mark.parametrize("card", ["", "no_atomics"])
def test_an_atomic_that_the_slot_would_drop_is_an_error(card, memory):
    program = build(PROGRAMS / "faults" / "host_atomics.cu")
    run = run_program(program, memory, env={"REDWARP_SOFTGPU_CARD": card})
    last = "cudaErrorInvalidAddressSpace 0" if card else "cudaSuccess 64"
    assert run.stdout.splitlines() == ["cudaSuccess 64"] * 3 + [last]
    assert ("the card's slot has no PCIe atomics" in run.stderr) == bool(card)


def test_a_program_that_has_loaded_the_systems_libstdcxx_starts(faulty):
    preloaded = [path for path in PROGRAM_ENVIRONMENT["LD_PRELOAD"].split(":") if "libstdc++" not in path]
    settings = {"LD_PRELOAD": ":".join(["libstdc++.so.6", *preloaded])}
    unhelped = run_program(faulty, "pass_assertion", env=settings | {"REDWARP_AUDIT": "0"})
    # It does start where the system's is new enough.
    assert unhelped.report["launches"] or "ROCm cannot be loaded" in unhelped.stderr
    run = run_program(faulty, "pass_assertion", env=settings)
    assert "synchronising: cudaSuccess" in run.stdout, run.stderr
    assert run.report["launches"] == 1


def test_a_fork_after_nvml_can_use_cuda():
    script = """if True:
        import ctypes, os, pynvml
        pynvml.nvmlInit()
        memory = pynvml.nvmlDeviceGetMemoryInfo(pynvml.nvmlDeviceGetHandleByIndex(0))
        assert 0 < memory.free <= memory.total
        assert "libamdhip64" not in open("/proc/self/maps").read()
        if os.fork():
            os.wait()
        else:
            driver, total = ctypes.CDLL("libcuda.so.1"), ctypes.c_size_t()
            print(driver.cuInit(0), driver.cuDeviceTotalMem_v2(ctypes.byref(total), 0))
            print(total.value == memory.total)
    """
    run = run_program(sys.executable, "-c", script)
    assert run.stdout == "0 0\nTrue\n", run.stderr
