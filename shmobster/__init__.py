"""A gated command-runner for Slack."""
