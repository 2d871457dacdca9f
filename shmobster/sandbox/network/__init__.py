"""The only way from a command to the network."""
