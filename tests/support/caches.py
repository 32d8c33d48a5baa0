"""Looking into a cache, and asking its daemon for kernels."""

import json
import shlex

from redwarp.cache import queries
from redwarp.daemon.client.requests import Client
from redwarp.daemon.protocol import messages
from redwarp.daemon.protocol.frames import Kind
from redwarp.daemon.protocol.messages import KernelRequest, LoadRequest, Origin
from redwarp.recompile.llvm import compiler
from support import samples
from support.nvidia import ROOT, nvcc


def listed(store, **selection):
    return store.ask(
        lambda catalogue: queries.page(catalogue, queries.Selection(**selection), "used", False, 0, 0)
    )


def counts(store):
    return store.ask(lambda catalogue: catalogue.totals(None))


def load_request(*names):
    return LoadRequest([samples.module(*map(samples.kernel, names)).encode()]).encode()


def fetch(name="first", load=None, program="test", target="gfx1100"):
    """Returns whether the kernel was compiled for this request, and the rest of the reply."""
    load = load or load_request(name)
    with Client() as client:
        module = messages.module_identifier(client.call(Kind.LOAD, load))
        reply = client.get_kernel(KernelRequest(module, name, target, 0, program), load)
    return Origin.COMPILED_NOW in messages.origin(reply), reply[4:]


def json_of(result):
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


FOUR_RESULTS = "".join(f"{31 * factor}\n" for factor in (2, 3, 5, 7))


def four_kernels():
    return nvcc(ROOT / "tests" / "daemon" / "programs" / "four_kernels.cu", "-arch=compute_86")


def watched_compiler(folder, monkeypatch, prelude=""):
    """Has the daemon run a shell script before each run of LLVM on a kernel's first IR, which is in $ir."""
    script = folder / "clang"
    script.write_text(f"""#!/bin/sh
case "$*" in *-stop-after*)
    ir=$(cat)
    {prelude}
    printf '%s\\n' "$ir" | {shlex.join(compiler.clang_command())} "$@"; exit;;
esac
exec {shlex.join(compiler.clang_command())} "$@"
""")
    script.chmod(0o755)
    monkeypatch.setenv("REDWARP_CLANG", str(script))
