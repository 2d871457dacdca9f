"""The operator's skills, and those that a channel learns. A skill approves nothing."""
