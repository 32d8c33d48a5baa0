"""Decides what is compiled, when and by which worker."""
