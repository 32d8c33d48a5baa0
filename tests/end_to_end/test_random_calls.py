"""Random programs with recursion and indirect calls give the host's results, from PTX and from SASS."""

import ctypes
import random
import subprocess

import pytest
from cuda.bindings import nvrtc
from end_to_end import random_calls

from redwarp.tools.conformance.driver import Launch
from redwarp.tools.cuda import DriverError
from support.ptx_runner import open_gpu
from support.redwarp import GPU

BATCH = 50


def succeeded(status, *results):
    assert status == nvrtc.nvrtcResult.NVRTC_SUCCESS
    return results[0] if results else None


def device_images(seed):
    """The PTX and the cubin. Each program is a module, since a call may go to any function of its module."""
    program = succeeded(
        *nvrtc.nvrtcCreateProgram(random_calls.for_device(seed).encode(), b"calls.cu", 0, [], [])
    )
    succeeded(*nvrtc.nvrtcCompileProgram(program, 2, [b"-arch=sm_86", b"-w"]))
    ptx = b" " * succeeded(*nvrtc.nvrtcGetPTXSize(program))
    cubin = b" " * succeeded(*nvrtc.nvrtcGetCUBINSize(program))
    succeeded(*nvrtc.nvrtcGetPTX(program, ptx))
    succeeded(*nvrtc.nvrtcGetCUBIN(program, cubin))
    succeeded(*nvrtc.nvrtcDestroyProgram(program))
    return {"PTX": ptx.rstrip(b"\0").decode(), "SASS": cubin}


def host_library(seeds, folder):
    command = ["g++", "-w", "-shared", "-fPIC", "-fsanitize=undefined", "-fsanitize-undefined-trap-on-error"]
    source = random_calls.for_host(seeds)
    subprocess.run(
        [*command, "-x", "c++", "-", "-o", folder / "host.so"], input=source, text=True, check=True
    )
    return ctypes.CDLL(folder / "host.so")


def check(seeds, gpu_name, folder):
    host, wrong = host_library(seeds, folder), []
    with open_gpu(gpu_name) as gpu:
        for seed in seeds:
            words = random.Random(seed).randbytes(4 * random_calls.WORDS * random_calls.THREADS)
            expected = ctypes.create_string_buffer(words, len(words))
            host[f"host_{seed}"](expected)
            assert expected.raw != words
            for form, image in device_images(seed).items():
                try:
                    [got] = gpu.run(Launch(image, [bytearray(words)], block=(random_calls.THREADS, 1, 1)))
                    wrong += [f"seed {seed} from {form}: other results"] * (got != expected.raw)
                except DriverError as error:
                    wrong.append(f"seed {seed} from {form}: {error}")
    assert not wrong, "\n".join(wrong)


def test_a_few(tmp_path):
    check(range(10000, 10006), GPU, tmp_path)


def test_programs_that_found_faults(tmp_path):
    """160 needs whole_wave.py. In 93, the descriptor of addresses fills a structure's padding."""
    check([93, 160], "soft:gfx90a", tmp_path)


@pytest.mark.workload
@pytest.mark.parametrize("first", range(0, 2000, BATCH))
def test_two_thousand(first, tmp_path):
    check(range(first, first + BATCH), "soft:gfx90a" if first // BATCH % 4 == 3 else GPU, tmp_path)
