"""Works around a miscompilation in LLVM 22's allocation of the registers that hold spilled scalars.

Its usual allocator copies such a register with all lanes switched on. At the start of a block, an ordinary
copy may then be put inside that stretch, where it overwrites the lanes that are not active. The basic
allocator makes no copies.
"""

ALLOCATOR = ["-mllvm", "-wwm-regalloc=basic"]
