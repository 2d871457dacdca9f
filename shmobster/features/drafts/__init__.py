"""Drafts: a thread's private copy of the channel's directory, and the cards by which work leaves it."""
