"""`redwarp replay`."""
