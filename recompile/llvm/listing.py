"""Takes apart the IR that LLVM prints late in its pipeline, when every terminator is a single line."""

import re
from collections.abc import Callable
from dataclasses import dataclass

NAME = r'(?:[-\w.$]+|"[^"]*")'
FUNCTION = re.compile(r"\ndefine .*+\n(?:[^}\n].*+\n|\n)*+\}")
HEAD = re.compile(rf"(?:({NAME}):.*+\n)?((?:  %{NAME} = phi .*+\n)*+)")
TARGET = re.compile(rf"\blabel %({NAME})")


@dataclass(slots=True)
class Block:
    label: str  # only the first block may lack one
    phis: str
    work: str
    terminator: str

    @property
    def targets(self) -> list[str]:
        return TARGET.findall(self.terminator)

    def __str__(self) -> str:
        return "".join((f"{self.label}:\n" if self.label else "", self.phis, self.work, self.terminator))


def parse_block(text: str) -> Block:
    head, last_line = HEAD.match(text), text.rfind("\n") + 1
    assert head  # the pattern matches anything
    return Block(head[1] or "", head[2], text[head.end() : last_line], text[last_line:])


def rewrite_functions(ir: str, rewrite: Callable[[str], str]) -> str:
    return FUNCTION.sub(lambda function: "\n" + rewrite(function[0][1:]), ir)


def rewrite_blocks(ir: str, rewrite: Callable[[list[Block]], list[Block]]) -> str:
    """`rewrite` is given the blocks of each function."""

    def in_function(function: str) -> str:
        head, _, body = function.removesuffix("\n}").partition("\n")
        blocks = rewrite(list(map(parse_block, body.split("\n\n"))))
        return head + "\n" + "\n\n".join(map(str, blocks)) + "\n}"

    return rewrite_functions(ir, in_function)
