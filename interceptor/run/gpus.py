"""Finds AMD GPUs as the kernel shows them, without ROCm, and decides what `--gpu auto` means."""

import os
from pathlib import Path

from redwarp.errors import RedwarpError

SOFTWARE_TARGET = "gfx1100"
TOPOLOGY = "sys/devices/virtual/kfd/kfd/topology/nodes"
AMD_VENDOR = "0x1002"
GPU_CLASSES = ("0x03", "0x12")  # PCI display controllers and processing accelerators
WSL_DEVICE = "dev/dxg"
USE_SOFTWARE = "To run on the software GPU instead, pass --gpu soft."


class Card:
    """A plain class, since importing `typing` or `dataclasses` would slow every run."""

    def __init__(self, target: str, render_node: Path) -> None:
        self.target, self.render_node = target, render_node


def _read(path: Path) -> str:
    try:
        return path.read_text().strip()
    except OSError:
        return ""


def _target_name(version: int) -> str:
    return f"gfx{version // 10000}{version // 100 % 100:x}{version % 100:x}"


def find_cards(root: Path = Path("/")) -> list[Card]:
    """The largest first, which as a rule puts a discrete card before an integrated one."""
    found = []
    for node in sorted((root / TOPOLOGY).glob("*")):
        lines = (line.partition(" ") for line in _read(node / "properties").splitlines())
        properties = {name: int(value) for name, _, value in lines if value.isdecimal()}
        if _read(node / "gpu_id") not in ("", "0") and properties.get("simd_count"):
            render_node = root / f"dev/dri/renderD{properties.get('drm_render_minor', 0)}"
            card = Card(_target_name(properties.get("gfx_target_version", 0)), render_node)
            found.append((properties["simd_count"], card))
    return [card for _, card in sorted(found, key=lambda sized: -sized[0])]


def _has_amd_pci_card(root: Path) -> bool:
    return any(
        _read(device / "vendor") == AMD_VENDOR and _read(device / "class").startswith(GPU_CLASSES)
        for device in (root / "sys/bus/pci/devices").glob("*")
    )


def _why_unusable(device: Path) -> str | None:
    if not device.exists():
        return f"{device} is missing. In a container, pass it in with --device."
    if not os.access(device, os.R_OK | os.W_OK):
        return f"you may not open {device}. Join its group (render or video), and log in again."
    return None


def is_wsl(root: Path) -> bool:
    """There Windows drives the GPU, and only ROCm can tell whose it is."""
    return (root / WSL_DEVICE).exists()


def _has_rocm_for_wsl(root: Path) -> bool:
    from redwarp.interceptor.run.rocm import find_rocm

    if not find_rocm(os.environ, root):
        raise RedwarpError(
            f"this is WSL, where an AMD GPU is reached through /{WSL_DEVICE} by AMD's ROCm for WSL, "
            f"and no ROCm was found.\n{USE_SOFTWARE}"
        )
    return True


def has_amd_gpu(root: Path = Path("/")) -> bool:
    """A card that is there but cannot be used is an error, so that the software GPU never hides it."""
    cards = find_cards(root)
    if cards:
        # A container is often given only some of the machine's cards.
        problems = [_why_unusable(card.render_node) for card in cards]
        problem = _why_unusable(root / "dev/kfd") or (problems[0] if all(problems) else None)
    elif _has_amd_pci_card(root):
        problem = (
            "the kernel's amdgpu driver does not offer it for computing (it is not in the KFD topology)."
        )
    elif is_wsl(root):
        return _has_rocm_for_wsl(root)
    else:
        return False
    if problem:
        raise RedwarpError(f"there is an AMD GPU, but {problem}\n{USE_SOFTWARE}")
    return True
