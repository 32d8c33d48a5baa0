"""A kernel that cannot be translated exactly fails alone, with its name, the line and the reason."""

import pytest

from redwarp.errors import InvalidPtx, RedwarpError, Refused, ToolchainError
from redwarp.ir.kinds import INTERNAL_FORMS
from redwarp.ptx import isa
from redwarp.ptx.images import module_from_text
from redwarp.recompile.emit.rules.registry import RULES
from redwarp.recompile.fingerprint import fingerprint
from redwarp.recompile.targets import find_target
from redwarp.recompile.translate import check_kernel, compile_kernel
from support.ptx_text import kernel_text

TARGET = find_target("gfx1100")
LAUNCH = ".extern .func (.param .b32 e) cudaLaunchDeviceV2(.param .b64 b, .param .b64 s);"


def check(body, before=""):
    check_kernel(module_from_text(kernel_text(body, before), "my.ptx"), "k", TARGET)


def test_each_operation_of_the_table_has_one_rule():
    assert {*RULES, "phi"} == {form.operation for form in (*isa.FORMS, *INTERNAL_FORMS)}


@pytest.mark.parametrize(
    ("body", "before", "reason"),
    [
        ("wgmma.fence.sync.aligned;", "", "warpgroup matrix unit"),
        ("tcgen05.fence::before_thread_sync;", "", "tensor memory"),
        ("barrier.cluster.arrive;", "", "clusters"),
        ("mov.u32 r, %cluster_ctarank;", "", "clusters"),
        ("prefetch.tensormap [d];", "", "tensor maps"),
        ("call (r), cudaLaunchDeviceV2, (d, d);", LAUNCH, "device-side launch"),
        ("mov.u64 d, k;", "", "device-side launch"),
        ("ld.global.u32 r, [s];", "", "32-bit global address"),
    ],
)
def test_refused(body, before, reason):
    with pytest.raises(Refused, match=rf"^my\.ptx:6: .*{reason}.* \(kernel k\)$"):
        check(body, before)


@pytest.mark.parametrize(
    ("body", "before", "reason"),
    [
        ("frobnicate.b32 r, s;", "", "frobnicate.b32 is not a known instruction"),
        ("add.quickly.u32 r, s, s;", "", "not a known form of the instruction add"),
        ("add.u32.u32 r, s, s;", "", "not a known form"),
        ("cvt.f16.f32 r, x;", "", "not a known form"),
        ("add.u32 r, s;", "", "does not take 2 operands"),
        ("add.u32 r, d, s;", "", "the .b64 register d does not fit .u32"),
        ("add.u64 r, d, d;", "", "the .b32 register r does not fit .u64"),
        ("add.u32 1, r, s;", "", "destination register"),
        ("ld.global.u32 r, d;", "", "address in brackets"),
        ("ld.global.v2.u32 r, [d];", "", "2 elements"),
        ("st.global.v4.u32 [d], {r, s};", "", "4 elements"),
        ("lop3.b32 r, r, r, r, s;", "", "integer constant"),
        ("bra r;", "", "needs a label"),
        ("list: .calltargets f; brx.idx r, list;", ".func f() { ret; }", "needs a label"),
        ("st.param.u32 [in], r;", "", "cannot be written"),
        ("call f;", ".extern .func f();", "f is declared but not defined"),
        ("call f, (r);", ".func f() { ret; }", "does not match the declaration"),
        ("ld.global.u32 r, [x1];", ".extern .global .u32 x1;", "x1 is declared but not defined"),
    ],
)
def test_invalid(body, before, reason):
    with pytest.raises(InvalidPtx, match=rf"^my\.ptx:6: .*{reason}.* \(kernel k\)$"):
        check(body, before)


@pytest.mark.parametrize(
    ("body", "what"),
    [
        (".shared .b8 big[70000]; st.shared.u32 [big], r;", "static shared memory"),
        (".local .b8 big[600000]; st.local.u32 [big], r;", "local memory"),
    ],
)
def test_limits(body, what):
    with pytest.raises(Refused, match=f"bytes of {what} are past the limit"):
        check(body)


def test_the_other_kernels_of_a_module_still_compile():
    module = module_from_text(kernel_text("wgmma.fence.sync.aligned;", ".entry fine() { ret; }"))
    assert compile_kernel(module, "fine", TARGET).code_object.startswith(b"\x7fELF")


@pytest.mark.parametrize("name", ["memcpy", "%odd$name", "exec", "v0"])
def test_a_kernel_may_have_any_name(name):
    module = module_from_text(kernel_text("", f".entry {name}() {{ trap; }}"))
    assert f"{name}.kd".encode() in compile_kernel(module, name, TARGET).code_object


def test_an_unknown_target_lists_the_known_ones():
    with pytest.raises(RedwarpError, match=r"known targets are gfx803, .*gfx1201"):
        find_target("gfx0")


def test_another_clang_is_used_and_changes_the_fingerprint(monkeypatch, tmp_path):
    pinned = fingerprint()
    clang = tmp_path / "clang"
    clang.write_text("#!/bin/sh\necho 'error: out of order' >&2\nexit 1\n")
    clang.chmod(0o755)
    monkeypatch.setenv("REDWARP_CLANG", str(clang))
    assert fingerprint() != pinned
    with pytest.raises(ToolchainError, match="out of order"):
        compile_kernel(module_from_text(kernel_text("")), "k", TARGET)
