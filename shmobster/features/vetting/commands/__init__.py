"""Finds what a command, or a message that holds one, would install or download and run."""
