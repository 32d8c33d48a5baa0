"""`redwarp doctor`, on made-up machines."""

import grp
import json
import os
import subprocess
import tempfile
from pathlib import Path

import pytest

from redwarp.interceptor.run import gpus
from redwarp.recompile.targets import TARGETS
from redwarp.tools.commands.doctor import card, rocm
from redwarp.tools.commands.doctor import command as doctor
from redwarp.tools.commands.doctor.distributions import ELSEWHERE, REMEDIES, find_distribution
from redwarp.tools.commands.doctor.finding import Finding

RX_580, RX_7900 = 80003, 110000
NOBODY = 65534


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def card_files(version):
    properties = f"simd_count 8\ngfx_target_version {version}\ndrm_render_minor 128\n"
    node = f"{gpus.TOPOLOGY}/1"
    return {f"{node}/gpu_id": "7", f"{node}/properties": properties, "dev/kfd": "", "dev/dri/renderD128": ""}


def hip(folder, number):
    path = folder / f"libamdhip64-{number}.so"
    source = f"int hipRuntimeGetVersion(int *version) {{ *version = {number}; return 0; }}"
    subprocess.run(["gcc", "-shared", "-xc", "-", "-o", path], input=source.encode(), check=True)
    return str(path)


@pytest.fixture
def examine(command, tmp_path, monkeypatch):
    """Returns the exit status, and the checks that did not pass. The slow checks of redwarp itself pass."""
    monkeypatch.setattr(doctor, "ROOT", tmp_path / "root")
    monkeypatch.setattr(doctor.software, "check_toolchain", lambda _: Finding("toolchain", "ok", ""))
    monkeypatch.setattr(doctor.software, "check_a_run", lambda _: Finding("trial run", "ok", ""))

    def run(files, *options, version=60342134):
        write(tmp_path / "root", {"etc/os-release": 'ID=fedora\nPRETTY_NAME="Fedora 42"\n'} | files)
        monkeypatch.setenv("REDWARP_HIP", hip(tmp_path, version) if version else "/absent/libamdhip64.so")
        status, output, _ = command("doctor", "--json", *options)
        checks = json.loads(output)["checks"]
        return status, {one["check"]: one for one in checks if one["state"] in ("warning", "failed")}

    return run


def test_a_sound_machine(examine):
    assert examine(card_files(RX_7900)) == (0, {})


def test_no_card_is_a_failure_only_when_one_is_asked_for(examine):
    status, problems = examine({})
    assert (status, problems["kernel driver"]["state"]) == (0, "warning")
    assert examine({}, "--gpu", "amd")[0] == 1


@pytest.mark.parametrize(("files", "cure"), [({}, "modprobe amdgpu"), ({"sys/module/amdgpu/x": ""}, "dmesg")])
def test_a_card_that_the_kernel_does_not_offer(examine, files, cure):
    device = "sys/bus/pci/devices/0000:03:00.0"
    status, problems = examine(files | {f"{device}/vendor": "0x1002\n", f"{device}/class": "0x030000\n"})
    assert status == 1
    assert cure in problems["kernel driver"]["remedy"]
    assert "dnf install amd-gpu-firmware" in problems["kernel driver"]["remedy"]


def test_a_container_without_the_device(examine):
    files = card_files(RX_7900)
    del files["dev/kfd"]
    status, problems = examine(files)
    assert (status, list(problems)) == (1, ["permissions"])
    assert "--device /dev/kfd" in problems["permissions"]["remedy"]


@pytest.mark.parametrize(
    ("mode", "group", "joined", "cure"),
    [
        (0o600, 1, False, "udev"),
        (0o660, 1, False, "usermod -aG "),
        (0o660, 1, True, "log out"),
        (0o660, 987654, False, "--group-add 987654"),
    ],
)
def test_a_forbidden_device(monkeypatch, mode, group, joined, cure):
    monkeypatch.setattr(card, "_has_joined", lambda _: joined)
    remedy = card._access_remedy(os.stat_result((mode, 0, 0, 1, 0, group, 0, 0, 0, 0)), ELSEWHERE)
    assert cure in remedy
    assert ("usermod" in remedy) == cure.startswith("usermod")


