"""Everything in a cubin that bears on one kernel: its code, parameters, constant banks and sizes."""

from functools import cached_property

from redwarp.errors import Refused
from redwarp.ptx.cubin import damaged
from redwarp.ptx.tree import Signature, Variable
from redwarp.sass.container.cubin import Attribute, Contents, Relocation, Symbol, unpacked
from redwarp.sass.container.variables import Variables, code_address
from redwarp.sass.decode.decoder import INSTRUCTION_BYTES, Decoded, Unliftable, decode
from redwarp.terminal import printable

WORD = 0xFFFFFFFF  # the offset in an address
_USUAL_PARAMETER_BASE = 0x160
_IMMEDIATE_OFFSET = 4  # in an instruction
_CALL_RELOCATION = 58
_NO_BOUND = 0xFFFFFFFF
_MOST_PARAMETER_BYTES = 1 << 16


def signature_of(contents: Contents, name: str) -> Signature:
    """A parameter may lie anywhere past the one before: it is aligned by its place in the whole bank."""
    attributes = contents.attributes(f".nv.info.{name}")
    places = []
    for record in attributes[Attribute.PARAMETER]:
        _, ordinal, offset, details = unpacked("<IHHI", record)
        places.append((ordinal, offset, details >> 18))
    for record in attributes[Attribute.LARGE_PARAMETER]:
        _, ordinal, offset, size = unpacked("<IHHH", record)
        places.append((ordinal, offset, size))
    parameters: list[Variable] = []
    end = 0
    for ordinal, offset, size in sorted(places):
        if offset < end or offset + size > _MOST_PARAMETER_BYTES:
            raise damaged("a kernel's parameters overlap, or lie too far apart")
        name = f"parameter {len(parameters)}"
        parameters.append(Variable(name, "param", "b8", size, 1, ordinal, True, padding=offset - end))
        end = offset + size
    return Signature((), tuple(parameters))


