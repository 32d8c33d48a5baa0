"""redwarp runs unmodified CUDA programs on AMD GPUs."""

__version__ = "0.2.0"
