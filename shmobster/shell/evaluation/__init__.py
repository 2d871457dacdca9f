"""Follows a parsed command as the shell would, without running it, to learn its words and the programs it starts."""
