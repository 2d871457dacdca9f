"""Commands under way: background jobs, `jobs` and `stop ID`."""
