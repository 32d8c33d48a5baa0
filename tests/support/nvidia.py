"""NVIDIA's compilers, from the development dependencies."""

import fcntl
import hashlib
import os
import subprocess
import sysconfig
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = ROOT / "tests" / "programs"
TOOLKIT = Path(sysconfig.get_path("purelib"), "nvidia", "cu13")


def nvcc(*arguments, suffix="", toolkit=TOOLKIT):
    """Runs nvcc and returns its output file, which is kept until an input or a header beside it changes."""
    sources = [argument for argument in arguments if isinstance(argument, Path)]
    folders = {PROGRAMS, *(source.parent for source in sources)}
    headers = sorted(header for folder in folders for header in folder.glob("*.cuh"))
    digest = hashlib.sha256(repr(arguments).replace(str(ROOT), "").encode())
    digest.update(b"" if toolkit == TOOLKIT else toolkit.name.encode())
    for path in sources + headers:
        digest.update(path.read_bytes())
    output = ROOT / "build" / "nvcc" / digest.hexdigest()[:16] / (sources[0].stem + suffix)
    output.parent.mkdir(parents=True, exist_ok=True)
    with open(output.parent / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not output.exists():
            partial = output.with_name("partial" + suffix)
            command = [toolkit / "bin" / "nvcc", *arguments, f"-L{TOOLKIT / 'lib'}", "-o", partial]
            result = subprocess.run(command, capture_output=True, text=True)
            assert result.returncode == 0, result.stderr
            partial.replace(output)
    return output


def ptxas_complaint(text, arch="sm_86"):
    """What ptxas has against this PTX, or None when it accepts it."""
    with tempfile.NamedTemporaryFile("w", suffix=".ptx") as source:
        source.write(text)
        source.flush()
        command = [TOOLKIT / "bin" / "ptxas", f"-arch={arch}", "-O0", source.name, "-o", os.devnull]
        result = subprocess.run(command, capture_output=True, text=True)
    return result.stderr if result.returncode else None
