"""PTX's state spaces, and the variables in them.

Global and constant addresses are the GPU's own. Shared and local ones are 32-bit offsets, and the address of
a kernel's parameter is its offset in the argument block.
"""

from redwarp.ir.kinds import Malformed, Unsupported
from redwarp.ptx.tree import Symbol, Variable
from redwarp.recompile.analysis.ranges import Span, plus
from redwarp.recompile.emit.builder import CONSTANT, FLAT, GLOBAL, PRIVATE, Value, global_name
from redwarp.recompile.emit.launch import Launch
from redwarp.recompile.emit.shared_memory import InArena, InLds, SharedMemory, Split
from redwarp.recompile.emit.unit import Unit

WIDE_POINTERS = {"generic": FLAT, "global": GLOBAL, "const": CONSTANT}


class Spaces:
    def __init__(self, unit: Unit, launch: Launch, in_kernel: bool) -> None:
        self.unit = unit
        self.launch = launch
        self.ir = launch.ir
        self.shared: SharedMemory = (InArena if unit.shared_in_arena else InLds)(launch)
        if unit.window:
            self.shared = Split(launch, unit.window)
        self.kernel_parameters = unit.parameter_offsets if in_kernel else {}
        self.stack: dict[str, Value] = {}  # local variables and call parameters

    def pointer(self, space: str, address: Value, offset: int = 0, span: Span | None = None) -> Value:
        """`span` is what is known of a shared address, before its offset."""
        if space == "const" and address.bits == 32:
            address = self.whole_constant_address(address)
        if space in WIDE_POINTERS:
            if address.bits != 64:
                raise Unsupported(f"a {address.bits}-bit {space} address is not supported")
            return address.as_pointer(WIDE_POINTERS[space]).offset(offset)
        # The register alone may be negative; only the sum is an address.
        short = address.resize(32) + offset if offset else address.resize(32)
        if space == "shared":
            return self.shared.pointer(short, span and plus(span, Span(offset, offset)))
        return (
            short.cast("inttoptr", PRIVATE) if space == "local" else self.arguments().offset(short.resize(64))
        )

    def constants(self) -> list[Variable]:
        return [variable for variable in self.unit.module.variables if variable.space == "const"]

    def whole_constant_address(self, address: Value) -> Value:
        """A program may keep only the low half: enough, since the module's constants lie together."""
        if not self.constants():
            raise Unsupported("a const address is not supported in a module that has no constants")
        first = self.locate(Symbol(self.constants()[0].name))[1]
        return first + (address.resize(32) - first.resize(32)).resize(64, signed=True)

    def arguments(self) -> Value:
        return self.launch.trailer.offset(-self.unit.trailer_offset)

    def variable_pointer(self, symbol: Symbol, offset: int) -> Value:
        if symbol.name in self.stack:
            return self.stack[symbol.name].offset(symbol.offset + offset)
        if symbol.name in self.kernel_parameters:
            return self.arguments().offset(self.kernel_parameters[symbol.name] + symbol.offset + offset)
        space, address = self.locate(symbol)
        return self.pointer(space, address, offset)

    def locate(self, symbol: Symbol) -> tuple[str, Value]:
        """A symbol's space, and its address there in 64 bits."""
        name, unit = symbol.name, self.unit
        if name in self.stack:
            return "local", self.stack[name].offset(symbol.offset).cast("ptrtoint", "i32").resize(64)
        constants = [("param", self.kernel_parameters), ("shared", unit.shared.offsets)]
        # Finding the functions whose address is taken reads the whole module.
        function_ids = unit.module.function_ids if unit.module.declaration(name) else {}
        for space, offsets in (*constants, ("generic", function_ids)):
            if name in offsets:
                return space, self.ir.constant("i64", offsets[name] + symbol.offset)
        variable = unit.module.variable(name)
        if variable and variable.type == "samplerref":
            raise Unsupported(f"the samplerref {name} is not supported: only OpenCL makes them")
        if variable and name in unit.variable_numbers:
            table = self.launch["variables"].cast("inttoptr", CONSTANT)
            address = table.offset(8 * unit.variable_numbers[name]).load("i64", invariant=True)
            return variable.space, address + symbol.offset if symbol.offset else address
        if variable and variable.space == "const" and unit.module.lifted:
            return "const", self.embed(variable).cast("ptrtoint", "i64") + symbol.offset
        if name in unit.module.kernels:
            raise Unsupported(
                f"taking the address of the kernel {name} needs device-side launch, which AMD GPUs lack"
            )
        raise Malformed(f"{name} is declared but not defined")

    def embed(self, table: Variable) -> Value:
        """A table of the compiler's, which the program cannot name or change, is part of the code object."""
        name = global_name(f"table.{table.name}")
        if name not in self.unit.declarations:
            content = "".join(f"\\{byte:02X}" for byte in table.initial.ljust(table.size, b"\0"))
            definition = f'constant [{table.size} x i8] c"{content}", align {table.align}'
            self.unit.declarations[name] = f"{name} = internal addrspace(4) {definition}"
        return Value(self.ir, CONSTANT, name)

    def to_generic(self, space: str, address: Value) -> Value:
        if space == "const" and self.constants():
            return address.compare("ult", 1 << 32).select(self.whole_constant_address(address), address)
        if space in WIDE_POINTERS:
            return address
        if space == "shared":
            return self.shared.to_generic(address.resize(32))
        pointer = self.pointer(space, address)
        if space == "local":
            pointer = self.ir.call(FLAT, "llvm.amdgcn.addrspacecast.nonnull.p0.p5", pointer)
        return pointer.cast("ptrtoint", "i64")

    def from_generic(self, space: str, address: Value) -> Value:
        if space in WIDE_POINTERS:
            return address
        if space == "param":
            return address - self.arguments().cast("ptrtoint", "i64")
        return (self.shared.from_generic(address) if space == "shared" else address.resize(32)).resize(64)

    def holds(self, space: str, address: Value) -> Value:
        """`isspacep`. The parameters' window lies inside the global one, as on NVIDIA's GPUs."""
        pointer = address.cast("inttoptr", FLAT)
        if space == "shared":
            return self.shared.holds(pointer)
        if space == "local":
            return self.ir.call("i1", "llvm.amdgcn.is.private", pointer)
        if space == "param":
            return self.from_generic(space, address).compare("ult", self.unit.parameter_bytes)
        if space == "global":
            return ~(
                self.holds("shared", address) | self.holds("local", address) | self.holds("const", address)
            )
        inside = self.ir.constant("i1", 0)
        for variable in self.constants():
            inside |= (address - self.locate(Symbol(variable.name))[1]).compare("ult", variable.size)
        return inside