@pytest.mark.skipif(os.geteuid() != 0, reason="it takes root to become another user")
def test_a_device_that_another_user_cannot_open():
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        root = Path(name)
        write(root, card_files(RX_7900))
        for path in (root, *root.rglob("*")):
            path.chmod(0o777)
        (root / "dev/kfd").chmod(0o660)
        os.chown(root / "dev/kfd", 0, 1)
        os.setresuid(NOBODY, NOBODY, 0)
        try:
            kfd, node = card.check_permissions(gpus.find_cards(root), root, ELSEWHERE)
        finally:
            os.setresuid(0, 0, 0)
    assert (kfd.state, node.state) == ("failed", "ok")
    assert f"usermod -aG {grp.getgrgid(1).gr_name} " in kfd.remedy


@pytest.mark.parametrize(
    ("gpu", "version", "cause", "cure"),
    [
        (RX_580, 70125424, "7.1 does not drive gfx803", "gfx803 needs ROCm 5.7 to 6.4"),
        (120001, 60032830, "6.0 does not drive gfx1201", "gfx1201 needs ROCm 6.3 or later"),
        (RX_7900, 50221153, "ROCm 5.2", "dnf install rocm-hip"),
        (RX_7900, None, "cannot be loaded", "dnf install rocm-hip"),
    ],
)
def test_the_wrong_rocm(examine, gpu, version, cause, cure):
    status, problems = examine(card_files(gpu), version=version)
    assert (status, list(problems)) == (1, ["ROCm"])
    assert cause in problems["ROCm"]["text"]
    assert cure in problems["ROCm"]["remedy"]


def test_the_last_rocm_for_an_old_card_needs_no_override(examine, monkeypatch):
    assert examine(card_files(RX_580), version=60443484) == (0, {})
    monkeypatch.setenv("HSA_OVERRIDE_GFX_VERSION", "9.0.0")
    assert examine(card_files(RX_580), version=60443484)[1]["environment"]["remedy"].startswith("Unset")


def test_a_rocm_that_is_newer_than_any_known_is_named(examine):
    status, problems = examine(card_files(RX_7900), version=80100000)
    assert (status, problems["ROCm"]["state"]) == (0, "warning")
    assert problems["ROCm"]["text"].startswith("8.1, in ")


def test_wsl_is_named(examine):
    assert "WSL" in examine({"dev/dxg": ""})[1]["kernel driver"]["text"]


def test_an_unknown_card_gets_the_known_ones(examine):
    status, problems = examine(card_files(70001))
    assert status == 1
    assert all(name in problems["card"]["text"] for name in ("gfx701", *TARGETS))


def test_conda_is_offered_only_where_its_release_will_do():
    assert "micromamba" in rocm._how_to_get([TARGETS["gfx803"]], "")
    assert "micromamba" not in rocm._how_to_get([TARGETS["gfx950"]], "")


@pytest.mark.parametrize(
    ("text", "kin"),
    [
        ('ID=linuxmint\nID_LIKE="ubuntu debian"\n', "ubuntu"),
        ("# it's a comment\nID='rocky'\r\nID_LIKE=\"rhel centos fedora\"\r\n", "rhel"),
        ('ID="opensuse-tumbleweed"\nID_LIKE="opensuse suse"', "suse"),
        ("ID=unheard-of\n", None),
        ('ID="never closed\n', None),
    ],
)
def test_a_distribution_gets_the_remedies_of_its_nearest_kin(tmp_path, text, kin):
    write(tmp_path, {"usr/lib/os-release": text})
    assert find_distribution(tmp_path).remedies == REMEDIES.get(kin, ELSEWHERE)


def test_a_broken_toolchain(command, monkeypatch, empty_cache):
    monkeypatch.setenv("REDWARP_CLANG", "/bin/false")
    status, output, _ = command("doctor", "--gpu", "soft")
    assert status == 1
    assert "FAILED   toolchain" in output
    assert "Unset REDWARP_CLANG" in output


def test_this_machine_runs_a_kernel_and_the_report_keeps_secrets(command, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", "/home/ada")
    monkeypatch.setenv("ROCM_PATH", "/home/ada/rocm")
    monkeypatch.setenv("GPU_FARM", "redis://ada:hunter2@farm")
    monkeypatch.setenv("GPU_FARM_KEY", "hunter2")
    status, output, _ = command("doctor", "--gpu", "soft", "--report")
    text = (tmp_path / "redwarp-doctor.json").read_text()
    report = json.loads(text)
    assert (status, report["healthy"], report["environment"]["ROCM_PATH"]) == (0, True, "~/rocm")
    assert "a kernel gave the right result" in output
    assert "hunter2" not in text
