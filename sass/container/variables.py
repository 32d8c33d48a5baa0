"""A cubin's `__device__`, `__managed__` and `__constant__` variables, as the driver is to make them."""

from collections.abc import Iterator

from redwarp.errors import BadImage, NoTranslatableCode
from redwarp.ptx import tree
from redwarp.ptx.cubin import damaged
from redwarp.ptx.limits import MAX_INITIAL_BYTES, MAX_VARIABLE_BYTES
from redwarp.ptx.tree import Space, Variable
from redwarp.sass.container.cubin import Contents, Relocation, Symbol, unpacked
from redwarp.sass.container.services import SERVICE_ADDRESSES

CONSTANT_SECTION = ".nv.constant3"
ADJOINING = 0  # as an alignment: right after the variable before
_GLOBAL_SECTIONS = (".nv.global", ".nv.global.init")
_ADDRESS_RELOCATIONS = (2, 4)  # 64 bits, and the same as a generic address
_BANK_BYTES = 1 << 16
_LARGEST_ALIGNMENT = 1 << 12


def code_address(symbol: Symbol) -> int:
    return symbol.section << 32 | symbol.offset if symbol.section else SERVICE_ADDRESSES.get(symbol.name, 0)


def addend_of(relocation: Relocation, data: bytes | bytearray, offset: int) -> int:
    if relocation.type not in _ADDRESS_RELOCATIONS:
        raise NoTranslatableCode(
            f"the cubin has data with a relocation of the unknown type {relocation.type}"
        )
    return unpacked("<q", data, offset)[0] if relocation.addend is None else relocation.addend


class Variables:
    def __init__(self, contents: Contents) -> None:
        self._contents = contents
        self._names: dict[Symbol, str] = {}
        self._initial_bytes = 0
        self.functions_in_data: set[Symbol] = set()
        sections = {contents.numbers.get(name) for name in (*_GLOBAL_SECTIONS, CONSTANT_SECTION)}
        taken = set()
        # Statics of different files may share a name. The driver is asked only for the others.
        for number, symbol in reversed(list(enumerate(contents.symbols))):
            if symbol.is_variable and symbol.section in sections:
                self._names[symbol] = f"{symbol.name} {number}" if symbol.name in taken else symbol.name
                taken.add(symbol.name)
        self.constants = list(self._constants())
        self.all = [*self.constants, *self._rest_of_bank()]
        self.all += (item for name in _GLOBAL_SECTIONS for item in self._globals(name))

    def name_of(self, symbol: Symbol) -> str | None:
        return self._names.get(symbol)

    def _in_section(self, name: str) -> list[Symbol]:
        number = self._contents.numbers.get(name)
        return sorted((symbol for symbol in self._names if symbol.section == number), key=code_address)

    def _globals(self, name: str) -> Iterator[Variable]:
        if section := self._contents.section(name):
            data, relocations = self._data(name)
            for symbol in self._in_section(name):
                if symbol.offset + symbol.size > min(section.size, MAX_VARIABLE_BYTES):
                    raise damaged("a variable lies outside its section")
                bits = symbol.offset | min(max(section.align, 1), _LARGEST_ALIGNMENT)
                yield self._variable(symbol, "global", bits & -bits, data, relocations)

    def _constants(self) -> Iterator[Variable]:
        """Code knows only offsets in the bank, so its variables and the gaps between them must adjoin."""
        data, relocations = self._data(CONSTANT_SECTION)
        if len(data) > _BANK_BYTES:
            raise damaged("it has more constants than a bank holds")
        end = 0
        symbols = self._in_section(CONSTANT_SECTION)
        for symbol in (*symbols, Symbol("", 0, 0, 0, len(data), 0)):
            if symbol.offset < end or symbol.offset > len(data):
                raise damaged("its constants overlap, or lie outside their bank")
            for piece in (Symbol(f" constants {end}", 0, 0, 0, end, symbol.offset - end), symbol):
                if piece.size:
                    align = ADJOINING if piece.offset else 256
                    yield self._variable(piece, "const", align, data, relocations)
            end = symbol.offset + symbol.size

    def _rest_of_bank(self) -> Iterator[Variable]:
        """`__isGlobal` tests for a window that also counts the constants which ptxas has dropped."""
        size = _BANK_BYTES - sum(constant.size for constant in self.constants)
        if self.constants and size:
            yield Variable(" rest of the bank", "global", "b8", size, ADJOINING, line=0, is_array=True)

    def _data(self, name: str) -> tuple[bytes, list[tree.Relocation]]:
        """A section's bytes with the addresses of functions filled in, and the addresses that remain."""
        section = self._contents.section(name)
        if section is None or section.type == "SHT_NOBITS":
            return b"", []
        data = bytearray(self._contents.content(name))
        remaining = []
        for offset, relocation in self._contents.relocations(self._contents.numbers[name]).items():
            if offset + 8 > len(data):
                raise damaged("a relocation lies outside its section")
            symbol, addend = relocation.symbol, addend_of(relocation, data, offset)
            if symbol.is_function:
                self.functions_in_data.add(symbol)
                data[offset : offset + 8] = ((code_address(symbol) + addend) % 2**64).to_bytes(8, "little")
            elif target := self.name_of(symbol):
                remaining.append(tree.Relocation(offset, target, addend))
            else:
                raise NoTranslatableCode(
                    f"the cubin's data points to {symbol.name!r}, which it does not define"
                )
        return bytes(data), remaining

    def _variable(
        self, symbol: Symbol, space: Space, align: int, data: bytes, relocations: list[tree.Relocation]
    ) -> Variable:
        start, end = symbol.offset, symbol.offset + symbol.size
        self._initial_bytes += max(0, min(end, len(data)) - start)
        if self._initial_bytes > MAX_INITIAL_BYTES:
            raise BadImage(f"the cubin's initial values are past the limit of {MAX_INITIAL_BYTES} bytes")
        return Variable(
            self._names.get(symbol, symbol.name),
            space,
            "b8",
            symbol.size,
            align,
            line=0,
            is_array=True,
            managed=symbol.is_managed,
            initial=data[start:end],
            relocations=tuple(
                item._replace(offset=item.offset - start)
                for item in relocations
                if start <= item.offset <= end - 8
            ),
        )
