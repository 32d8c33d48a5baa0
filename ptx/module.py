"""A linked module: its kernels and variables at once, and each function's body on request."""

import hashlib
from abc import ABC, abstractmethod
from collections import ChainMap
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from redwarp.errors import InvalidPtx
from redwarp.ptx.declarations import Declared
from redwarp.ptx.index import HOISTED_SPACES, FunctionEntry, Index, build_index
from redwarp.ptx.limits import MAX_INITIAL_BYTES, MAX_TEXT_BYTES
from redwarp.ptx.linker import Claim, link
from redwarp.ptx.parser import parse_function
from redwarp.ptx.scopes import Surroundings
from redwarp.ptx.source import Expansion, Source, quoted
from redwarp.ptx.tree import Function, Relocation, Signature, Variable

_ADDRESS_BYTES = 8


class Unit(NamedTuple):
    """One file of PTX, ready to be linked."""

    contents: Index
    digest: bytes


def read_unit(text: str, name: str, expansion: Expansion) -> Unit:
    """The files of one module share `expansion`."""
    if len(text) > MAX_TEXT_BYTES:
        raise InvalidPtx(f"{name}:1: the PTX is larger than the limit of {MAX_TEXT_BYTES} bytes")
    digest = hashlib.sha256(text.encode("utf-8", "surrogatepass")).digest()
    return Unit(build_index(Source(text, name, expansion)), digest)


def layout(parameters: Sequence[Variable]) -> tuple[list[int], int]:
    """Each parameter's offset, and where the last one ends."""
    offsets, end = [], 0
    for parameter in parameters:
        offsets.append(end + -end % parameter.align + parameter.padding)
        end = offsets[-1] + parameter.size
    return offsets, end


class Module(ABC):
    """What the translator needs of a module, whether it comes from PTX or from machine code."""

    lifted = False  # from machine code
    digest: str
    target: int
    size: int  # of what it keeps in memory
    kernels: Mapping[str, Signature]
    function_names: Sequence[str]  # all that have a body
    variables: Sequence[Variable]  # those that the driver makes

    @abstractmethod
    def variable(self, name: str) -> Variable | None:
        """Any variable of the module, `.shared` and undefined ones included."""

    @abstractmethod
    def declaration(self, name: str) -> Signature | None: ...

    @abstractmethod
    def function(self, name: str) -> Function | None:
        """None when the module has no body for it."""

    @property
    @abstractmethod
    def function_ids(self) -> Mapping[str, int]:
        """What stands for the address of each device function whose address is taken."""


class PtxModule(Module):
    """All names here are linked names: a file's own, unless another file's static had it first."""

    def __init__(self, units: Sequence[Unit]) -> None:
        self.digest = hashlib.sha256(b"".join(unit.digest for unit in units)).hexdigest()
        self.target = max(unit.contents.target for unit in units)
        self.size = sum(len(unit.contents.source.text) for unit in units)
        self._link = link([unit.contents for unit in units])
        items = {name: claim.item for name, claim in self._link.symbols.items()}
        self._functions = {name: item for name, item in items.items() if isinstance(item, FunctionEntry)}
        self._declared = {name: item for name, item in items.items() if isinstance(item, Declared)}
        self._identifiers = {name: 2 * number for number, name in enumerate(self._functions, start=1)}
        self._functions_in_data: set[str] = set()
        self._variables = self._link_variables()
        self.kernels = {
            name: function.prototype.signature()
            for name, function in self._functions.items()
            if function.is_kernel and function.body
        }
        self.function_names = [name for name, entry in self._functions.items() if entry.body]
        self.variables = [variable for variable in self._variables.values() if _is_in_table(variable)]

    def variable(self, name: str) -> Variable | None:
        return self._variables.get(name)

    def declaration(self, name: str) -> Signature | None:
        function = self._functions.get(self._link.aliases.get(name, name))
        return function.prototype.signature() if function else None

    def function(self, name: str) -> Function | None:
        """Parses a function's body, anew on each call."""
        name = self._link.aliases.get(name, name)
        function = self._functions.get(name)
        if not function or not function.body:
            return None
        index = self._link.symbols[name].file
        hoisted = self._link.hoisted.get(name, {})
        surroundings = Surroundings(self._link.names[index], hoisted, self._link.symbols, self._declared)
        return parse_function(name, function, index.source, surroundings)

    @cached_property
    def function_ids(self) -> Mapping[str, int]:
        candidates = {name for name, function in self._functions.items() if not function.is_kernel}
        taken = set(self._functions_in_data)
        with_percent = any(self._link.symbols[name].name.startswith("%") for name in candidates)
        if candidates:
            for name in self.function_names:
                index = self._link.symbols[name].file
                names = self._link.names[index]
                used = index.names_used_as_values(self._functions[name], with_percent)
                taken.update(names[value] for value in used if value in names)
        return {name: self._identifiers[name] for name in sorted(taken & candidates)}

    def _link_variables(self) -> dict[str, Variable]:
        variables = {}
        initial_bytes = 0
        hoisted_so_far: dict[str, dict[str, str]] = {}
        for name, declared in self._declared.items():
            claim = self._link.symbols[name]
            variables[name] = replace(declared.variable, name=name)
            names: Mapping[str, str] = self._link.names[claim.file]
            if claim.owner:
                siblings = hoisted_so_far.setdefault(claim.owner, {})
                siblings[claim.name] = name
                names = ChainMap(siblings, self._link.names[claim.file])
            if declared.initialiser:
                initial_bytes += declared.initialiser.size
                if initial_bytes > MAX_INITIAL_BYTES:
                    raise claim.error(f"the initialisers are past the limit of {MAX_INITIAL_BYTES} bytes")
                variables[name] = self._initialised(variables[name], declared, claim, names)
        return variables

    def _initialised(
        self, variable: Variable, declared: Declared, claim: Claim, names: Mapping[str, str]
    ) -> Variable:
        assert declared.initialiser
        initial = bytearray(declared.initialiser.size)
        for offset, data in declared.initialiser.runs:
            initial[offset : offset + len(data)] = data
        relocations = []
        for offset, size, first, name, addend in declared.initialiser.addresses:
            target = names.get(name)
            if target is None:
                raise claim.error(f"{quoted(name)} is not declared")
            if target in self._functions:
                self._functions_in_data.add(target)
                address = ((self._identifiers[target] + addend) % 2**64).to_bytes(_ADDRESS_BYTES, "little")
                initial[offset : offset + size] = address[first : first + size]
            elif not _is_in_table(self._declared[target].variable):
                raise claim.error(f"{quoted(name)} is not a defined .global or .const variable")
            elif size != _ADDRESS_BYTES:
                raise claim.error(f"storing only part of the address of {quoted(name)} is not supported")
            else:
                relocations.append(Relocation(offset, target, addend))
        return replace(variable, initial=bytes(initial), relocations=tuple(relocations))


def _is_in_table(variable: Variable) -> bool:
    return variable.space in HOISTED_SPACES and variable.linkage != "extern"
