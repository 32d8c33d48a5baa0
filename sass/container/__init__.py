"""What a cubin holds: kernels, parameters and variables."""
