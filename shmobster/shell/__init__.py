"""Reads a shell command once: its syntax, the programs that it starts, and what each one does."""
