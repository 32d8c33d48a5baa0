"""From the IR to LLVM's."""
