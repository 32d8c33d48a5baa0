"""The commands' side of the socket."""
