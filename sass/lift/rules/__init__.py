"""One rule for each instruction of opcodes.py. Importing this package registers them all."""

from redwarp.sass.lift.rules import bits, control, convert, floating, halves, integer, memory, texture, warp

__all__ = ["bits", "control", "convert", "floating", "halves", "integer", "memory", "texture", "warp"]
