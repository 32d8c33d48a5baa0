"""The environment, the HIP front's own checks, and damaged code objects."""

import ctypes
import random

import pytest

from support.amdgpu import build_c
from support.hip import software_gpu


def test_an_unknown_target_lists_the_known_ones(capfd):
    assert software_gpu("", "soft:gfx1100,gfx9\x1b9").status("GetDeviceCount", 0) == 100
    assert "redwarp: the software GPU cannot be 'gfx9?9'; it knows gfx1100, " in capfd.readouterr().err


def test_the_devices_come_from_the_list():
    assert software_gpu("", "soft:gfx1100,gfx1102,gfx1100").get("GetDeviceCount") == 3


def test_the_l2_cache_has_a_size():
    # torch.compile takes 0 for 256 MiB, which it fills a hundred times for each kernel that it tunes.
    assert 0 < software_gpu().get("DeviceGetAttribute", 19, 0) <= 1 << 20


@pytest.mark.parametrize("switch", ["stirct", "strict=0", "seed", "steps=-1", "threads=0", "memory=12x"])
def test_a_bad_switch_warns_and_the_others_count(switch, capfd):
    assert software_gpu(f"{switch},memory=3").get("DeviceTotalMem", 0) == 3 << 20
    (warning,) = capfd.readouterr().err.splitlines()
    assert warning.startswith("redwarp: REDWARP_SOFTGPU: ignoring")
    assert switch.split("=")[0] in warning


def test_tracing_prints_each_instruction(capfd):
    hip = software_gpu("trace")
    hip.run(build_c("waiting.c"), "set", hip.get("Malloc", 4))
    lines = capfd.readouterr().err.splitlines()
    assert "s_load_b64" in lines[0]
    assert lines[-1].endswith("s_endpgm")


def test_stale_handles_are_errors():
    hip = software_gpu()
    stream, event = hip.stream(), hip.get("EventCreateWithFlags", 0)
    module = hip.get("ModuleLoadData", build_c("waiting.c"))
    function = hip.get("ModuleGetFunction", module, b"set")
    hip.StreamDestroy(stream)
    hip.EventDestroy(event)
    hip.ModuleUnload(module)
    assert hip.status("StreamSynchronize", stream) == 709
    assert hip.status("EventQuery", event) == 400
    assert hip.status("FuncGetAttribute", ctypes.byref(ctypes.c_int()), 0, function) == 400


def test_a_damaged_code_object_loads_or_is_refused():
    hip, chance, code = software_gpu(), random.Random(0), build_c("everyday.c")
    header_bytes = 64  # they give the image's size, which HIP has no other way to know
    answers = set()
    for _ in range(2000):
        damaged, module = bytearray(code), ctypes.c_uint64()
        for _ in range(chance.randrange(1, 30)):
            damaged[chance.randrange(header_bytes, len(code))] = chance.randrange(256)
        answers.add(hip.status("ModuleLoadData", ctypes.byref(module), bytes(damaged)))
        hip.status("ModuleUnload", module)
    assert {0, 200} <= answers <= {0, 2, 200, 209}
