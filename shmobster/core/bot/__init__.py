"""Puts the parts together, and sends each event to a verb or a turn."""
