"""Starts a program with its streams, signals and exit status passed through."""

import ctypes
import errno
import os
import signal
import sys
from collections.abc import Callable, Mapping, Sequence

from redwarp.errors import RedwarpError

# Python ignores these for itself, and a program would inherit that.
IGNORED_BY_PYTHON = (signal.SIGPIPE, signal.SIGXFSZ)
FORWARDED = {
    signal.SIGHUP,
    signal.SIGINT,
    signal.SIGQUIT,
    signal.SIGABRT,
    signal.SIGUSR1,
    signal.SIGUSR2,
    signal.SIGALRM,
    signal.SIGTERM,
    signal.SIGCONT,
    signal.SIGWINCH,
    signal.SIGURG,
    signal.SIGXCPU,
    signal.SIGVTALRM,
    signal.SIGPROF,
    signal.SIGIO,
    signal.SIGPWR,
    *range(signal.SIGRTMIN, signal.SIGRTMAX + 1),
}
SI_KERNEL = 0x80
PR_SET_PDEATHSIG = 1


def find_program(name: str) -> str:
    """Looks for a program as a shell does."""
    folders = [""] if "/" in name else os.get_exec_path()
    candidates = [os.path.join(folder, name) for folder in folders]
    for path in candidates:
        if os.path.isfile(path) and os.access(path, os.X_OK):
            return path if "/" in path else f"./{path}"
    if "/" not in name:
        hint = f" (for the file here, write ./{name})" if os.path.isfile(name) else ""
        raise RedwarpError(f"cannot run {name}: no such program on PATH{hint}")
    if not os.path.exists(name):
        raise RedwarpError(f"cannot run {name}: no such file")
    reason = "it is a directory" if os.path.isdir(name) else "it is not executable"
    raise RedwarpError(f"cannot run {name}: {reason}")


def _become(path: str, arguments: Sequence[str], environment: Mapping[str, str]) -> None:
    """Replaces this process with the program."""
    for number in IGNORED_BY_PYTHON:
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execve(path, list(arguments), environment)
    except OSError as error:
        reasons: dict[int | None, str] = {
            errno.ENOENT: "the interpreter or loader that it names is missing",
            errno.ENOEXEC: "it is neither a Linux x86-64 program nor a script that starts with #!",
        }
        raise RedwarpError(f"cannot run {arguments[0]}: {reasons.get(error.errno, error.strerror)}") from None


def _die_with(parent: int) -> None:
    """SIGKILL cannot be forwarded, so the kernel is asked to do it."""
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
    if os.getppid() != parent:
        os._exit(1)


def _let_go_of_input_and_output() -> None:
    """So that the other end of a pipe notices when the program closes it."""
    nothing = os.open(os.devnull, os.O_RDWR)
    for stream, descriptor in ((sys.stdin, 0), (sys.stdout, 1)):
        if stream is not None:
            os.dup2(nothing, descriptor)
    os.close(nothing)


def supervise(
    path: str, arguments: Sequence[str], environment: Mapping[str, str], started: Callable[[], None] | None
) -> int:
    """Runs the program as a child. Returns its exit status, or minus the signal that ended it."""
    awaited = FORWARDED | {signal.SIGCHLD}
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    callers_mask = signal.pthread_sigmask(signal.SIG_BLOCK, awaited)
    complaints, complain = os.pipe()  # closed by a successful exec
    parent = os.getpid()
    child = os.fork()
    if not child:
        try:
            _die_with(parent)
            signal.pthread_sigmask(signal.SIG_SETMASK, callers_mask)
            _become(path, arguments, environment)
        except RedwarpError as error:
            os.write(complain, os.fsencode(str(error)))
        finally:
            os._exit(1)
    os.close(complain)
    _let_go_of_input_and_output()
    if started:
        started()  # A thread that it starts inherits the blocked signals.
    with open(complaints, "rb") as pipe:
        complaint = pipe.read()
    while True:
        received = signal.sigwaitinfo(awaited)
        if received.si_signo == signal.SIGCHLD:
            ended, status = os.waitpid(child, os.WNOHANG)
            if ended and complaint:
                raise RedwarpError(os.fsdecode(complaint))
            if ended:
                return os.waitstatus_to_exitcode(status)
        elif _missed_by_child(received, child):
            os.kill(child, received.si_signo)


def _missed_by_child(received: signal.struct_siginfo, child: int) -> bool:
    if received.si_code != SI_KERNEL:
        return received.si_pid != child
    # A terminal signals its whole foreground group, but tells only the session's leader of a hang-up.
    is_leader = os.getsid(0) == os.getpid()
    return received.si_signo == signal.SIGALRM or (received.si_signo == signal.SIGHUP and is_leader)


def end_like(status: int) -> None:
    """Dies of the program's signal, or exits with its status. Python's slow clean-up is skipped."""
    if status < 0:
        import resource

        # Our core file would replace the program's.
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if -status != signal.SIGKILL:
            signal.signal(-status, signal.SIG_DFL)
            signal.pthread_sigmask(signal.SIG_UNBLOCK, [-status])
        os.kill(os.getpid(), -status)
        status = 128 - status  # The first process of a container survives its own signals.
    os._exit(status)
