"""Doors only translate and render."""
