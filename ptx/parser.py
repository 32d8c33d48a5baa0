"""Parses one function's body into a flat list of instructions and labels.

The parser knows the syntax only. Whether an opcode exists, and takes these modifiers and operands, is for the
instruction table to say.
"""

import re
from collections.abc import Iterable

from redwarp.ptx.declarations import (
    Declared,
    parse_linkage,
    parse_pragma,
    parse_prototype,
    parse_range,
    parse_variables,
)
from redwarp.ptx.index import HOISTED_SPACES, FunctionEntry
from redwarp.ptx.operands import OperandParser
from redwarp.ptx.scopes import Scopes, Surroundings
from redwarp.ptx.source import NO_UNROLLING, Source, quoted
from redwarp.ptx.statements import Statement, declares_function, split_statements
from redwarp.ptx.tokens import Tokens
from redwarp.ptx.tree import Function, Instruction, Label, Signature, Symbol, Variable

_WORD = re.compile(r"\w++(?:::\w++)*+", re.ASCII)
_OUTERMOST = 0
_FUNCTION_DIRECTIVES = {
    "abi_preserve",
    "abi_preserve_control",
    "blocksareclusters",
    "explicitcluster",
    "maxclusterrank",
    "maxnctapersm",
    "maxnreg",
    "maxntid",
    "minnctapersm",
    "minperctamemory",
    "noreturn",
    "reqnctapercluster",
    "reqntid",
}


def parse_function(name: str, entry: FunctionEntry, source: Source, surroundings: Surroundings) -> Function:
    for directive in entry.prototype.directives:
        if directive not in _FUNCTION_DIRECTIVES:
            raise source.error_on_line(entry.line, f"{quoted('.' + directive)} is not a function directive")
    return _BodyParser(name, entry, source.for_function(), surroundings).parse()


def _labels_by_block(statements: Iterable[Statement]) -> dict[int, list[tuple[str, int]]]:
    """Names and positions, under the position at which their block starts: a branch may go forward."""
    labels: dict[int, list[tuple[str, int]]] = {}
    open_blocks = [_OUTERMOST]
    for statement in statements:
        kind = statement.lastgroup
        if kind == "label":
            labels.setdefault(open_blocks[-1], []).append((statement["label"], statement.start("label")))
        elif kind == "open":
            open_blocks.append(statement.end())
        elif kind == "close":
            open_blocks.pop()
    return labels


