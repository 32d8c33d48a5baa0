"""A cubin as a module: its kernels and variables at once, and a kernel's body lifted on request."""

import hashlib
from collections.abc import Mapping

from redwarp.errors import BadImage, NoTranslatableCode
from redwarp.ir.code import Routine
from redwarp.ptx.cubin import Cubin
from redwarp.ptx.module import Module
from redwarp.ptx.tree import Function, Signature, Variable
from redwarp.sass.container.cubin import Contents
from redwarp.sass.container.kernel import Kernel, signature_of
from redwarp.sass.container.services import SERVICES, helper
from redwarp.sass.container.variables import Variables


class LiftedModule(Module):
    """A device function is lifted anew for each kernel, and only the latest kernel's are declared."""

    lifted = True

    def __init__(self, cubin: Cubin) -> None:
        if not cubin.is_linked:
            raise NoTranslatableCode("the image holds no PTX, and machine code that is not linked yet")
        self._contents = Contents(cubin)
        self._variables = Variables(self._contents)
        self._symbols = {symbol.name: symbol for symbol in self._contents.functions if symbol.is_kernel}
        self._by_name = {variable.name: variable for variable in self._variables.all}
        self._latest: dict[str, Routine] = {}
        self.digest = hashlib.sha256(b"lifted " + cubin.data).hexdigest()
        self.target = cubin.arch
        self.size = len(cubin.data)
        self.kernels = {name: self._signature(name) for name in self._symbols}
        self.function_names = list(self.kernels)
        self.variables = self._variables.all

    def _signature(self, name: str) -> Signature:
        """A kernel fails alone: when it is asked for, its signature is read again."""
        try:
            return signature_of(self._contents, name)
        except BadImage:
            return Signature((), ())

    def variable(self, name: str) -> Variable | None:
        return self._by_name.get(name)

    def declaration(self, name: str) -> Signature | None:
        function = self._latest.get(name) or helper(name)
        return function.signature if function else self.kernels.get(name, SERVICES.get(name))

    def function(self, name: str) -> Function | None:
        """Only the helpers that lifted code calls have a body in PTX."""
        return helper(name)

    def lift(self, name: str) -> tuple[Mapping[str, tuple[int, ...]], dict[str, Routine]]:
        """A kernel's directives, and by name the kernel and the functions that it reaches."""
        # Indexing a module needs none of the lifter.
        from redwarp.sass.lift.emit import Writer
        from redwarp.sass.lift.lifter import lift

        kernel = Kernel(self._contents, self._variables, self._symbols[name])
        self._latest = Writer(*lift(kernel)).write_all()
        self._by_name |= {kernel.shared.name: kernel.shared, **kernel.tables}
        return kernel.directives, self._latest

    @property
    def function_ids(self) -> Mapping[str, int]:
        """The lifter resolves calls through pointers itself."""
        return {}
