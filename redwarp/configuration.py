"""Every setting and every REDWARP_* variable. docs/settings.md is generated from this table.

The Python reads its variables through these rows, and a test finds any name in Python or C that has no row.
`redwarp run` imports this: keep it light.
"""

import os

ROWS: list["Row"] = []

# The sections of the page.
RUN, DAEMON, DIAGNOSIS, INTERNAL, TESTS = "run", "daemon", "diagnosis", "internal", "tests"


class Row:
    """An environment variable, a `key` of the daemon's settings file, or both.

    `kind` names the reader of a key's value, and `default` is written as the file would have it. With
    `own_daemon`, each value of the variable gets a private daemon of its own. With `inherited`, a private
    daemon and its workers keep the value that their first client had.
    """

    def __init__(
        self,
        section: str,
        variable: str,
        meaning: str,
        *,
        key: str = "",
        kind: str = "",
        default: str = "",
        own_daemon: bool = False,
        inherited: bool = False,
    ) -> None:
        self.section, self.variable, self.meaning = section, variable, meaning
        self.key, self.kind, self.default = key, kind, default
        self.own_daemon, self.inherited = own_daemon, inherited
        ROWS.append(self)

    def get(self) -> str:
        """The variable's value. One that is empty counts as unset."""
        return os.environ.get(self.variable, "")


GPU = Row(
    RUN,
    "REDWARP_GPU",
    "The default of `--gpu`: `auto`, `amd`, `soft` or `soft:GFX[,GFX...]`. A program that starts without "
    "`redwarp run` uses an AMD GPU unless this names the software GPU.",
)
PREFER = Row(RUN, "REDWARP_PREFER", "`sass` lifts machine code even where there is PTX, as `--prefer` does.")
SOFTGPU = Row(RUN, "REDWARP_SOFTGPU", "The switches of the [software GPU](software-gpu.md), as a comma list.")
HIP = Row(RUN, "REDWARP_HIP", "The `libamdhip64` to open, in place of [searching](loading.md#finding-rocm).")
ROCM_LIBRARIES = Row(
    RUN,
    "REDWARP_ROCM_LIBRARIES",
    "The folder of [AMD's maths libraries](libraries.md), if it is not HIP's own. `0` leaves them out.",
)
LAPACK = Row(
    RUN,
    "REDWARP_LAPACK",
    "The `libscipy_openblas64_.so` that [cuSOLVER](cusolver.md#lapack) uses, in place of the installed one.",
)
AUDIT = Row(RUN, "REDWARP_AUDIT", "`0` makes `redwarp run` leave out the [audit library](loading.md).")
DISABLE = Row(RUN, "REDWARP_DISABLE", "With `1`, the program finds no CUDA device.")
SPECIALISE_AFTER = Row(
    RUN,
    "REDWARP_SPECIALISE_AFTER",
    "How many threads a kernel runs with one shape of block before it is "
    "[compiled for that shape](performance.md#code-for-one-block-shape), or `never`. The default is 2^30.",
)
SOCKET = Row(
    RUN, "REDWARP_SOCKET", "The socket of [the daemon to use](service.md#which-daemon-a-program-uses)."
)
CACHE_DIR = Row(RUN, "REDWARP_CACHE_DIR", "The folder of a [cache](cache.md) of your own.", own_daemon=True)
SETTINGS = Row(RUN, "REDWARP_SETTINGS", "The daemon's settings file, which must exist.", own_daemon=True)
CLANG = Row(
    RUN,
    "REDWARP_CLANG",
    "A clang of version 22 or later, in place of the one that redwarp brings.",
    own_daemon=True,
)

