"""What the verbs share: their table, common options and output."""
