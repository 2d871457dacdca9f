"""Turns shell text into a small tree, and accepts only syntax that it is known to read as bash does."""
