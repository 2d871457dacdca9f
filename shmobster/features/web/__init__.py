"""Reads a link that someone pasted, once, after a trusted user has seen its address."""
