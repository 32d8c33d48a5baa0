"""`--gpu auto`, on made-up /sys and /dev trees."""

import os

import pytest

from redwarp.errors import RedwarpError
from redwarp.interceptor.run import gpus


def write(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def add_node(root, number, gpu_id, **properties):
    node = root / "sys/devices/virtual/kfd/kfd/topology/nodes" / str(number)
    write(node / "gpu_id", f"{gpu_id}\n")
    write(node / "properties", "".join(f"{name} {value}\n" for name, value in properties.items()))


def add_card(root, number, version):
    add_node(
        root, number, 4711 + number, simd_count=8, gfx_target_version=version, drm_render_minor=127 + number
    )
    write(root / f"dev/dri/renderD{127 + number}")
    write(root / "dev/kfd")


def add_pci_device(root, vendor, kind):
    write(root / "sys/bus/pci/devices/0000:03:00.0/vendor", f"{vendor}\n")
    write(root / "sys/bus/pci/devices/0000:03:00.0/class", f"{kind}\n")


@pytest.mark.parametrize(
    ("version", "target"), [(90010, "gfx90a"), (90402, "gfx942"), (110000, "gfx1100"), (110501, "gfx1151")]
)
def test_a_card_is_named_by_its_target(tmp_path, version, target):
    add_node(tmp_path, 0, 0, cpu_cores_count=16, simd_count=0)
    add_card(tmp_path, 1, version)
    assert [card.target for card in gpus.find_cards(tmp_path)] == [target]
    assert gpus.has_amd_gpu(tmp_path)


@pytest.mark.parametrize(("vendor", "kind"), [("0x10de", "0x030000"), ("0x1002", "0x040300")])
def test_a_processor_another_makers_card_and_a_sound_device_are_no_amd_gpu(tmp_path, vendor, kind):
    add_node(tmp_path, 0, 0, cpu_cores_count=16, simd_count=0)
    add_pci_device(tmp_path, vendor, kind)
    assert not gpus.has_amd_gpu(tmp_path)


@pytest.mark.parametrize("device", ["dev/kfd", "dev/dri/renderD128"])
def test_a_missing_device_is_an_error(tmp_path, device):
    add_card(tmp_path, 1, 110000)
    (tmp_path / device).unlink()
    with pytest.raises(RedwarpError, match=f"{device} is missing"):
        gpus.has_amd_gpu(tmp_path)


def test_wsl_goes_to_rocm_and_never_in_silence_to_the_software_gpu(tmp_path, monkeypatch):
    for name in ("ROCM_PATH", "REDWARP_HIP", "LD_LIBRARY_PATH", "CONDA_PREFIX"):
        monkeypatch.delenv(name, raising=False)
    write(tmp_path / "dev/dxg")
    with pytest.raises(RedwarpError, match=r"this is WSL.*/dev/dxg"):
        gpus.has_amd_gpu(tmp_path)
    write(tmp_path / "opt/rocm/lib/libamdhip64.so.7")
    assert gpus.has_amd_gpu(tmp_path)


def test_a_forbidden_device_is_an_error(tmp_path, monkeypatch):
    add_card(tmp_path, 1, 110000)
    monkeypatch.setattr(os, "access", lambda path, _mode: path.name != "kfd")  # root may open anything
    with pytest.raises(RedwarpError, match=r"you may not open .*dev/kfd"):
        gpus.has_amd_gpu(tmp_path)


def test_one_usable_card_of_two_is_enough(tmp_path):
    add_card(tmp_path, 1, 110000)
    add_card(tmp_path, 2, 110000)
    (tmp_path / "dev/dri/renderD128").unlink()
    assert gpus.has_amd_gpu(tmp_path)


def test_a_card_without_its_kernel_driver_is_an_error(tmp_path):
    add_pci_device(tmp_path, "0x1002", "0x030000")
    with pytest.raises(RedwarpError, match="amdgpu"):
        gpus.has_amd_gpu(tmp_path)


def test_a_small_integrated_gpu_comes_last(tmp_path):
    add_node(tmp_path, 1, 1, simd_count=4, gfx_target_version=100306)
    add_card(tmp_path, 2, 110000)
    assert [card.target for card in gpus.find_cards(tmp_path)] == ["gfx1100", "gfx1036"]
