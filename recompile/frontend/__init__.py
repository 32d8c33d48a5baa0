"""Builds the IR of a kernel and of the functions that it reaches."""
