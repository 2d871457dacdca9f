"""A seeded soak of `shmobster serve`, between a loopback Slack and vendors that both misbehave."""
