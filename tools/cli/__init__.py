"""What the verbs share: common options and output."""
