"""Functions that lifted code calls but no cubin holds: the driver's, and instructions that need a loop."""

import functools
from dataclasses import replace

from redwarp.ptx.images import module_from_text
from redwarp.ptx.limits import MAX_SECTIONS
from redwarp.ptx.module import Module
from redwarp.ptx.tree import TYPE_BITS, Function, Signature, Variable


def _signature(results: str, parameters: str) -> Signature:
    def formals(kinds: str) -> tuple[Variable, ...]:
        sizes = {kind: TYPE_BITS[kind] // 8 for kind in kinds.split()}
        return tuple(Variable("", "reg", kind, sizes[kind], sizes[kind], line=0) for kind in kinds.split())

    return Signature(formals(results), formals(parameters))


SERVICES = {
    "vprintf": _signature("b32", "b64 b64"),
    "__assertfail": _signature("", "b64 b64 b32 b64 b64"),
    "malloc": _signature("b64", "b64"),
    "free": _signature("", "b64"),
}
# No section has the number that these would lie in.
SERVICE_ADDRESSES = {name: MAX_SECTIONS << 32 | 16 * number for number, name in enumerate(SERVICES)}

ARRIVE = " arrive"
# The compiler sets an mbarrier to {2^30 - count, 2^31 - count}. Each arrival adds one to the high word; the
# last one carries into the phase bit, and starts the count anew from the low word.
_HELPERS = """
.version 8.0
.target sm_80
.address_size 64
.func (.reg .b64 %seen) arrive(.reg .b32 %address)
{
    .reg .b32 %low, %high, %count, %reload;
    .reg .b64 %expected, %next;
    .reg .pred %is_last, %lost;
    mov.b64 %seen, 0;
again:
    mov.b64 %expected, %seen;
    mov.b64 {%low, %high}, %seen;
    add.u32 %high, %high, 1;
    and.b32 %count, %high, 0x7FFFFFFF;
    setp.eq.u32 %is_last, %count, 0;
    add.u32 %reload, %low, 0x40000000;
    @%is_last add.u32 %high, %high, %reload;
    mov.b64 %next, {%low, %high};
    atom.acq_rel.cta.shared.cas.b64 %seen, [%address], %expected, %next;
    setp.ne.b64 %lost, %seen, %expected;
    @%lost bra again;
    ret;
}
"""
# Over the lanes that are there, with no instruction at which one of them could be made to wait.
_REDUCTION = """
.func (.reg .b32 %total) {name}(.reg .b32 %value)
{{
    .reg .b32 %rest, %lane, %other;
    .reg .pred %more;
    activemask.b32 %rest;
    bfind.u32 %lane, %rest;
    shfl.idx.b32 %total, %value, %lane, 31;
next:
    bfi.b32 %rest, 0, %rest, %lane, 1;
    setp.ne.u32 %more, %rest, 0;
    @!%more ret;
    bfind.u32 %lane, %rest;
    shfl.idx.b32 %other, %value, %lane, 31;
    {update} %total, %total, %other;
    bra next;
}}
"""
_UPDATES = ("and.b32", "or.b32", "xor.b32", *(f"{op}.{s}32" for op in ("add", "min", "max") for s in "us"))


def reduction(update: str) -> str:
    return f" reduce_{update.replace('.', '_')}"


@functools.cache
def _helpers() -> Module:
    reductions = (_REDUCTION.format(name=reduction(update), update=update) for update in _UPDATES)
    return module_from_text(_HELPERS + "".join(reductions), "helpers.ptx")


def helper(name: str) -> Function | None:
    """Their names start with a space, as no name in a cubin's own functions does."""
    function = _helpers().function(name[1:]) if name.startswith(" ") else None
    return function and replace(function, name=name)
