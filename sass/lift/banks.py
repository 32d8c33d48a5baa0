"""The constant banks: the driver's words, the parameters, the compiler's tables, the program's constants."""

from collections.abc import Callable

from redwarp.ptx.module import layout
from redwarp.ptx.tree import Special, Symbol, Variable
from redwarp.sass.container.cubin import Relocation
from redwarp.sass.container.kernel import Kernel
from redwarp.sass.container.variables import addend_of, code_address
from redwarp.sass.decode.decoder import Unliftable
from redwarp.sass.lift.values import WIDE, At, Builder, Node, Value

DRIVER_BANK, PROGRAM_BANK = 0, 3
_LOW_RELOCATION, _HIGH_RELOCATION = 56, 57
_LARGEST_SEARCHED_BYTES = 64  # LLVM can fold a search, as it cannot a load
_MOST_SEARCHED_ENTRIES = 1024

_SPECIALS = {
    **{4 * axis: f"%ntid.{name}" for axis, name in enumerate("xyz")},
    **{0xC + 4 * axis: f"%nctaid.{name}" for axis, name in enumerate("xyz")},
    0x2C: "%dynamic_smem_size",
    **{0x88 + 4 * number: f"%envreg{number}" for number in range(32)},
    0x10C: "%nsmid",
}
# These count from the start of shared memory, wherever the kernel's own block lies in it.
_RESERVED_SHARED = {0x120: "%reserved_smem_offset_end", 0x124: "%reserved_smem_offset_1"}
_STACK_TOP, _PARAMETERS_END = 0x28, 0x12C
_NARROW_ALIAS_FENCE = 0x128  # if 0, `fence.proxy.alias` reaches the whole system
# It only describes addresses, but what a register last held may also fill a structure's padding.
_MEMORY_DESCRIPTOR = 0x118
_PAIRS: dict[int, Callable[[Kernel, Builder], Value]] = {
    0x18: lambda kernel, code: code.wide("cvta.shared.u64", Symbol(kernel.shared.name)),
    0x20: lambda kernel, code: code.wide("cvta.local.u64", 0),
    0x30: lambda kernel, code: code.wide("mov.u64", Special("%gridid")),
    0x40: lambda kernel, code: code.wide(
        "add.s64", code.wide("cvta.param.u64", 0), -kernel.parameter_base & WIDE
    ),
    0x50: lambda kernel, code: _constant_window(kernel, code),
}


def special(code: Builder, name: str) -> Node:
    return code.pure("mov.u32", Special(name))


def shared_base(kernel: Kernel, code: Builder) -> Node:
    return code.pure("mov.u32", Symbol(kernel.shared.name))


def _constant_window(kernel: Kernel, code: Builder) -> Value:
    constants = kernel.variables.constants
    return code.wide("mov.u64", Symbol(constants[0].name)) if constants else 0


def read_constant(kernel: Kernel, code: Builder, bank: int, offset: int) -> Value:
    """The word at an offset that is known now."""
    if offset % 4:
        raise Unliftable("it reads a constant that is not aligned")
    if bank == DRIVER_BANK and offset < kernel.parameter_base:
        return _driver_word(kernel, code, offset)
    if bank in (DRIVER_BANK, PROGRAM_BANK):
        space, place = locate(kernel, code, bank, offset)
        return code.pure(f"ld.{space}.b32", place)
    data, relocations = kernel.bank(bank)
    for half in (0, 1):
        if relocation := relocations.get(offset - 4 * half):
            address = _address(kernel, code, relocation, addend_of(relocation, data, offset - 4 * half))
            return code.halves(address)[half]
    if offset + 4 > len(data):
        return code.unknown(f"the cubin does not say what c[{bank}][{offset:#x}] holds")
    return int.from_bytes(data[offset : offset + 4], "little")


