"""The kinds of action that work on a channel's directory and policy."""
