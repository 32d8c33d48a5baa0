"""From an instruction's bits to its name and operands."""