class _BodyParser:
    def __init__(self, name: str, entry: FunctionEntry, source: Source, surroundings: Surroundings) -> None:
        assert entry.body
        self.source = source
        self.prototype = entry.prototype
        self.start, self.end = entry.body
        self.labels = _labels_by_block(split_statements(source, self.start, self.end))
        self.scopes = Scopes(source, surroundings)
        self.operands = OperandParser(source, self.scopes)
        self.function = Function(
            name,
            entry.is_kernel,
            Signature((), ()),
            dict(entry.prototype.directives),
            source.name,
            entry.line,
        )
        # Inline assembly repeats the same few texts thousands of times, so each is read once.
        self.spellings: dict[str, tuple[str, tuple[str, ...]]] = {}
        self.register_declarations: dict[str, list[Declared]] = {}
        # Lines are counted on from one instruction to the next.
        self.counted_to = self.start
        self.line = source.line_at(self.start)
        self.last_newline = source.newline_before(self.start)

    def parse(self) -> Function:
        readers = {
            "instruction": self._instruction,
            "label": self._label,
            "open": self._open,
            "close": lambda _: self.scopes.leave(),
            "directive": self._directive,
        }
        self.scopes.enter()
        self.function.signature = Signature(
            self._declare_parameters(self.prototype.results),
            self._declare_parameters(self.prototype.parameters),
        )
        self._declare_labels(_OUTERMOST)
        for statement in split_statements(self.source, self.start, self.end):
            readers[statement.lastgroup or ""](statement)
        return self.function

    def _declare_parameters(self, parameters: list[Declared]) -> tuple[Variable, ...]:
        return tuple(
            variable for declared in parameters for variable in self.scopes.declare_variable(declared)
        )

    def _declare_labels(self, block: int) -> None:
        for name, position in self.labels.pop(block, ()):
            self.scopes.declare_label(name, position)

    def _open(self, statement: Statement) -> None:
        self.scopes.enter()
        self._declare_labels(statement.end())

    def _label(self, statement: Statement) -> None:
        label = self.scopes.find(statement["label"])
        assert isinstance(label, Label)
        self.function.body.append(label)

    def _instruction(self, statement: Statement) -> None:
        start = statement.start("instruction")
        text = self.source.text
        if newlines := text.count("\n", self.counted_to, start):
            self.line += newlines
            self.last_newline = text.rfind("\n", self.counted_to, start)
        self.counted_to = start
        line, column = self.line, start - self.last_newline

        guard_text, spelling, operand_text = statement.group("guard", "spelling", "operands")
        opcode, modifiers = self.spellings.get(spelling) or self._split_spelling(spelling, start)
        guard = self.operands.guard(guard_text, start + 1) if guard_text else None
        operands = self.operands.parse(operand_text, statement.start("operands"), opcode, modifiers)
        if self.operands.steps:
            self._add_steps(line, column)
        self.function.body.append(Instruction(opcode, modifiers, operands, guard, line, column))

    def _split_spelling(self, spelling: str, position: int) -> tuple[str, tuple[str, ...]]:
        opcode, *modifiers = words = [word.rstrip() for word in spelling.split(".")]
        if not all(map(_WORD.fullmatch, words)):
            raise self.source.error(position, f"{quoted(spelling)} is not a well-formed instruction")
        self.spellings[spelling] = opcode, tuple(modifiers)
        return self.spellings[spelling]

    def _add_steps(self, line: int, column: int) -> None:
        for step in self.operands.steps:
            opcode, *modifiers = step.spelling.split(".")
            self.function.body.append(
                Instruction(opcode, tuple(modifiers), step.operands, None, line, column)
            )
        self.operands.steps.clear()

    def _directive(self, statement: Statement) -> None:
        if registers := self.register_declarations.get(statement["directive"]):
            for declared in registers:
                self.scopes.declare_register(declared, statement.end())
            return
        tokens = Tokens(self.source, *statement.span("directive"))
        if tokens.token == ".pragma":
            last = self.function.body[-1] if self.function.body else None
            if NO_UNROLLING in parse_pragma(tokens) and isinstance(last, Label):
                self.function.rolled_loops.add(last.name)
        elif tokens.token == ".callprototype":
            name = self._take_labelled_directive(tokens)
            self.function.prototypes[name] = parse_prototype(tokens).signature()
            tokens.expect(";")
        elif tokens.token in (".branchtargets", ".calltargets"):
            kind = Label if tokens.token == ".branchtargets" else Symbol
            name = self._take_labelled_directive(tokens)
            self.function.target_lists[name] = self._targets(tokens, kind)
        elif declares_function(statement):  # the index has it already
            parse_linkage(tokens)
            tokens.take()
            parse_prototype(tokens)
            tokens.expect(";")
        else:
            self._variables(tokens, statement["directive"])

    def _take_labelled_directive(self, tokens: Tokens) -> str:
        """The label before such a directive names it, and marks no place."""
        body = self.function.body
        if not body or not isinstance(label := body.pop(), Label):
            raise tokens.error(f"{tokens.token} needs a label before it")
        tokens.take()
        return label.name

    def _targets(self, tokens: Tokens, kind: type[Label] | type[Symbol]) -> tuple[str, ...]:
        def names() -> list[str]:
            stem = tokens.name()
            return parse_range(tokens, stem) if tokens.token == "<" else [stem]

        def resolved(name: str) -> str:
            target = self.scopes.find(name)
            if not isinstance(target, kind) or (isinstance(target, Symbol) and self.scopes.variable(target)):
                raise tokens.error(f"{quoted(name)} is not a {'label' if kind is Label else 'function'}")
            return target.name

        groups = tokens.separated(lambda: [resolved(name) for name in names()])
        tokens.expect(";")
        return tuple(name for group in groups for name in group)

    def _variables(self, tokens: Tokens, text: str) -> None:
        declarations = parse_variables(tokens)
        for declared in declarations:
            space = declared.variable.space
            if space == "reg":
                self.register_declarations[text] = declarations
                self.scopes.declare_register(declared, declared.position)
            elif space in HOISTED_SPACES:
                self.scopes.declare_hoisted(declared)
            else:
                self.function.variables += self.scopes.declare_variable(declared)
