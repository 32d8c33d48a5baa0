"""Follows the calls with which a program registers its fatbinaries at start-up, with no symbols to go by.

For each source file nvcc writes a constructor that hands a wrapper to the CUDA runtime. With `-rdc=true` it
goes by way of the device link's own functions, which in the end hand over the link's wrapper. Only that
generated code is disassembled: a constructor must mention a wrapper, and no call into the runtime is entered.
"""

import struct
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import capstone
from capstone import x86

# A constructor loads its wrapper's address within this many bytes.
PROLOGUE_BYTES = 64
MAX_INSTRUCTION_BYTES = 15
MAX_STEPS = 400
NEARBY_BYTES = 1024
LINK_CALLS = 2
DISPLACEMENT = struct.Struct("<i")

Registers = dict[str, int]


class Memory(NamedTuple):
    """A file as if it were loaded at address 0."""

    read: Callable[[int, int], bytes]
    pointer_at: Callable[[int], int]


class Registration(NamedTuple):
    wrapper: int
    link: int | None


class _Call(NamedTuple):
    target: int | None
    first: int | None
    second: int | None


class Tracer:
    def __init__(self, memory: Memory, is_link: Mapping[int, bool]) -> None:
        """`is_link` has the address of each wrapper that may be registered."""
        self._memory = memory
        self._is_link = is_link
        self._decoder = capstone.Cs(capstone.CS_ARCH_X86, capstone.CS_MODE_64)
        self._decoder.detail = True

    def registrations(self, constructors: Iterable[int]) -> Iterator[Registration]:
        for constructor in filter(self._mentions_a_wrapper, constructors):
            call = self._first_call_with_a_wrapper(constructor)
            if call and call.first is not None:
                yield Registration(call.first, None)
            elif call and call.second is not None:
                yield Registration(call.second, self._link_behind(call.target))

    def _mentions_a_wrapper(self, function: int) -> bool:
        """By its address, its distance, or a slot of the global offset table that holds it."""
        code = self._memory.read(function, PROLOGUE_BYTES)
        for end in range(DISPLACEMENT.size, len(code) + 1):
            [number] = DISPLACEMENT.unpack_from(code, end - DISPLACEMENT.size)
            place = function + end + number
            if any(found in self._is_link for found in (number, place, self._memory.pointer_at(place))):
                return True
        return False

    def _link_behind(self, function: int | None) -> int | None:
        for _ in range(LINK_CALLS):
            call = self._first_call_with_a_wrapper(self._past_stub(function)) if function else None
            if call and call.first is not None and self._is_link[call.first]:
                return call.first
            function = call.target if call else None
        return None

    def _decode(self, address: int) -> Any:
        return next(self._decoder.disasm(self._memory.read(address, MAX_INSTRUCTION_BYTES), address, 1), None)

    def _past_stub(self, function: int) -> int:
        """A shared library calls even its own functions through the procedure linkage table."""
        first = self._decode(function)
        if first and first.id == x86.X86_INS_ENDBR64:
            first = self._decode(function + first.size)
        if first and first.id == x86.X86_INS_JMP and first.operands[0].type == x86.X86_OP_MEM:
            return self._value(first, first.operands[0], {}) or function
        return function

    def _first_call_with_a_wrapper(self, function: int) -> _Call | None:
        paths: list[tuple[int, Registers]] = [(function, {})]
        seen: set[int] = set()
        while paths and len(seen) < MAX_STEPS:
            address, registers = paths.pop()
            instruction = None if address in seen else self._decode(address)
            seen.add(address)
            if instruction is None or instruction.group(capstone.CS_GRP_RET):
                continue
            following = address + instruction.size
            is_call = instruction.id == x86.X86_INS_CALL
            if not is_call and not instruction.group(capstone.CS_GRP_JUMP):
                paths.append((following, self._after(instruction, registers)))
                continue
            target = self._value(instruction, instruction.operands[0], registers)
            is_branch = not is_call and instruction.id != x86.X86_INS_JMP
            first, second = (self._wrapper_in(registers, name) for name in ("rdi", "rsi"))
            if not is_branch and (first, second) != (None, None):
                return _Call(target, first, second)
            if is_call or is_branch:
                paths.append((following, {} if is_call else registers))
            if not is_call and target is not None and 0 <= target - function < NEARBY_BYTES:
                paths.append((target, registers))
        return None

    def _wrapper_in(self, registers: Registers, name: str) -> int | None:
        return registers[name] if registers.get(name) in self._is_link else None

    def _after(self, instruction: Any, registers: Registers) -> Registers:
        """The registers that hold known addresses once the instruction has run."""
        written = {_whole(instruction.reg_name(register)) for register in instruction.regs_access()[1]}
        known = {name: value for name, value in registers.items() if name not in written}
        if instruction.id in (x86.X86_INS_MOV, x86.X86_INS_MOVABS, x86.X86_INS_LEA):
            destination, source = instruction.operands
            value = self._value(instruction, source, registers)
            if destination.type == x86.X86_OP_REG and value is not None:
                known[_whole(instruction.reg_name(destination.reg))] = value
        return known

    def _value(self, instruction: Any, operand: Any, registers: Registers) -> int | None:
        if operand.type == x86.X86_OP_IMM:
            return int(operand.imm)
        if operand.type == x86.X86_OP_REG:
            return registers.get(_whole(instruction.reg_name(operand.reg)))
        if operand.mem.base != x86.X86_REG_RIP:
            return None
        place: int = instruction.address + instruction.size + operand.mem.disp
        return place if instruction.id == x86.X86_INS_LEA else self._memory.pointer_at(place)


def _whole(register: str) -> str:
    """Writing edi or r8d writes all of rdi or r8."""
    return "r" + register[1:] if register[0] == "e" else register.removesuffix("d")
