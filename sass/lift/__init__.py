"""From decoded instructions to the IR."""
