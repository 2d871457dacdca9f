"""A thread's own place to work."""
