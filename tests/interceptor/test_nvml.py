"""NVML, through NVIDIA's own Python bindings, against what the driver says through cuda-bindings."""

import ctypes
import inspect
import re
import sys
import textwrap
from pathlib import Path

import pynvml

from redwarp.interceptor.run.environment import LIBRARIES
from support.nvidia import ROOT, TOOLKIT
from support.redwarp import run_program

TWO_GPUS = {"REDWARP_SOFTGPU": "gfx1100,gfx1100"}
PRELUDE = """
import ctypes, os, uuid
from pynvml import *
from cuda.bindings import driver

def error_of(function, *arguments):
    try:
        function(*arguments)
    except NVMLError as error:
        return error.value

def ask(name, *arguments):
    error, *values = getattr(driver, name)(*arguments)
    assert error == 0, error
    return values[0] if len(values) == 1 else values
"""


def run_script(script, gpu="soft", env=None):
    run = run_program(sys.executable, "-c", PRELUDE + textwrap.dedent(script), gpu=gpu, env=env)
    assert run.returncode == 0, run.stderr
    return run


def test_it_describes_each_gpu_as_the_driver_does():
    script = """
        nvmlInit()
        ask("cuInit", 0)
        assert nvmlDeviceGetCount() == ask("cuDeviceGetCount") == 2
        assert nvmlSystemGetCudaDriverVersion() == ask("cuDriverGetVersion")
        assert nvmlSystemGetNVMLVersion() == "13." + nvmlSystemGetDriverVersion()
        for index in range(2):
            def attribute(name):
                number = getattr(driver.CUdevice_attribute, "CU_DEVICE_ATTRIBUTE_" + name)
                return ask("cuDeviceGetAttribute", number, index)

            card = nvmlDeviceGetHandleByIndex(index)
            assert nvmlDeviceGetName(card).encode() == ask("cuDeviceGetName", 99, index).split(b"\\0")[0]
            identity = f"GPU-{uuid.UUID(bytes=ask('cuDeviceGetUuid', index).bytes)}"
            assert nvmlDeviceGetUUID(card) == identity
            assert nvmlDeviceGetIndex(nvmlDeviceGetHandleByUUID(identity)) == index
            pci = nvmlDeviceGetPciInfo(card)
            assert (pci.bus, pci.device) == (attribute("PCI_BUS_ID"), attribute("PCI_DEVICE_ID"))
            assert int(ask("cuDeviceGetByPCIBusId", pci.busId.encode())) == index
            assert nvmlDeviceGetIndex(nvmlDeviceGetHandleByPciBusId(pci.busIdLegacy)) == index
            capability = attribute("COMPUTE_CAPABILITY_MAJOR"), attribute("COMPUTE_CAPABILITY_MINOR")
            assert nvmlDeviceGetCudaComputeCapability(card) == capability
            assert nvmlDeviceGetArchitecture(card) == NVML_DEVICE_ARCH_AMPERE
            assert nvmlDeviceGetComputeMode(card) == attribute("COMPUTE_MODE")
            assert not nvmlDeviceIsMigDeviceHandle(card)
            assert nvmlDeviceGetMemoryBusWidth(card) == attribute("GLOBAL_MEMORY_BUS_WIDTH")
            assert nvmlDeviceGetMaxClockInfo(card, NVML_CLOCK_SM) == attribute("CLOCK_RATE") // 1000
            assert nvmlDeviceGetMaxClockInfo(card, NVML_CLOCK_MEM) == attribute("MEMORY_CLOCK_RATE") // 1000
            assert nvmlDeviceGetMemoryInfo(card).total == ask("cuDeviceTotalMem", index)
    """
    [line] = run_script(script, env=TWO_GPUS).stderr.splitlines()
    assert "launched no kernel" in line


def test_it_shows_hidden_gpus_and_follows_allocations():
    script = """
        nvmlInit()
        hidden, visible = map(nvmlDeviceGetHandleByIndex, range(nvmlDeviceGetCount()))
        before = nvmlDeviceGetMemoryInfo(visible)
        ask("cuInit", 0)
        assert nvmlDeviceGetUUID(visible) == f"GPU-{uuid.UUID(bytes=ask('cuDeviceGetUuid', 0).bytes)}"
        ask("cuCtxSetCurrent", ask("cuDevicePrimaryCtxRetain", 0))
        ask("cuMemAlloc", 64 << 20)
        after = nvmlDeviceGetMemoryInfo(visible, nvmlMemory_v2)
        assert [after.free, after.total] == ask("cuMemGetInfo")
        assert after.used - before.used == before.free - after.free == 64 << 20
        assert nvmlDeviceGetMemoryInfo(hidden).used == before.used
    """
    run_script(script, env=TWO_GPUS | {"CUDA_VISIBLE_DEVICES": "1"})


def test_a_later_fork_can_use_cuda():
    script = """
        nvmlInit()
        nvmlDeviceGetMemoryInfo(nvmlDeviceGetHandleByIndex(0))
        assert "softgpu" not in open("/proc/self/maps").read()
        if not os.fork():
            ask("cuInit", 0)
            ask("cuCtxSetCurrent", ask("cuDevicePrimaryCtxRetain", 0))
            print(bool(int(ask("cuMemAlloc", 1))), nvmlDeviceGetCount())
        else:
            assert os.wait()[1] == 0
    """
    assert run_script(script).stdout == "True 1\n"


