"""Well-known secret files, and the stand-ins that a command with no card sees in their place."""
