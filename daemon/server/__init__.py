"""Accepts connections and answers their requests."""
