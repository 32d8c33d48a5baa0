"""The rules for instructions that only compute."""
