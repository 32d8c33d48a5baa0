"""A kernel and the functions it reaches, with what the passes have decided about them."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain

from redwarp.errors import InvalidPtx, Refused
from redwarp.ir.code import Block, Op, Routine, call_parts
from redwarp.ir.graph import components, reach
from redwarp.ir.kinds import CALL, Malformed, Unsupported
from redwarp.ptx.isa.form import Effect
from redwarp.ptx.module import Module
from redwarp.ptx.tree import Variable
from redwarp.recompile.abi import Needs, Variant
from redwarp.recompile.targets import Target

# What sm_80 sets aside in each block, and cooperative groups use. Only kernels that ask for it get it.
RESERVED_SHARED = Variable(" reserved", "shared", "b8", size=1024, align=16, line=0)


@dataclass
class Program:
    """The passes rewrite the routines, and fill in the fields that have defaults."""

    module: Module
    target: Target
    variant: Variant
    kernel: Routine
    directives: Mapping[str, tuple[int, ...]]
    functions: dict[str, Routine] = field(default_factory=dict)
    shared_variables: dict[str, Variable] = field(default_factory=dict)
    transfers: set[Block] = field(default_factory=set)  # in the general form, where calls and returns lead
    software_barriers: frozenset[int] = frozenset()
    barrier_bytes: int = 0  # of the LDS
    watched: frozenset[Effect] = frozenset()  # such instructions record the lanes that they miss
    flushes_denormals: bool = False
    may_defer_copies: bool = True
    has_deferred_copies: bool = False
    needs: Needs = field(default_factory=lambda: Needs(0))

    @property
    def is_tuned(self) -> bool:
        return Variant.UNOPTIMISED not in self.variant

    @property
    def block(self) -> tuple[int, ...] | None:
        """The block's three sizes, if only one shape is ever launched."""
        required = self.directives.get("reqntid")
        return (*required, 1, 1)[:3] if required else None

    def routines(self) -> list[Routine]:
        return [self.kernel, *self.functions.values()]

    def ops(self) -> Iterator[Op]:
        return chain.from_iterable(routine.ops() for routine in self.routines())


def blaming(problem: Malformed | Unsupported, file: str, line: int, kernel: str) -> InvalidPtx | Refused:
    error = InvalidPtx if isinstance(problem, Malformed) else Refused
    return error(f"{file}:{line}: {problem} (kernel {kernel})")


def callee_of(op: Op) -> str | None:
    return call_parts(op)[1] if op.kind is CALL else None


def callees(routine: Routine) -> list[str]:
    return list(dict.fromkeys(filter(None, map(callee_of, routine.ops()))))


class Calls:
    """Which of a program's functions call which."""

    def __init__(self, program: Program) -> None:
        self.functions = functions = program.functions
        self.callees = {name: callees(function) for name, function in functions.items()}
        self.callers: dict[str, list[str]] = {name: [] for name in functions}
        for name, called in self.callees.items():
            called[:] = filter(functions.__contains__, called)
            for callee in called:
                self.callers[callee].append(name)
        cycles = components(functions, self.callees.__getitem__, None)
        self.recursive = frozenset(
            name for cycle in cycles for name in cycle if cycle[1:] or name in self.callees[name]
        )

    def reaching(self, wanted: Callable[[str, Routine], bool]) -> set[str]:
        """The wanted functions, and all that call one."""
        return reach(
            (name for name, each in self.functions.items() if wanted(name, each)), self.callers.__getitem__
        )

    def holding(self, wanted: Callable[[Op], bool]) -> set[str]:
        return self.reaching(lambda _, function: any(map(wanted, function.ops())))
