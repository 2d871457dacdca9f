"""Messages that code answers, before and without any model."""
