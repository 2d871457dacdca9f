"""Reads the files that name packages, configure servers or instruct an agent."""
