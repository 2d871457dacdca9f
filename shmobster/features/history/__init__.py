"""Optional tools that read a channel's messages."""
