"""`redwarp doctor` and its checks."""
