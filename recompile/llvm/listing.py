"""Stops LLVM just before it structures control flow, and takes apart the IR that it prints there.

Only instruction selection and the passes next to it remain, and every terminator is a single line.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass

from redwarp.errors import ToolchainError

# The nearest pass before the structurizer that clang knows by name.
LAST_PASS = "amdgpu-unify-divergent-exit-nodes"
# Linked bitcode has no names, and those that passes then give would collide in the text.
STOP = ["-fno-discard-value-names", "-mllvm", f"-stop-after={LAST_PASS}", "-S", "-o", "-"]
RESUME = ["-Xclang", "-disable-llvm-passes", "-mllvm", f"-start-after={LAST_PASS}"]

NAME = r'(?:[-\w.$]+|"[^"]*")'
FUNCTION = re.compile(r"\ndefine .*+\n(?:[^}\n].*+\n|\n)*+\}")
HEAD = re.compile(rf"(?:({NAME}):.*+\n)?((?:  %{NAME} = phi .*+\n)*+)")
TARGET = re.compile(rf"\blabel %({NAME})")
NUMBERED_PARAMETER = re.compile(r" %\d+[,)]")


def expect(holds: object, what: str) -> None:
    """A work-around that misread the IR would let its fault through, so the kernel is refused instead."""
    if not holds:
        raise ToolchainError(f"LLVM printed {what} in a form that redwarp's work-arounds do not know")


def module_in(stopped: str) -> str:
    """Takes what clang printed under STOP, a YAML stream that opens with the IR, and gives IR for RESUME."""
    expect(stopped.startswith("--- |\n"), "its module")
    return stopped.removeprefix("--- |").partition("\n...\n")[0].replace("\n  ", "\n")


@dataclass(slots=True)
class Block:
    label: str
    phis: str
    work: str
    terminator: str

    @property
    def targets(self) -> list[str]:
        return TARGET.findall(self.terminator)

    def __str__(self) -> str:
        return f"{self.label}:\n{self.phis}{self.work}{self.terminator}"


def parse_block(text: str) -> Block:
    head, last_line = HEAD.match(text), text.rfind("\n") + 1
    assert head  # the pattern matches anything
    block = Block(head[1] or "", head[2], text[head.end() : last_line], text[last_line:])
    expect(block.terminator.startswith(("  br ", "  ret ", "  unreachable")), "the end of a block")
    expect(" = phi " not in block.work, "a phi")
    return block


def rewrite_functions(ir: str, rewrite: Callable[[str], str]) -> str:
    rewritten, count = FUNCTION.subn(lambda function: "\n" + rewrite(function[0][1:]), ir)
    expect(0 < count == ir.count("\ndefine "), "a function")
    return rewritten


def rewrite_blocks(ir: str, rewrite: Callable[[list[Block]], list[Block]]) -> str:
    """`rewrite` is given the blocks of each function."""

    def in_function(function: str) -> str:
        head, _, body = function.removesuffix("\n}").partition("\n")
        blocks = list(map(parse_block, body.split("\n\n")))
        # An entry that has no name takes the first number that the parameters have left.
        blocks[0].label = blocks[0].label or str(len(NUMBERED_PARAMETER.findall(head)))
        expect(all(block.label for block in blocks), "a label")
        return head + "\n" + "\n\n".join(map(str, rewrite(blocks))) + "\n}"

    return rewrite_functions(ir, in_function)
