"""The words that doors and the core share: what comes in, what goes out, and what a door must do."""
