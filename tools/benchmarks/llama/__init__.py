"""llama.cpp's hot operations, in its CUDA build under redwarp and in its own HIP build."""
