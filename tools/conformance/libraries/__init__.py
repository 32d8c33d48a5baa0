"""A short, seeded check of each of NVIDIA's libraries that redwarp stands in for, against NumPy."""
