"""Changing a channel's policy from chat."""
