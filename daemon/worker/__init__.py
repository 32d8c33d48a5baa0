"""The processes that parse and translate."""
