"""The rules for a warp's matrices."""
