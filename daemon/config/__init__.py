"""Where a daemon keeps its files, what it is set to, and what it inherits."""
