"""Reads the IR as `redwarp.ir.printer` writes it, so that a test can give it to a pass."""

import re
import textwrap
from collections import defaultdict

from redwarp.ir import kinds
from redwarp.ir.code import Block, Op, Routine, Value
from redwarp.ir.printer import print_routine
from redwarp.ir.validator import problems
from redwarp.ptx.images import module_from_text
from redwarp.ptx.tree import Address, Arguments, Float, Integer, Not, Pair, Sink, Special, Symbol, Vector
from redwarp.recompile.abi import Variant
from redwarp.recompile.program import Program
from redwarp.recompile.targets import find_target
from support.ptx_text import header

INTERNAL = {kind.spelling: kind for kind in vars(kinds).values() if isinstance(kind, kinds.Kind)}
TOKEN = re.compile(r"[\w%.:+-]+|[^\s,]")
INSTRUCTION = re.compile(r"(?:@(\S+) )?(\S+)(.*?)(?: else (.*))?")
BRACKETS = {"{": ("}", Vector), "(": (")", Arguments), "[": ("]", lambda items: address(*items))}


def address(base, offset=None):
    if isinstance(base, Symbol):
        return Address(Symbol(base.name), base.offset)
    return Address(base, offset.value if offset else 0)


def read_operands(text, values):
    tokens = TOKEN.findall(re.sub(r"(%\d+)\+", r"\1 ", text or ""))[::-1]

    def listed(end):
        items = []
        while tokens and tokens[-1] != end:
            items.append(operand())
        del tokens[-1:]
        return tuple(items)

    def operand():
        token = tokens.pop()
        if token in BRACKETS:
            end, make = BRACKETS[token]
            return make(listed(end))
        first = Not(operand()) if token == "!" else leaf(token)
        return tokens.pop() and Pair(first, operand()) if tokens[-1:] == ["|"] else first

    def leaf(token):
        if re.match(r"%\d", token):
            return values[token.partition(":")[0]]
        if token.startswith("0f"):
            return Float(int(token[2:], 16), 32)
        if re.match(r"-?\d", token):
            return Integer(int(token, 0))
        name, _, offset = token.partition("+")
        return (
            Sink() if token == "_" else Special(token) if token[0] == "%" else Symbol(name, int(offset or 0))
        )

    return listed(None)


def read_routine(text):
    head, *lines = (line.strip() for line in text.strip().splitlines())
    declared = " ".join(line for line in lines if line.startswith("."))
    module = module_from_text(f"{header()} {head} {{ {declared} }}")
    function = module.function(module.function_names[0])
    values = {name: Value(name, kind) for name, kind in re.findall(r"(%\d+):(\w+)", text)}
    blocks = defaultdict(Block)
    for number, line in enumerate(lines):
        if label := re.fullmatch(r"(b\d+):(?: from (.*))?", line):
            block = blocks[label[1]]
            block.origins = [blocks[name] for name in (label[2] or "").split()]
        elif line.startswith("->"):
            block.successors = [blocks[name] for name in line.split()[1:]]
        elif not line.startswith("."):
            guard, spelling, *rest = INSTRUCTION.fullmatch(line).groups()
            guards, operands, otherwise = (read_operands(part, values) for part in (guard, *rest))
            opcode, *modifiers = spelling.split(".")
            kind = INTERNAL.get(spelling) or kinds.find_kind(opcode, tuple(modifiers), len(operands))
            op = Op(kind, operands, "test.ir", number, next(iter(guards), None), otherwise)
            if "jumps" in op.effects:
                block.end = op
            else:
                (block.phis if kind is kinds.PHI else block.ops).append(op)
    head = function.name, function.is_kernel, function.signature
    return Routine(*head, blocks["b0"], list(function.variables), "test.ir", 0)


def read_program(text, target="gfx1100", **directives):
    """The kernel comes first, and a blank line before each function."""
    kernel, *functions = map(read_routine, text.strip().split("\n\n"))
    module = module_from_text(f"{header()} .entry none() {{ ret; }}")
    program = Program(module, find_target(target), Variant(0), kernel, directives)
    program.functions = {function.name: function for function in functions}
    return checked(program)


def checked(program):
    assert [problem for routine in program.routines() for problem in problems(routine)] == []
    return program


def after(step, text, *options, **directives):
    step(program := read_program(text, *options, **directives))
    return checked(program)


def text_of(program):
    return "\n".join(map(print_routine, program.routines())).strip()


def ir(text):
    return textwrap.dedent(text).strip()
