"""One SSA form for the whole compiler, and the analyses that its passes share."""
