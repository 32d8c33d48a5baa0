"""Checks the kernel's driver and the device files. HIP gives the same error for every fault in these."""

import grp
import os
import pwd
import stat
from collections.abc import Iterator, Sequence
from pathlib import Path

from redwarp.errors import RedwarpError
from redwarp.interceptor.run.gpus import Card, has_amd_gpu, is_wsl
from redwarp.recompile.targets import TARGETS
from redwarp.tools.commands.doctor.distributions import Remedies
from redwarp.tools.commands.doctor.finding import Finding

GROUP_ACCESS = stat.S_IRGRP | stat.S_IWGRP
UDEV_RULE = """\
Put the line KERNEL=="kfd|renderD*", GROUP="render", MODE="0660" in /etc/udev/rules.d/70-amdgpu.rules,
run `sudo udevadm control --reload && sudo udevadm trigger`, and join the group render."""
IN_A_CONTAINER = "In a container, start it with `--device /dev/kfd --device /dev/dri`."


def has_card_without_driver(root: Path) -> bool:
    """Ask only when the kernel lists no card for computing."""
    try:
        return has_amd_gpu(root)
    except RedwarpError:
        return True


def check_kernel_driver(cards: Sequence[Card], root: Path, remedies: Remedies) -> Finding:
    check = "kernel driver"
    if cards:
        return Finding(check, "ok", f"amdgpu offers {', '.join(card.target for card in cards)} for computing")
    if is_wsl(root):
        text = "this is WSL, where Windows drives the GPU through /dev/dxg. redwarp is untested there"
        return Finding(
            check, "warning", text, "It needs AMD's ROCm for WSL. Check it with `redwarp selftest`."
        )
    if not has_card_without_driver(root):
        text = "there is no AMD GPU, so programs can run only on the software GPU, which is slow"
        remedy = "In a virtual machine, pass the card through; `lspci -d 1002:` must list it."
        return Finding(check, "failed", text, remedy)
    if not (root / "sys/module/amdgpu").exists():
        return Finding(
            check,
            "failed",
            "there is an AMD GPU, but the amdgpu module is not loaded",
            "Run `sudo modprobe amdgpu`. Remove nomodeset from the kernel's command line, and any "
            f"blacklisting of amdgpu from /etc/modprobe.d.\n{remedies.firmware}",
        )
    return Finding(
        check,
        "failed",
        "amdgpu is loaded, but does not offer the GPU for computing",
        "`sudo dmesg | grep -i -e kfd -e amdgpu` says why. A new card needs a new kernel and firmware; "
        f"an RX 400 or 500 needs a slot with PCIe 3 atomics.\n{remedies.firmware}",
    )


def _group_name(number: int) -> str:
    try:
        return grp.getgrgid(number).gr_name
    except KeyError:
        return ""


def _has_joined(number: int) -> bool:
    try:
        user = pwd.getpwuid(os.getuid())
    except KeyError:
        return False
    return number in os.getgrouplist(user.pw_name, user.pw_gid)


def _access_remedy(status: os.stat_result, remedies: Remedies) -> str:
    if status.st_mode & GROUP_ACCESS != GROUP_ACCESS or status.st_gid == 0:
        return UDEV_RULE
    group = _group_name(status.st_gid)
    if not group:
        return f"In a container, start it with `--group-add {status.st_gid}`."
    if _has_joined(status.st_gid):
        return f"You have joined the group {group} since you logged in: log out and in again."
    return remedies.join_group.format(group=group)


def _check_device(device: Path, remedies: Remedies) -> Finding:
    check = "permissions"
    try:
        # Not access(), which knows nothing of a container's or a service's device policy.
        os.close(os.open(device, os.O_RDWR | os.O_CLOEXEC))
    except FileNotFoundError:
        return Finding(check, "failed", f"{device} is missing", IN_A_CONTAINER)
    except OSError as error:
        is_file_mode = not os.access(device, os.R_OK | os.W_OK) and device.exists()
        remedy = _access_remedy(device.stat(), remedies) if is_file_mode else IN_A_CONTAINER
        return Finding(check, "failed", f"you cannot open {device}: {error.strerror}", remedy)
    return Finding(check, "ok", f"you can open {device}")


def check_permissions(cards: Sequence[Card], root: Path, remedies: Remedies) -> Iterator[Finding]:
    if not cards:
        yield Finding("permissions", "skipped", "there is no card for /dev/kfd to lead to")
        return
    yield _check_device(root / "dev/kfd", remedies)
    nodes = [_check_device(card.render_node, remedies) for card in cards]
    # A container is often given only some of the machine's cards.
    has_one = any(node.state == "ok" for node in nodes)
    yield from (node._replace(state="warning") if has_one and node.state != "ok" else node for node in nodes)


def check_targets(names: Sequence[str]) -> Iterator[Finding]:
    has_one = any(name in TARGETS for name in names)
    for name in names:
        if name in TARGETS:
            yield Finding("card", "ok", f"redwarp translates for {name} ({TARGETS[name].cards})")
        else:
            text = f"redwarp cannot translate for {name}; it knows {', '.join(TARGETS)}"
            yield Finding("card", "warning" if has_one else "failed", text, "Try a newer redwarp.")
