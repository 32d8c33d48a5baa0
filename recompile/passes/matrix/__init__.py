"""Moves `mma` and `wmma` onto AMD's matrix units. `rewrite.py` has the steps."""
