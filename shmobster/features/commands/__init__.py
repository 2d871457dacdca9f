"""Shell commands: the `run_shell` tool and the `$` verb."""
