"""One module for each of LLVM's faults."""
