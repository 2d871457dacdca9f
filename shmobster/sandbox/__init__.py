"""Decides what is possible. Every command runs here."""
