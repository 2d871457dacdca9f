"""Decides who is asked. Pure: a command, a policy and a user go in, a verdict with its evidence comes out."""
