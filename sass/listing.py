"""A cubin's machine code as text. Operands and modifiers have the names that opcodes.py gives them."""

from collections.abc import Iterator

from redwarp.ptx.cubin import read_cubin
from redwarp.sass.container.cubin import CODE_PREFIX, require_liftable
from redwarp.sass.decode.decoder import INSTRUCTION_BYTES, Decoded, Unliftable, decode
from redwarp.sass.decode.encoding import PT, RZ, UP, UPT, UR, URZ, Operand, P, R
from redwarp.terminal import printable

_NAMED = {RZ: "RZ", URZ: "URZ", PT: "PT", UPT: "UPT"}
_FILES = ((UP, "UP"), (P, "P"), (UR, "UR"), (R, "R"))
_HALVES = ("", ".H1", ".H0_H0", ".H1_H1")


def listing(data: bytes) -> str:
    cubin = read_cubin(data)
    require_liftable(cubin.arch)
    lines = [f"// sm_{cubin.arch}"]
    for section in cubin.sections:
        if section.name.startswith(CODE_PREFIX):
            lines += ["", f"{printable(section.name.removeprefix(CODE_PREFIX))}:"]
            lines += _lines(cubin.content(section), cubin.arch)
    return "\n".join(lines) + "\n"


def _lines(code: bytes, arch: int) -> Iterator[str]:
    for address in range(0, len(code), INSTRUCTION_BYTES):
        data = code[address : address + INSTRUCTION_BYTES]
        try:
            text = spelling(decode(data, arch), address)
        except Unliftable as reason:
            text = f"{data.hex()} // {reason}"
        yield f"  {address:04x}  {text}"


def spelling(instruction: Decoded, address: int) -> str:
    operands, numbers = dict(instruction.operands), dict(instruction.numbers)
    guard = _operand(operands.pop("guard"))
    if "target" in numbers:
        numbers["target"] = address + INSTRUCTION_BYTES + 4 * numbers["target"]
    flags = [name for name, value in numbers.items() if value and name.isupper()]
    choices = [choice for choice in instruction.choices.values() if choice not in ("", "RN")]
    words = [
        *([f"@{guard}"] if instruction.is_guarded else []),
        ".".join(("U" * instruction.is_uniform + instruction.name, *choices, *flags)),
        *(
            _operand(operand) if name in "abcd" else f"{name}={_operand(operand)}"
            for name, operand in operands.items()
            if name in "abcd" or operand.number not in (PT, UPT) or "X" in flags
        ),
        *(f"{name}={value:#x}" for name, value in numbers.items() if value and not name.isupper()),
    ]
    return " ".join(words)


def _operand(operand: Operand) -> str:
    number = operand.number
    if operand.kind == "immediate":
        return f"{number:#x}"
    if operand.kind == "constant":
        text = f"c[{operand.bank}][{number:#x}]"
    else:
        first, prefix = next(file for file in _FILES if number >= file[0])
        text = _NAMED.get(number, f"{prefix}{number - first}")
    text = f"|{text}|" if operand.absolute else text
    sign = "!" if operand.kind == "register" and number >= P else "-"
    return sign * operand.negated + text + _HALVES[operand.halves]
