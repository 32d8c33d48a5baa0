"""`redwarp run`."""
