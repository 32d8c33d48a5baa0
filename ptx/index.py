"""What one file of PTX declares and defines, found without parsing any function's body."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from redwarp.errors import InvalidPtx, NoTranslatableCode
from redwarp.ptx.declarations import (
    Declared,
    Prototype,
    parse_linkage,
    parse_pragma,
    parse_prototype,
    parse_variables,
)
from redwarp.ptx.source import Source, quoted
from redwarp.ptx.statements import LOCATION, declares_function, split_statements
from redwarp.ptx.tokens import Tokens
from redwarp.ptx.tree import Linkage

HOISTED_SPACES = ("global", "const")

_VERSION = re.compile(r"\d{1,3}\.\d{1,3}")
_ARCHITECTURE = re.compile(r"(?:sm|compute)_(\d{2,4})[a-z]?")
_TARGET_OPTIONS = ("debug", "texmode_unified", "texmode_independent")
_DEBUG_LINE = re.compile(
    rf"""{LOCATION} | \.file\s++\d++(?:\s*+"\ *+"){{1,2}}(?:\s*+,\s*+\w++){{0,2}}""", re.VERBOSE | re.ASCII
)
# A pattern that starts with a literal is found several times faster than an alternation.
_MODULE_LEVEL_WORDS = [
    re.compile(rf"\.{word}(?<!\w\.{word})\b") for word in (*HOISTED_SPACES, "func", "entry")
]
# Most operands are registers that start with `%`, and leaving them out makes the search quick.
_SOURCE_OPERAND = re.compile(r",[\s({]*+([A-Za-z_$][\w$]*+)", re.ASCII)
_ANY_SOURCE_OPERAND = re.compile(r",[\s({]*+([A-Za-z_$%][\w$]*+)", re.ASCII)
_CALL_WITH_RESULTS = re.compile(r"call(?:\.uni)?\s*+\([^()]*+\)\s*+(?=,)", re.ASCII)


@dataclass(slots=True)
class FunctionEntry:
    prototype: Prototype
    is_kernel: bool
    linkage: Linkage
    line: int
    body: tuple[int, int] | None = None  # the text between its braces
    hoisted: list[Declared] = field(default_factory=list)  # its .global and .const variables


class Alias(NamedTuple):
    name: str
    aliasee: str
    line: int


@dataclass(slots=True, eq=False)
class Index:
    """Everything is in the order of the text, so a name may come more than once."""

    source: Source
    target: int = 0
    variables: list[Declared] = field(default_factory=list)
    functions: list[FunctionEntry] = field(default_factory=list)
    aliases: list[Alias] = field(default_factory=list)

    def names_used_as_values(self, function: FunctionEntry, with_percent: bool) -> Iterator[str]:
        """Every name in a body that is a source operand, other than what a `call` calls."""
        if not function.body:
            return
        text = self.source.text
        callees = {call.end() for call in _CALL_WITH_RESULTS.finditer(text, *function.body)}
        pattern = _ANY_SOURCE_OPERAND if with_percent else _SOURCE_OPERAND
        yield from (use[1] for use in pattern.finditer(text, *function.body) if use.start() not in callees)


def build_index(source: Source) -> Index:
    return _Indexer(source).run()


class _Indexer:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.tokens = Tokens(source, 0, len(source.text))
        self.index = Index(source)

    def run(self) -> Index:
        readers = {
            ".target": self._target,
            ".address_size": self._address_size,
            ".file": self._debug_line,
            ".loc": self._debug_line,
            ".section": self._section,
            ".nv_intermediate_source_section": self._section,
            ".alias": self._alias,
            ".pragma": lambda: parse_pragma(self.tokens),
            ";": self.tokens.take,
        }
        self._version()
        self._target()
        while self.tokens.kind != "end":
            readers.get(self.tokens.token, self._declaration)()
        return self.index

    def _version(self) -> None:
        self.tokens.expect(".version")
        if not _VERSION.fullmatch(self.tokens.token):
            raise self.tokens.expected("a version such as 8.0")
        self.tokens.take()

    def _target(self) -> None:
        def item() -> None:
            if architecture := _ARCHITECTURE.fullmatch(self.tokens.token):
                self.index.target = max(self.index.target, int(architecture[1]))
            elif self.tokens.token not in _TARGET_OPTIONS:
                raise self.tokens.expected("a target such as sm_86")
            self.tokens.take()

        self.tokens.expect(".target")
        self.tokens.separated(item)
        if not self.index.target:
            raise self.tokens.expected("a target such as sm_86")

    def _address_size(self) -> None:
        self.tokens.take()
        if self.tokens.token == "32":
            message = "this PTX has 32-bit addresses, and only 64-bit programs are supported"
            raise NoTranslatableCode(str(self.tokens.error(message)))
        self.tokens.expect("64")

    def _debug_line(self) -> None:
        match = _DEBUG_LINE.match(self.source.text, self.tokens.position)
        if not match:
            raise self.tokens.error(f"malformed {self.tokens.token}")
        self.tokens.move_to(match.end())

    def _section(self) -> None:
        """Sections hold only data for debuggers."""
        self.tokens.take()
        while self.tokens.kind in ("keyword", "name"):
            self.tokens.take()
        self._skip_block()

    def _alias(self) -> None:
        line = self.source.line_at(self.tokens.position)
        self.tokens.take()
        name = self.tokens.name()
        self.tokens.expect(",")
        self.index.aliases.append(Alias(name, self.tokens.name(), line))
        self.tokens.expect(";")

    def _declaration(self) -> None:
        tokens = self.tokens
        if tokens.kind != "keyword":
            raise tokens.expected("a directive")
        linkage = parse_linkage(tokens)
        if tokens.token in (".entry", ".func"):
            function = self._function_header(tokens, linkage)
            if not tokens.accept(";"):
                function.body = self._skip_block()
                self._hoist(function, *function.body)
            return
        for declared in parse_variables(tokens, linkage):
            variable = declared.variable
            if variable.space in ("reg", "param", "local"):
                message = f"the .{variable.space} variable {quoted(variable.name)} is outside any function"
                raise self.source.error(declared.position, message)
            self.index.variables.append(declared)

    def _function_header(self, tokens: Tokens, linkage: Linkage) -> FunctionEntry:
        line = self.source.line_at(tokens.position)
        is_kernel = tokens.take() == ".entry"
        prototype = parse_prototype(tokens)
        if is_kernel and (prototype.results or any(p.variable.space == "reg" for p in prototype.parameters)):
            raise self.source.error_on_line(line, "a kernel takes only .param parameters and returns nothing")
        function = FunctionEntry(prototype, is_kernel, linkage, line)
        self.index.functions.append(function)
        return function

    def _skip_block(self) -> tuple[int, int]:
        """Moves past a block in braces, and returns the span inside them."""
        if self.tokens.token != "{":
            raise self.tokens.expected("'{'")
        text = self.source.text
        start = position = self.tokens.position + 1
        depth = 1
        while depth:
            closing = text.find("}", position + depth - 1)  # The block cannot end any sooner.
            if closing < 0:
                raise self.tokens.error("this '{' is never closed")
            depth += text.count("{", position, closing) - text.count("}", position, closing + 1)
            position = closing + 1
        self.tokens.move_to(position)
        return start, position - 1

    def _hoist(self, function: FunctionEntry, start: int, end: int) -> None:
        """Collects the declarations in a body that belong to the module. Few bodies have any."""
        if not any(word.search(self.source.text, start, end) for word in _MODULE_LEVEL_WORDS):
            return
        with suppress(InvalidPtx):  # the body's parser meets the same fault, and fails only this function
            for statement in split_statements(self.source, start, end):
                if statement.lastgroup != "directive":
                    continue
                tokens = Tokens(self.source, *statement.span("directive"))
                if declares_function(statement):
                    self._function_header(tokens, parse_linkage(tokens))
                elif any(f".{space}" in statement["directive"] for space in HOISTED_SPACES):
                    function.hoisted += _hoisted_variables(tokens)


def _hoisted_variables(tokens: Tokens) -> list[Declared]:
    if tokens.token == ".callprototype":  # which may say `.ptr .global`
        return []
    return [declared for declared in parse_variables(tokens) if declared.variable.space in HOISTED_SPACES]
