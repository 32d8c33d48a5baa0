"""Starts programs on the stand-in libraries, and reads what those report."""
