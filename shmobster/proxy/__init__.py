"""Decides what is possible on the wire: hosts, credentials and registries."""