class Kernel:
    def __init__(self, contents: Contents, variables: Variables, symbol: Symbol) -> None:
        self.contents = contents
        self.variables = variables
        self.symbol = symbol
        self.signature = signature_of(contents, symbol.name)
        self.arch = contents.cubin.arch
        self.entry = code_address(symbol)
        self.file = f"sm_{self.arch}.sass"
        self._attributes = contents.attributes(f".nv.info.{symbol.name}")
        self._functions = {code_address(item): item for item in contents.functions}
        self._code: dict[int, tuple[bytes, dict[int, Relocation]]] = {}
        self._banks: dict[int, tuple[bytes, dict[int, Relocation]]] = {}
        self._taken_offsets: dict[int, list[int]] = {}  # by section
        self.tables: dict[str, Variable] = {}  # the banks that the lifted code reads from memory
        self.unused_relocation: Relocation | None = None

    def refusal(self, address: int, reason: object) -> Refused:
        data = self._bytes_at(address).hex()
        name = printable(self.symbol.name)
        return Refused(f"{self.file}:{address & WORD:#06x}: {reason} [{data}] (kernel {name})")

    def instruction(self, address: int) -> Decoded:
        try:
            if address % INSTRUCTION_BYTES:
                raise Unliftable("a branch leads into the middle of an instruction")
            return decode(self._bytes_at(address), self.arch)
        except Unliftable as reason:
            raise self.refusal(address, reason) from None

    def relocation(self, address: int) -> Relocation | None:
        return self._section_at(address)[1].get(address & WORD)

    def starts_function(self, address: int) -> bool:
        return address in self._functions and not self._functions[address].is_kernel

    def absolute_callee(self, address: int) -> int | None:
        relocation = self.relocation(address)
        if relocation is None or relocation.type != _CALL_RELOCATION:
            raise self.refusal(address, "this call has no function to go to")
        return code_address(relocation.symbol) + (relocation.addend or 0)

    def indirect_callees(self, address: int, is_relative: bool) -> list[int]:
        if not is_relative:
            return sorted(filter(self.starts_function, self._taken_addresses))
        section = address >> 32
        if section not in self._taken_offsets:
            self._taken_offsets[section] = self._find_taken_offsets(address)
        return self._taken_offsets[section]

    def _find_taken_offsets(self, address: int) -> list[int]:
        """Within a section a pointer is an offset that nothing marks. It is an immediate or stands in bank 2,
        or in a module of one kernel in any data."""
        code = self._section_at(address)[0]
        places = range(_IMMEDIATE_OFFSET, len(code) - 3, INSTRUCTION_BYTES)
        immediates = {unpacked("<I", code, at)[0] for at in places}
        data = [self.bank(2)[0], *(variable.initial for variable in self.variables.all)]

        def is_taken(offset: int) -> bool:
            return offset in immediates or any(offset.to_bytes(8, "little") in part for part in data)

        nearby = (entry for entry in self._functions if entry >> 32 == address >> 32)
        return sorted(entry for entry in nearby if self.starts_function(entry) and is_taken(entry & WORD))

    @cached_property
    def _taken_addresses(self) -> set[int]:
        taken = set(self.variables.functions_in_data)
        for number, section in enumerate(self.contents.cubin.sections):
            if section.name.startswith((".text.", ".nv.constant")):
                relocations = self.contents.relocations(number).values()
                taken.update(
                    item.symbol for item in relocations if item.type != _CALL_RELOCATION and not item.addend
                )
        return {code_address(symbol) for symbol in taken if symbol.is_function}

    def branch_targets(self, address: int) -> list[int]:
        name = self.contents.cubin.sections[address >> 32].name.removeprefix(".text.")
        for record in self.contents.attributes(f".nv.info.{name}")[Attribute.BRANCH_TARGETS]:
            position = 0
            while position < len(record):
                offset, _, count = unpacked("<III", record, position)
                targets = unpacked(f"<{count}I", record, position + 12)
                if offset == address & WORD and targets:
                    return [address & ~WORD | target for target in dict.fromkeys(targets)]
                position += 12 + 4 * count
        raise self.refusal(address, "the cubin does not say where this branch may go")

    def bank(self, number: int) -> tuple[bytes, dict[int, Relocation]]:
        """A bank whose content is fixed: the kernel's own, or else the module's."""
        if number not in self._banks:
            names = (f".nv.constant{number}.{self.symbol.name}", f".nv.constant{number}")
            name = next((name for name in names if name in self.contents.numbers), None)
            self._banks[number] = (
                (self.contents.content(name), self.contents.relocations(self.contents.numbers[name]))
                if name
                else (b"", {})
            )
        return self._banks[number]

    @cached_property
    def parameter_base(self) -> int:
        """Where the parameters start in bank 0."""
        records = self._attributes[Attribute.PARAMETER_BANK]
        return unpacked("<IH", records[0])[1] if records else _USUAL_PARAMETER_BASE

    @cached_property
    def shared(self) -> Variable:
        """One block, which the launch's dynamic bytes follow."""
        section = self.contents.section(f".nv.shared.{self.symbol.name}")
        return Variable(" shared", "shared", "b8", section.size if section else 0, 16, line=1, is_array=True)

    @cached_property
    def stack_bytes(self) -> int:
        attributes = self.contents.attributes(".nv.info")
        records = (*attributes[Attribute.FRAME_SIZE], *attributes[Attribute.STACK_SIZE])
        sizes = (unpacked("<II", record) for record in records)
        own = (size for symbol, size in sizes if self.contents.symbol(symbol) == self.symbol)
        return max((size for size in own if size != _NO_BOUND), default=0)

    @property
    def directives(self) -> dict[str, tuple[int, ...]]:
        names = {"maxntid": Attribute.MAX_THREADS, "reqntid": Attribute.REQUIRED_THREADS}
        return {
            name: unpacked("<III", record) for name, key in names.items() for record in self._attributes[key]
        }

    def _bytes_at(self, address: int) -> bytes:
        return self._section_at(address)[0][address & WORD : (address & WORD) + INSTRUCTION_BYTES]

    def _section_at(self, address: int) -> tuple[bytes, dict[int, Relocation]]:
        number, cubin = address >> 32, self.contents.cubin
        if number not in self._code:
            is_code = 0 <= number < len(cubin.sections) and cubin.sections[number].name.startswith(".text.")
            content = cubin.content(cubin.sections[number]) if is_code else b""
            self._code[number] = content, self.contents.relocations(number)
        return self._code[number]