def locate(kernel: Kernel, code: Builder, bank: int, offset: Value) -> tuple[str, At]:
    """The space and the address of a parameter, or of one of the program's constants."""
    if bank == DRIVER_BANK:
        inside = code.subtract(offset, kernel.parameter_base)
        if isinstance(inside, int) and kernel.signature.parameters:
            first = kernel.signature.parameters[0]
            return "param", At(Symbol(first.name), inside - first.padding)
        return "param", At(code.wide("cvt.u64.u32", inside))
    if not kernel.variables.constants:
        raise Unliftable("it reads a constant of a module that has none")
    return "const", _inside(code, kernel.variables.constants[0], offset)


def _inside(code: Builder, variable: Variable, offset: Value) -> At:
    start = Symbol(variable.name)
    if isinstance(offset, int):
        return At(start, offset)
    return At(code.wide("add.s64", code.wide("mov.u64", start), code.wide("cvt.u64.u32", offset)))


def look_up(kernel: Kernel, code: Builder, bank: int, offset: Value, words: int) -> list[Value]:
    """An entry in a table of the compiler's, at an offset that is known only at run time."""
    data, relocations = kernel.bank(bank)
    found: list[Value] = [0] * words
    if len(data) <= _LARGEST_SEARCHED_BYTES:
        searched = set(range(0, len(data) - 4 * words + 1, 4 * words))
    else:
        found = _load_entry(kernel, code, bank, offset, words)
        searched = {at + half & -4 * words for at in relocations for half in (0, 4)}
    if len(searched) > _MOST_SEARCHED_ENTRIES:
        raise Unliftable(f"it indexes a table of more than {_MOST_SEARCHED_ENTRIES} addresses in bank {bank}")
    for start in sorted(searched):
        is_there = code.compare("eq", "u32", offset, start)
        entry = (read_constant(kernel, code, bank, start + 4 * part) for part in range(words))
        found = [code.select(is_there, *choices) for choices in zip(entry, found, strict=True)]
    return found


def _load_entry(kernel: Kernel, code: Builder, bank: int, offset: Value, words: int) -> list[Value]:
    """The compiler reads ahead of its own bounds checks, so what lies outside reads as zeros at the end."""
    data, name = kernel.bank(bank)[0], f" bank {bank}"
    end = len(data) + -len(data) % 16
    table = kernel.tables[name] = Variable(name, "const", "b8", end + 16, 16, 0, is_array=True, initial=data)
    base = _inside(code, table, code.pure("min.u32", offset, end)).base
    return [code.pure("ld.const.b32", At(base, 4 * part)) for part in range(words)]


def _driver_word(kernel: Kernel, code: Builder, offset: int) -> Value:
    if offset in _SPECIALS:
        return special(code, _SPECIALS[offset])
    if offset in _RESERVED_SHARED:
        return code.subtract(special(code, _RESERVED_SHARED[offset]), shared_base(kernel, code))
    if offset & ~4 in _PAIRS:
        return code.halves(_PAIRS[offset & ~4](kernel, code))[offset >> 2 & 1]
    if offset == _PARAMETERS_END:
        return kernel.parameter_base + layout(kernel.signature.parameters)[1]
    if offset == _NARROW_ALIAS_FENCE or offset & ~4 == _MEMORY_DESCRIPTOR:
        return 0
    if offset == _STACK_TOP:
        return code.stack(0)
    return code.unknown(f"the meaning of the driver's word c[0][{offset:#x}] is not known")


def _address(kernel: Kernel, code: Builder, relocation: Relocation, addend: int) -> Value:
    symbol = relocation.symbol
    if name := kernel.variables.name_of(symbol):
        return code.wide("mov.u64", Symbol(name, addend))
    if symbol.is_function and code_address(symbol):
        return code_address(symbol) + addend & WIDE
    return code.unknown(f"it needs the address of {symbol.name!r}, which the cubin does not define", "b64")


def relocated(kernel: Kernel, code: Builder, immediate: int) -> Value:
    """An immediate, which in a linked program may stand for half of an address."""
    relocation = kernel.relocation(code.place)
    if relocation is None or relocation.type not in (_LOW_RELOCATION, _HIGH_RELOCATION):
        return immediate
    kernel.unused_relocation = None
    address = _address(
        kernel, code, relocation, immediate if relocation.addend is None else relocation.addend
    )
    return code.halves(address)[relocation.type == _HIGH_RELOCATION]
