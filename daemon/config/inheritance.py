"""What a private daemon inherits from the client that starts it. `redwarp run` imports this: keep it light.

The daemon sheds what any process can shed. What it cannot is its confinement, and a confined daemon serves
only the clients that are confined in the same way.
"""

import contextlib
import os
import resource
import signal
from pathlib import Path

from redwarp import configuration

STACK_BYTES = 8 << 20
# A hard limit hinders a daemon when it is below this.
AMPLE_LIMITS = {
    resource.RLIMIT_AS: 1 << 62,
    resource.RLIMIT_CPU: 1 << 62,
    resource.RLIMIT_DATA: 1 << 62,
    resource.RLIMIT_FSIZE: 1 << 62,
    resource.RLIMIT_NOFILE: 4096,
    resource.RLIMIT_NPROC: 4096,
    resource.RLIMIT_STACK: STACK_BYTES,
}
OWN_PROCESS = Path("/proc/self")
CGROUPS = Path("/sys/fs/cgroup")
CGROUP_LIMITS = ("memory.max", "cpu.max", "cpuset.cpus")
# Python may need these to start, and they may also break it.
SEARCH_PATHS = ("LD_LIBRARY_PATH", "PYTHONHOME", "PYTHONPATH", "PYTHONUSERBASE")
# The rest could change the compiler's output, as CCC_OVERRIDE_OPTIONS and CPATH do.
KEPT_VARIABLES = (
    *SEARCH_PATHS,
    *("HOME", "PATH", "TMPDIR", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_RUNTIME_DIR"),
    *("PYTHONDONTWRITEBYTECODE", "PYTHONPYCACHEPREFIX", "SSL_CERT_DIR", "SSL_CERT_FILE"),
    *(row.variable for row in configuration.ROWS if row.inherited),
)


def _lines(path: Path) -> list[str]:
    try:
        return os.fsdecode(path.read_bytes()).splitlines()
    except OSError:
        return []


def _cgroup_limits() -> list[str]:
    """Not the cgroup's name, since a desktop gives each terminal its own."""
    unified = (line[3:] for line in _lines(OWN_PROCESS / "cgroup") if line.startswith("0::"))
    own = Path(next(unified, "/"))
    return [
        f"{name} {line}"
        for group in (own, *own.parents)
        for name in CGROUP_LIMITS
        for line in _lines(CGROUPS / group.relative_to("/") / name)
        if line and not line.startswith("max")
    ]


def confinement() -> list[str]:
    """Empty for an ordinary process."""
    hard_limits = {kind: resource.getrlimit(kind)[1] for kind in AMPLE_LIMITS}
    niceness = os.getpriority(os.PRIO_PROCESS, 0)
    filters = [line for line in _lines(OWN_PROCESS / "status") if line.startswith("Seccomp")]
    return [
        *(f"limit {kind} {hard}" for kind, hard in hard_limits.items() if 0 <= hard < AMPLE_LIMITS[kind]),
        *([f"niceness {niceness}"] if niceness > 0 else []),
        *(["idle"] if os.sched_getscheduler(0) & ~os.SCHED_RESET_ON_FORK == os.SCHED_IDLE else []),
        *(line for line in filters if line.split()[-1] != "0"),
        *_cgroup_limits(),
        *(f"{name}={os.environ[name]}" for name in SEARCH_PATHS if os.environ.get(name)),
    ]


def namespaces() -> list[str]:
    """In other ones, the same paths and addresses may lead elsewhere."""
    links = (OWN_PROCESS / "ns" / kind for kind in ("mnt", "net"))
    return [os.readlink(link) for link in links if os.path.islink(link)]


def kept_environment() -> dict[str, str]:
    return {name: os.environ[name] for name in KEPT_VARIABLES if name in os.environ}


def shed() -> None:
    """Call it before the first thread starts. Descriptors and the environment are the starter's to drop."""
    for kind in AMPLE_LIMITS:
        hard = resource.getrlimit(kind)[1]
        # Each thread of a worker reserves as much as the limit on the stack.
        is_stack = kind == resource.RLIMIT_STACK and not 0 <= hard < STACK_BYTES
        resource.setrlimit(kind, (STACK_BYTES if is_stack else hard, hard))
    import threading

    import psutil

    threading.stack_size(STACK_BYTES)
    os.umask(0o077)
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    for number in signal.valid_signals() - {signal.SIGPIPE, signal.SIGXFSZ}:  # Python ignores those two.
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, signal.SIG_DFL)
    unless_forbidden = contextlib.suppress(OSError, psutil.Error)
    with unless_forbidden:
        os.setpriority(os.PRIO_PROCESS, 0, 0)
    with unless_forbidden:
        os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))
    with unless_forbidden:
        psutil.Process().ionice(psutil.IOPRIO_CLASS_NONE)
    with unless_forbidden:
        # The first process has the cores that the administrator meant for general use.
        os.sched_setaffinity(0, os.sched_getaffinity(0) | os.sched_getaffinity(1))