def test_misuse_gets_nvmls_errors():
    script = """
        nvmlInit()
        nvmlInit()
        card, library = nvmlDeviceGetHandleByIndex(0), ctypes.CDLL("libnvidia-ml.so.1")
        assert error_of(nvmlDeviceGetHandleByIndex, 1) == NVML_ERROR_INVALID_ARGUMENT
        assert error_of(nvmlDeviceGetName, ctypes.c_void_p(8)) == NVML_ERROR_INVALID_ARGUMENT
        assert error_of(nvmlDeviceGetHandleByUUID, "GPU-0") == NVML_ERROR_NOT_FOUND
        assert error_of(nvmlDeviceGetHandleByPciBusId, "ffff:ff:1f.0") == NVML_ERROR_NOT_FOUND
        assert error_of(nvmlDeviceGetMemoryInfo, card, 7) == NVML_ERROR_ARGUMENT_VERSION_MISMATCH
        assert library.nvmlDeviceGetIndex(card, None) == NVML_ERROR_INVALID_ARGUMENT
        short = ctypes.create_string_buffer(4)
        assert library.nvmlDeviceGetName(card, short, len(short)) == NVML_ERROR_INSUFFICIENT_SIZE
        nvmlShutdown()
        assert nvmlDeviceGetCount() == 1
        nvmlShutdown()
        assert error_of(nvmlDeviceGetCount) == error_of(nvmlShutdown) == NVML_ERROR_UNINITIALIZED
        assert nvmlErrorString(NVML_ERROR_NOT_SUPPORTED) == "Not Supported"
    """
    run_script(script)


def test_what_it_lacks_is_named_once():
    script = """
        nvmlInit()
        for function in 2 * [nvmlDeviceGetSerial, nvmlDeviceGetPowerUsage]:
            assert error_of(function, nvmlDeviceGetHandleByIndex(0)) == NVML_ERROR_NOT_SUPPORTED
    """
    assert run_script(script).stderr.splitlines() == [
        "redwarp: nvmlDeviceGetSerial is not supported",
        "redwarp: nvmlDeviceGetPowerUsage is not supported",
    ]


def test_without_a_gpu_it_says_why():
    script = """
        assert error_of(nvmlInit) == NVML_ERROR_DRIVER_NOT_LOADED
        nvmlInitWithFlags(NVML_INIT_FLAG_NO_GPUS)
        assert nvmlDeviceGetCount() == 0
    """
    run = run_script(script, gpu="amd", env={"REDWARP_HIP": "/absent/libamdhip64.so.6"})
    assert "ROCm cannot be loaded: /absent/libamdhip64.so.6" in run.stderr


def test_a_cards_readings_come_from_amdgpus_files(gcc, tmp_path):
    # The names and units are those of the kernel's amdgpu documentation.
    files = {
        "vendor": "0x1002",
        "device": "0x744c",
        "mem_info_vram_used": "123456",
        "gpu_busy_percent": "71",
        "mem_busy_percent": "12",
        "hwmon/hwmon3/temp1_input": "54000",
        "hwmon/hwmon3/power1_input": "181000000",
    }
    script = f"""
        from pathlib import Path
        nvmlInit()
        card = nvmlDeviceGetHandleByIndex(0)
        folder = Path("{tmp_path}/sys/bus/pci/devices", nvmlDeviceGetPciInfo(card).busIdLegacy.lower())
        (folder / "hwmon/hwmon3").mkdir(parents=True)
        for name, text in {files}.items():
            (folder / name).write_text(text + "\\n")
        pci, busy = nvmlDeviceGetPciInfo(card), nvmlDeviceGetUtilizationRates(card)
        print(hex(pci.pciDeviceId), nvmlDeviceGetMemoryInfo(card).used, busy.gpu, busy.memory)
        print(nvmlDeviceGetTemperature(card, NVML_TEMPERATURE_GPU), nvmlDeviceGetPowerUsage(card))
    """
    settings = {
        "REDWARP_HIP": ROOT / "softgpu" / "lib" / "libredwarp-softgpu.so",
        "LD_PRELOAD": gcc("sysfs_elsewhere.c", tmp_path / "sysfs.so", "-ldl"),
        "SYSFS": tmp_path,
    }
    assert run_script(script, gpu="amd", env=settings).stdout == "0x744c1002 123456 71 12\n54 181000\n"


def test_every_function_of_the_header_and_the_bindings_is_there():
    declared = re.findall(r"DECLDIR\s+(nvml\w+)", Path(TOOLKIT, "include", "nvml.h").read_text())
    bound = re.findall(r'_nvmlGetFunctionPointer\("(\w+)"', inspect.getsource(pynvml))
    library = ctypes.CDLL(LIBRARIES / "libnvidia-ml.so.1")
    assert len(declared) > 300 and len(bound) > 300
    assert [name for name in declared + bound if not hasattr(library, name)] == []
