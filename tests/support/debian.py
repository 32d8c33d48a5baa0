"""Packages of a Debian release other than the machine's, whose index is fetched for the purpose."""

import subprocess
import tempfile
from pathlib import Path

from support.installed import install_once

SOURCE = "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] {} {} main\n"
PLACES = {
    "Etc::SourceList": "sources.list",
    "Etc::SourceParts": "none",
    "State::Lists": "lists",
    "State::status": "none",
    "Cache": ".",
}


def system_mirror():
    ask = ["apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)", "Component: main"]
    return next(
        mirror for mirror in subprocess.check_output(ask, text=True).split() if "security" not in mirror
    )


def unpack(folder, release, packages, leaving_out=()):
    """Unpacks these packages without their dependencies. The system's apt is left as it is."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as name:
        state = Path(name).resolve()
        (state / "lists" / "partial").mkdir(parents=True)
        (state / "sources.list").write_text(SOURCE.format(system_mirror(), release))
        apt = ["apt-get", "-qq", "-oAcquire::Languages=none"]
        apt += [f"-oDir::{setting}={state / place}" for setting, place in PLACES.items()]
        subprocess.run([*apt, "update"], check=True)
        subprocess.run([*apt, "download", *packages], cwd=state, check=True)
        for archive in state.glob("*.deb"):
            with subprocess.Popen(["dpkg-deb", "--fsys-tarfile", archive], stdout=subprocess.PIPE) as files:
                command = ["tar", "-x", *(f"--exclude={pattern}" for pattern in leaving_out)]
                subprocess.run(command, stdin=files.stdout, cwd=folder, check=True)


def from_debian_release(name, release, *packages):
    return install_once(name, [release, *packages], lambda folder: unpack(folder, release, packages))
