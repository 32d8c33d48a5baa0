"""Finds the GPU code in a program and its libraries, without running them."""
