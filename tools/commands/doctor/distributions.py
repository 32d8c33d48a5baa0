"""How each Linux distribution installs what redwarp needs."""

import contextlib
import shlex
from pathlib import Path
from typing import NamedTuple


class Remedies(NamedTuple):
    rocm: str
    firmware: str
    join_group: str = "Run `sudo usermod -aG {group} $USER`, then log out and in again."


class Distribution(NamedTuple):
    name: str
    remedies: Remedies


FROM_AMD = "Add AMD's ROCm repository, and run `sudo {} install hip-runtime-amd`."
ELSEWHERE = Remedies(
    rocm="Install ROCm's HIP runtime, libamdhip64.",
    firmware="Install your distribution's firmware for AMD GPUs, and restart.",
)
# By ID or ID_LIKE in os-release.
REMEDIES = {
    "debian": Remedies(
        rocm="On Debian 13 or later, run `sudo apt install libamdhip64-dev`. Debian 12's is too old.",
        firmware="Enable non-free-firmware, run `sudo apt install firmware-amd-graphics`, and restart.",
    ),
    "ubuntu": Remedies(
        rocm="On Ubuntu 24.04 or later, run `sudo apt install libamdhip64-dev`. "
        "AMD's ROCm repository has a newer one, as hip-runtime-amd.",
        firmware="Run `sudo apt install linux-firmware linux-modules-extra-$(uname -r)`, and restart.",
    ),
    "fedora": Remedies(
        rocm="Run `sudo dnf install rocm-hip`.",
        firmware="Run `sudo dnf install amd-gpu-firmware`, and restart.",
    ),
    "rhel": Remedies(
        rocm=FROM_AMD.format("dnf"),
        firmware="Run `sudo dnf install linux-firmware`, and restart.",
    ),
    "arch": Remedies(
        rocm="Run `sudo pacman -S hip-runtime-amd`.",
        firmware="Run `sudo pacman -S linux-firmware`, and restart.",
    ),
    "suse": Remedies(
        rocm=FROM_AMD.format("zypper"),
        firmware="Run `sudo zypper install kernel-firmware-amdgpu`, and restart.",
    ),
    "gentoo": Remedies(
        rocm="Run `sudo emerge dev-util/hip`.",
        firmware="Run `sudo emerge linux-firmware`, build the kernel with CONFIG_HSA_AMD, and restart.",
    ),
    "nixos": Remedies(
        rocm="Install rocmPackages.clr, and set ROCM_PATH to it.",
        firmware="Set `hardware.enableRedistributableFirmware = true;`, rebuild, and restart.",
        join_group='Add "{group}" to your users.users.NAME.extraGroups, rebuild, then log out and in again.',
    ),
}


def _os_release(root: Path) -> dict[str, str]:
    for name in ("etc/os-release", "usr/lib/os-release"):
        with contextlib.suppress(OSError, ValueError):
            words = shlex.split((root / name).read_text(errors="replace"), comments=True)
            return {key: value for key, _, value in (word.partition("=") for word in words)}
    return {}


def find_distribution(root: Path) -> Distribution:
    release = _os_release(root)
    kin = [release.get("ID", ""), *release.get("ID_LIKE", "").split()]
    remedies = next((REMEDIES[name] for name in kin if name in REMEDIES), ELSEWHERE)
    return Distribution(release.get("PRETTY_NAME", "Linux"), remedies)
