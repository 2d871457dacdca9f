"""The bubblewrap back end: plan a job, run it, and clean up after it."""
