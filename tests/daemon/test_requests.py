"""Load and kernel requests, against a real daemon."""

import hashlib
import io
import shutil
import struct
from concurrent.futures import ThreadPoolExecutor

import pytest
from elftools.elf.elffile import ELFFile

from redwarp.daemon.client.requests import Client, daemon_status
from redwarp.daemon.protocol import messages
from redwarp.daemon.protocol.frames import Fields, Kind, UnknownModule
from redwarp.daemon.protocol.messages import KernelRequest, LoadFlags, LoadRequest, Origin
from redwarp.errors import BadImage, InvalidPtx, RedwarpError, Refused
from redwarp.tools.commands.cache.request import ask_cache
from support import samples
from support.redwarp import redwarp

TEXT = samples.module(samples.kernel("first"), samples.kernel("second"))
LAUNCH_FIELDS = 11


def load(text, flags=0):
    with Client() as client:
        return client.call(Kind.LOAD, LoadRequest([text.encode()], flags).encode())


def get(name="first", text=TEXT, target="gfx1100", variant=0):
    """Returns whether the kernel was compiled for this request, and its code object."""
    request = KernelRequest(messages.module_identifier(load(text)), name, target, variant, "test")
    with Client() as client:
        reply = Fields(client.get_kernel(request, LoadRequest([text.encode()]).encode()))
    origin = reply.u32()
    reply.take(4 * LAUNCH_FIELDS)
    return origin == Origin.COMPILED_NOW, reply.blob()


def test_the_index_is_laid_out_as_documented():
    index = load(
        samples.module(
            ".const .align 4 .u32 table[4] = {1, 2};\n",
            ".global .attribute(.managed) .align 8 .u64 pointers[2] = {0, generic(table) + 4};\n",
            ".entry k(.param .u8 a, .param .align 8 .b8 b[12], .param .u32 c) { ret; }\n",
        )
    )
    fields = Fields(index[32:])
    assert (fields.u32(), fields.text(), fields.u32()) == (1, "k", 3)
    assert struct.unpack("<6I", fields.take(24)) == (0, 1, 8, 12, 20, 4)
    assert (fields.u32(), fields.text(), *struct.unpack("<IIQ", fields.take(16))) == (2, "table", 1, 4, 16)
    assert (fields.blob().ljust(16, b"\0"), fields.u32()) == (struct.pack("<4I", 1, 2, 0, 0), 0)
    assert (fields.text(), *struct.unpack("<IIQ", fields.take(16))) == ("pointers", 2, 8, 16)
    assert not any(fields.blob())
    assert struct.unpack("<IQIq", fields.take(24)) == (1, 8, 0, 4)
    assert fields.is_at_end()


def test_a_modules_identifier_stays_the_same_across_upgrades():
    """A running program goes on using the one that an older daemon gave it."""
    assert load(TEXT)[:32] == hashlib.sha256(hashlib.sha256(TEXT.encode()).digest()).digest()


def test_a_new_daemon_serves_a_warm_cache_without_a_worker(empty_cache):
    compiled, code = get()
    assert compiled
    assert ELFFile(io.BytesIO(code))["e_machine"] == "EM_AMDGPU"
    redwarp("daemon", "stop")
    assert get() == (False, code)
    assert daemon_status()["workers"] == 0


def test_the_key_covers_the_kernel_the_variant_and_the_whole_module(empty_cache):
    edited = samples.module(samples.kernel("first"), samples.kernel("second", "mov.u32 %r, 8;"))
    requests = [{}, {"name": "second"}, {"variant": 2}, {"text": edited}]
    assert [get(**request)[0] for request in requests * 2] == [True] * 4 + [False] * 4


def test_clients_that_start_at_once_share_one_daemon_and_one_compilation(empty_cache):
    def ask(_):
        return *get(), daemon_status()["pid"]

    with ThreadPoolExecutor(16) as threads:
        compiled, codes, daemons = zip(*threads.map(ask, range(16)), strict=True)
    assert (sum(compiled), len(set(codes)), len(set(daemons))) == (1, 1, 1)
    assert (ask_cache("stats")["misses"], ask_cache("stats")["hits"]) == (1, 15)


def test_a_damaged_or_removed_cache_is_filled_again(empty_cache):
    _, code = get()
    for path in empty_cache.glob("*/??/*"):
        path.write_bytes(path.read_bytes()[:-1] + b"\xa5")
    assert [get(), get()] == [(True, code), (False, code)]
    assert ask_cache("stats")["damaged"] == 2  # the index and the kernel
    shutil.rmtree(empty_cache)
    assert [get(), get()] == [(True, code), (False, code)]


def test_a_cache_that_cannot_be_written_costs_only_time(empty_cache):
    empty_cache.write_text("a file is in the way")
    compiled, code = get()
    assert compiled
    assert get() == (True, code)
    assert daemon_status()["cache_problem"] == "File exists"


def test_a_refused_kernel_fails_alone():
    text = samples.module(samples.kernel("bad", samples.REFUSED), samples.kernel("good"))
    load(text, LoadFlags.CHECK)
    with pytest.raises(Refused, match=r"^module\.ptx:7: .*%pm0"):
        get("bad", text)
    assert get("good", text)[1].startswith(b"\x7fELF")


def test_a_refusal_is_remembered(empty_cache):
    text = samples.module(samples.kernel("bad", samples.REFUSED))
    for _ in range(2):
        redwarp("daemon", "stop")
        with pytest.raises(Refused, match=r"^module\.ptx:7: .*%pm0"):
            get("bad", text)
    assert daemon_status()["workers"] == 0


def test_a_worker_has_a_limit_on_memory(empty_cache, monkeypatch):
    monkeypatch.setenv("REDWARP_WORKER_MEMORY", "128M")
    with pytest.raises(RedwarpError, match="more than 128 MiB"):
        load(samples.module("// " + "x" * (50 << 20)))
    assert get()[0]


@pytest.mark.parametrize("instruction", [samples.UNKNOWN, samples.MISSPELT])
def test_invalid_ptx_is_found_when_it_is_used_or_on_request(instruction):
    text = samples.module(samples.kernel("bad", instruction))
    assert messages.kernel_names(load(text)) == ["bad"]
    with pytest.raises(InvalidPtx, match=r"^module\.ptx:7: "):
        get("bad", text)
    with pytest.raises(InvalidPtx, match=r"^module\.ptx:7: "):
        load(text, LoadFlags.CHECK)


@pytest.mark.parametrize(
    ("request_", "cause"),
    [
        ({"name": "third"}, "no kernel named 'third'"),
        ({"target": "gfx1"}, "gfx1100"),
        ({"variant": 1024}, "0x400"),
    ],
)
def test_a_wrong_request_names_its_fault(request_, cause):
    with pytest.raises(RedwarpError, match=cause):
        get(**request_)


def test_an_unknown_module_and_a_damaged_image_have_their_own_statuses():
    with Client() as client:
        with pytest.raises(UnknownModule):
            client.call(Kind.KERNEL, KernelRequest(bytes(32), "first", "gfx1100", 0, "test").encode())
        with pytest.raises(BadImage):
            client.call(Kind.LOAD, LoadRequest([b"\x50\xed\x55\xba\x01\x00\x10\x00\xff"]).encode())
