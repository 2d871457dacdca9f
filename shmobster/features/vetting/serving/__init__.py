"""Checks each archive as the proxy serves it, whoever asks for it."""
