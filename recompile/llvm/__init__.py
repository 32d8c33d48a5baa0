"""Runs LLVM, and reads what it makes."""