CACHE_SIZE = Row(
    DAEMON,
    "REDWARP_CACHE_SIZE",
    "The size above which the cache drops the entries that were used longest ago.",
    key="cache_size",
    kind="size",
    default="5G",
    own_daemon=True,
)
WORKERS = Row(
    DAEMON,
    "REDWARP_WORKERS",
    "How many kernels are compiled at once. The default is one for each core.",
    key="workers",
    kind="count",
    own_daemon=True,
)
WORKER_MEMORY = Row(
    DAEMON,
    "REDWARP_WORKER_MEMORY",
    "The most memory that a worker may use. Its LLVM has the same limit again.",
    key="worker_memory",
    kind="size",
    default="8G",
    own_daemon=True,
)
COMPILE_SECONDS = Row(
    DAEMON,
    "REDWARP_COMPILE_SECONDS",
    "The longest that one kernel may take to compile.",
    key="compile_seconds",
    kind="time",
    default="900",
    own_daemon=True,
)
COMPILE_AHEAD = Row(
    DAEMON,
    "",
    "A module with at most this many kernels is compiled whole when a program first waits for one of them.",
    key="compile_ahead",
    kind="number",
    default="0",
)
IDLE_SECONDS = Row(
    DAEMON,
    "REDWARP_IDLE_SECONDS",
    "How long the daemon waits for a client before it exits.",
    key="idle_seconds",
    kind="time",
    default="300",
    inherited=True,
)
DRAIN_SECONDS = Row(
    DAEMON,
    "",
    "How long the daemon goes on with its requests after it is told to stop.",
    key="drain_seconds",
    kind="time",
    default="30",
)
WATCH = Row(
    DAEMON,
    "",
    "[Folders whose programs are precompiled](service.md#watched-folders) in the background.",
    key="watch",
    kind="list of paths",
)
WATCH_TARGETS = Row(
    DAEMON,
    "",
    "The targets to precompile those programs for. The default is this machine's cards.",
    key="watch_targets",
    kind="list of texts",
)
WATCH_SECONDS = Row(
    DAEMON,
    "",
    "The pause between two looks at those folders.",
    key="watch_seconds",
    kind="time",
    default="300",
)
SHARED_URL = Row(
    DAEMON,
    "",
    "The Valkey or Redis server of [a cache that machines share](cache.md#sharing-between-machines).",
    key="shared_url",
    kind="text",
)
SHARED_KEY_FILE = Row(
    DAEMON,
    "",
    "The file with the secret that authenticates shared entries. `shared_url` requires it.",
    key="shared_key_file",
    kind="path",
)
SHARED_PASSWORD_FILE = Row(
    DAEMON, "", "The file with that server's password.", key="shared_password_file", kind="path"
)
SHARED_SECONDS = Row(
    DAEMON, "", "How long that server may take to answer.", key="shared_seconds", kind="time", default="2"
)

KERNEL_TIMEOUT_MS = Row(
    DIAGNOSIS,
    "REDWARP_KERNEL_TIMEOUT_MS",
    "`--kernel-timeout` in whole milliseconds, for a program that starts without `redwarp run`.",
)
TRACEBACK = Row(DIAGNOSIS, "REDWARP_TRACEBACK", "With `1`, an internal error shows Python's traceback.")
DEBUG = Row(
    DIAGNOSIS,
    "REDWARP_DEBUG",
    "A comma list. `print` prints the compiler's IR to standard error after each pass, and `validate` checks "
    "it after each pass. Neither changes the output. `redwarp compile` obeys it at once. A daemon obeys the "
    "value that it started with, for the kernels that are not yet cached, and prints to its log.",
    inherited=True,
)
EVENTS = Row(
    DIAGNOSIS,
    "REDWARP_EVENTS",
    "A file to which redwarp's libraries append [what happens](internals/files.md#events). `redwarp run` "
    "sets it.",
)

PYTHON = Row(INTERNAL, "REDWARP_PYTHON", "The Python with which the driver starts a daemon.")
LIBSTDCXX = Row(INTERNAL, "REDWARP_LIBSTDCXX", "ROCm's own libstdc++, for the audit library to load.")
SYNC = Row(INTERNAL, "REDWARP_SYNC", "`1` stands for `run --sync`.")
CAPTURE = Row(INTERNAL, "REDWARP_CAPTURE", "The kernel of `run --capture`.")
CAPTURE_LAUNCH = Row(INTERNAL, "REDWARP_CAPTURE_LAUNCH", "Which of that kernel's launches to save.")
CAPTURE_FILE = Row(INTERNAL, "REDWARP_CAPTURE_FILE", "The file to which the driver writes that launch.")
OPTIMISE = Row(INTERNAL, "REDWARP_OPTIMISE", "`0` asks for unoptimised code, as `redwarp replay` does.")
RESTARTED = Row(
    INTERNAL, "REDWARP_RESTARTED", "Marks a process that was restarted with more static thread storage."
)
LOADING_HIP = Row(
    INTERNAL, "REDWARP_LOADING_HIP", "Stands in for the variables that the driver hides while HIP starts."
)

TEST_GPU = Row(
    TESTS,
    "REDWARP_TEST_GPU",
    "Where the tests run their kernels: a value of `--gpu`, or `nvidia`. The default is `soft`.",
)
TEST_ENV = Row(
    TESTS, "REDWARP_TEST_ENV", "More variables for each program under test, as `NAME=VALUE ...` in a shell."
)
TEST_HIP = Row(TESTS, "REDWARP_TEST_HIP", "AMD's HIP library, to test in place of the software GPU's.")
TEST_CACHE = Row(TESTS, "REDWARP_TEST_CACHE", "A cache for several runs of the tests to share.")
TEST_ROOT = Row(
    TESTS,
    "REDWARP_TEST_ROOT",
    "With `1`, as in CI, a test that needs root fails without it, and is not skipped.",
)
SOFTGPU_CARD = Row(
    TESTS,
    "REDWARP_SOFTGPU_CARD",
    "How the card behind the emulated `/dev/kfd` differs from a plain one: `large_bar` or `no_atomics`.",
)
