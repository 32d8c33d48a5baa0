"""Counts what the libraries' own kernels execute, beside AMD's kernels for the same calls."""
