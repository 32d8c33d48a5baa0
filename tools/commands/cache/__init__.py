"""`redwarp cache`."""
