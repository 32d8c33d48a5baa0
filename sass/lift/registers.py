"""The registers that the lifter keeps track of, and which of them each instruction writes."""

from redwarp.sass.decode.decoder import Decoded
from redwarp.sass.decode.encoding import PT, REGISTERS, RZ, UP, UPT, URZ, P

STACK_POINTER = 1
FIRST_ARGUMENT = 4
RESULT_REGISTERS = (4, 5)  # of the functions that the driver supplies
# Two pieces of state that have no number: the result of a reducing barrier, and the stack's lowest address.
BARRIER_RESULT, STACK_LIMIT = REGISTERS, REGISTERS + 1
TYPES = ["b32"] * P + ["pred"] * (REGISTERS - P) + ["b32", "b32"]
CONSTANTS: dict[int, int] = {RZ: 0, URZ: 0, PT: True, UPT: True}
PREDICATES = 7

_PAIRS = ("IMAD.WIDE", "DADD", "DMUL", "DFMA", "LEPC")
_WORDS = {"64": 2, "128": 4, "U64": 2, "S64": 2, "F64": 2}


def result_words(instruction: Decoded) -> int:
    name, numbers, choices = instruction.name, instruction.numbers, instruction.choices
    match name:
        case "HMMA" | "QMMA":
            return 4 if numbers["F32"] else 2
        case "IMMA" | "BMMA":
            return 4 if choices["shape"].startswith("m16") else 2
        case "TEX" | "TLD" | "TLD4":
            return min(numbers["mask"].bit_count(), 2)
        case "DMMA":
            return 4
        case "LDSM":
            return int(choices["count"])
        case "CS2R":
            return 1 + numbers["wide"]
        case "SHF" | "I2IP":
            return 1
    return (
        2
        if name in _PAIRS
        else _WORDS.get(choices.get("size") or choices.get("to", choices.get("type", "")), 1)
    )


def written_registers(instruction: Decoded) -> list[int]:
    operands = instruction.operands
    written = [operands[name].number for name in ("p", "q") if name in operands]
    if "d" in operands and (first := operands["d"].number) not in CONSTANTS:
        written += range(first, first + result_words(instruction))
    if "e" in operands and operands["e"].number < RZ - 1:
        written += range(
            operands["e"].number, operands["e"].number + instruction.numbers["mask"].bit_count() - 2
        )
    if instruction.name == "R2P":
        first = UP if instruction.is_uniform else P
        written += range(first, first + PREDICATES)
    if instruction.name == "BAR":
        written.append(BARRIER_RESULT)
    return [register for register in written if register not in CONSTANTS]
