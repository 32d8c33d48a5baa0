"""One module for each of LLVM's faults, beside the IR that shows it. docs/internals/llvm.md lists them."""
