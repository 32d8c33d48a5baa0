"""Every kernel of conda-forge's CUDA build of llama.cpp compiles. The kernels' code is open source."""

import json
import re
from collections import Counter

import pytest

from redwarp.daemon.client.requests import Client
from redwarp.daemon.protocol.frames import Kind
from redwarp.daemon.protocol.messages import KernelRequest, LoadRequest, kernel_names, module_identifier
from redwarp.daemon.worker.indexing import attempts
from redwarp.interceptor.scan.files import scan_file
from redwarp.names import demangle
from redwarp.recompile.llvm.code_object import count_spills
from redwarp.recompile.targets import find_target
from redwarp.recompile.translate import compile_kernel
from support import llama
from support.installed import FOLDER
from support.redwarp import redwarp

KERNELS = 4432
SAMPLE_STEP = 59
MOST_SPILLING = 0.02


@pytest.fixture(scope="module")
def library():
    return llama.kernel_library()


@pytest.mark.slow
def test_a_fixed_sample_compiles(library):
    seen = 0
    for found in scan_file(library).modules:
        module = found.load() if found.has_machine_code() else None
        for kernel in module.kernels if module else ():
            seen += 1
            if seen % SAMPLE_STEP == 0:
                assert kernel.encode() in compile_kernel(module, kernel, find_target("gfx1100")).code_object
    assert seen == KERNELS


def code_objects(library):
    """From the daemon, by kernel."""
    with Client() as client:
        for found in filter(lambda found: found.has_machine_code(), scan_file(library).modules):
            load = attempts(LoadRequest(found.images))[0].encode()
            index = client.call(Kind.LOAD, load)
            for kernel in kernel_names(index):
                reply = client.get_kernel(
                    KernelRequest(module_identifier(index), kernel, "gfx1100", 0, ""), load
                )
                yield kernel, reply[reply.index(b"\x7fELF") :]


@pytest.mark.workload
def test_every_kernel_compiles(library, monkeypatch):
    # The cache outlives the test, so an interrupted run resumes.
    monkeypatch.setenv("REDWARP_CACHE_DIR", str(FOLDER / "llama-cache"))
    result = redwarp("precompile", library, "--target", "gfx1100", "--json", timeout=None)
    summary = json.loads(result.stdout)
    print(f"{summary['kernels_compiled']} kernels compiled, {summary['kernels_cached']} already cached")
    assert (summary["refused"], summary["errors"]) == ([], [])
    assert summary["kernels_compiled"] + summary["kernels_cached"] == KERNELS
    spilling = [kernel for kernel, code in code_objects(library) if count_spills(code)]
    families = Counter(re.match(r"(?:void )?([\w:]*)", demangle(kernel))[1] for kernel in spilling)
    print(f"{len(spilling)} spill vector registers: {dict(families)}")
    assert len(spilling) <= MOST_SPILLING * KERNELS
