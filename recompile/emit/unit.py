"""What the functions of one kernel share while they are lowered."""

from functools import cached_property

from redwarp.ptx.module import layout
from redwarp.ptx.tree import Operand
from redwarp.recompile.abi import Needs, Variant
from redwarp.recompile.analysis.listening import Listening, listening
from redwarp.recompile.analysis.locations import launch_pointers
from redwarp.recompile.analysis.stack import plan_stack
from redwarp.recompile.analysis.window import choose_window
from redwarp.recompile.emit.shared_memory import SharedLayout, align_up
from redwarp.recompile.program import Program


class Unit:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.module = program.module
        self.target = program.target
        self.stack = plan_stack(program)
        self.needs = program.needs | (Needs.STACK_VARIANT if self.stack.may_overflow else 0)
        parameters = program.kernel.signature.parameters
        offsets, self.parameter_bytes = layout(parameters)
        self.parameter_offsets = {
            parameter.name: at for parameter, at in zip(parameters, offsets, strict=True)
        }
        self.trailer_offset = align_up(self.parameter_bytes, 8)
        self.variable_numbers = {
            variable.name: number for number, variable in enumerate(self.module.variables)
        }
        self.shared_in_arena = Variant.SHARED_IN_GLOBAL in program.variant
        self.shared = SharedLayout(
            program.shared_variables.values(), program.barrier_bytes, self.shared_in_arena
        )
        self.window = choose_window(program, self.shared.offsets) if self.shared_in_arena else None
        if self.window:
            self.shared.lds_bytes = self.target.lds_bytes
        self.declarations: dict[str, str] = {}
        self.library: set[str] = set()  # the files of the device library that are called

    @cached_property
    def listening(self) -> Listening:
        return listening(self.program)

    @cached_property
    def launch_pointers(self) -> set[Operand]:
        return launch_pointers(self.program.kernel)

    @cached_property
    def fetches(self) -> int:
        return sum(op.operation == "tex" for op in self.program.ops())
