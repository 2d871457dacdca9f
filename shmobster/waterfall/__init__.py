"""Asks the vendors in order until one answers."""
