"""The frames and messages that clients and the daemon exchange."""
