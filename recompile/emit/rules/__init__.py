"""How each PTX instruction becomes LLVM IR. Importing this package fills `registry.RULES`."""

import importlib
import pkgutil

for _module in pkgutil.walk_packages(__path__, f"{__name__}."):
    importlib.import_module(_module.name)
