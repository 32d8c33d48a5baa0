"""`redwarp inspect`."""
