"""Works around two miscompilations in LLVM 22 on GPUs with no registers for the windows of generic addresses.

There the bases of the LDS and of the stack are among HIP's hidden arguments.

- LLVM overlooks that a cast without a null check reads them, and leaves those arguments out.
- Outside a kernel it reads them relative to address 0. So such functions read them explicitly.
"""

import re

from redwarp.recompile.llvm.listing import NAME, expect, rewrite_functions

# Where the hidden arguments hold the upper half of each window's addresses, by address space.
BASE_OFFSETS = {"5": 192, "3": 196}
TESTED_SPACES = {"private": "5", "shared": "3"}
HIDDEN_ARGUMENTS = "@llvm.amdgcn.implicitarg.ptr()"

RESULT = rf"^  (?P<result>%{NAME}) = "
# An operand may follow attributes, and is a name or a constant, which may hold brackets.
OPERAND = r"(?:(?:noundef|nonnull|align \d+) )*(?P<operand>.+)"
CALL, END = r"(?:tail )?call [^@\n]*@llvm\.amdgcn\.", r"\)(?: #\d+)?(?:, !.*)?$"
LOCAL_POINTER = rf"ptr addrspace\((?P<space>[35])\) {OPERAND}"
BARE_CAST = re.compile(
    rf"{RESULT}{CALL}addrspacecast\.nonnull\.p0\.p[35]\({LOCAL_POINTER}{END}", re.MULTILINE
)
CAST = re.compile(rf"{RESULT}addrspacecast {LOCAL_POINTER} to ptr(?:, !.*)?$", re.MULTILINE)
TEST = re.compile(rf"{RESULT}{CALL}is\.(?P<space>shared|private)\(ptr {OPERAND}{END}", re.MULTILINE)
ANY_USE = re.compile(
    r"addrspacecast(?: \(?ptr addrspace\([35]\)|\.nonnull\.p0)|@llvm\.amdgcn\.is\.(?:shared|private)"
)
NO_HIDDEN_ARGUMENTS = re.compile(r'^(attributes #.*) "amdgpu-no-implicitarg-ptr"', re.MULTILINE)


def explicitly(use: re.Match[str]) -> str:
    space, operand, result = TESTED_SPACES.get(use["space"], use["space"]), use["operand"], use["result"]
    own = f"%window{use.start()}.{(BARE_CAST, CAST, TEST).index(use.re)}"
    lines = [
        f"{own}.hidden = call ptr addrspace(4) {HIDDEN_ARGUMENTS}",
        f"{own}.field = getelementptr i8, ptr addrspace(4) {own}.hidden, i64 {BASE_OFFSETS[space]}",
        f"{own}.upper = load i32, ptr addrspace(4) {own}.field, align 4",
        f"{own}.wide = zext i32 {own}.upper to i64",
    ]
    if use.re is TEST:
        lines += [
            f"{own}.address = ptrtoint ptr {operand} to i64",
            f"{own}.window = lshr i64 {own}.address, 32",
            f"{result} = icmp eq i64 {own}.window, {own}.wide",
        ]
    else:
        lines += [
            f"{own}.base = shl i64 {own}.wide, 32",
            f"{own}.offset = ptrtoint ptr addrspace({space}) {operand} to i64",
            f"{own}.address = or i64 {own}.base, {own}.offset",
            f"{own}.null = icmp eq i64 {own}.offset, {0xFFFFFFFF if use.re is CAST else -1}",
            f"{own}.chosen = select i1 {own}.null, i64 0, i64 {own}.address",
            f"{result} = inttoptr i64 {own}.chosen to ptr",
        ]
    return "\n".join(f"  {line}" for line in lines)


def read_in_function(function: str) -> str:
    if " amdgpu_kernel " in function.partition("@")[0]:
        return function
    for pattern in (BARE_CAST, CAST, TEST):
        function = pattern.sub(explicitly, function)
    expect(not ANY_USE.search(function), "a device function's generic address")
    return function


def read_explicitly(ir: str) -> str:
    if not ANY_USE.search(ir):
        return ir
    declaration = "" if HIDDEN_ARGUMENTS in ir else f"\ndeclare ptr addrspace(4) {HIDDEN_ARGUMENTS}\n"
    return rewrite_functions(ir, read_in_function) + declaration


def keep_hidden_arguments(ir: str) -> str:
    """Takes IR on which LLVM has already decided what each function needs."""
    if ANY_USE.search(ir):
        ir = NO_HIDDEN_ARGUMENTS.sub(r"\1", ir)
        expect("no-implicitarg" not in ir, "a function's attributes")
    return ir
