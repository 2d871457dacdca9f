"""Keeps git from being a way round the sandbox."""
